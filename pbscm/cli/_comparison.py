"""Greedy beside the best classifier found, as a table for people or as JSON."""

from dataclasses import asdict
from typing import Any

from rich import box
from rich.table import Table

from pbscm.cli._console import out
from pbscm.cli._problem import class_names
from pbscm.data import Split
from pbscm.scm import Classifier, Score, Solution
from pbscm.solvers import Status, Stop

_DELTA = 0.05


def as_json(solution: Solution, data: Split) -> dict[str, Any]:
    greedy = solution.greedy
    found = solution.objective is not None and solution.lower_bound is not None
    return {
        "status": solution.status,
        "stop": solution.stop,
        **_figures(solution.classifier, solution.score, data),
        "lower_bound": solution.lower_bound,
        "found_by": solution.found_by,
        "greedy_objective": greedy.score.objective,
        "gap": _gap(solution) if found else None,
        "greedy": {
            **_figures(greedy.classifier, greedy.score, data),
            "seconds": greedy.seconds,
            "complete": greedy.complete,
        },
        "risk_bound_is_guarantee": not _scaled(data),
        "train_size": len(data.train),
        "test_size": len(data.test) if data.test else 0,
        "train_rows": data.train.rows.tolist(),
        "solver": solution.solver,
        "solver_version": solution.version,
        "formulation": solution.formulation,
        "seconds": solution.seconds,
        "build_seconds": solution.build_seconds,
        "compile_seconds": solution.compile_seconds,
        "history": [asdict(bounds) for bounds in solution.history],
        "message": solution.message,
    }


def print_comparison(solution: Solution, data: Split) -> None:
    greedy = solution.greedy
    title = "greedy" if greedy.complete else "greedy (cut short)"
    columns = {title: _figures(greedy.classifier, greedy.score, data) | {"time": greedy.seconds}}
    if solution.solver != "greedy":
        title = "optimum" if solution.status is Status.OPTIMAL else "best found"
        figures = _figures(solution.classifier, solution.score, data)
        columns[title] = figures | {"time": solution.seconds}

    lines = [
        (f"F on {len(data.train):,} rows", "objective", "{}"),
        ("  compression set", "compression_size", "{}"),
        ("  training errors", "training_errors", "{}"),
        *([(f"test risk, {len(data.test):,} rows", "test_risk", "{:.3f}")] if data.test else []),
        (f"risk bound ({1 - _DELTA:.0%})", "risk_bound", "{:.3f}"),
    ]
    if any(c["risk_bound"] != c["risk_bound_as_printed"] for c in columns.values()):
        lines.append(("  as in the paper", "risk_bound_as_printed", "{:.3f}"))
    table = Table("", box=box.SIMPLE_HEAD, pad_edge=False)
    for title in columns:
        table.add_column(title, justify="right")
    for label, key, form in [*lines, ("time", "time", "{:.3f} s")]:
        table.add_row(
            label, *("-" if c[key] is None else form.format(c[key]) for c in columns.values())
        )
    out.print(table)

    for sentence in _verdict(solution):
        out.print(sentence, soft_wrap=True)
    if _scaled(data):
        out.print("The scaling was fitted on the training rows, so the risk bound is no guarantee.")
    if solution.classifier:
        negative, positive = (f"class {name}" for name in class_names(data.train))
        rules = solution.classifier.rules((negative, positive))
        out.print(f"\n{rules[0].upper()}{rules[1:]}", soft_wrap=True)


def _verdict(solution: Solution) -> list[str]:
    sentences = []
    if solution.stop in (Stop.TIME_LIMIT, Stop.INTERRUPTED):
        sentences.append(
            "Stopped by Ctrl-C."
            if solution.stop is Stop.INTERRUPTED
            else "Stopped at the time limit."
        )
    if solution.message and not solution.failed:
        sentences.append(f"Note: {solution.message}.")
    lower, value = solution.lower_bound, solution.objective
    if value is None:
        return [
            *sentences,
            f"{solution.solver} found no classifier. The optimum is at least {lower}.",
        ]
    if solution.status is Status.OPTIMAL:
        proof = f"Proved optimal by {solution.solver}"
    else:
        best = min(value, solution.greedy.score.objective)
        known = f"between {lower} and {best}" if lower else f"at most {best}"
        proof = f"Not proved: the optimum is {known}"
    sentences.append(f"{proof}; found by {solution.found_by}.")
    if solution.solver != "greedy" and lower is not None:
        least, most = _gap(solution)
        size = f"between {least} and {most}" if lower else f"at least {least}"
        size = str(least) if least == most else size
        sentences.append(
            f"Gap: greedy is {size} above the optimum." if most else "Gap: 0. Greedy is optimal."
        )
    return sentences


def _gap(solution: Solution) -> tuple[int, int]:
    """The least and the most that greedy's F can exceed the optimum by."""
    assert solution.objective is not None and solution.lower_bound is not None
    greedy = solution.greedy.score.objective
    return max(0, greedy - solution.objective), greedy - solution.lower_bound


def _figures(classifier: Classifier | None, score: Score | None, data: Split) -> dict[str, Any]:
    test_risk = None
    if classifier and data.test:
        test_risk = float((classifier.predict(data.test.X) != data.test.positive).mean())
    balls = classifier.balls if classifier else ()
    return {
        "objective": score and score.objective,
        "compression_size": score and score.compression_size,
        "training_errors": score and score.errors,
        "test_risk": test_risk,
        "risk_bound": score and score.risk_bound(_DELTA),
        "risk_bound_as_printed": score and score.risk_bound(_DELTA, as_printed=True),
        "balls": [{"center": ball.center, "border": ball.border} for ball in balls],
    }


def _scaled(data: Split) -> bool:
    return data.train.preparation.scale != "none"
