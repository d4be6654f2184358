"""What the benchmarks share: timing, the reference folder, and Markdown tables."""

import os
import resource
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")


def reference_file(name: str) -> Path:
    """A file of the folder that `PBSCM_REFERENCE` names, such as `data/pima.csv`."""
    beside = Path(__file__).resolve().parents[2] / "shared"
    path = Path(os.environ.get("PBSCM_REFERENCE", beside)) / name
    if not path.exists():
        sys.exit(f"{name} not found: set PBSCM_REFERENCE to the folder that holds it")
    return path


def timed(work: Callable[[], T], repeats: int = 1) -> tuple[float, T]:
    """The least wall-clock seconds that `work` took, and its last result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def peak_gigabytes() -> float:
    """The most memory that this process has held."""
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, each row as soon as it is measured."""
    print("| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|", flush=True)
    for row in rows:
        cells = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row)
        print("| " + " | ".join(cells) + " |", flush=True)
