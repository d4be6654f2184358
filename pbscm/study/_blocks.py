"""What a report is made of. All text here is plain, and each renderer escapes it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MISSING = "–"


class Bold(str):
    """A table cell that stands out."""


class Alert(str):
    """A sentence that the reader must not miss. It moves to the top of the report."""


@dataclass(frozen=True)
class Table:
    """
    Attributes
    ----------
    name : the stem of its LaTeX file. It holds nothing that the user wrote.
    groups : a heading above the header, as (text, number of columns).
    text_columns : how many columns, from the left, hold words. The rest are aligned right.
    in_summary : whether the terminal shows it too.
    """

    name: str
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    groups: Sequence[tuple[str, int]] = ()
    text_columns: int = 1
    in_summary: bool = False


@dataclass(frozen=True)
class Chart:
    """`name` is the stem of its files, and `draw` fills a figure of `inches`."""

    name: str
    caption: str
    draw: Callable[["Figure"], None]
    inches: tuple[float, float] = (7.0, 4.0)


@dataclass(frozen=True)
class Sheet:
    """Unrounded values, written as NAME.csv."""

    name: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]


Block = str | Table | Chart | Sheet


@dataclass(frozen=True)
class Section:
    """A plain string among `blocks` is a finding, which the terminal shows too."""

    title: str
    blocks: Sequence[Block]


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def seconds_text(seconds: float | None) -> str:
    """Three figures, down to the millisecond."""
    if seconds is None:
        return MISSING
    return f"{seconds:.{sum(seconds < limit for limit in (1, 10, 100))}f}"


def span(low: float, high: float, form: str = ".2f") -> str:
    """One number if the two are equal, and otherwise both."""
    return f"{low:{form}}" if low == high else f"{low:{form}} to {high:{form}}"
