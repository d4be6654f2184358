"""The kernel matrix of a training set, computed tile by tile on every core and never stored."""

from __future__ import annotations

import copy
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse
from threadpoolctl import ThreadpoolController

from qp._kernels import Kernel, Rows

_HEIGHT, _WIDTH = 192, 384  # A tile and its operands fit a core's own cache.
_WORTH_THREADS = 1_000_000  # Kernel values; fewer are done before a thread has started.
_taken = threading.Lock()


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def blas_threads() -> Iterator[int]:
    """Take over the threads that BLAS may use, and yield their number.

    BLAS would share out only the matrix products and leave the exponentials to one core. Borrowing
    its count means that `OMP_NUM_THREADS`, threadpoolctl and joblib govern our threads too.
    """
    if not _taken.acquire(blocking=False):  # Another fit in this process has them.
        yield 1
        return
    try:
        threads = min((lib.num_threads for lib in _blas().lib_controllers), default=1)
        with _blas().limit(limits=1):
            yield threads
    finally:
        _taken.release()


def by_rows(work: Callable[[slice], np.ndarray], rows: int, width: int, threads: int) -> np.ndarray:
    """Stack `work(part)` over parts of `range(rows)`, each row costing `width` kernel values."""
    if threads == 1 or rows * width < _WORTH_THREADS:
        return work(slice(0, rows))
    step = -(-rows // (2 * threads))
    with ThreadPoolExecutor(threads) as pool:
        parts = pool.map(work, (slice(top, top + step) for top in range(0, rows, step)))
        return np.concatenate(list(parts))


class Gram:
    """K = k(X, X).

    A linear kernel is taken about the rows' mean if `centred`. For coefficients that sum to zero
    this changes only the intercept, by `offset`.
    """

    def __init__(self, kernel: Kernel, X: Rows, threads: int = 1, *, centred: bool = True) -> None:
        self.kernel, self.threads = kernel, threads
        self._tiled = not sparse.issparse(X) and kernel.name != "linear"
        self._shift = None
        shiftable = kernel.name == "rbf" or (kernel.name == "linear" and centred)
        if shiftable and not sparse.issparse(X):
            self._shift = X.mean(axis=0)  # Centred rows lose fewer digits.
        self._rows = self._extend(X) if self._tiled else X
        if self._shift is not None and not self._tiled:
            self._rows = X - self._shift
        self._single: np.ndarray | None = None
        with np.errstate(over="ignore"):
            self.diagonal = kernel.diagonal(self._rows if kernel.name == "linear" else X)
        rbf = self._tiled and kernel.name == "rbf"
        self._spread = -float(self._rows[:, -1].min()) if rbf else 0.0  # The largest gamma |x|^2.
        if not max(self.diagonal.max(), self._spread) < 1e150:
            raise ValueError("the kernel overflows on these rows: scale the features")

    def subset(self, rows: np.ndarray) -> Gram:
        """The kernel matrix of some of the rows."""
        part = copy.copy(self)
        part._rows, part.diagonal, part._single = self._rows[rows], self.diagonal[rows], None
        return part

    def block(self, rows: np.ndarray | slice, columns: np.ndarray | slice) -> np.ndarray:
        """K[rows, columns]."""
        if not self._tiled:
            return np.ascontiguousarray(self.kernel(self._rows[rows], self._rows[columns]))
        return self._link(self._rows[rows] @ self._partner(self._rows[columns]))

    def times(
        self, rows: np.ndarray, columns: np.ndarray, coef: np.ndarray, *, rough: bool = False
    ) -> np.ndarray:
        """``K[rows, columns] @ coef``; in single precision, at twice the speed, if `rough`."""
        if not self._tiled:
            vectors, every = self._rows[columns], len(rows) == len(self.diagonal)
            if self.kernel.name == "linear":
                return self.kernel.dot(self._rows if every else self._rows[rows], vectors, coef)
            return by_rows(
                lambda part: self.kernel.dot(self._rows[rows[part]], vectors, coef),
                len(rows),
                len(columns),
                self.threads,
            )
        source = self._rows
        if rough:
            if self._single is None:
                self._single = self._rows.astype(np.float32)
            source, coef = self._single, coef.astype(np.float32)
        panels = [
            (self._partner(source[columns[left : left + _WIDTH]]), coef[left : left + _WIDTH])
            for left in range(0, len(columns), _WIDTH)
        ]
        height = _HEIGHT * (1 + rough) * min(4, max(1, _WIDTH // max(1, len(columns))))

        def work(part: slice) -> np.ndarray:
            mine = rows[part]
            product = np.zeros(len(mine))
            for top in range(0, len(mine), height):
                strip = source[mine[top : top + height]]
                for panel, weights in panels:
                    product[top : top + height] += self._link(strip @ panel) @ weights
            return product

        return by_rows(work, len(rows), len(columns), self.threads)

    def rough_error(self, coef: np.ndarray) -> float:
        """About how far a `rough` product can be off, for coefficients of this size."""
        largest = float(self.diagonal.max())
        if not self._tiled or not 1e-15 < largest < 1e15:
            return np.inf
        return 1e-7 * largest * (1 + self._spread) * float(np.linalg.norm(coef))

    def offset(self, coef: np.ndarray) -> float:
        """What to add to an intercept found with K for it to suit the unshifted rows."""
        if self._shift is None or self.kernel.name != "linear":
            return 0.0
        return -float(self._shift @ (coef @ self._rows))

    def _extend(self, X: np.ndarray) -> np.ndarray:
        """Rows [x, 1, -gamma |x|^2], so that one matrix product gives the kernel's argument."""
        rows = np.empty((len(X), X.shape[1] + 2))
        x = np.subtract(X, 0.0 if self._shift is None else self._shift, out=rows[:, :-2])
        rows[:, -2] = 1
        rows[:, -1] = -self.kernel.gamma * np.einsum("ij,ij->i", x, x)
        return rows

    def _partner(self, rows: np.ndarray) -> np.ndarray:
        """Columns [2 gamma z, -gamma |z|^2, 1] for RBF, or [gamma z, coef0, 0]."""
        rbf = self.kernel.name == "rbf"
        partner = rows * (self.kernel.gamma * (2 if rbf else 1))
        partner[:, -2] = rows[:, -1] if rbf else self.kernel.coef0
        partner[:, -1] = rbf
        return partner.T

    def _link(self, inner: np.ndarray) -> np.ndarray:
        floor = -60 if inner.dtype == np.float32 else -600  # Subnormal numbers are very slow.
        if -4 * self._spread < floor:
            np.clip(inner, floor, 0, out=inner)
        return self.kernel.link(inner)
