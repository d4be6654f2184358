"""Independent pieces of work on several cores, with the same results as on one."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

MIN_WORK = 1_000_000  # Below this many values read, starting threads costs more than it saves.


def map_in_threads(
    function: Callable[[Item], Result], items: Sequence[Item], *, threads: int, work: int
) -> list[Result]:
    """`function` of each item, in order. `work` is roughly the number of values read in all."""
    if min(threads, len(items)) <= 1 or work < MIN_WORK:
        return [function(item) for item in items]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(function, items))


@contextmanager
def blas_threads() -> Iterator[int]:
    """Yield the number of threads that BLAS may use, and hold BLAS itself to one.

    So `OMP_NUM_THREADS` and threadpoolctl govern our threads, and sums round the same way however
    many there are.
    """
    # The largest count, because SCS, which CVXPY loads, brings a BLAS that has no threads.
    threads = max((library.num_threads for library in _blas().lib_controllers), default=1)
    with _blas().limit(limits=1) if threads > 1 else nullcontext():
        yield threads


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")  # Takes longer than a small fit.
