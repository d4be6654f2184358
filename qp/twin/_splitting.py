"""Compiled 2-means splitting.

Rows are reordered in place so that every ball is a span `start:stop` of them. A split then reads
memory in order, threads can work on different spans, and the whole tree fits in one array:
`parents[middle]` is the span that was cut at `middle`, and (0, 0) where there is no cut.
"""

from typing import NamedTuple

import numpy as np

from qp._jit import jit
from qp.twin._checks import Floats, Integers
from qp.twin._random import uniform
from qp.twin._threads import map_in_threads

LLOYD_STEPS = 10

# Levels grown in each round: the root alone, then its halves, then up to 32 whole subtrees.
_ROUNDS = (1, 2, 2, np.iinfo(np.int64).max)


class Rows(NamedTuple):
    """The training rows in their current order."""

    points: Floats  # (n, p)
    codes: Integers  # (n,) class numbers
    order: Integers  # (n,) positions in the caller's array


def split_until_pure(
    X: Floats, codes: Integers, *, purity: float, min_size: int, seed: int, n_jobs: int | None
) -> tuple[Rows, Integers]:
    """Split every ball that is impure and larger than `min_size`; return the rows and `parents`."""
    rows = Rows(np.array(X, order="C"), np.array(codes, dtype=np.int64), np.arange(len(X)))
    parents = np.zeros((len(X), 2), dtype=np.int64)
    n_classes = int(codes.max()) + 1
    spans = [(0, len(X))]
    for levels in _ROUNDS:
        unfinished = map_in_threads(
            lambda span, levels=levels: _grow(  # type: ignore[misc]
                rows, parents, span, levels, n_classes, float(purity), int(min_size), seed
            ),
            sorted(spans, key=lambda span: span[0] - span[1]),  # Largest first balances the load.
            n_jobs=n_jobs,
            work=X.size * LLOYD_STEPS,
        )
        spans = [span for part in unfinished for span in part]
    return rows, parents


@jit
def majorities(codes: Integers, spans: Integers, n_classes: int) -> tuple[Integers, Floats]:
    """The most frequent class of each span, and its share."""
    labels, purities = np.empty(len(spans), np.int64), np.empty(len(spans))
    counts = np.empty(n_classes, np.int64)
    for k in range(len(spans)):
        labels[k], purities[k] = _majority(codes[spans[k, 0] : spans[k, 1]], counts)
    return labels, purities


@jit
def centers_and_radii(points: Floats, spans: Integers) -> tuple[Floats, Floats]:
    """The mean of each span, and the mean distance of its rows from there."""
    centers, radii = np.zeros((len(spans), points.shape[1])), np.zeros(len(spans))
    for k in range(len(spans)):
        start, stop = spans[k, 0], spans[k, 1]
        for i in range(start, stop):
            for j in range(points.shape[1]):
                centers[k, j] += points[i, j]
        for j in range(points.shape[1]):
            centers[k, j] /= stop - start
        for i in range(start, stop):
            radii[k] += np.sqrt(_squared_distance(points, i, centers, k))
        radii[k] /= stop - start
    return centers, radii


@jit
def _grow(
    rows: Rows,
    parents: Integers,
    span: tuple[int, int],
    levels: int,
    n_classes: int,
    purity: float,
    min_size: int,
    seed: int,
) -> list[tuple[int, int]]:
    """Grow `levels` levels of the tree below `span`; return the spans that reach the last one."""
    counts = np.empty(n_classes, np.int64)
    scores = np.empty(span[1] - span[0])
    sides = np.empty(span[1] - span[0], np.bool_)
    vectors = np.empty((4, rows.points.shape[1]))
    stack = [(span[0], span[1], 0)]
    unfinished = []
    while stack:
        start, stop, level = stack.pop()
        if level == levels:
            unfinished.append((start, stop))
            continue
        if stop - start <= min_size or _majority(rows.codes[start:stop], counts)[1] >= purity:
            continue
        # The draws depend on the span alone, not on which thread comes to it or when.
        key = start * len(parents) + stop
        points = rows.points[start:stop]
        first = int(uniform(seed, 2 * key) * len(points))
        second = _draw_by_distance(points, first, uniform(seed, 2 * key + 1), scores)
        if second < 0 or not _two_means(points, first, second, sides, vectors):
            continue
        middle = _partition(rows, start, stop, sides)
        parents[middle, 0], parents[middle, 1] = start, stop
        stack.append((middle, stop, level + 1))
        stack.append((start, middle, level + 1))
    return unfinished


@jit(inline="always")
def _majority(codes: Integers, counts: Integers) -> tuple[int, float]:
    counts[:] = 0
    for code in codes:
        counts[code] += 1
    label = 0
    for k in range(1, len(counts)):
        if counts[k] > counts[label]:
            label = k
    return label, counts[label] / len(codes)


@jit(inline="always")
def _squared_distance(A: Floats, a: int, B: Floats, b: int) -> float:
    total = 0.0
    for j in range(A.shape[1]):
        total += (A[a, j] - B[b, j]) ** 2
    return total


@jit
def _draw_by_distance(points: Floats, first: int, draw: float, running: Floats) -> int:
    """k-means++: a row drawn by its squared distance from `first`, or -1 if all are identical."""
    total = 0.0
    for i in range(len(points)):
        total += _squared_distance(points, i, points, first)
        running[i] = total
    for i in range(len(points)):
        if running[i] > draw * total:
            return i
    return -1


@jit(error_model="numpy")
def _two_means(points: Floats, first: int, second: int, sides: np.ndarray, vectors: Floats) -> bool:
    """Lloyd's steps from two rows. Fills `sides`; false if a cluster comes out empty."""
    n, p = points.shape
    normal, midpoint, total, far_total = vectors[0], vectors[1], vectors[2], vectors[3]
    for j in range(p):
        normal[j] = points[second, j] - points[first, j]
        midpoint[j] = points[first, j] + normal[j] / 2
        total[j] = far_total[j] = 0.0
    for i in range(n):
        sides[i] = False
        for j in range(p):
            total[j] += points[i, j]
    n_far = 0
    for _ in range(LLOYD_STEPS):
        moved = False
        for i in range(n):
            # The nearer of two centres is a side of the plane between them: one product, not two.
            height = 0.0
            for j in range(p):
                height += (points[i, j] - midpoint[j]) * normal[j]
            if (height > 0) != sides[i]:
                sign = -1 if sides[i] else 1
                sides[i], moved = not sides[i], True
                n_far += sign
                for j in range(p):
                    far_total[j] += sign * points[i, j]
        if n_far == 0 or n_far == n:
            return False
        if not moved:
            break
        for j in range(p):
            near = (total[j] - far_total[j]) / (n - n_far)
            normal[j] = far_total[j] / n_far - near
            midpoint[j] = near + normal[j] / 2
    return True


@jit
def _partition(rows: Rows, start: int, stop: int, sides: np.ndarray) -> int:
    """Move the rows whose side is true to the end of the span; return where they begin."""
    points, codes, order = rows
    low, high = start, stop - 1
    while True:
        while low <= high and not sides[low - start]:
            low += 1
        while low <= high and sides[high - start]:
            high -= 1
        if low > high:
            return low
        for j in range(points.shape[1]):
            points[low, j], points[high, j] = points[high, j], points[low, j]
        codes[low], codes[high] = codes[high], codes[low]
        order[low], order[high] = order[high], order[low]
        low, high = low + 1, high - 1
