"""The one way that hot loops are compiled, here and in `pbscm`."""

from collections.abc import Callable
from typing import Any, TypeVar, cast, overload

import numba
from numba.extending import register_jitable

Kernel = TypeVar("Kernel", bound=Callable[..., Any])


@overload
def jit(function: Kernel, /) -> Kernel: ...
@overload
def jit(**options: Any) -> Callable[[Kernel], Kernel]: ...
def jit(function: Any = None, /, **options: Any) -> Any:
    """Compile with numba, releasing the GIL and caching on disk where a folder is writable."""

    def compile_lazily(kernel: Kernel) -> Kernel:
        try:
            return cast(Kernel, numba.njit(cache=True, nogil=True, **options)(kernel))
        except RuntimeError:  # Neither the install nor the user's cache folder can be written.
            return cast(Kernel, numba.njit(nogil=True, **options)(kernel))

    return compile_lazily if function is None else compile_lazily(function)


def inner(function: Kernel, /) -> Kernel:
    """Mark a function that only kernels call. With no Python entry point it compiles sooner."""
    register_jitable(function)
    return function
