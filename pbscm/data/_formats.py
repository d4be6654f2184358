"""From a file's bytes to a table, through the reader that its format calls for."""

import io
import re
import warnings
from collections.abc import Collection
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pbscm.data._bytes import as_utf8
from pbscm.data._cells import is_number
from pbscm.data._delimited import gather, grid_table, read_delimited
from pbscm.data._layout import SAMPLE_ROWS, Record, find_layout
from pbscm.data._options import ReadOptions
from pbscm.data._preparation import Preparation
from pbscm.data._table import (
    Column,
    Table,
    arrow_buffer,
    check_size,
    column_names,
    find_name,
    listing,
    text_column,
)
from pbscm.errors import InputError

_ARFF = re.compile(r"^[ \t]*@relation\s", re.IGNORECASE | re.MULTILINE)
_PAIR = r"(?:\d+|qid):[^\s,;:]+"
_LIBSVM = re.compile(rf"\s*(?:[^\s,;:]+\s+)?{_PAIR}(?:\s+{_PAIR})*\s*")


def read_table(content: bytes, options: ReadOptions, like: Preparation | None = None) -> Table:
    """Read any format. It is told by content, since published files have every suffix or none."""
    known = [like.label, *(feature.name for feature in like.features)] if like else []
    format_: str | None = options.format
    if format_ == "xlsx" or (not format_ and content.startswith(b"PK\x03\x04")):
        return _read_workbook(content, options, known)
    if format_ == "parquet" or (not format_ and content.startswith(b"PAR1\x15")):
        return _read_parquet(content)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError("it is an old .xls workbook, or has a password; save it as .xlsx or CSV")
    content = as_utf8(content, options.encoding)
    if format_ is None and options.separator is None:
        format_ = _text_format(content[:200_000].decode(errors="ignore"))
    if format_ == "arff":
        return _read_arff(content.decode())
    if format_ == "libsvm":
        return _read_libsvm(content.decode())
    # Digits that name a category must stay as they are written.
    verbatim = bool(options.categorical) or (like is not None and _has_digit_categories(like))
    return read_delimited(content, options, known, verbatim=verbatim)


def _has_digit_categories(like: Preparation) -> bool:
    groups = [like.classes, *(feature.categories or () for feature in like.features)]
    return any(isinstance(value, str) and is_number(value) for group in groups for value in group)


def _text_format(top: str) -> str:
    if _ARFF.search(top):
        return "arff"
    lines = [line.partition("#")[0] for line in top.splitlines()[:SAMPLE_ROWS]]
    # A row of zeros is a label alone, so it tells nothing.
    lines = [line for line in lines if re.search(r"\S\s+\S|[,;:]", line)]
    pairs = sum(_LIBSVM.fullmatch(line.rstrip(":")) is not None for line in lines)
    return "libsvm" if 2 * pairs > len(lines) else "csv"


def _read_libsvm(text: str) -> Table:
    from sklearn.datasets import load_svmlight_file

    lines = text.splitlines()
    numbered = [i for i, line in enumerate(lines) if line.partition("#")[0].strip()]
    labelled = not all(":" in lines[i].split(None, 1)[0] for i in numbered)
    rows = [lines[i] if labelled else f"0 {lines[i]}" for i in numbered]

    def parse(rows: list[str]) -> Any:
        return load_svmlight_file(io.BytesIO("\n".join(rows).encode()), zero_based=True)

    try:
        matrix, labels = parse(rows)
    except (ValueError, OverflowError) as error:
        # The reader does not say where it failed, so the line is found by halving.
        low, high = 0, len(rows)
        while high - low > 1:
            middle = (low + high) // 2
            try:
                parse(rows[low:middle])
                low = middle
            except (ValueError, OverflowError):
                high = middle
        advice = "" if low else "; if this is a table, name its --separator"
        raise InputError(f"line {numbered[low] + 1} is not LIBSVM data: {error}{advice}") from error
    check_size(*matrix.shape)
    # Features count from 1, unless the file has a feature 0.
    indices = range(0 if (matrix.indices == 0).any() else 1, matrix.shape[1])
    dense = matrix.toarray(order="F")
    return Table(
        [f"f{j}" for j in indices] + ["label"] * labelled,
        [dense[:, j] for j in indices] + [labels] * labelled,
        named=False,
        sparse=True,
        locate=lambda row: f"line {numbered[row] + 1}",
    )


