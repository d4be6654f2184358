"""Mehrotra's interior-point method for the same box problem, for when coordinate descent stalls.

Its Newton matrix is ZZᵀ plus a diagonal, so a step needs only a system as wide as Z.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular

from qp.twin._checks import Floats
from qp.twin._descent import certificate

_MAX_STEPS = 100


def interior_point(Z: Floats, margins: Floats, caps: Floats, tol: float) -> Floats:
    """α with a gap of at most `tol`, or the best one met before precision ran out."""
    # Row 0 belongs to the bound α ≥ 0 and row 1 to α ≤ c.
    slacks, prices = np.array([caps, caps]) / 2, np.ones((2, len(Z)))
    best, best_gap = caps / 2, np.inf
    for _ in range(_MAX_STEPS):
        alpha = np.minimum(slacks[0], caps)
        v, _, gap = certificate(Z, margins, caps, alpha)
        if gap < best_gap:
            best, best_gap = alpha, gap
        if gap <= tol:
            break
        try:
            with np.errstate(all="raise", under="ignore"):
                slacks, prices = _step(Z, Z @ v - margins, slacks, prices)
        except (np.linalg.LinAlgError, FloatingPointError):
            break
    return best


def _step(Z: Floats, slope: Floats, slacks: Floats, prices: Floats) -> tuple[Floats, Floats]:
    ratios = prices / slacks
    solve = _newton_solver(Z, ratios.sum(axis=0))

    def towards(products: Floats) -> tuple[Floats, Floats, float]:
        """The Newton direction to slacks * prices = products, and the longest step along it."""
        pull = products / slacks
        change = solve(pull[0] - pull[1] - slope)
        d_slacks = np.array([change, -change])
        d_prices = pull - prices - ratios * d_slacks
        shrinkage = max((-d_slacks / slacks).max(), (-d_prices / prices).max())
        return d_slacks, d_prices, 1 / max(shrinkage, 1.0)

    mean = np.mean(slacks * prices)
    d_slacks, d_prices, length = towards(np.zeros_like(slacks))
    predicted = np.mean((slacks + length * d_slacks) * (prices + length * d_prices))
    d_slacks, d_prices, length = towards(mean * (predicted / mean) ** 3 - d_slacks * d_prices)
    return slacks + 0.99 * length * d_slacks, prices + 0.99 * length * d_prices


def _newton_solver(Z: Floats, diagonal: Floats) -> Callable[[Floats], Floats]:
    """The function b -> (ZZᵀ + diag(diagonal))⁻¹ b.

    The Woodbury identity divides by the diagonal, which goes to 0 for variables strictly inside
    the box. There are seldom more of them than Z has columns, so that many are set apart and
    solved for by their Schur complement.
    """
    width = Z.shape[1]
    apart = np.argsort(diagonal / np.einsum("ij,ij->i", Z, Z))[:width]
    inverse = 1 / diagonal
    inverse[apart] = 0
    root = Z * np.sqrt(inverse)[:, None]
    R = cholesky(root.T @ root + np.eye(width), check_finite=False)
    W = solve_triangular(R, Z[apart].T, trans="T", check_finite=False)
    schur = np.linalg.qr(np.vstack([W, np.diag(np.sqrt(diagonal[apart]))]), mode="r")

    def solve(b: Floats) -> Floats:
        g = solve_triangular(R, Z.T @ (inverse * b), trans="T", check_finite=False)
        x_apart = cho_solve((schur, False), b[apart] - W.T @ g, check_finite=False)
        x = inverse * (b - Z @ solve_triangular(R, g + W @ x_apart, check_finite=False))
        x[apart] = x_apart
        return x

    return solve
