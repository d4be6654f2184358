"""A real scheduler and two real workers, on loopback, each in a folder of its own."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psutil
import pytest

from pbscm import study
from pbscm.errors import SolverError
from tests.study.helpers import SMALL, gone, load, objectives, started, toy, until
from tests.support import ROOT


@pytest.fixture
def cluster(tmp_path):
    with ExitStack() as stack:

        def start(name, *arguments):
            (tmp_path / name).mkdir()
            local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            process = subprocess.Popen(
                [sys.executable, "-m", "dask", *map(str, arguments), *local],
                cwd=tmp_path / name,
                env=os.environ | {"PYTHONPATH": str(ROOT), "TMPDIR": str(tmp_path / name)},
            )
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process

        file = tmp_path / "scheduler.json"
        scheduler = start("scheduler", "scheduler", "--port", 0, "--scheduler-file", file)
        until(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        address = json.loads(file.read_text())["address"]
        workers = [start(name, "worker", address, "--nthreads", 1, "--no-nanny") for name in "ab"]
        yield address, scheduler, {worker.pid: worker for worker in workers}


def test_a_cluster_gives_the_same_answers_and_may_lose_a_worker(cluster, small, tmp_path):
    address, scheduler, workers = cluster
    study.run(load(tmp_path, SMALL), tmp_path / "scm", scheduler=address)
    assert objectives(tmp_path / "scm") == objectives(small)

    planned = toy(tmp_path, ["wait1", "wait2", "wait3", "wait4"])
    with ThreadPoolExecutor(1) as background:
        running = background.submit(study.run, planned, tmp_path / "toys", scheduler=address)
        try:
            act, child = until(lambda: started(tmp_path))[0]
            workers[psutil.Process(child).ppid()].kill()
            until(lambda: gone(child))
        finally:
            (tmp_path / "go").touch()
        progress = running.result(90)
    assert (progress.ran, progress.failed) == (4, 0)
    assert [name for name, _ in started(tmp_path)].count(act) == 2

    def lose_the_scheduler(_):
        if len(started(tmp_path)) == 6:
            scheduler.kill()

    (tmp_path / "go").unlink()
    with pytest.raises(SolverError, match="scheduler was lost"):
        planned = toy(tmp_path, ["wait5"])
        study.run(planned, tmp_path / "lost", scheduler=address, on_progress=lose_the_scheduler)
    assert study.records(tmp_path / "lost").empty
