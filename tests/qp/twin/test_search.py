import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.svm import SVC

from qp.twin import GranularBallTwinSVC, TwinSearchCV, TwinSVC, _balls

pytestmark = pytest.mark.filterwarnings(
    "ignore::qp.twin.RescuedClassWarning", "ignore::qp.twin.CollapsedPlaneWarning"
)

GRID = {"C": [0.01, 0.5], "ridge": [0.05, 5], "purity": [0.7, 0.97], "min_ball_size": [1, 3]}
KERNELS = [{"C": [0.1]}, {"kernel": ["rbf"], "gamma": [0.1, 2], "max_landmarks": [4, 9]}]


@pytest.mark.parametrize(
    ("estimator", "grid"),
    [
        (GranularBallTwinSVC(), GRID),
        (GranularBallTwinSVC(random_state=np.random.RandomState(1)), KERNELS),
        (GranularBallTwinSVC(), {"random_state": [1, 2], "multi_class": ["ovo", "ovr", "ovovr"]}),
        (TwinSVC(multi_class="ovovr"), {"C": [0.01, 1], "epsilon": [0, 0.6]}),
        (TwinSVC(), KERNELS),
    ],
)
def test_scores_are_those_of_grid_search(blobs, estimator, grid):
    X, y = blobs(n=200, spread=1)
    y = np.array(["a", "b", "c"])[y]
    ours, theirs = (
        search(estimator, grid, cv=3).fit(X, y) for search in (TwinSearchCV, GridSearchCV)
    )
    assert len(set(ours.cv_results_["mean_test_score"])) > 2
    for key, values in ours.cv_results_.items():
        assert_array_equal(values, theirs.cv_results_[key])
    assert (ours.best_params_, ours.best_score_) == (theirs.best_params_, theirs.best_score_)
    assert_array_equal(ours.decision_function(X), theirs.decision_function(X))


def test_groups_and_a_class_missing_from_a_fold(blobs):
    X, y = blobs(n=120, spread=1)
    groups = np.where(y == 0, 0, np.arange(120) % 3)
    ours, theirs = (
        search(GranularBallTwinSVC(), {"C": [0.01, 1]}, cv=GroupKFold(3)).fit(X, y, groups=groups)
        for search in (TwinSearchCV, GridSearchCV)
    )
    assert_array_equal(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"])


def test_balls_are_built_once_for_each_fold_and_ball_setting(blobs, monkeypatch):
    calls, split = [], _balls.split_until_pure

    def counted(X, codes, **options):
        calls.append(len(X))
        return split(X, codes, **options)

    monkeypatch.setattr(_balls, "split_until_pure", counted)
    TwinSearchCV(GranularBallTwinSVC(), GRID, cv=5).fit(*blobs(n=150))
    assert calls == [120] * (5 * 4) + [150]


@pytest.mark.parametrize(
    ("estimator", "grid", "message"),
    [
        (SVC(), {"C": [1]}, "must be a TwinSVC"),
        (TwinSVC(), {"purity": [1]}, "Invalid parameter 'purity'"),
        (TwinSVC(), {"C": [1, 0]}, "C must be"),
        (TwinSVC(), {"C": 1}, "list"),
        (TwinSVC(), [], "no candidates"),
    ],
)
def test_bad_searches_are_refused(blobs, estimator, grid, message):
    with pytest.raises(ValueError, match=message):
        TwinSearchCV(estimator, grid).fit(*blobs())
