from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.datasets import make_classification

from tests.support import reference_file


@pytest.fixture(scope="session")
def ripley():
    train, test = (
        np.loadtxt(reference_file(f"data/ripley-{part}.csv"), delimiter=",", skiprows=1)
        for part in ("train", "test")
    )
    return SimpleNamespace(X=train[:, :2], y=train[:, 2], X_test=test[:, :2], y_test=test[:, 2])


@pytest.fixture(scope="session")
def noisy():
    """Makes overlapping classes."""

    def make(rows=200, features=4, classes=2, seed=0, **options):
        options = {"n_informative": features, "n_redundant": 0, "flip_y": 0.1} | options
        return make_classification(
            rows, features, n_classes=classes, n_clusters_per_class=1, random_state=seed, **options
        )

    return make
