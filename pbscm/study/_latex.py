"""Tables for pdfLaTeX. They need the packages booktabs and longtable, and are pure ASCII."""

import unicodedata
from collections.abc import Sequence

from pbscm.study._blocks import Bold, Table

_PAGE_ROWS = 32
_WRAP_OVER = 45
"""A column of words with a longer cell than this is wrapped."""

_LETTERS = {"ß": "ss", "ø": "o", "Ø": "O", "æ": "ae", "Æ": "AE", "œ": "oe", "ł": "l", "Ł": "L"}
# Braces keep `[` and `*` from the `\\` before them, and dashes and quotes out of ligatures.
_SYMBOLS = {
    **{c: "\\" + c for c in "#$%&_{}"},
    **{c: f"{{{c}}}" for c in "[*"},
    **{c: c + "{}" for c in "-'!?"},
    "`": r"\`{}",
    '"': r"\texttt{\char34}",
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "–": "--{}",
    "—": "---{}",
    "−": "$-$",
    "±": r"$\pm$",
    "×": r"$\times$",
    "…": r"\dots{}",
    **{c: rf"\{name}{{}}" for c, name in _LETTERS.items()},
}
_COMBINING = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
_ACCENTS = dict(zip(_COMBINING, "`'^~=u.\"rHvc", strict=True))


def escape(text: str) -> str:
    """`text` as it should print. What the standard fonts lack is shown as its code, [U+4E2D]."""
    return "".join(map(_character, unicodedata.normalize("NFC", text)))


def _character(character: str) -> str:
    if character in _SYMBOLS:
        return _SYMBOLS[character]
    if character.isspace():
        return " "
    if character.isascii() and character.isprintable():
        return character
    parts = unicodedata.normalize("NFD", character)
    letter, mark = parts[0], parts[1:]
    if letter.isascii() and letter.isalpha() and mark in _ACCENTS:
        return rf"\{_ACCENTS[mark]}{{{letter}}}"
    return f"{{[}}U+{ord(character):04X}]"


def table(block: Table) -> str:
    """A table to `\\input`. One that may not fit a page is a `longtable`, and needs two passes."""
    columns = "".join(_column(block, number) for number in range(len(block.header)))
    caption = rf"\caption{{{escape(block.caption)}}}\label{{tab:{block.name}}}"
    head = [r"\toprule", *_groups(block.groups), _row(block.header), r"\midrule"]
    if len(block.rows) > _PAGE_ROWS:
        start = [rf"\begin{{longtable}}{{{columns}}}", caption + r"\\", *head, r"\endfirsthead"]
        start += [*head, r"\endhead", r"\bottomrule", r"\endfoot"]
        end = [r"\end{longtable}"]
    else:
        start = [r"\begin{table}[!htbp]\centering\small", caption + r"\smallskip"]
        start += [rf"\begin{{tabular}}{{{columns}}}", *head]
        end = [r"\bottomrule", r"\end{tabular}", r"\end{table}"]
    lines = [r"% Needs \usepackage{booktabs,longtable}.", *start, *map(_row, block.rows), *end]
    return "\n".join(lines) + "\n"


def document(title: str, alerts: Sequence[str], tables: Sequence[Table]) -> str:
    """All the tables in one file that compiles as it stands."""
    lines = [
        r"\documentclass{article}",
        r"\usepackage[a4paper,landscape,margin=15mm]{geometry}",
        r"\usepackage{booktabs,longtable}",
        r"\setlength{\tabcolsep}{4pt}",
        r"\setlength{\LTcapwidth}{0.8\textwidth}",
        r"\begin{document}",
        rf"\section*{{{escape(title)}}}",
        *(rf"\noindent\textbf{{{escape(alert)}}}\par" for alert in alerts),
        r"\small",
        *("\\clearpage\n" * (len(block.rows) > _PAGE_ROWS) + table(block) for block in tables),
        r"\end{document}",
    ]
    return "\n".join(lines) + "\n"


def _column(block: Table, number: int) -> str:
    if number >= block.text_columns:
        return "r"
    return "p{6cm}" if any(len(row[number]) > _WRAP_OVER for row in block.rows) else "l"


def _groups(groups: Sequence[tuple[str, int]]) -> list[str]:
    if not groups:
        return []
    cells, rules, first = [], "", 1
    for text, width in groups:
        cells.append(rf"\multicolumn{{{width}}}{{c}}{{{escape(text)}}}")
        rules += rf"\cmidrule(lr){{{first}-{first + width - 1}}}" if text else ""
        first += width
    return [" & ".join(cells) + r" \\", rules]


def _row(cells: Sequence[str]) -> str:
    texts = (rf"\textbf{{{escape(c)}}}" if isinstance(c, Bold) else escape(c) for c in cells)
    return " & ".join(texts) + r" \\"
