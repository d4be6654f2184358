"""Speed and memory of the twin SVMs: `python -m benchmarks.twin [--gbtsvm-python PATH]`."""

import argparse
import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

from benchmarks._common import peak_gigabytes, print_table, timed
from qp import GranularBallTwinSVC, TwinSVC

SCHEMES = ("ovo", "ovr", "ovovr")
TEST_ROWS = 20_000

Row = tuple[object, ...]


def gaussians(n_rows: int, n_classes: int = 5) -> tuple[np.ndarray, ...]:
    """X, y, X_test, y_test: unit Gaussians in 13 dimensions, with means from N(0, 0.35²)."""
    rng = np.random.default_rng(0)
    means = rng.normal(0, 0.35, (n_classes, 13))
    y = rng.integers(n_classes, size=n_rows + TEST_ROWS)
    X = rng.normal(size=(len(y), 13)) + means[y]
    X = StandardScaler(copy=False).fit(X[:n_rows]).transform(X)
    return X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:]


def fit_seconds(model: Any, X: np.ndarray, y: np.ndarray, repeats: int) -> float:
    return timed(partial(model.fit, X, y), repeats)[0]


def million_rows() -> Iterator[Row]:
    X, y, X_test, y_test = gaussians(1_000_000)
    for scheme in SCHEMES:
        model = GranularBallTwinSVC(multi_class=scheme)
        tenth = fit_seconds(model, X[:100_000], y[:100_000], 3)
        with threadpool_limits(1):
            one_thread = fit_seconds(model, X, y, 1)
        seconds = fit_seconds(model, X, y, 3)
        predicting, _ = timed(partial(model.predict, X), 3)
        accuracy = 100 * model.score(X_test, y_test)
        yield (
            *(scheme, len(model.balls_), seconds, one_thread, seconds / tenth),
            *(peak_gigabytes(), predicting, accuracy),
        )


def against_linear_svc() -> Iterator[Row]:
    X, y, X_test, y_test = gaussians(50_000)
    models = [("LinearSVC", LinearSVC(), 7)]
    models += [(f"balls, {s}", GranularBallTwinSVC(multi_class=s), 7) for s in SCHEMES]
    models += [(f"rows, {s}", TwinSVC(multi_class=s), 3) for s in SCHEMES]
    models += [
        (f"balls, {s}, CVXPY", GranularBallTwinSVC(multi_class=s, solver="cvxpy"), 1)
        for s in SCHEMES
    ]
    peer = None
    for name, model, repeats in models:
        seconds, accuracy = fit_seconds(model, X, y, repeats), 100 * model.score(X_test, y_test)
        peer = peer or (seconds, accuracy)
        yield name, seconds, peer[0] / seconds, accuracy, f"{accuracy - peer[1]:+.1f}"


def against_gbtsvm(python: str) -> Iterator[Row]:
    script = Path(__file__).with_name("twin_gbtsvm.py")
    for n_rows in (1000, 2000, 4000):
        X, y, X_test, y_test = gaussians(n_rows, n_classes=2)
        with tempfile.TemporaryDirectory() as folder:
            data = Path(folder) / "data.npz"
            np.savez(data, X=X, y=y, X_test=X_test, y_test=y_test)
            # Its many tiny k-means runs only lose time to threads.
            environment = os.environ | {"OMP_NUM_THREADS": "1"}
            output = subprocess.run(
                [python, script, data], env=environment, stdout=subprocess.PIPE, check=True
            )
        peer = json.loads(output.stdout)
        model = GranularBallTwinSVC()
        seconds = fit_seconds(model, X, y, 5)
        yield (
            *(n_rows, peer["seconds"], seconds, round(peer["seconds"] / seconds)),
            *(100 * peer["accuracy"], 100 * model.score(X_test, y_test)),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gbtsvm-python", metavar="PATH", help="a Python that has gbtsvm")
    python = parser.parse_args().gbtsvm_python

    X, y, *_ = gaussians(1000)
    GranularBallTwinSVC().fit(X, y).predict(X)  # Compile.
    print("Ball models on 1,000,000 rows. Peak memory is the whole process's, with the data.\n")
    header = ["Model", "Balls", "Fit, s", "On one thread, s", "Times the fit of 100,000"]
    print_table([*header, "Peak, GB", "Predict, s", "Accuracy, %"], million_rows())

    GranularBallTwinSVC(solver="cvxpy").fit(X, y)  # Import CVXPY.
    print("\n50,000 rows\n")
    header = ["Model", "Fit, s", "Times as fast as LinearSVC", "Accuracy, %", "Against LinearSVC"]
    print_table(header, against_linear_svc())

    if python is None:
        print("\nSkipped the gbtsvm package: give --gbtsvm-python.")
        return
    print("\nTwo classes, against the gbtsvm package on one thread, with the same parameters\n")
    header = ["Rows", "gbtsvm, s", "Ours, s", "Times as fast", "gbtsvm, %", "Ours, %"]
    print_table(header, against_gbtsvm(python))


if __name__ == "__main__":
    main()
