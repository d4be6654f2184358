import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import SVC

from qp._kernels import Kernel

KERNELS = [
    Kernel("linear"),
    Kernel("rbf", 0.3),
    Kernel("poly", 0.5, 3, 1.1),
    Kernel("poly", 0.5, 1),
]
FORMS = [np.asarray, sparse.csr_matrix, sparse.csr_array]


@pytest.mark.parametrize("kernel", KERNELS, ids=str)
@pytest.mark.parametrize("left", FORMS)
@pytest.mark.parametrize("right", FORMS[:2])
@pytest.mark.parametrize(("features", "density"), [(5, 0.7), (300, 0.01)])
def test_blocks_products_and_diagonals_match_scikit_learn(kernel, left, right, features, density):
    rng = np.random.default_rng(0)
    X, Z = (sparse.random(n, features, density, random_state=rng).toarray() for n in (600, 530))
    options = {"gamma": kernel.gamma, "degree": kernel.degree, "coef0": kernel.coef0}
    expected = pairwise_kernels(X, Z, kernel.name, filter_params=True, **options)
    coef = rng.normal(size=(530, 2))
    assert np.allclose(kernel(left(X), right(Z)), expected)
    assert np.allclose(kernel.dot(left(X), right(Z), coef), expected @ coef)
    assert np.allclose(kernel.dot(left(X), right(Z), coef[:, 0]), expected @ coef[:, 0])
    assert np.allclose(kernel.diagonal(left(X)), kernel(X).diagonal())


def test_rbf_keeps_its_digits_far_from_the_origin():
    X = np.random.default_rng(0).normal(size=(40, 3)) + 1e8
    assert np.allclose(Kernel("rbf", 0.5)(X), np.exp(-0.5 * cdist(X, X, "sqeuclidean")), atol=1e-12)


@pytest.mark.parametrize("gamma", ["scale", "auto"])
@pytest.mark.parametrize("form", FORMS)
def test_named_gammas_are_scikit_learns(gamma, form):
    X = np.random.default_rng(0).normal(2, 3, size=(20, 4))
    expected = SVC(gamma=gamma).fit(X, np.arange(20) % 2)._gamma
    assert Kernel.resolve("rbf", form(X), gamma=gamma).gamma == pytest.approx(expected)


@pytest.mark.parametrize("form", FORMS)
def test_a_weight_counts_in_gamma_as_repetition_does(form):
    X, weight = np.random.default_rng(0).normal(size=(9, 4)), np.arange(9) % 3
    repeated = Kernel.resolve("rbf", X.repeat(weight, axis=0)).gamma
    assert Kernel.resolve("rbf", form(X), sample_weight=weight).gamma == pytest.approx(repeated)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"name": "sigmoid"}, "kernel must be"),
        ({"name": "poly", "coef0": -1}, "not positive semidefinite"),
        ({"gamma": -1}, "gamma must be"),
        ({"gamma": "big"}, "gamma must be"),
        ({"degree": 2.5}, "degree must be"),
        ({"coef0": np.nan}, "coef0 must be"),
    ],
)
def test_bad_kernels_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        Kernel(**options)
