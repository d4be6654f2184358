"""Run a program to its end or to our limits: SIGTERM, a short grace, then SIGKILL."""

import codecs
import contextlib
import math
import os
import selectors
import signal
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pbscm.solvers._adapter import Reporter, Settings
from pbscm.solvers._process import ProcessGroup
from pbscm.solvers._result import Stop
from pbscm.solvers._transcript import Transcript
from pbscm.solvers._values import quoted

_POLL = 0.05
_PIECE = 1 << 16
_LAST_PIECES = 32
"""More than a pipe holds. The limit is for a writer that has escaped us."""


@dataclass(frozen=True)
class Ending:
    """
    Attributes
    ----------
    stop : why we stopped the program, or None if it ended by itself.
    killed : whether it was still running after the grace.
    complained : whether it wrote to standard error.
    last_words : its complaint or else its last line, ready to end a message.
    """

    code: int
    stop: Stop | None
    killed: bool
    complained: bool
    last_words: str

    @property
    def signal(self) -> str | None:
        """The signal that ended the program."""
        names = {-member: member.name for member in signal.Signals}
        return names.get(self.code, f"signal {-self.code}") if self.code < 0 else None


def supervise(
    command: Sequence[str],
    transcript: Transcript,
    settings: Settings,
    report: Reporter,
    *,
    grace: float,
    scratch: Path,
    cwd: Path | None,
) -> Ending:
    """Feed the program's output to `transcript` and the log. No process is left on return."""
    group = ProcessGroup(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        cwd=cwd,
        env=os.environ | {"TMPDIR": str(scratch)},
    )
    with contextlib.closing(_Watch(group, transcript, settings, report)) as watch:
        try:
            try:
                stop = watch.until(settings.started + settings.time_limit)
            except KeyboardInterrupt:
                stop = Stop.INTERRUPTED
            killed = False
            if stop is not None:
                transcript.interrupt()
            if stop in (Stop.TIME_LIMIT, Stop.INTERRUPTED):
                group.send(signal.SIGTERM)
                with contextlib.suppress(
                    KeyboardInterrupt
                ):  # A second Ctrl-C cuts the grace short.
                    killed = watch.until(time.monotonic() + grace, whole_group=True) is not None
        finally:
            code = group.kill()
        for _ in range(_LAST_PIECES):
            watch.relay(0)
        return Ending(code, stop, killed, bool(watch.errors), watch.last_words())


class _Watch:
    """The two pipes are read apart, so that a warning cannot land inside a `v` line."""

    def __init__(
        self, group: ProcessGroup, transcript: Transcript, settings: Settings, report: Reporter
    ) -> None:
        self._group, self._transcript = group, transcript
        self._settings, self._report = settings, report
        self._pipes: list[Any] = [group.process.stdout, group.process.stderr]
        self._selector = selectors.DefaultSelector()
        for pipe in self._pipes:
            decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
            self._selector.register(pipe, selectors.EVENT_READ, decoder)
        self.errors = self._output = b""

    def until(self, deadline: float, *, whole_group: bool = False) -> Stop | None:
        """Relay output until the program ends (None), or must be stopped.

        With `whole_group`, wait for every writer: a wrapper script dies before its solver answers.
        """
        next_look, limit = 0.0, self._settings.memory_limit or math.inf
        while self._group.process.poll() is None or (whole_group and self._selector.get_map()):
            now = time.monotonic()
            if now >= next_look:
                next_look = now + _POLL
                self._report.memory(held := self._group.memory())
                if held > limit:
                    return Stop.OUT_OF_MEMORY
            if now >= deadline:
                return Stop.TIME_LIMIT
            self.relay(min(_POLL if self._selector.get_map() else _POLL / 10, deadline - now))
        return None

    def relay(self, timeout: float) -> None:
        for key, _ in self._selector.select(timeout):
            piece = os.read(key.fd, _PIECE)
            if not piece:
                self._selector.unregister(key.fileobj)
                continue
            self._report.log(key.data.decode(piece))
            if key.fileobj is self._pipes[0]:
                self._output = (self._output + piece)[-1000:]
                self._transcript.feed(piece)
            else:
                self.errors = (self.errors + piece)[-1000:]

    def last_words(self) -> str:
        lines = (self.errors.strip() or self._output.strip()).splitlines()
        complaints = [line for line in lines if b"error" in line.lower()]
        return f": {quoted((complaints or lines)[-1].strip(), 200)}" if lines else ""

    def close(self) -> None:
        self._selector.close()
        for pipe in self._pipes:
            pipe.close()
