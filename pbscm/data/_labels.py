"""The label column: its classes, and whether it holds classes at all."""

import math
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pbscm.data._cells import categories, is_missing, numbers, spelling_key, spellings
from pbscm.data._preparation import Label, Preparation
from pbscm.data._table import Floats, Mask, Table, listing, text_column
from pbscm.errors import InputError


class Labels(NamedTuple):
    """A label for each row, and the rows where it is only a placeholder for a missing one."""

    y: NDArray[Any]
    missing: Mask


def _are_whole(values: Floats) -> bool:
    present = values[~np.isnan(values)]
    return bool(((present == np.floor(present)) & (np.abs(present) < 2**53)).all())


def _whole_labels(values: Floats) -> Labels:
    return Labels(np.nan_to_num(values).astype(np.int64), np.isnan(values))


def _text_labels(
    codes: NDArray[np.intp], texts: list[str], classes: Sequence[str], case_sensitive: bool
) -> Labels:
    """Spell each label as `classes` does."""
    known = {spelling_key(label, case_sensitive): label for label in classes}
    lookup = [
        known.setdefault(spelling_key(text, case_sensitive), "" if is_missing(text) else text)
        for text in texts
    ]
    # Objects, because NumPy's own strings would give every row the room of the longest label.
    labels = np.array([*lookup, ""], dtype=object)
    compact = max(map(len, labels)) <= 64
    return Labels((labels.astype(str) if compact else labels)[codes], (labels == "")[codes])


def read_labels(
    table: Table, j: int, decimal: str, *, declared: bool, case_sensitive: bool
) -> Labels:
    """Column j as labels: integers if they all are, else text."""
    name, column = table.names[j], table.columns[j]
    values, words = numbers(column, decimal)
    if not words.any() and _are_whole(values):
        return _whole_labels(values)
    if not declared and not words.any():
        example = next(
            v for v in values.tolist() if not math.isnan(v) and not _are_whole(np.array([v]))
        )
        raise _not_classes(name, f"with values such as {example}")
    numeric = np.count_nonzero(~np.isnan(values))
    if not declared and numeric > 2 and words.sum() <= max(1, numeric // 20):
        row = int(words.argmax())
        raise InputError(
            f"{table.where(row, j)}: the label {str(column[row])[:60]!r} is not a number like the "
            "others; correct it, or name the column with --categorical"
        )
    codes, texts = spellings(column, literal=declared)
    classes = categories(name, codes, texts, case_sensitive)
    return _text_labels(codes, texts, classes, case_sensitive)


def labels_like(table: Table, j: int, decimal: str, preparation: Preparation) -> Labels:
    """Column j as labels of the kind that the training file had."""
    classes, column = preparation.classes, table.columns[j]
    values, words = numbers(column, decimal)
    whole = not words.any() and _are_whole(values)
    if any(isinstance(label, str) for label in classes) or not (classes or whole):
        codes, texts = spellings(column, literal=True)
        labels = _text_labels(codes, texts, [str(c) for c in classes], preparation.case_sensitive)
    elif whole:
        labels = _whole_labels(values)
    else:
        row = int((words | (np.nan_to_num(values) % 1 != 0)).argmax())
        raise InputError(
            f"{table.where(row, j)}: the label {str(column[row])[:60]!r} is not like the training "
            f"classes {listing(classes)}; correct it, or ignore the column with --drop"
        )
    unseen = set(np.unique(labels.y[~labels.missing]).tolist()) - set(classes)
    if classes and unseen:
        warnings.warn(
            f"column {table.names[j]!r} has classes that training did not: "
            f"{listing(sorted(unseen))}",
            stacklevel=2,
        )
    return labels


def find_classes(name: str, y: NDArray[Any], *, declared: bool) -> tuple[Any, ...]:
    """The sorted classes. One class is refused, and so are too many to be classes."""
    classes = np.unique(y).tolist()
    count, rows = len(classes), len(y)
    if count == 1:
        raise InputError(
            f"the label column {name!r} has only one class, {classes[0]!r}; "
            "is it the right --label?"
        )
    if not declared and (count > max(20, 2 * math.sqrt(rows)) or count > max(6, 0.75 * rows)):
        raise _not_classes(name, f"with {count:,} different values in {rows:,} rows")
    if isinstance(classes[0], str):
        return tuple(categories(name, np.arange(count), classes, case_sensitive=True))
    return tuple(classes)


def _not_classes(name: str, evidence: str) -> InputError:
    return InputError(
        f"the label column {name!r} looks continuous, {evidence}; "
        "choose another --label, or name it with --categorical if these are classes"
    )


def find_positive(wanted: object, classes: Sequence[Label], case_sensitive: bool) -> Label:
    """The class that the user means: `+1` is 1, and `yes` is `Yes`."""
    text = str(wanted).strip()
    number = numbers(text_column([text]), ".")[0][0]
    key = spelling_key(text, case_sensitive)
    for label in classes:
        if label == number or spelling_key(str(label), case_sensitive) == key:
            return label
    raise InputError(f"--positive: there is no class {text!r}; there are {listing(classes)}")
