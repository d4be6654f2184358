import dataclasses
import json
import subprocess

import numpy as np
import pytest
from sklearn.datasets import dump_svmlight_file
from sklearn.svm import SVC

from qp import svm
from qp.svm import Kernel, KernelModel
from tests.support import program

ESTIMATORS = [
    svm.KernelSVC(),
    svm.SSCA(5, threshold=0.2, rule="flip"),
    svm.CrossTrainingSVC(kernel="poly", coef0=1),
    svm.GreedyBasisSVC(kernel="linear", n_vectors=4),
    svm.FixedSizeLSSVC(n_vectors=10),
]


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda each: type(each).__name__)
@pytest.mark.parametrize("classes", [2, 4])
class TestEveryEstimator:
    def test_survives_json(self, noisy, estimator, classes):
        X, y = noisy(classes=classes)
        model = estimator.fit(X, y).model_
        arrays = [model.classes, model.vectors, model.coef.toarray(), model.intercepts]
        text = json.dumps([dataclasses.asdict(model.kernel), *(a.tolist() for a in arrays)])
        kernel, labels, *rest = json.loads(text)
        loaded = KernelModel(labels, Kernel(**kernel), *rest)
        assert np.array_equal(loaded.decision_function(X), estimator.decision_function(X))

    def test_is_read_by_libsvm(self, noisy, estimator, classes, tmp_path):
        X, y = noisy(classes=classes)
        model = estimator.fit(X, y).model_
        vectors, nr_sv, sv_coef, rho = arrays = model.to_libsvm_arrays()
        back = KernelModel.from_libsvm_arrays(model.classes, model.kernel, *arrays)
        assert back.n_vectors == model.n_vectors
        assert back.pairwise(X) == pytest.approx(model.pairwise(X))
        if not isinstance(estimator, svm.FixedSizeLSSVC):
            assert len(vectors) == model.n_vectors

        k = model.kernel
        lines = [
            ["svm_type c_svc kernel_type", k.name.replace("poly", "polynomial")],
            ["degree", k.degree, "gamma", k.gamma, "coef0", k.coef0, "nr_class", classes],
            ["total_sv", len(vectors), "rho", *rho, "label", *model.classes, "nr_sv", *nr_sv],
            ["SV"],
        ]
        for coef, vector in zip(sv_coef.T, vectors, strict=True):
            lines.append([*coef, *(f"{j}:{value}" for j, value in enumerate(vector, 1))])
        (tmp_path / "model").write_text("".join(" ".join(map(str, w)) + "\n" for w in lines))
        queries = np.random.default_rng(0).normal(size=(500, 4))
        dump_svmlight_file(queries, np.zeros(500), str(tmp_path / "rows"), zero_based=False)
        command = [program("svm-predict"), "-q", "rows", "model", "out"]
        subprocess.run(command, cwd=tmp_path, check=True)
        assert np.array_equal(np.loadtxt(tmp_path / "out"), model.predict(queries))


@pytest.mark.parametrize("classes", [5, 22])
def test_tied_votes_go_as_in_libsvm(classes):
    rng = np.random.default_rng(0)
    X, y, queries = rng.normal(size=(110, 3)), np.arange(110) % classes, rng.normal(size=(500, 3))
    svc = SVC(C=10, gamma=1).fit(X, y)
    fields = (svc.support_vectors_, svc.n_support_, svc.dual_coef_, -svc.intercept_)
    model = KernelModel.from_libsvm_arrays(svc.classes_, Kernel("rbf", 1), *fields)
    predicted = svc.predict(queries)
    assert np.any(svc.decision_function(queries).argmax(axis=1) != predicted), "no tie to test"
    assert np.array_equal(model.predict(queries), predicted)
    assert np.array_equal(model.decision_function(queries).argmax(axis=1), predicted)


def test_zero_votes_for_the_later_of_unsorted_classes():
    model = KernelModel(["z", "a"], Kernel("linear"), [[1.0]], [[1.0]], [0.0])
    assert model.predict([[-1], [0], [1]]).tolist() == ["z", "a", "a"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"classes": [1, 1]}, "different classes"),
        ({"classes": [1, 2, 3]}, r"shape \(3, 1\)"),
        ({"vectors": [1.0]}, "two dimensions"),
        ({"intercepts": [np.nan]}, "finite"),
    ],
)
def test_a_damaged_model_is_refused(change, message):
    model = KernelModel([0, 1], Kernel(), [[1.0]], [[1.0]], [0.0])
    with pytest.raises(ValueError, match=message):
        dataclasses.replace(model, **change)
