"""From a file or a name to a matrix of features, labels, and a training and test split."""

from pbscm.data._dataset import Dataset
from pbscm.data._load import load, load_like
from pbscm.data._named import NAMED_SETS, NamedSet, UnavailableError
from pbscm.data._options import ReadOptions
from pbscm.data._preparation import Feature, Preparation, Scale
from pbscm.data._split import Split, read_rows, split

__all__ = [
    "NAMED_SETS",
    "Dataset",
    "Feature",
    "NamedSet",
    "Preparation",
    "ReadOptions",
    "Scale",
    "Split",
    "UnavailableError",
    "load",
    "load_like",
    "read_rows",
    "split",
]
