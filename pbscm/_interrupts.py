"""Ctrl-C that native code cannot lose."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def keeping_interrupts() -> Iterator[None]:
    """If Ctrl-C is pressed in the block, the block ends in `KeyboardInterrupt`.

    LLVM's callbacks swallow that exception, and a kernel that is returning an array turns it into
    a `SystemError`.
    """
    on_main_thread = threading.current_thread() is threading.main_thread()
    if not on_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    pressed = False

    def remember(*_: object) -> None:
        nonlocal pressed
        pressed = True
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, remember)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if pressed:
            raise KeyboardInterrupt
