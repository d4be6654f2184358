import csv
import json
import time

import psutil

from pbscm import study

SMALL = """
data = ["bupa", "haberman"]
sizes = [20, 30]
repeats = 2
methods = ["greedy", "cpsat"]
"""


def load(folder, text, **keywords):
    path = folder / "study.toml"
    path.write_text(text, encoding="utf-8")
    return study.load(path, **keywords)


def toy(folder, acts, more=""):
    return load(folder, f'kind = "toy"\nacts = {json.dumps(acts)}\n{more}')


def started(folder):
    """(act, process id) for each start of a toy run."""
    path = folder / "started"
    lines = path.read_text().splitlines() if path.exists() else []
    return [(line.split()[0], int(line.split()[1])) for line in lines]


def until(condition):
    deadline = time.monotonic() + 90
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return value


def gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def rows(path):
    with path.open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def objectives(folder):
    frame = study.records(folder)
    return dict(zip(frame["key"], frame["objective"], strict=True))
