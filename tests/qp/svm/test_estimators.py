import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

from qp import SSCA, CrossTrainingSVC, FixedSizeLSSVC, GreedyBasisSVC, KernelSVC

every_estimator = pytest.mark.parametrize(
    "estimator",
    [KernelSVC(), SSCA(), CrossTrainingSVC(), GreedyBasisSVC(), FixedSizeLSSVC()],
    ids=lambda each: type(each).__name__,
)


@every_estimator
@pytest.mark.filterwarnings("ignore:the base model is kept")
def test_scikit_learns_checks(estimator):
    check_estimator(estimator, on_skip=None)


@every_estimator
@pytest.mark.filterwarnings("ignore:the base model is kept")
@pytest.mark.parametrize("padding", [0, 400], ids=["narrow", "wide"])
def test_frames_strings_and_sparse_rows_give_the_same_model(noisy, estimator, padding):
    X, y = noisy(150, classes=3)
    X, names = np.pad(X, [(0, 0), (0, padding)]), np.array(["ant", "bee", "cat"])
    plain = clone(estimator).fit(X, y)
    assert plain.score(X, y) > 0.7
    for rows in (pd.DataFrame(X).add_prefix("x"), sparse.csc_matrix(X), sparse.csr_array(X)):
        model = clone(estimator).fit(rows, pd.Series(names[y]))
        assert np.array_equal(model.predict(rows), names[plain.predict(X)])
        assert model.model_.pairwise(rows) == pytest.approx(plain.model_.pairwise(X), abs=1e-5)


@pytest.mark.parametrize("class_weight", ["balanced", {0: 3, 2: 0.5}])
def test_weights_act_as_in_libsvm(noisy, class_weight):
    X, y = noisy(classes=3, weights=[0.2, 0.3])
    weight = None if class_weight == "balanced" else np.linspace(0.1, 3, len(y))
    options = {"gamma": 0.2, "class_weight": class_weight}
    model = KernelSVC(**options).fit(X, y, weight)
    peer = SVC(tol=1e-8, decision_function_shape="ovo", **options).fit(X, y, weight)
    assert -model.model_.pairwise(X) == pytest.approx(peer.decision_function(X), abs=1e-4)
    assert model.support_.tolist() == sorted(peer.support_)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (KernelSVC(C=0), "C must be"),
        (KernelSVC(C=np.nan), "C must be"),
        (KernelSVC(kernel="sigmoid"), "kernel must be"),
        (KernelSVC(kernel="poly", coef0=-1), "not positive semidefinite"),
        (KernelSVC(solver="smo"), "solver must be 'auto' or 'cvxpy', not 'smo'"),
        (KernelSVC(class_weight={0: -1}), "class weights must be"),
        (KernelSVC(class_weight={0: 0}), "two or more classes"),
        (KernelSVC(max_iter=0), "max_iter must be"),
        (SSCA(rule="drop"), "rule must be"),
        (SSCA(thresholds=[]), "thresholds must be"),
        (SSCA(cv=1), "cv must be"),
        (SSCA(max_vectors=2.5), "max_vectors must be"),
        (GreedyBasisSVC(C=np.inf), "C must be finite"),
        (FixedSizeLSSVC(prototypes=[[1.0]]), "1 features, not 4"),
    ],
)
def test_bad_parameters_are_named(noisy, estimator, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(*noisy(20))
