import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, NuSVC

from qp import SSCA, KernelSVC, compress

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
def test_every_kind_of_model_gives_what_ssca_gives(noisy, form, classes, kernel):
    X, y = noisy(300, classes=classes)
    X, y, options = form(X), np.array(list("dcba"))[y], {"C": 3, "kernel": kernel, "coef0": 1}
    expected = SSCA(threshold=0.6, **options).fit(X, y).model_.pairwise(X)
    ours = KernelSVC(**options).fit(X, y)
    for model in (SVC(tol=1e-6, **options).fit(X, y), ours, ours.model_):
        small = compress(model, X, y, threshold=0.6)
        assert small.model_.pairwise(X) == pytest.approx(expected, abs=1e-6)
        assert small.report_.agreement == np.mean(small.predict(X) == model.predict(X))
        assert small.report_.accuracy_before == model.score(X, y)
        assert small.report_.norm_before == pytest.approx(ours.norm_, rel=1e-4)
        assert np.all(small.report_.norm_after <= small.report_.norm_bound)


def test_the_model_is_neither_refitted_nor_changed(ripley, monkeypatch):
    svc = SVC(C=100, gamma=1).fit(ripley.X, ripley.y)
    before = pickle.dumps(svc)
    monkeypatch.setattr(SVC, "fit", None)
    small = compress(svc, ripley.X, ripley.y, threshold=1.3)
    assert pickle.dumps(svc) == before
    assert (small.report_.vectors_before, len(small.support_vectors_)) == (len(svc.support_), 5)
    assert f"{len(svc.support_)} -> 5" in str(small.report_)
    assert clone(small).fit(ripley.X, ripley.y).dual_coef_ == pytest.approx(small.dual_coef_)


@pytest.mark.parametrize("tol", [1e-3, 1e-8])
def test_libsvms_tolerance_does_not_decide_the_tie(ripley, tol):
    svc = SVC(C=100, gamma=1, tol=tol).fit(ripley.X, ripley.y)
    rows = compress(svc, ripley.X, ripley.y, threshold=1).report_.kept.sum()
    assert rows == 181


def test_a_pipeline_takes_raw_rows(noisy):
    X, y = noisy(400)
    frame = pd.DataFrame(100 * X, columns=list("abcd")).assign(colour=["red", "blue"] * 200)
    columns = make_column_transformer((OneHotEncoder(), ["colour"]), remainder="passthrough")
    inner = make_pipeline(StandardScaler(), SVC(C=5))
    model = Pipeline([("columns", columns), ("idle", "passthrough"), ("inner", inner)])
    train, held = (frame[:300], y[:300]), (frame[300:], y[300:])
    small = compress(model.fit(*train), *train, threshold=0.5, validation=held)
    assert len(small.support_vectors_) < len(inner[-1].support_) / 2
    assert small.report_.accuracy_after == small.score(*held)
    assert small.report_.accuracy_before == model.score(*held)
    predicted = small.predict(frame)
    model.fit(*held)  # The result shares nothing with the original.
    assert np.array_equal(pickle.loads(pickle.dumps(small)).predict(frame), predicted)


def test_feature_names_are_checked(noisy):
    X, y = noisy()
    frame = pd.DataFrame(X, columns=list("abcd"))
    svc = NuSVC(nu=0.4).fit(frame, y)
    with pytest.raises(ValueError, match="feature names"):
        compress(svc, frame[list("dcba")], y)
    with pytest.raises(ValueError, match="feature names"):
        compress(svc, frame, y, threshold=0.5).predict(frame[list("dcba")])


def test_the_default_keeps_the_accuracy(ripley):
    svc, held = SVC(C=100, gamma=1).fit(ripley.X, ripley.y), (ripley.X_test, ripley.y_test)
    for validation, rows in [(None, (ripley.X, ripley.y)), (held, held)]:
        small = compress(svc, ripley.X, ripley.y, validation=validation)
        assert len(small.support_vectors_) < 10
        assert small.score(*rows) >= svc.score(*rows) - 0.005


def test_class_weights_count_in_the_choice(noisy):
    X, y = noisy(500, weights=[0.9])
    svc = SVC(class_weight={0: 1, 1: 9}).fit(X, y)
    small, weight = compress(svc, X, y), 1 + 8 * y
    assert small.scores_[None] == pytest.approx(svc.score(X, y, weight))
    assert small.scores_[small.threshold_] == pytest.approx(small.score(X, y, weight))


def test_a_model_is_never_made_larger(noisy):
    X, y = noisy(flip_y=0, class_sep=4)
    svc = SVC(C=1000).fit(X, y)
    results = [compress(svc, X, y, max_vectors=len(svc.support_))]
    with pytest.warns(UserWarning, match="no fewer"):
        results.append(compress(svc, X, y, threshold=0))
    for same in results:
        assert same.threshold_ is None
        assert same.decision_function(X) == pytest.approx(svc.decision_function(X))


def test_refusals(noisy):
    X, y = noisy(60)
    svc = SVC().fit(X, y)
    with pytest.raises(NotFittedError):
        compress(SVC(), X, y)
    for model, rows, labels, options, message in [
        (LogisticRegression().fit(X, y), X, y, {}, "not LogisticRegression"),
        (SVC(kernel="sigmoid").fit(X, y), X, y, {}, "not 'sigmoid'"),
        (SVC(kernel="precomputed").fit(X @ X.T, y), X, y, {}, "not 'precomputed'"),
        (SVC(kernel="poly", coef0=-1).fit(X, y), X, y, {}, "not positive semidefinite"),
        (svc, X[:, :2], y, {}, "2 features"),
        (svc, X, y[:5], {}, "60 rows but 5 labels"),
        (svc, X, y + 1, {}, "label 2 is not among"),
        (svc, X[y == 0], y[y == 0], {}, "no row of class 1"),
        (svc, X, y, {"validation": X}, "must be a pair"),
        (svc, X, y, {"threshold": -1}, "threshold must be"),
        (svc, X, y, {"threshold": 1, "max_vectors": 5}, "not both"),
    ]:
        with pytest.raises(ValueError, match=message):
            compress(model, rows, labels, **options)
