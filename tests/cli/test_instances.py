"""`export`, `run`, `check` and `solvers`."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.support import ROOT, program


@pytest.mark.parametrize("name", ["a b.opb", "a b.wcnf"])
def test_export_solve_elsewhere_and_check(cli, name):
    wanted = cli("solve", "bupa", "--size", 20, "--solver", "rc2", "--json").json
    assert cli("export", "bupa", "--size", 20, "-o", name, "--json").json["train_size"] == 20
    Path("log").write_bytes(subprocess.run([program("clasp"), name], capture_output=True).stdout)
    answer = cli("check", name, "log", "--json").json
    assert answer["objective"] == answer["classifier_objective"] == wanted["objective"]
    assert (answer["verified"], answer["claimed"]) == (["feasibility", "objective"], ["optimality"])
    assert {row for ball in answer["balls"] for row in ball.values()} <= set(wanted["train_rows"])
    assert "not verified" in cli("check", name, "log").out

    Path(name).write_bytes(Path(name).read_bytes() + b"\n")
    assert cli("check", name, "log").code == 2
    assert "balls" not in cli("check", name, "log", "--no-side-file", "--json").json


def test_wrong_answers_exit_with_1(cli):
    instance = ROOT / "tests/stored/export-v1.opb"
    n = int(instance.read_text().split()[2])

    def check(true, verdict):
        words = (f"x{i}" if i in true else f"-x{i}" for i in range(1, n + 1))
        Path("log").write_text(f"s {verdict}\nv {' '.join(words)}\n")
        return cli("check", instance, "log")

    outcome = check([], "SATISFIABLE")
    assert outcome.code == 1 and "(11) errors on negatives" in outcome.err and "line" in outcome.err
    no_balls = [10, 11, 12]  # The three negatives err.
    assert "F = 3" in check(no_balls, "SATISFIABLE").out
    outcome = check(no_balls, "OPTIMUM FOUND")
    assert outcome.code == 1 and "value 2 exists" in outcome.err


@pytest.mark.parametrize(
    ("name", "text", "lines", "objective"),
    [
        ("a.opb", "max: +3 a +2 ~b ;\n+1 a +1 ~b <= 1 ;", ["o 3", "s OPTIMUM FOUND", "v a b"], 3),
        ("a.opb", "+1 x1 -1 x2 >= 1 ;", ["s SATISFIABLE", "v x1 -x2"], 0),
        ("a.opb", "min: +1 x1 ;\n+1 x1 >= 2 ;", ["s UNSATISFIABLE"], None),
        ("a.wcnf", "h -1 0\n5 1 2 0\n3 -2 0\n1 1 0\n", ["o 4", "s OPTIMUM FOUND", "v 01"], 4),
    ],
)
@pytest.mark.parametrize("solver", ["rc2", "clasp"])
def test_run_answers_in_the_files_terms(cli, name, text, lines, objective, solver):
    program("clasp")
    Path(name).write_text(text)
    assert cli("run", name, "--solver", solver, "--json").json["objective"] == objective
    printed = cli("run", name, "--solver", solver, "--competition").out
    assert [line for line in printed.splitlines() if line[0] != "c"] == lines
    Path("log").write_text(printed)
    assert cli("check", name, "log", "--json").json["objective"] == objective


def test_a_time_out_is_no_error_and_a_crash_is(cli):
    Path("a.opb").write_text("min: +1 x1 ;")
    sleeper = "sh -c 'sleep 60' {instance}"
    answer = cli("run", "a.opb", "--solver", sleeper, "--time-limit", 0.2, "--json").json
    assert (answer["status"], answer["stop"], answer["objective"]) == (
        "unknown",
        "time limit",
        None,
    )
    outcome = cli("run", "a.opb", "--solver", "echo oops {instance}", "--log", "log")
    assert outcome.code == 1 and "oops" in outcome.err
    assert Path("log").read_text().startswith("oops")


def test_a_configured_solver_is_listed_and_solves(cli):
    program("clasp")
    config = ["--solver-config", ROOT / "tests/stored/solvers-v1.toml"]
    listed = {entry["name"]: entry for entry in cli("solvers", *config, "--json").json["solvers"]}
    assert listed["clasp-usc"]["installed"]
    answer = cli("solve", "bupa", "--size", 20, "--solver", "clasp-usc", *config, "--json").json
    assert (answer["solver"], answer["status"]) == ("clasp-usc", "optimal")
    assert "PBSCM_SOLVER_CONFIG" not in os.environ


def test_missing_solvers_say_how_to_get_them(cli, monkeypatch):
    monkeypatch.setenv("PATH", "/nowhere")
    assert "clasp: Install the Debian package clasp." in cli("solvers").out
    outcome = cli("run", "a.opb", "--solver", "sat4j")
    assert outcome.code == 2 and "PBSCM_SAT4J_JAR" in outcome.err
