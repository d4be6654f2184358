"""Accuracy of the twin SVMs: `python -m benchmarks.twin_accuracy [defaults] [tuned] [noise]`.

Every figure is a mean over ten stratified 80/20 splits, standardised on the training part.
"""

import argparse
import warnings
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.datasets import load_digits, load_wine
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

from benchmarks._common import print_table, reference_file
from qp.twin import (
    CollapsedPlaneWarning,
    GranularBallTwinSVC,
    RescuedClassWarning,
    TwinSearchCV,
    TwinSVC,
)

# Table 3 of Nguyen and Bui: OvO, OvR, GB-TWKSVC, Twin-KSVC.
PUBLISHED = {
    "hayes-roth": (74.19, 74.2, 53.57, 57.06),
    "iris": (86.67, 93.33, 98.34, 95.32),
    "tae": (62.5, 68.75, 76.43, 69.35),
    "segmentation": (92.85, 90.47, 90.43, 89.65),
    "seeds": (88.09, 100, 98.23, 95.12),
    "glass": (82.14, 84.52, 75.34, 67.93),
    "ecoli": (82.53, 82.52, 92.54, 87.32),
    "dermatology": (98.5, 96.26, 91.75, 81.21),
    "balance": (94.21, 92.48, 89.62, 87.52),
}
SMALL_SETS = (*PUBLISHED, "wine")

MODELS = {
    "OvO": GranularBallTwinSVC(),
    "OvR": GranularBallTwinSVC(multi_class="ovr"),
    "GB-TWKSVC": GranularBallTwinSVC(multi_class="ovovr"),
    "Twin-KSVC": TwinSVC(multi_class="ovovr"),
    "OvO ⊥": GranularBallTwinSVC(distance="perpendicular"),
    "OvR ⊥": GranularBallTwinSVC(multi_class="ovr", distance="perpendicular"),
    "TSVM OvO": TwinSVC(),
    "LinearSVC": LinearSVC(random_state=0),
    "SVC": SVC(),
}
KERNEL_MODELS = {
    "OvO RBF": GranularBallTwinSVC(kernel="rbf"),
    "TSVM RBF": TwinSVC(kernel="rbf"),
}


@cache
def load(name: str) -> tuple[np.ndarray, np.ndarray]:
    if name in ("wine", "digits"):
        return (load_wine if name == "wine" else load_digits)(return_X_y=True)
    table = np.loadtxt(reference_file(f"data/{name}.csv"), delimiter=",", skiprows=1)
    return table[:, :-1], table[:, -1].astype(int)


def mean_accuracy(
    model: Any, X: np.ndarray, y: np.ndarray, noise: float = 0.0, draw: int = 0
) -> float:
    """In percent. Each training label moves to another class with probability `noise`.

    Another `draw` gives other balls on the same splits.
    """
    classes, y = np.unique(y, return_inverse=True)
    scores = []
    for seed in range(10):
        X_train, X_test, y_train, y_test = train_test_split(
            X, y, test_size=0.2, stratify=y, random_state=seed
        )
        rng = np.random.default_rng(seed)
        shifts = rng.integers(1, len(classes), len(y_train)) * (rng.random(len(y_train)) < noise)
        scale = StandardScaler().fit(X_train).transform
        fitted = clone(model)
        seeded = [name for name in fitted.get_params() if name.endswith("random_state")]
        fitted.set_params(**dict.fromkeys(seeded, 10 * draw + seed))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RescuedClassWarning)
            warnings.simplefilter("ignore", CollapsedPlaneWarning)
            fitted.fit(scale(X_train), (y_train + shifts) % len(classes))
        scores.append(fitted.score(scale(X_test), y_test))
    return 100 * float(np.mean(scores))


def tuned(model: Any) -> Any:
    """The model inside a 5-fold grid search."""
    if isinstance(model, LinearSVC | SVC):
        return GridSearchCV(model, {"C": [0.1, 1, 10]})
    grid: dict[str, list[float]] = {"C": [0.01, 0.1, 0.5]}
    if isinstance(model, GranularBallTwinSVC):
        grid |= {"purity": [0.85, 0.97], "min_ball_size": [1, 2, 3]}
    return TwinSearchCV(model, grid)


def print_defaults() -> None:
    models = MODELS | KERNEL_MODELS

    def rows() -> Iterator[list[str]]:
        table = []
        for name in (*SMALL_SETS, "digits"):
            table.append([mean_accuracy(model, *load(name)) for model in models.values()])
            yield [name, *(f"{cell:.1f}" for cell in table[-1])]
        yield ["mean without digits", *(f"{cell:.1f}" for cell in np.mean(table[:-1], axis=0))]

    print("Default parameters\n")
    print_table(["Data", *models], rows())


def print_tuned() -> None:
    def row(name: str) -> list[str]:
        cells = [f"{mean_accuracy(tuned(model), *load(name)):.1f}" for model in MODELS.values()]
        for column, published in enumerate(PUBLISHED.get(name, ())):
            cells[column] += f" ({published:g})"
        return [name, *cells]

    print("Tuned, with the published figure in brackets\n")
    print_table(["Data", *MODELS], map(row, SMALL_SETS))


def print_noise() -> None:
    models = {f"Balls of {n} or more": GranularBallTwinSVC(min_ball_size=n) for n in (1, 2, 4)}
    models |= {name: MODELS[name] for name in ("TSVM OvO", "LinearSVC", "SVC")}

    def row(noise: float) -> list[str]:
        means = (
            np.mean([mean_accuracy(model, *load(name), noise) for name in SMALL_SETS])
            for model in models.values()
        )
        return [f"{noise:.0%}", *(f"{mean:.1f}" for mean in means)]

    print("Label noise: one against one, default parameters, mean of the ten small sets\n")
    print_table(["Noise", *models], map(row, (0.0, 0.1, 0.2, 0.3)))


def main() -> None:
    tables = {"defaults": print_defaults, "tuned": print_tuned, "noise": print_noise}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(tables)}; by default all")
    names = parser.parse_args().tables or list(tables)
    if unknown := set(names) - set(tables):
        parser.error(f"no table named {min(unknown)}")
    for name in names:
        tables[name]()
        print()


if __name__ == "__main__":
    main()
