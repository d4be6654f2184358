"""Mean accuracies against those of an independent implementation, on the same ten splits.

Balls are random, so a mean may be 3 points lower, or 6 on the noisiest sets. One draw of the
balls moves a mean by about a point, so three are averaged. Models on rows have no such excuse.
"""

import pytest

from benchmarks.twin_accuracy import MODELS, load, mean_accuracy, tuned
from qp import GranularBallTwinSVC
from tests.support import reference_file

COLUMNS = ("OvO", "OvO ⊥", "OvR", "OvR ⊥", "GB-TWKSVC", "Twin-KSVC", "TSVM OvO")
DEFAULTS = {
    "iris": (96.0, 96.7, 89.7, 87.3, 92.3, 92.3, 97.3),
    "seeds": (89.8, 88.6, 90.7, 91.2, 89.8, 95.7, 96.0),
    "glass": (62.6, 61.6, 61.2, 60.5, 58.6, 63.5, 65.1),
    "ecoli": (85.9, 85.6, 85.3, 85.2, 83.3, 87.6, 88.0),
    "balance": (87.5, 81.2, 87.6, 87.5, 87.1, 86.9, 86.4),
}


@pytest.mark.parametrize("name", DEFAULTS)
def test_defaults(name):
    reference_file(f"data/{name}.csv")
    for column, expected in zip(COLUMNS, DEFAULTS[name], strict=True):
        allowed = 6 if name == "glass" else 3
        draws = range(3 if isinstance(MODELS[column], GranularBallTwinSVC) else 1)
        means = [mean_accuracy(MODELS[column], *load(name), draw=draw) for draw in draws]
        assert sum(means) / len(means) >= expected - (allowed if len(means) > 1 else 0.3), column


@pytest.mark.parametrize(("name", "expected"), [("seeds", 94.0), ("balance", 91.8)])
def test_tuned_one_against_one(name, expected):
    reference_file(f"data/{name}.csv")
    assert mean_accuracy(tuned(MODELS["OvO"]), *load(name)) >= expected - 3
