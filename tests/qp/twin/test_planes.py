"""Every route reaches the optimum of the primal, which these tests state for themselves."""

from itertools import combinations

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import scale

from qp.twin import GranularBallTwinSVC, TwinSVC, _dual
from tests.support import reference_file

# x, y, radius, class
BALLS = np.array(
    [
        *([0, 0, 0.2, 0], [1, 0.5, 0.3, 0], [0.5, 1.5, 0.1, 0]),
        *([3, 2, 0.4, 1], [2.5, 0.5, 0.2, 1], [1.5, 2, 0.3, 1]),
        *([0, 3, 0.25, 2], [-1, 2.5, 0, 2]),
    ]
)
KNOWN = {
    "ovo": [[-0.65856, -0.36035, 0.40853, 0.300630], [-0.51623, -0.31711, 1.83379, 0.389075]],
    "ovovr": [[-0.29874, -0.55886, 0.19841, 0.600338], [-0.57933, -0.24346, 1.88037, 0.403641]],
}


@pytest.fixture(params=["coordinate-descent", "interior-point", "CLARABEL"])
def route(request, monkeypatch):
    """The `solver` parameter that leads to a route, and the name that planes should report."""
    if request.param == "interior-point":
        monkeypatch.setattr(_dual, "_PASSES", 0)
        monkeypatch.setattr(_dual, "_MIN_STEPS", 0)
    return "cvxpy" if request.param == "CLARABEL" else "auto", request.param


def primal(own, opposing, margins, caps, side, ridge):
    w, b, slack = cp.Variable(own.shape[1]), cp.Variable(), cp.Variable(len(opposing), nonneg=True)
    cost = cp.sum_squares(own @ w + b) / 2 + ridge * (cp.sum_squares(w) + b**2) / 2 + caps @ slack
    problem = cp.Problem(cp.Minimize(cost), [side * (opposing @ w + b) + slack >= margins])
    problem.solve(solver="CLARABEL", tol_gap_abs=1e-11, tol_gap_rel=1e-11)
    return [*w.value, b.value, problem.value]


def primal_planes(X, y, radii, scheme, penalties=(0.5,) * 4, ridge=0.05, epsilon=0.1):
    classes = np.unique(y)
    if scheme == "ovr":
        problems = [(y == a, y != a) for a in classes]
    else:
        problems = [(y == a, y == b) for a, b in combinations(classes, 2)]
    for A, B in problems:
        rest = ~A & ~B & (scheme == "ovovr")
        for own, other, side, cap, rest_cap in (
            (A, B, -1, penalties[0], penalties[2]),
            (B, A, 1, penalties[1], penalties[3]),
        ):
            pushed = other | rest
            margins, caps = 1 + radii - epsilon * rest, np.where(rest, rest_cap, cap)
            yield primal(X[own], X[pushed], margins[pushed], caps[pushed], side, ridge)


def table(model):
    return [[*plane.weights, plane.intercept, plane.objective] for plane in model.planes_]


@pytest.mark.parametrize("scheme", KNOWN)
def test_known_planes(scheme, route):
    model = TwinSVC(multi_class=scheme, solver=route[0], tol=1e-9)
    model.fit(BALLS[:, :2], BALLS[:, 3], radii=BALLS[:, 2])
    assert_allclose(table(model)[:2], KNOWN[scheme], atol=6e-6)
    assert {plane.solver for plane in model.planes_} == {route[1]}


@pytest.mark.parametrize("scheme", ["ovo", "ovr", "ovovr"])
@pytest.mark.parametrize("seed", range(4))
def test_random_problems_reach_the_primal_optimum(blobs, scheme, seed, route):
    rng = np.random.default_rng(seed)
    X, y = blobs(n=rng.integers(12, 70), features=rng.integers(2, 7), spread=1.5, seed=seed)
    radii, penalties = rng.random(len(X)), 10 ** rng.uniform(-1.5, 0.3, 4)
    shared = {"ridge": 10 ** rng.uniform(-3, 0), "epsilon": rng.random() / 2}
    named = dict(zip(("C", "C2", "C_rest", "C2_rest"), penalties, strict=True))
    model = TwinSVC(multi_class=scheme, solver=route[0], tol=1e-8, **named, **shared)
    expected = list(primal_planes(X, y, radii, scheme, penalties, **shared))
    assert_allclose(table(model.fit(X, y, radii=radii)), expected, atol=3e-4)


