"""The fixed instances whose optima were computed elsewhere."""

import json
from functools import cache

import numpy as np

from pbscm.scm import Problem
from tests.support import reference_file

SETS = ("breastw", "bupa", "credit", "glass2", "haberman", "pima", "usvotes")
TABLE = [f"{name}-{size}" for name in SETS for size in (25, 50, 75, 100)]


@cache
def instance(name):
    """The problem, and what is known about it."""
    listed = json.loads(reference_file("reference/scm-optima.json").read_text())
    [known] = [entry for entry in listed if entry["name"] == name]
    table = np.loadtxt(reference_file(f"data/{known['file']}"), delimiter=",", skiprows=1)
    rows = known["rows"]
    return Problem(table[rows, :-1], table[rows, -1] == 1, rows=rows), known
