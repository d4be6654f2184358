"""LIBSVM model files, against LIBSVM's own programs."""

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import pbscm.data
import qp
from pbscm.errors import InputError
from tests.saved.libsvm import svm_predict, svm_train, write_rows

MODEL = """svm_type c_svc
kernel_type linear
nr_class 2
total_sv 2
rho 0
label 5 2
nr_sv 1 1
SV
1 1:1
-1 2:1
"""


@pytest.mark.parametrize(
    ("labels", "flags"),
    [
        ([1, -1], "-t 2"),
        ([-1, 1], "-t 0"),
        ([7, 0], "-t 1 -d 2 -r 1"),
        ([3, 1, 2], "-s 1 -n 0.3"),
        ([9, -4, 0, 2, 5], "-t 0 -c 0.1"),
    ],
)
@pytest.mark.parametrize("first", [0, 1])
def test_reading_and_writing_keep_libsvms_predictions(labels, flags, first, tmp_path):
    train = write_rows(tmp_path / "train", labels, first=first)
    theirs = svm_train(train, flags)
    model = pbscm.load(theirs)
    pbscm.save(model, tmp_path / "ours", format="libsvm")
    for width in (3, 5, 8):  # Fewer features than training had, as many, and more.
        test = write_rows(tmp_path / "test", labels, rows=400, width=width, seed=1, first=first)
        expected = svm_predict(test, theirs)
        assert model.predict(test).tolist() == expected == svm_predict(test, tmp_path / "ours")


@pytest.mark.parametrize(
    "estimator", [qp.KernelSVC(kernel="poly"), qp.FixedSizeLSSVC(n_vectors=6), qp.SSCA(rule="flip")]
)
def test_svm_predict_reads_our_own_models(estimator, tmp_path):
    data = pbscm.data.load(write_rows(tmp_path / "train", [4, -1, 2, 9]))
    pbscm.save(estimator.fit(data.X, data.y), tmp_path / "ours", format="libsvm")
    test = write_rows(tmp_path / "test", [4, -1, 2, 9], rows=400, seed=1)
    rows = pbscm.data.load(test).X
    assert svm_predict(test, tmp_path / "ours") == estimator.predict(rows).tolist()
    back = pbscm.load(tmp_path / "ours").classifier
    np.testing.assert_allclose(back.pairwise(rows), estimator.model_.pairwise(rows), atol=1e-10)


def test_ties_fall_as_in_libsvm(tmp_path):
    (tmp_path / "rows").write_text("5 1:1 2:1\n")
    # A value of exactly 0; then three pairs that give each class one vote.
    circle = MODEL.replace("class 2", "class 3").replace("rho 0", "rho -1 1 -1")
    circle = circle.replace("5 2", "5 9 2").replace("sv 1 1", "sv 1 1 0")
    circle = circle.replace("1 1:1\n-1 2:1", "0 0 1:1\n0 0 2:1")
    for text, label in [(MODEL, 2), (circle, 5)]:
        (tmp_path / "model").write_text(text)
        ours = pbscm.load(tmp_path / "model").predict(tmp_path / "rows").tolist()
        assert ours == svm_predict(tmp_path / "rows", tmp_path / "model") == [label]


def test_probability_models_predict_by_votes(tmp_path):
    train = write_rows(tmp_path / "train", [2, 1, 3])
    theirs = svm_train(train, "-b 1")
    with pytest.warns(UserWarning, match="without -b 1"):
        assert pbscm.load(theirs).predict(train).tolist() == svm_predict(train, theirs)


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ("-s 2", "one_class' is not a classifier"),
        ("-s 3", "epsilon_svr' is not a classifier"),
        ("-t 3", "sigmoid' is not supported"),
        ("-t 1 -r -1", "not positive semidefinite"),
    ],
)
def test_other_kinds_of_model_are_refused(flags, reason, tmp_path):
    with pytest.raises(InputError, match=reason):
        pbscm.load(svm_train(write_rows(tmp_path / "train", [1, -1]), flags))


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("-1 2:1\n", "", "total_sv is 2, but there are 1"),
        ("2:1\n", "2:1", "cut short"),
        ("rho 0\n", "", "a line rho"),
        ("1 1:1", "1 2:1 1:1", "line 9"),
        ("1 1:1", "1:1", "line 9"),
        ("1 1:1", "nan 1:1", "finite"),
        ("1 1:1", "1 99999999999:1", "past the limit"),
        ("5 2", "5 5", "different classes"),
        ("nr_sv 1 1", "nr_sv 3 -1", "damaged"),
    ],
)
def test_damage_is_named(old, new, reason, tmp_path):
    (tmp_path / "model").write_text(MODEL.replace(old, new))
    with pytest.raises(InputError, match=reason):
        pbscm.load(tmp_path / "model")


def test_what_the_format_cannot_hold_is_refused(tmp_path):
    X, y = np.arange(8.0).reshape(4, 2), [0, 0, 1, 1]
    for estimator, reason in [
        (qp.KernelSVC().fit(X, list("aabb")), "whole numbers"),
        (make_pipeline(StandardScaler(), qp.KernelSVC()).fit(X, y), "scaling"),
        (qp.TwinSVC().fit(X, y), "a TwinSVC"),
    ]:
        with pytest.raises(InputError, match=reason):
            pbscm.save(estimator, tmp_path / "model", format="libsvm")
