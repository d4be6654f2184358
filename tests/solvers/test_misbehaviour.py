"""Programs that misbehave each end in a truthful result, and leave nothing behind."""

# ruff: noqa: E501

import os
import shlex
import signal
import subprocess
import sys
import tempfile
import time

import psutil
import pytest

from pbscm import pb, solvers
from pbscm.solvers._ledger import MAX_LOG

INSTANCE = "min: +1 x1 +2 x2 ;\n+1 x1 +1 x2 >= 1 ;\n"
PRELUDE = """
import os, signal, sys, time
def say(*lines): os.write(1, "\\n".join([*lines, ""]).encode())  # Safe in a signal handler.
def note_pid(): open(sys.argv[0] + ".pid", "a").write(f"{os.getpid()}\\n")
def on_term(*lines): signal.signal(signal.SIGTERM, lambda *_: (say(*lines), os._exit(0)))
def hang(): time.sleep(100)
"""


@pytest.fixture
def fake(tmp_path, monkeypatch):
    """Make a solver of some Python. Afterwards, see that its processes and files are gone."""
    scratch, script = tmp_path / "scratch", tmp_path / "a fake.py"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    monkeypatch.setenv("TMPDIR", str(scratch))
    (tmp_path / "a.opb").write_text(INSTANCE)
    pb.write_opb(pb.read(tmp_path / "a.opb").model, tmp_path / "warm.opb")

    def template(body):
        script.write_text(f"{PRELUDE}\nnote_pid()\n{body}\n")
        return shlex.join([sys.executable, "-IS", str(script), "{instance}"])

    yield template
    pids = [int(pid) for pid in (tmp_path / "a fake.py.pid").read_text().split()]
    eventually(lambda: not any(map(alive, pids)) and not list(scratch.iterdir()))


def alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


BEST, WORSE = '"o 1", "v x1 -x2"', '"o 2", "v -x1 x2"'
OPTIMUM = '"s OPTIMUM FOUND"'
IGNORE = "signal.signal(signal.SIGTERM, signal.SIG_IGN)"
# fmt: off
CASES = {
    "hangs": ("hang()", "unknown", "time limit", None, ""),
    "answers on SIGTERM": (f'on_term("s SATISFIABLE", {WORSE}); hang()', "feasible", "time limit", 2, ""),
    "takes SIGTERM for a proof": (f"on_term({WORSE}, {OPTIMUM}); hang()", "feasible", "time limit", 2, ""),
    "takes SIGTERM for infeasibility": ('on_term("s UNSATISFIABLE"); hang()', "unknown", "time limit", None, ""),
    "ignores SIGTERM": (f"{IGNORE}; hang()", "unknown", "time limit", None, "killed"),
    "forks": (f"{IGNORE}; os.fork(); os.fork(); note_pid(); hang()", "unknown", "time limit", None, "killed"),
    "forks out of the group": ("os.fork() or os.setsid(); note_pid(); hang()", "unknown", "time limit", None, "killed"),
    "leaves a child": ("os.fork() or (note_pid(), hang())", "unknown", "crashed", None, "no verdict"),
    "crashes": (f"say({WORSE}); os.kill(os.getpid(), signal.SIGUSR1)", "feasible", "crashed", 2, "SIGUSR1"),
    "crashes after its claim": (f"say({BEST}, {OPTIMUM}); os.kill(os.getpid(), signal.SIGUSR1)", "feasible", "crashed", 1, "SIGUSR1"),
    "complains": ('sys.exit("no licence")', "unknown", "crashed", None, "no licence"),
    "floods with lines": ('while True: say("c " + "z" * 9999)', "unknown", "time limit", None, ""),
    "floods one line": ('while True: sys.stdout.write("z" * 9999)', "unknown", "time limit", None, ""),
    "floods a v line": ('print("v", "x1 " * 10**6)', "invalid", "crashed", None, "without end"),
    "stops in a v line": (f'say("o 1", {OPTIMUM}); print("v x1 -x", end="")', "unknown", "crashed", None, "cut short"),
    "shows no assignment": (f'say("o 1", {OPTIMUM})', "unknown", "crashed", None, "no assignment"),
    "is infeasible": (f'say("o 0", "v -x1 -x2", {OPTIMUM})', "invalid", "finished", None, "violates"),
    "misstates": (f'say("o 1", "v -x1 x2", {OPTIMUM})', "invalid", "finished", 2, "stated the objective 1"),
    "claims a worse optimum": (f"say({WORSE}, {OPTIMUM})", "invalid", "finished", 2, "value 1 exists"),
    "claims infeasibility": ('say("s UNSATISFIABLE")', "invalid", "finished", None, "claimed infeasibility"),
    "hogs memory": ('held = b"z" * 150_000_000; hang()', "unknown", "out of memory", None, "memory limit"),
}
# fmt: on


@pytest.mark.parametrize("case", CASES)
def test_misbehaviour_is_reported(case, fake, tmp_path):
    body, status, stop, objective, message = CASES[case]
    model = pb.read(tmp_path / "a.opb").model
    limit = 1 if stop == "time limit" else 60
    result = solvers.solve(model, fake(body), time_limit=limit, memory_limit=10**8, known_value=1)
    assert (result.status, result.stop, result.objective) == (status, stop, objective)
    assert message in result.message
    assert result.failed == (stop != "time limit")
    assert len(result.log) < 1.1 * MAX_LOG


def test_values_are_stamped_as_they_arrive(fake, tmp_path):
    """The solver goes on only once we have heard its first value."""
    heard = tmp_path / "heard"
    body = (
        f'say("o 3")\nwhile not os.path.exists({str(heard)!r}): time.sleep(0.01)\n'
        f'print("a warning", file=sys.stderr); say({BEST}, {OPTIMUM})'
    )
    model = pb.read(tmp_path / "a.opb").model
    result = solvers.solve(model, fake(body), on_bounds=lambda _: heard.touch())
    assert result.status == "optimal"
    assert [bounds.upper for bounds in result.history] == [3, 1, 1]
    assert "a warning" in result.log and "v x1 -x2" in result.log


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_nothing_outlives_a_signal_to_us(number, fake, tmp_path):
    if number == signal.SIGKILL and sys.platform != "linux":
        number = signal.SIGTERM
    template = fake(f'on_term("s SATISFIABLE", {WORSE}); say("o 3"); hang()')
    command = ["run", tmp_path / "a.opb", "--solver", template, "--competition"]
    with subprocess.Popen(
        [sys.executable, "-m", "pbscm", *command],
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert process.stdout.readline() == "c the solver reports 3\n"
        os.kill(process.pid, number)
        answer = process.stdout.read()
    if number != signal.SIGKILL:
        assert answer.endswith("o 2\ns SATISFIABLE\nv -x1 x2\n")
        assert process.returncode == 0
