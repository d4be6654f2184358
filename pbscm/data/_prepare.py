"""From a table to a data set: afresh, or in the way of an earlier one."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pbscm.data._cells import decimal_mark
from pbscm.data._dataset import Dataset
from pbscm.data._features import feature_values, read_feature
from pbscm.data._labels import Labels, find_classes, find_positive, labels_like, read_labels
from pbscm.data._matrix import apply_scaling, encode, fill_gaps, with_fills
from pbscm.data._options import ReadOptions
from pbscm.data._preparation import Preparation
from pbscm.data._table import Floats, Mask, Table, counted, find_name, find_names, listing
from pbscm.errors import InputError


class _Rows(NamedTuple):
    """The rows that are kept, and the gaps in them that are still to be filled."""

    numbers: NDArray[np.int64]
    values: list[Floats]
    y: NDArray[Any] | None
    gaps: Mask | None


def prepare(table: Table, options: ReadOptions, name: str, credit: str) -> Dataset:
    """Choose the label, tell numbers from categories, and record it all."""
    dropped = {table.position(column, "--drop") for column in table.split_names(options.drop)}
    declared = {table.position(c, "--categorical") for c in table.split_names(options.categorical)}
    declared |= table.nominal
    kept = [j for j in range(len(table.names)) if j not in dropped]
    if table.sparse and "label" not in table.names:
        raise InputError("its rows have no labels")
    if len(kept) < 2:
        raise InputError(
            f"it has {counted(len(kept), 'column')}, where a label and a feature are needed"
            + ("" if dropped else "; is the --separator an unusual one?")
        )
    label = kept[-1] if options.label is None else table.position(options.label, "--label")
    if label in dropped:
        raise InputError(f"column {table.names[label]!r} is both the --label and in --drop")
    decimal = options.decimal or decimal_mark(table, (j for j in kept if j not in declared))
    case = options.case_sensitive

    found = {}
    for j in kept:
        if j != label and (
            pair := read_feature(table, j, decimal, declared=j in declared, case_sensitive=case)
        ):
            found[j] = pair
    if not found:
        raise InputError("no column is left to use as a feature")
    labels = read_labels(table, label, decimal, declared=label in declared, case_sensitive=case)
    features = tuple(feature for feature, _ in found.values())
    values = [column for _, column in found.values()]
    rows = _settle_missing(table, [*found, label], values, labels, options.missing)

    assert rows.y is not None
    classes = find_classes(table.names[label], rows.y, declared=label in declared)
    positive = options.positive
    preparation = Preparation(
        features=features,
        label=table.names[label],
        classes=classes,
        positive=None if positive is None else find_positive(positive, classes, case),
        columns=tuple(table.names),
        named=table.named,
        impute=options.missing == "impute",
        case_sensitive=case,
    )
    X = encode(rows.values, features)
    return _finish(name, credit, X, rows, with_fills(preparation, X, rows.gaps))


def prepare_like(
    table: Table,
    preparation: Preparation,
    options: ReadOptions,
    name: str,
    credit: str,
    *,
    to_predict: bool = False,
) -> Dataset:
    """Apply a recorded preparation. Nothing is learnt from the new table.

    Rows `to_predict` are kept even if their label is missing.
    """
    features, case = preparation.features, preparation.case_sensitive
    if table.sparse:
        table = _with_absent_features(table, preparation)
    columns, label = _match(table, preparation, options)
    if label is not None and _is_dropped(table, label, options):
        label = None
    numeric = (j for j, f in zip(columns, features, strict=True) if f.categories is None)
    decimal = options.decimal or decimal_mark(table, numeric)
    values = [
        feature_values(table, j, feature, decimal, case)
        for j, feature in zip(columns, features, strict=True)
    ]
    labels = None if label is None else labels_like(table, label, decimal, preparation)
    unlabelled = None
    if label is None or labels is None or labels.missing.all():
        labels = None
    else:
        columns.append(label)
        if to_predict and labels.missing.any():
            unlabelled, labels = labels.missing, Labels(labels.y, np.zeros_like(labels.missing))
    policy = "impute" if preparation.impute and options.missing == "error" else options.missing
    rows = _settle_missing(table, columns, values, labels, policy)
    dataset = _finish(name, credit, encode(rows.values, features), rows, preparation)
    unlabelled = None if unlabelled is None else unlabelled[rows.numbers]
    return replace(dataset, _unlabelled=unlabelled, _file_rows=len(table))


def _finish(name: str, credit: str, X: Floats, rows: _Rows, preparation: Preparation) -> Dataset:
    if rows.gaps is not None:
        fill_gaps(X, rows.gaps, preparation)
        warnings.warn(f"filled in {counted(rows.gaps.sum(), 'missing value')}", stacklevel=2)
    apply_scaling(X, preparation)
    return Dataset(name, X, rows.y, rows.numbers, preparation, credit, _imputed=rows.gaps)


def _settle_missing(
    table: Table, columns: Sequence[int], values: list[Floats], labels: Labels | None, policy: str
) -> _Rows:
    """Stop at missing values, or drop their rows, or mark them to be filled.

    `columns` has the table's column for each of `values`, and then that of the labels, if any.
    """
    masks = [np.isnan(column) for column in values] + ([labels.missing] if labels else [])
    if not any(mask.any() for mask in masks):
        return _Rows(np.arange(len(table)), values, labels.y if labels else None, None)
    missing = np.column_stack(masks)
    incomplete = missing.any(axis=1)
    empty = [table.names[j] for j, mask in zip(columns, masks, strict=True) if mask.all()]
    hint = f"; {listing(empty)} has no values at all, so leave it out with --drop" if empty else ""
    if policy == "error":
        row = int(incomplete.argmax())
        first = min(columns[index] for index in np.flatnonzero(missing[row]).tolist())
        raise InputError(
            f"{counted(missing.sum(), 'missing value')} in {counted(incomplete.sum(), 'row')}, "
            f"the first at {table.where(row, first)}"
            + (hint or "; say --missing drop or --missing impute")
        )
    # A label is never made up.
    unlabelled = labels.missing if labels else np.zeros(len(table), dtype=bool)
    lost = incomplete if policy == "drop" else unlabelled
    if lost.all():
        raise InputError(f"every row has a missing value{hint}")
    if lost.any():
        what = "a missing value" if policy == "drop" else "no label"
        warnings.warn(f"dropped {counted(lost.sum(), 'row')} with {what}", stacklevel=2)
    keep = np.flatnonzero(~lost)
    gaps = missing[keep, : len(values)]
    y = labels.y[keep] if labels else None
    return _Rows(keep, [column[keep] for column in values], y, gaps if gaps.any() else None)


def _original_columns(preparation: Preparation) -> list[str]:
    features = [feature.name for feature in preparation.features]
    return list(preparation.columns) or [*features, preparation.label]


def _with_absent_features(table: Table, preparation: Preparation) -> Table:
    """A LIBSVM table under the training file's names, with zeros where it never mentions one."""
    names = [name for name in _original_columns(preparation) if name != preparation.label]
    present = dict(zip(table.names, table.columns, strict=True))
    labels = [present.pop("label")] if "label" in present else []
    if not preparation.named and all(re.fullmatch(r"f\d+", name) for name in names):
        indices = names
    else:
        first = 0 if "f0" in present else 1
        indices = [f"f{first + position}" for position in range(len(names))]
    zeros = np.zeros(len(table))
    columns = [present.pop(index, zeros) for index in indices]
    if extra := [name for name, column in present.items() if column.any()]:
        warnings.warn(
            f"features that training did not have are ignored: {listing(extra)}", stacklevel=2
        )
    names += [preparation.label] * len(labels)
    return Table(names, columns + labels, locate=table.locate)


