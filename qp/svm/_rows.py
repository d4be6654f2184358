"""Finding equal rows, and adding up the coefficients that fall on them."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy import sparse

from qp._kernels import Rows


def distinct(X: Rows) -> tuple[np.ndarray, np.ndarray]:
    """Where each distinct row first occurs, and each row's position in that list."""
    if sparse.issparse(X):
        X = sparse.csr_array(X, copy=True)
        X.sum_duplicates()
        X.eliminate_zeros()
        keys = (X.indices[a:b].tobytes() + X.data[a:b].tobytes() for a, b in pairwise(X.indptr))
    else:
        keys = (row.tobytes() for row in X + 0.0)  # Adding zero turns -0.0 into 0.0.
    seen: dict[bytes, int] = {}
    firsts = np.array([seen.setdefault(key, i) for i, key in enumerate(keys)], dtype=np.intp)
    first = np.fromiter(seen.values(), dtype=np.intp, count=len(seen))
    return first, np.searchsorted(first, firsts)


def gather(terms: Sequence[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, sparse.csr_array]:
    """From each pair's (points, coefficients): the points in use, and a matrix over just those."""
    sums = [np.bincount(points, coef) for points, coef in terms]
    points = [np.flatnonzero(total) for total in sums]
    data = np.concatenate([total[used] for total, used in zip(sums, points, strict=True)])
    used, columns = np.unique(np.concatenate(points), return_inverse=True)
    starts = np.cumsum([0, *map(len, points)])
    return used, sparse.csr_array((data, columns, starts), shape=(len(terms), len(used)))
