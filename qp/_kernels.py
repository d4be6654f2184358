"""Positive semidefinite kernels: blocks, diagonals, and products that never hold a whole block."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import row_norms

Rows: TypeAlias = Any
"""A float64 array or CSR matrix of shape (n_rows, n_features)."""

KERNELS = ("linear", "rbf", "poly")
_TILE = 512  # A square tile stays in the cache between the matrix product and the exponential.


@dataclass(frozen=True)
class Kernel:
    """A kernel with every parameter settled, in scikit-learn's and LIBSVM's notation.

    Attributes
    ----------
    name : {"linear", "rbf", "poly"}
        ``x.z``, ``exp(-gamma |x - z|^2)`` or ``(gamma x.z + coef0)^degree``.
    gamma : float
    degree : int
    coef0 : float
    """

    name: str = "rbf"
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 0.0

    def __post_init__(self) -> None:
        if self.name not in KERNELS:
            raise ValueError(f"kernel must be 'linear', 'rbf' or 'poly', not {self.name!r}")
        if not (isinstance(self.gamma, Real) and 0 <= self.gamma < math.inf):
            raise ValueError(
                f"gamma must be 'scale', 'auto' or a number of at least 0, not {self.gamma!r}"
            )
        if not (isinstance(self.degree, Integral) and self.degree >= 0):
            raise ValueError(f"degree must be a whole number of at least 0, not {self.degree!r}")
        if not (isinstance(self.coef0, Real) and math.isfinite(self.coef0)):
            raise ValueError(f"coef0 must be a finite number, not {self.coef0!r}")
        if self.name == "poly" and self.coef0 < 0:
            raise ValueError("a polynomial kernel with coef0 < 0 is not positive semidefinite")
        for field, plain in (("gamma", float), ("degree", int), ("coef0", float)):
            object.__setattr__(self, field, plain(getattr(self, field)))

    @classmethod
    def resolve(
        cls,
        name: str,
        X: Rows,
        *,
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        sample_weight: np.ndarray | None = None,
    ) -> Kernel:
        """Settle `gamma` on the training rows: "scale" is 1/(p Var X) and "auto" is 1/p.

        A row of weight 2 counts in the variance as two rows would.
        """
        value: Any = gamma
        if gamma == "auto":
            value = 1 / X.shape[1]
        elif gamma == "scale":
            variance = _variance(X, sample_weight)
            value = 1 / (X.shape[1] * variance) if variance > 0 else 1.0
        return cls(name, value, degree, coef0)

    def __call__(self, X: Rows, Z: Rows | None = None) -> np.ndarray:
        """The dense block k(X, Z), of shape (len(X), len(Z)). `Z` defaults to `X`."""
        return self._against(X if Z is None else Z)(X)

    def diagonal(self, X: Rows) -> np.ndarray:
        """k(x, x) for every row, of shape (len(X),)."""
        if self.name == "rbf":
            return np.ones(X.shape[0])
        squares = row_norms(X, squared=True)
        return squares if self.name == "linear" else self.link(self.gamma * squares + self.coef0)

    def dot(self, X: Rows, Z: Rows, coef: np.ndarray) -> np.ndarray:
        """``k(X, Z) @ coef`` in bounded memory, for `coef` of shape (len(Z),) or (len(Z), m)."""
        if self.name == "linear":
            return dense(X @ (Z.T @ coef))
        product = np.zeros((X.shape[0], *coef.shape[1:]))
        height = _TILE * max(1, _TILE // max(1, Z.shape[0]) // 2)
        for left in range(0, Z.shape[0], _TILE):
            block, part = self._against(Z[left : left + _TILE]), coef[left : left + _TILE]
            for top in range(0, X.shape[0], height):
                product[top : top + height] += block(X[top : top + height]) @ part
        return product

    def link(self, inner: np.ndarray) -> np.ndarray:
        """Turn -gamma |x - z|^2, gamma x.z + coef0 or x.z into kernel values, in place."""
        if self.name == "rbf":
            return np.exp(inner, out=inner)
        if self.name == "poly" and self.degree == 0:
            inner.fill(1)
        elif self.name == "poly" and self.degree > 1:
            base = inner.copy()
            for _ in range(self.degree - 1):  # Many times faster than `pow`.
                inner *= base
        return inner

    def _against(self, Z: Rows) -> Callable[[Rows], np.ndarray]:
        """The function X -> k(X, Z), with the work that depends only on Z done once."""
        Z = compact(Z)
        # Distances ignore a shift, and far from the origin |x|^2 + |z|^2 - 2 x.z loses digits.
        shift = None
        if self.name == "rbf" and not sparse.issparse(Z) and len(Z):
            shift = Z.mean(axis=0)
            Z = Z - shift
        scale = {"linear": 1.0, "poly": self.gamma, "rbf": 2 * self.gamma}[self.name]
        right = (scale * Z).T.tocsr() if sparse.issparse(Z) else (scale * Z).T
        offset = -self.gamma * row_norms(Z, squared=True) if self.name == "rbf" else self.coef0

        def block(X: Rows) -> np.ndarray:
            if shift is not None:
                X = dense(X) - shift
            inner = dense(X @ right)
            if self.name != "linear":
                inner += offset
            if self.name == "rbf":
                inner -= self.gamma * row_norms(X, squared=True)[:, None]
            return self.link(inner)

        return block


def dense(X: Rows) -> np.ndarray:
    """The rows as an array."""
    return X.toarray() if sparse.issparse(X) else X


def compact(X: Rows) -> Rows:
    """The rows in the form that multiplies faster: dense, unless they are wide and nearly empty."""
    if sparse.issparse(X) and (X.shape[1] <= 256 or 30 * X.nnz >= X.shape[0] * X.shape[1]):
        return X.toarray()
    return X


def _variance(X: Rows, weight: np.ndarray | None) -> float:
    """The variance of all entries."""
    if sparse.issparse(X):
        mean, square = (
            np.average(np.asarray(values.mean(axis=1)).ravel(), weights=weight)
            for values in (X, X.multiply(X))
        )
        return float(square - mean**2)
    if weight is None:
        return float(X.var())
    mean = np.average(X.mean(axis=1), weights=weight)
    return float(np.average(((X - mean) ** 2).mean(axis=1), weights=weight))
