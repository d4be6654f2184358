"""Text tables: CSV, TSV, and columns set apart by spaces."""

import csv
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from pbscm.data._cells import is_number
from pbscm.data._layout import SAMPLE_ROWS, Layout, Record, find_layout, usual
from pbscm.data._options import ReadOptions
from pbscm.data._table import Table, Text, check_size, column_names, counted, text_column
from pbscm.errors import InputError

_SEPARATORS = ("\t", ";", "|", ",", " ")
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_CHUNK_CELLS = 500_000


def read_delimited(text: str, options: ReadOptions, known: Collection[str]) -> Table:
    """Read a text table. `known` has column names to expect, if any."""
    separator = options.separator or _find_separator(text, options.skip_lines)

    def records(first_line: int) -> Iterator[Record]:
        return _records(text, separator, first_line)

    sample = list(islice(records(options.skip_lines + 1), SAMPLE_ROWS))
    layout = find_layout(sample, options.header, known)
    check_size(1, layout.width)
    columns = _read_regular(text, separator, layout)
    if columns is None:
        columns = gather(_closed(records(layout.first_line), separator, layout), layout.width)

    def locate(row: int) -> str:
        return f"line {next(islice(records(layout.first_line), row, None)).line}"

    return grid_table(layout, columns, locate)


def _records(text: str, separator: str, first_line: int) -> Iterator[Record]:
    lines: Iterable[str] = (m[0] for m in islice(_LINE.finditer(text), first_line - 1, None))
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = first_line
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells):
                yield Record(line, cells)
            line = first_line + reader.line_num
    except csv.Error as error:
        raise InputError(f"line {line}: {error}; is a quote left open?") from error


class _Fit(NamedTuple):
    """How well a separator explains the top of a file."""

    numbers: int
    rows: int


def _fit(text: str, separator: str, skip_lines: int) -> _Fit | None:
    try:
        sample = list(islice(_records(text, separator, skip_lines + 1), SAMPLE_ROWS // 3))
    except InputError:
        return None
    if not sample or (width := usual(len(cells) for _, cells in sample)) < 2:
        return None
    rows = [cells for _, cells in sample if len(cells) == width]
    return _Fit(sum(is_number(cell) for cells in rows for cell in cells), len(rows))


def _find_separator(text: str, skip_lines: int) -> str:
    """Of the separators that give rows of one width, the one that leaves most numbers whole."""
    fits = {s: fit for s in _SEPARATORS if (fit := _fit(text, s, skip_lines))}
    spaces = fits.pop(" ", None)
    if not fits:
        # One column, unless spaces divide it. A semicolon leaves decimal commas alone.
        return " " if spaces else ";"
    most_rows = max(fit.rows for fit in fits.values())
    fits = {s: fit for s, fit in fits.items() if 2 * fit.rows > most_rows}
    best, *tied = (s for s, fit in fits.items() if fit == max(fits.values()))
    if tied and not fits[best].numbers:
        raise InputError(f"{best!r} or {tied[0]!r} could divide the cells; say which --separator")
    # Spaces are common inside cells, so they must do better than a real separator.
    if spaces and spaces.numbers > fits[best].numbers:
        decimal_commas = best == "," and not re.search(r"\D,|,\D", text[:10_000].rstrip(","))
        if spaces.rows > fits[best].rows or (decimal_commas and spaces.rows == fits[best].rows):
            return " "
    return best


def _read_regular(text: str, separator: str, layout: Layout) -> list[Text] | None:
    """Read the rows at Arrow's speed, or return None if they need `gather`'s patience."""
    quoted = '"' in text
    if separator == " " or (quoted and (f'{separator} "' in text or ' "' in text[:100_000])):
        return None
    start = next(islice(_LINE.finditer(text), layout.first_line - 1, None)).start()
    body = pa.py_buffer(text.encode()).slice(len(text[:start].encode()))
    names = [str(j) for j in range(layout.width)]
    try:
        table = pyarrow.csv.read_csv(
            body,
            pyarrow.csv.ReadOptions(column_names=names, block_size=1 << 22),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=quoted),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        return None
    check_size(len(table), layout.width)
    columns = table.columns
    if quoted and any(pc.any(pc.match_substring(c, "\n")).as_py() for c in columns):
        return None
    if not text.isascii() or any(text.find(s, start) >= 0 for s in " \t" if s != separator):
        columns = [pc.utf8_trim_whitespace(column) for column in columns]
    blank = pc.equal(columns[0], "")
    for column in columns[1:]:
        if not pc.any(blank).as_py():
            break
        blank = pc.and_(blank, pc.equal(column, ""))
    if pc.any(blank).as_py():
        columns = [column.filter(pc.invert(blank)) for column in columns]
    return columns


def _closed(records: Iterable[Record], separator: str, layout: Layout) -> Iterator[Record]:
    """Pass the rows on, unless a quote that was left open has swallowed the next ones."""
    for record in records:
        for cell in record.cells:
            if "\n" in cell and cell.count(separator) >= layout.width - 1 and separator != " ":
                raise InputError(f"line {record.line}: a quote is left open")
        yield record


def gather(records: Iterable[Record], width: int) -> list[Text]:
    """Turn rows into columns. Empty cells past the last column are let go."""
    records = iter(records)
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    count = 0
    while batch := list(islice(records, _CHUNK_CELLS // width)):
        count += len(batch)
        check_size(count, width)
        for line, cells in batch:
            if len(cells) < width or any(cells[width:]):
                raise InputError(
                    f"line {line} has {counted(len(cells), 'cell')}, but other rows have {width}; "
                    "correct or remove it"
                )
        columns = zip(*(cells[:width] for _, cells in batch), strict=True)
        for parts, column in zip(chunks, columns, strict=True):
            parts += text_column(column).chunks
    return [pa.chunked_array(parts, pa.string()) for parts in chunks]


def grid_table(layout: Layout, columns: list[Text], locate: Callable[[int], str]) -> Table:
    """Name the columns, leaving out the empty ones that spreadsheets put around a table."""
    header = layout.header or [""] * layout.width
    keep = [
        j
        for j, column in enumerate(columns)
        if header[j] or column[0].as_py() or pc.any(pc.not_equal(column, "")).as_py()
    ]
    if layout.header is None:
        # Here position is all that a column has, so a gap in the middle stays.
        keep = list(range(keep[0], keep[-1] + 1))
    names = column_names(header[j] for j in keep)
    return Table(names, [columns[j] for j in keep], layout.header is not None, locate=locate)