def _read_arff(text: str) -> Table:
    # This is liac-arff. SciPy's reader takes no accents, string attributes or sparse rows.
    from sklearn.externals import _arff

    # Weka reads an "integer" attribute as any number, where liac-arff would truncate it.
    text = re.sub(r"(?im)^([ \t]*@attribute\s.*\s)integer[ \t\r]*$", r"\1numeric", text)
    lines = (re.sub(r"^(@\w+)\s+", r"\1 ", line.strip()) for line in text.splitlines())
    try:
        document = _arff.load(lines)
    except _arff.ArffException as error:
        # Its own `str` fails if the faulty line holds a percent sign.
        reason = error.message.replace("%d", str(error.line))
        raise InputError(f"it is not valid ARFF: {_one_line(reason)}") from None
    except (ValueError, IndexError) as error:
        raise InputError(f"it is not valid ARFF: {_one_line(error)}") from error
    kinds = [kind for _, kind in document["attributes"]]
    check_size(len(document["data"]), len(kinds))
    columns = [
        np.array(cells, dtype=np.float64) if kind in ("NUMERIC", "REAL") else text_column(cells)
        for kind, cells in zip(kinds, zip(*document["data"], strict=True), strict=False)
    ]
    nominal = frozenset(j for j, kind in enumerate(kinds) if isinstance(kind, list))
    return Table(column_names(name for name, _ in document["attributes"]), columns, nominal=nominal)


def _read_parquet(content: bytes) -> Table:
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(arrow_buffer(content)))
        check_size(file.metadata.num_rows, file.metadata.num_columns)
        table = file.read()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"it is not valid Parquet: {_one_line(error)}") from error
    # pandas stores its index after the last column, where it would be taken for the label.
    index = (table.schema.pandas_metadata or {}).get("index_columns", [])
    return arrow_table(table.drop_columns([name for name in index if isinstance(name, str)]))


def arrow_table(table: pa.Table) -> Table:
    """A table whose columns already have types."""

    def convert(column: pa.ChunkedArray) -> Column:
        if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
            return pc.cast(column, pa.float64(), safe=False).to_numpy()
        try:
            return pc.utf8_trim_whitespace(pc.cast(column, pa.string()).fill_null(""))
        except pa.ArrowException:
            return text_column(column.to_pylist())

    nominal = frozenset(j for j, f in enumerate(table.schema) if pa.types.is_dictionary(f.type))
    columns = [convert(column) for column in table.columns]
    return Table(column_names(table.column_names), columns, nominal=nominal)


def _read_workbook(content: bytes, options: ReadOptions, known: Collection[str]) -> Table:
    import openpyxl

    try:
        with warnings.catch_warnings():
            # They are about styles and extensions, which hold no data.
            warnings.filterwarnings("ignore", module="openpyxl")
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            records = _sheet_records(_choose_sheet(book, options), options, None)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # A damaged workbook can fail anywhere in zip or XML parsing.
        raise InputError(
            f"it is not a readable xlsx workbook ({_one_line(error)}); if it is a zip, unpack it"
        ) from error
    width = max((len(cells) for _, cells in records), default=0)
    check_size(len(records), width)
    for _, cells in records:
        cells += [""] * (width - len(cells))
    layout = find_layout(records[:SAMPLE_ROWS], options.header, known)
    records = [record for record in records if record.line >= layout.first_line]
    lines = [record.line for record in records]
    return grid_table(layout, gather(records, layout), lambda row: f"sheet row {lines[row]}")


def _choose_sheet(book: Any, options: ReadOptions) -> Any:
    sheets = book.worksheets
    names = [sheet.title for sheet in sheets]
    if options.sheet is not None:
        wanted = str(options.sheet)
        found = find_name(names, wanted) if isinstance(options.sheet, str) else None
        if found is None and wanted.isdecimal() and int(wanted) < len(sheets):
            found = int(wanted)
        if found is None:
            raise InputError(f"--sheet: there is no sheet {wanted!r}; there are {listing(names)}")
        return sheets[found]
    tables = [
        sheet
        for sheet in sheets
        if sheet.sheet_state == "visible"
        and sum(sum(map(bool, cells)) > 1 for _, cells in _sheet_records(sheet, options, 50)) > 1
    ]
    if len(tables) > 1:
        titles = listing(sheet.title for sheet in tables)
        raise InputError(f"the sheets {titles} each hold a table; say which --sheet")
    return (tables or sheets)[0]


def _sheet_records(sheet: Any, options: ReadOptions, most: int | None) -> list[Record]:
    def text(value: object) -> str:
        if isinstance(value, float):
            # A fourth decimal keeps 1.234 from being read as thousands beside text such as "1,5".
            written = repr(value) + "0" * (re.fullmatch(r".*\.\d{3}", repr(value)) is not None)
            return written.replace(".", options.decimal or ".")
        return "" if value is None else str(value).strip()

    # Some programs record a wrong size for the sheet, and that would cut the table short.
    sheet.reset_dimensions()
    rows = islice(enumerate(sheet.iter_rows(values_only=True), 1), options.skip_lines, None)
    records = (Record(line, [text(value) for value in row]) for line, row in rows)
    return list(islice((record for record in records if any(record.cells)), most))


def _one_line(error: object) -> str:
    return " ".join(str(error).split())[:200]