def _match(
    table: Table, preparation: Preparation, options: ReadOptions
) -> tuple[list[int], int | None]:
    """Where each feature is in the table, and where the label is."""
    wanted = [feature.name for feature in preparation.features]
    if table.named:
        found = find_names(table.names, wanted)
        columns = [j for j in found if j is not None]
        if len(set(columns)) == len(wanted):
            label = find_name(table.names, preparation.label)
            if label is None and isinstance(options.label, str):
                label = find_name(table.names, options.label)
            return columns, None if label in columns else label
        if preparation.named:
            absent = [name for name, j in zip(wanted, found, strict=True) if j is None] or wanted
            raise InputError(
                f"it lacks {counted(len(absent), 'column')} that training had: {listing(absent)}; "
                f"it has {listing(table.names)}"
            )
    if not preparation.columns:
        return _match_unknown_layout(table, preparation, options)
    original = _original_columns(preparation)
    unlabelled = [name for name in original if name != preparation.label]
    for names in (original, unlabelled, wanted):
        if len(names) == len(table.names):
            position = {name: j for j, name in enumerate(names)}
            return [position[name] for name in wanted], position.get(preparation.label)
    raise InputError(
        f"its {counted(len(table.names), 'column')} can only be matched by position, and training "
        f"had {len(unlabelled)} and a label"
    )


def _match_unknown_layout(
    table: Table, preparation: Preparation, options: ReadOptions
) -> tuple[list[int], int | None]:
    """For a model that never saw a file: the features in order, around --label and --drop."""
    dropped = {table.position(column, "--drop") for column in table.split_names(options.drop)}
    kept = [j for j in range(len(table.names)) if j not in dropped]
    count = len(preparation.features)
    label = find_name(table.names, preparation.label)
    if options.label is not None:
        label = table.position(options.label, "--label")
    elif label is None and len(kept) == count + 1:
        label = kept[-1]
    columns = [j for j in kept if j != label]
    if len(columns) != count:
        raise InputError(
            f"its {counted(len(kept), 'column')} can only be matched by position, and training "
            f"had {count} and a label"
        )
    return columns, label


def _is_dropped(table: Table, label: int, options: ReadOptions) -> bool:
    # Positions in `drop` are about the training file, so only names count here.
    names = (column for column in table.split_names(options.drop) if isinstance(column, str))
    return any(find_name(table.names, name) == label for name in names)
