"""`pbscm predict` with a linear model, against pandas only reading the same file.

Both are timed as whole commands, imports included. Run: python -m benchmarks.predict
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks._common import print_table, timed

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


def compare(folder: Path, rows: int, repeats: int) -> Iterator[list[object]]:
    train, data, model, output = (folder / n for n in ("train.csv", "data.csv", "model", "out.csv"))
    for method, labels, labelled in CASES:
        frame = table(rows, labels)
        frame[:2000].to_csv(train, index=False)
        (frame if labelled else frame.drop(columns="label")).to_csv(data, index=False)
        run(*PBSCM, "fit", *method, train, "--scale", "standard", "--cv", "0", "-o", model)
        theirs, _ = timed(lambda: run(sys.executable, "-c", READ, data), repeats)
        ours, _ = timed(lambda: run(*PBSCM, "predict", model, data, "-o", output), repeats)
        alone, _ = timed(lambda: pd.read_csv(data), repeats)
        if len(pd.read_csv(output)) != rows:
            sys.exit("predict did not write a label for each row")
        column = ("text" if isinstance(labels[0], str) else "numbers") if labelled else "none"
        yield [method[0], len(labels), column, theirs, ours, ours / theirs, ours / alone]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    header = ["Linear model", "Classes", "Label column", "pandas (s)", "predict (s)", "Ratio"]
    with tempfile.TemporaryDirectory() as folder:
        print_table(
            [*header, "Ratio to read_csv alone"],
            compare(Path(folder), options.rows, options.repeats),
        )


if __name__ == "__main__":
    main()
