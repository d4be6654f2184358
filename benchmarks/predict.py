"""`pbscm predict` with a linear model, against pandas only reading the same file.

Each is timed as a whole command, imports included, and as a call in a running process.
Run: python -m benchmarks.predict
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks._common import print_table, timed
from pbscm import saved

FEATURES = 13
PBSCM = [sys.executable, "-m", "pbscm"]
READ = "import sys, pandas; pandas.read_csv(sys.argv[1])"
# Each case has a method with its parameters, labels, and whether the file to predict has them.
CASES: list[tuple[list[str], list[int] | list[str], bool]] = [
    (["svc", "-p", "kernel=linear"], [0, 1], False),
    (["svc", "-p", "kernel=linear"], ["absent", "present"], True),
    (["twin"], [0, 1], True),
    (["twin"], ["low", "medium", "high"], True),
]


def table(rows: int, labels: list[int] | list[str]) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    codes = rng.integers(len(labels), size=rows)
    X = rng.normal(size=(rows, FEATURES)) + 2 * np.eye(FEATURES)[codes]
    frame = pd.DataFrame(X.round(4), columns=[f"x{j}" for j in range(FEATURES)])
    return frame.assign(label=np.array(labels)[codes])


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True, capture_output=True)


def medians(works: list[Callable[[], object]], repeats: int) -> list[float]:
    """The seconds of each work. They take turns, so that a slow spell falls on all alike."""
    rounds = [[timed(work)[0] for work in works] for _ in range(repeats)]
    return [statistics.median(seconds) for seconds in zip(*rounds, strict=True)]


def compare(folder: Path, rows: int, repeats: int) -> Iterator[list[object]]:
    train, data, model, output = (folder / n for n in ("train.csv", "data.csv", "model", "out.csv"))
    for method, labels, labelled in CASES:
        frame = table(rows, labels)
        frame[:2000].to_csv(train, index=False)
        (frame if labelled else frame.drop(columns="label")).to_csv(data, index=False)
        run(*PBSCM, "fit", *method, train, "--scale", "standard", "--cv", "0", "-o", model)
        works: list[Callable[[], object]] = [
            lambda: run(sys.executable, "-c", READ, data),
            lambda: run(*PBSCM, "predict", model, data, "-o", output),
            lambda: pd.read_csv(data),
            lambda: saved.load(model).predict(data),
        ]
        theirs, ours, their_call, our_call = medians(works, repeats)
        if len(pd.read_csv(output)) != rows:
            sys.exit("predict did not write a label for each row")
        column = ("text" if isinstance(labels[0], str) else "numbers") if labelled else "none"
        commands = [theirs, ours, ours / theirs]
        calls = [their_call, our_call, our_call / their_call]
        yield [method[0], len(labels), column, *commands, *calls]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=7)
    options = parser.parse_args()
    header = ["Linear model", "Classes", "Label column"]
    header += ["pandas command, s", "pbscm predict, s", "Ratio"]
    header += ["read_csv call, s", "predict call, s", "Ratio"]
    with tempfile.TemporaryDirectory() as folder:
        print_table(header, compare(Path(folder), options.rows, options.repeats))


if __name__ == "__main__":
    main()
