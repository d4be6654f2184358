"""Building, writing and reading OPB: python -m benchmarks.opb

Each measurement has a new process, so that the peak memory is its own. It includes the libraries.
"""

import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist

from benchmarks._common import peak_gigabytes, print_table, timed
from pbscm import data, pb, scm


def bupa(size: int) -> scm.Problem:
    train = data.split(data.load("bupa"), size=size).train
    return scm.Problem(train.X, train.positive)


def write_ours(size: int, path: Path) -> None:
    pb.write_opb(scm.formulate(bupa(size), "paper").model, path)


def write_cpmpy(size: int, path: Path) -> None:
    """The same (7)-(11), with the sets of balls worked out by NumPy."""
    import cpmpy as cp
    from cpmpy.tools.io.opb import write_opb

    problem = bupa(size)
    positive, distance = problem.positive, cdist(problem.X, problem.X, "sqeuclidean")
    centers, borders = np.nonzero(positive & ~np.eye(size, dtype=bool))
    sign = np.where(positive[centers], 1, -1)[:, None]
    covers = sign * (distance[centers] - distance[centers, borders][:, None]) > 0
    in_set, wrong = cp.boolvar(shape=size, name="s"), cp.boolvar(shape=size, name="r")
    chosen = cp.boolvar(shape=len(centers), name="b")
    model = cp.Model(minimize=cp.sum(in_set) + cp.sum(wrong))
    for k in range(size):
        model += cp.sum(chosen[centers == k]) <= 1
        uses = (centers == k) | (borders == k)
        covered = wrong[k] if positive[k] else 1 - wrong[k]
        for members, result in (uses, in_set[k]), (covers[:, k], covered):
            n = max(int(members.sum()), 1)
            slack = cp.sum(chosen[members]) - n * result
            model += [slack >= 1 - n, slack <= 0]
    write_opb(model, str(path))


def read_ours(_: int, path: Path) -> None:
    pb.read(path)


def read_scip(_: int, path: Path) -> None:
    import pyscipopt

    model = pyscipopt.Model()
    model.hideOutput()
    model.readProblem(str(path))


def _measure(work: Callable[[int, Path], None], size: int, path: Path) -> tuple[float, float]:
    small = path.with_name("warm-up.opb")
    write_ours(12, small)
    work(12, small)  # Imports and compiled code are loaded before the clock starts.
    return timed(lambda: work(size, path))[0], peak_gigabytes()


def measure(work: Callable[[int, Path], None], size: int, path: Path) -> tuple[float, float]:
    """Seconds, and peak gigabytes."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_measure, work, size, path).result()


def n_terms(path: Path) -> int:
    """Counted without a reader, so that this process stays small. The objective's are included."""
    with path.open("rb") as stream:
        return sum(line.count(b" x") for line in stream if not line.startswith(b"*"))


def writing_rows(folder: Path) -> Iterator[list[object]]:
    for size in (100, 300):
        path, theirs = folder / f"{size}.opb", folder / "cpmpy.opb"
        seconds, gigabytes = measure(write_ours, size, path)
        peer: list[object] = ["-"] * 3
        if size == 100:
            peer_seconds, _ = measure(write_cpmpy, size, theirs)
            peer = [f"{n_terms(theirs):,}", peer_seconds, peer_seconds / seconds]
        yield [size, f"{n_terms(path):,}", seconds, gigabytes, *peer]


def reading_rows(folder: Path) -> Iterator[list[object]]:
    for size in (130, 205, 260, 320):
        path = folder / "read.opb"
        measure(write_ours, size, path)
        terms = n_terms(path)
        seconds, gigabytes = measure(read_ours, size, path)
        peer, _ = measure(read_scip, size, path)
        yield [f"{terms:,}", seconds, 1e6 * seconds / terms, gigabytes, peer, peer / seconds]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        print("Building and writing the paper's model of bupa\n")
        header = ["rows", "terms", "seconds", "peak GB", "CPMpy terms", "CPMpy seconds"]
        print_table([*header, "CPMpy / ours"], writing_rows(Path(folder)))
        print("\nReading it. SCIP's reader also builds SCIP's own model.\n")
        header = ["terms", "seconds", "seconds per million terms", "peak GB", "SCIP seconds"]
        print_table([*header, "SCIP / ours"], reading_rows(Path(folder)))


if __name__ == "__main__":
    main()