def test_rest_penalties_default_to_their_own_planes(blobs):
    X, y = blobs(n=45)
    model = TwinSVC(multi_class="ovovr", C=0.02, C2=0.3, tol=1e-10).fit(X, y)
    expected = primal_planes(X, y, np.zeros(45), "ovovr", (0.02, 0.3, 0.02, 0.3))
    assert_allclose(table(model), list(expected), atol=1e-4)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_ball_models_are_the_primal_on_their_balls(blobs, kernel):
    X, y = blobs(spread=1.2, seed=3)
    model = GranularBallTwinSVC(multi_class="ovovr", kernel=kernel, tol=1e-10).fit(X, y)
    balls = model.balls_
    features = balls.centers
    if kernel == "rbf":
        features = rbf_kernel(balls.centers, gamma=1 / (3 * X.var()))
    expected = primal_planes(features, balls.labels, balls.radii, "ovovr")
    assert_allclose(table(model), list(expected), atol=2e-4)


@pytest.mark.parametrize("shape", ["more features than rows", "constant features", "single ball"])
def test_the_ridge_makes_singular_problems_well_posed(blobs, shape):
    X, y = blobs(n=15, features=40 if shape == "more features than rows" else 4)
    if shape == "constant features":
        X[:, :2] = 0, 7
    if shape == "single ball":
        y = np.where(np.arange(15) == 0, 2, y % 2)
    model = TwinSVC(tol=1e-10).fit(X, y)
    assert_allclose(table(model), list(primal_planes(X, y, np.zeros(15), "ovo")), atol=1e-4)
    assert_allclose(model.model_.weights[0, 1], model.planes_[1].weights)


@pytest.mark.filterwarnings("ignore::qp.twin.CollapsedPlaneWarning")
def test_the_gap_bounds_the_distance_to_the_optimum(blobs):
    X, y = blobs(n=300, spread=1.5)
    model = TwinSVC(C=5, tol=0.05).fit(X, y)
    best = np.array(list(primal_planes(X, y, np.zeros(300), "ovo", (5,) * 4)))[:, -1]
    excess = 1 - best / [plane.objective for plane in model.planes_]
    assert excess.max() > 1e-4
    assert (excess <= [plane.gap + 1e-9 for plane in model.planes_]).all()
    assert model.gap_ <= 0.05


def test_a_huge_constant_column_only_frees_the_intercept(blobs):
    # Here HᵀH + δI is singular in floating point. A column of 1e4 has the same effect, safely.
    X, y = blobs()
    wide = [np.column_stack([X, np.full((len(X), 2), size)]) for size in (1e9, 1e4)]
    huge, safe = (TwinSVC(tol=1e-9).fit(Z, y).decision_function(Z) for Z in wide)
    assert_allclose(huge, safe, atol=1e-3)


def test_a_tiny_penalty_puts_every_multiplier_at_its_cap(blobs):
    X, y = blobs(classes=2)
    H, G = (np.column_stack([X[y == k], np.ones(75)]) for k in (0, 1))
    expected = -np.linalg.solve(H.T @ H + 0.05 * np.eye(4), 1e-4 * G.sum(axis=0))
    for radius in (0, 3):
        model = TwinSVC(C=1e-4).fit(X, y, radii=np.full(150, radius))
        assert_allclose(table(model)[0][:-1], expected, rtol=1e-9)


def test_a_tiny_ridge_falls_back_to_the_interior_point_method():
    data = np.loadtxt(reference_file("data/dermatology.csv"), delimiter=",", skiprows=1)
    model = TwinSVC(C=1, ridge=1e-8).fit(scale(data[:, :-1]), data[:, -1])
    assert {plane.solver for plane in model.planes_} == {"coordinate-descent", "interior-point"}
    assert model.gap_ <= 1e-6


@pytest.mark.parametrize("solver", ["auto", "cvxpy"])
@pytest.mark.filterwarnings("ignore::qp.twin.CollapsedPlaneWarning")
def test_a_gap_out_of_reach_is_reported(blobs, solver):
    with pytest.warns(ConvergenceWarning, match=r"duality gap is up to \d.*tol=1e-40"):
        model = TwinSVC(C=5, tol=1e-40, solver=solver).fit(*blobs())
    assert 1e-40 < model.gap_ < 1e-6
