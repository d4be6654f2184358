"""The two ways in: a data set on its own, and one that must match an earlier one."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pbscm._files import StrPath, plain_name
from pbscm.data._bytes import read_bytes
from pbscm.data._dataset import Dataset
from pbscm.data._formats import read_table
from pbscm.data._named import find_named
from pbscm.data._options import ReadOptions
from pbscm.data._preparation import Preparation
from pbscm.data._prepare import prepare, prepare_like
from pbscm.data._table import Table
from pbscm.errors import InputError

_DEFAULTS = ReadOptions()


def load(
    source: StrPath, options: ReadOptions = _DEFAULTS, *, data_dir: StrPath | None = None
) -> Dataset:
    """Read a data set.

    Parameters
    ----------
    source
        A file, "-" for standard input, a name from `NAMED_SETS`, or "openml:ID".
        A file that exists comes before a name.
    options
        The label, the columns to drop, and whatever the file leaves ambiguous.
    data_dir
        A folder to look in first for a name, as NAME.csv or in any other format.

    Raises
    ------
    InputError
        With one line that names the cause. `UnavailableError` if a named set cannot be had.
    """
    with opened(source, options, data_dir, None) as (table, name, credit):
        return prepare(table, options, name, credit)


def load_like(
    source: StrPath,
    preparation: Preparation,
    options: ReadOptions = _DEFAULTS,
    *,
    data_dir: StrPath | None = None,
) -> Dataset:
    """Read new rows into the same columns, categories and scale as an earlier data set.

    Columns are matched by name in any order, or by position without a header. Others are
    ignored. Without the label column, `y` is None. The arguments are those of `load`, but
    `preparation` has already settled the features, the classes and the positive class.
    """
    with opened(source, options, data_dir, preparation) as (table, name, credit):
        return prepare_like(table, preparation, options, name, credit)


@contextmanager
def opened(
    source: StrPath, options: ReadOptions, data_dir: StrPath | None, like: Preparation | None
) -> Iterator[tuple[Table, str, str]]:
    """Yield the table with its name and credit, and put the source in front of any error."""
    origin: StrPath | Table = source
    name, credit, shown = plain_name(source).stem if Path(source).name else "", "", str(source)
    if source == "-":
        name = shown = "standard input"
    elif not _is_file(source):
        name, credit, origin = find_named(str(source), data_dir)
        shown = name if isinstance(origin, Table) else str(origin)
    content = origin if isinstance(origin, Table) else read_bytes(origin)
    try:
        table = content if isinstance(content, Table) else read_table(content, options, like)
        del content
        if not len(table):
            raise InputError("there is no data in it")
        yield table, name, credit
    except InputError as error:
        raise type(error)(f"{shown}: {error}") from error


def _is_file(source: StrPath) -> bool:
    """Pipes count, as in `<(command)`."""
    try:
        return Path(source).exists() and not Path(source).is_dir()
    except OSError as error:
        raise InputError(f"cannot read {source}: {error.strerror}") from error
