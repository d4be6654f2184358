"""Independent pieces of work on several cores, with the same results as on one."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from numbers import Integral
from typing import Any, TypeVar

from joblib import effective_n_jobs
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

MIN_WORK = 1_000_000  # Below this many values read, starting threads costs more than it saves.


def map_in_threads(
    function: Callable[[Item], Result], items: Sequence[Item], *, n_jobs: int | None, work: int
) -> list[Result]:
    """`function` of each item, in order. `work` is roughly the number of values read in all."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be a number of threads, or -1 for all cores, not {n_jobs!r}")
    threads = min(effective_n_jobs(n_jobs), len(items)) if work >= MIN_WORK else 1
    if threads <= 1:
        return [function(item) for item in items]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(function, items))


def single_threaded_blas() -> AbstractContextManager[Any]:
    """Hold BLAS to one thread: its own would compete with ours, and change how sums round."""
    return _controller().limit(limits=1, user_api="blas")


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()  # Finding the libraries takes longer than a small fit.
