"""Positive semidefinite kernels: blocks, diagonals, and products that never hold a whole block."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

Rows: TypeAlias = Any
"""A float64 array or CSR matrix of shape (n_rows, n_features)."""

KERNELS = ("linear", "rbf", "poly")
_TILE = 320  # A square tile stays in the cache between the matrix product and the exponential.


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
        Z = X if Z is None else Z
        if self.name == "linear":
            return dense(X @ compact(Z).T)
        return next(self._tiles(Z, max(1, Z.shape[0]))(X))

    def diagonal(self, X: Rows) -> np.ndarray:
        """k(x, x) for every row, of shape (len(X),)."""
        if self.name == "rbf":
            return np.ones(X.shape[0])
        squares = _squared_norms(X)
        return squares if self.name == "linear" else self.link(self.gamma * squares + self.coef0)

    def dot(self, X: Rows, Z: Rows, coef: np.ndarray) -> np.ndarray:
        """``k(X, Z) @ coef`` in bounded memory, for `coef` of shape (len(Z),) or (len(Z), m)."""
        if self.name == "linear":
            return dense(X @ _weights(Z, coef))
        product = np.zeros((X.shape[0], *coef.shape[1:]))
        tiles = self._tiles(Z, _TILE)
        parts = [coef[left : left + _TILE] for left in range(0, Z.shape[0], _TILE)]
        for top in range(0, X.shape[0], _TILE):
            for tile, part in zip(tiles(X[top : top + _TILE]), parts, strict=False):
                product[top : top + _TILE] += tile @ part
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

    def origin(self, Z: np.ndarray) -> np.ndarray | float:
        """Where to measure rows from. Far from it, |x|^2 + |z|^2 - 2 x.z loses digits."""
        return Z.mean(axis=0) if self.name == "rbf" and len(Z) else 0.0

    def extend(self, X: np.ndarray, origin: np.ndarray | float) -> np.ndarray:
        """Rows [x, 1, -gamma |x|^2], whose product with a `partner` is the argument of `link`."""
        rows = np.empty((len(X), X.shape[1] + 2))
        x = np.subtract(X, origin, out=rows[:, :-2])
        rows[:, -2] = 1
        rows[:, -1] = -self.gamma * np.einsum("ij,ij->i", x, x)
        return rows

    def partner(self, extended: np.ndarray) -> np.ndarray:
        """Columns [2 gamma z, -gamma |z|^2, 1] for RBF, and [gamma z, coef0, 0] for polynomial."""
        rbf = self.name == "rbf"
        partner = extended * (2 * self.gamma if rbf else self.gamma)
        partner[:, -2] = extended[:, -1] if rbf else self.coef0
        partner[:, -1] = rbf
        return partner.T

    def _tiles(self, Z: Rows, width: int) -> Callable[[Rows], Iterator[np.ndarray]]:
        """The function from X to k(X, Z) in tiles of `width` columns, with Z prepared once."""
        Z = compact(Z)
        parts = [Z[left : left + width] for left in range(0, max(1, Z.shape[0]), width)]
        if sparse.issparse(Z):
            wide = [(part.T.tocsr(), _squared_norms(part)) for part in parts]
            return lambda X: (self._from_products(X, right, squares) for right, squares in wide)
        origin = self.origin(Z)
        partners = [self.partner(self.extend(part, origin)) for part in parts]

        def tiles(X: Rows) -> Iterator[np.ndarray]:
            rows = self.extend(dense(X), origin)
            return (self.link(rows @ partner) for partner in partners)

        return tiles

    def _from_products(self, X: Rows, right: Rows, squares: np.ndarray) -> np.ndarray:
        inner = dense(X @ right)
        if self.name == "poly":
            return self.link(self.gamma * inner + self.coef0)
        inner *= 2
        inner -= squares
        inner -= _squared_norms(X)[:, None]
        inner *= self.gamma
        return self.link(inner)


def dense(X: Rows) -> np.ndarray:
    """The rows as an array."""
    return X.toarray() if sparse.issparse(X) else X


def compact(X: Rows) -> Rows:
    """The rows in the form that multiplies faster: dense, unless they are wide and nearly empty."""
    if sparse.issparse(X) and (X.shape[1] <= 256 or 30 * X.nnz >= X.shape[0] * X.shape[1]):
        return X.toarray()
    return X


def _weights(Z: Rows, coef: np.ndarray) -> np.ndarray:
    """``Z.T @ coef``. An SVM's coefficients cancel, so distant rows are summed about the first."""
    if sparse.issparse(Z) or sparse.issparse(coef) or not len(Z):
        return Z.T @ coef
    total = coef.sum(axis=0, dtype=np.longdouble).astype(float)
    return (Z - Z[0]).T @ coef + np.multiply.outer(Z[0], total)


def _squared_norms(X: Rows) -> np.ndarray:
    if sparse.issparse(X):
        return np.asarray(X.multiply(X).sum(axis=1)).ravel()
    return np.einsum("ij,ij->i", X, X)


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
