"""Child processes that can be measured and killed as a group, and that do not outlive us."""

import contextlib
import fcntl
import os
import signal
import subprocess
from collections.abc import Sequence
from typing import Any

import psutil


class ProcessGroup:
    """A command in a session of its own, so that Ctrl-C reaches it only through us."""

    def __init__(self, command: Sequence[str], pass_fds: Sequence[int] = (), **popen: Any) -> None:
        watched, self._lifeline = os.pipe()
        try:
            self.process = subprocess.Popen(
                command, start_new_session=True, pass_fds=(watched, *pass_fds), **popen
            )
            if hasattr(fcntl, "F_SETSIG"):
                # Linux kills the group when our end of the pipe closes, even after `kill -9`.
                fcntl.fcntl(watched, fcntl.F_SETOWN, -self.process.pid)
                fcntl.fcntl(watched, fcntl.F_SETSIG, signal.SIGKILL)
                fcntl.fcntl(watched, fcntl.F_SETFL, os.O_ASYNC)
        except BaseException:
            os.close(self._lifeline)
            raise
        finally:
            os.close(watched)

    def memory(self) -> int:
        """The resident bytes of the process and its descendants."""
        total = 0
        with contextlib.suppress(psutil.Error):
            leader = psutil.Process(self.process.pid)
            for member in (leader, *leader.children(recursive=True)):
                total += member.memory_info().rss
        return total

    def send(self, signal_number: int) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal_number)

    def kill(self) -> int:
        """End the whole group, and return the exit status of its leader. Call it once."""
        self.send(signal.SIGKILL)
        os.close(self._lifeline)
        return self.process.wait()
