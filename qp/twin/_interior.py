"""Mehrotra's interior-point method for the same box problem, for when coordinate descent stalls.

Its Newton matrix is ZZᵀ plus a diagonal, so a step needs only a system as wide as Z.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import cho_factor, cho_solve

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
    """The function b -> (ZZᵀ + diag(diagonal))⁻¹ b, by the Woodbury identity."""
    root = Z / np.sqrt(diagonal)[:, None]
    factor = cho_factor(root.T @ root + np.eye(Z.shape[1]), check_finite=False)

    def woodbury(b: Floats) -> Floats:
        return (b - Z @ cho_solve(factor, Z.T @ (b / diagonal), check_finite=False)) / diagonal

    def refined(b: Floats) -> Floats:
        x = woodbury(b)  # It loses digits as the diagonal spreads out; refinement regains them.
        return x + woodbury(b - Z @ (Z.T @ x) - diagonal * x)

    return refined
