"""One timed fit of the gbtsvm package. `benchmarks.twin` runs this with that package's Python."""

import json
import sys
import time

import numpy as np


def main() -> None:
    from gbtsvm import GBTSVMClassifier

    data = dict(np.load(sys.argv[1]))
    model = GBTSVMClassifier(c1=0.5, c2=0.5, purity=0.95, min_samples=2, eps1=0.05, eps2=0.05)
    model.fit(data["X"][:200], data["y"][:200])  # Load what it imports late.
    start = time.perf_counter()
    model.fit(data["X"], data["y"])
    seconds = time.perf_counter() - start
    print(json.dumps({"seconds": seconds, "accuracy": model.score(data["X_test"], data["y_test"])}))


if __name__ == "__main__":
    main()
