"""The report of a study of files."""

from collections.abc import Mapping, Sequence

from pbscm.solvers import Status
from pbscm.study._blocks import MISSING, Bold, Section, Table, counted, seconds_text
from pbscm.study._exact._comparison import comparison, methods_table
from pbscm.study._exact._knowledge import Knowledge, alerts, pool_knowledge
from pbscm.study._exact._trials import MARKS, MARKS_EXPLAINED, METHODS_ACROSS, trial
from pbscm.study._kind import Entry, grouped
from pbscm.study._pb._tasks import PbAnswer


def report(entries: Sequence[Entry[PbAnswer]]) -> list[Section]:
    knowledge = pool_knowledge(entries)
    proved = sum(known.proved for known in knowledge.values())
    finding = f"The optimum is proved on {proved:,} of {counted(len(knowledge), 'instance')}."
    solvers = comparison(entries, knowledge)
    return [
        Section(solvers.title, [*alerts(knowledge), finding, *solvers.blocks]),
        Section("Every run", [methods_table(entries), *_results(entries, knowledge)]),
    ]


def _results(entries: Sequence[Entry[PbAnswer]], knowledge: Mapping[str, Knowledge]) -> list[Table]:
    methods = list(dict.fromkeys(entry["method"] for entry in entries))
    left = ["instance", *(["repeat"] if any(entry["repeat"] for entry in entries) else [])]
    lines = [
        runs
        for of_file in grouped(entries, lambda entry: entry["instance"]).values()
        for runs in grouped(of_file, lambda entry: entry["repeat"]).values()
        if any(run.record for run in runs)
    ]
    caption = f"Objective, lower bound and seconds, with the best value in bold. {MARKS_EXPLAINED}"
    tables: list[Table] = []
    for first in range(0, len(methods) if lines else 0, METHODS_ACROSS):
        shown = slice(first, first + METHODS_ACROSS)
        rows = []
        for runs in lines:
            negated = any(run.measured and run.measured.negated for run in runs)
            start = [runs[0]["instance"] + " (max, negated)" * negated, str(runs[0]["repeat"])]
            cells = [cell for run in runs[shown] for cell in _cells(run, knowledge)]
            rows.append(start[: len(left)] + cells)
        name = f"results-{len(tables) + 1}" if tables else "results"
        groups = [("", len(left)), *((method, 3) for method in methods[shown])]
        header = [*left, *["value", "bound", "time"] * len(methods[shown])]
        tables.append(Table(name, caption, header, rows, groups))
    return tables


def _cells(run: Entry[PbAnswer], knowledge: Mapping[str, Knowledge]) -> list[str]:
    if not run.record:
        return [""] * 3
    ended, answer = trial(run, knowledge), run.measured
    time = MARKS.get(ended.ending) or seconds_text(ended.seconds)
    if answer is None:
        return [MISSING, MISSING, time]
    if answer.status is Status.INFEASIBLE:
        return ["infeasible", MISSING, time]
    value, bound = (
        MISSING if v is None else str(v) for v in (answer.objective, answer.lower_bound)
    )
    best = answer.objective is not None and answer.objective == knowledge[run["instance"]].upper
    return [Bold(value) if best else value, bound, time]
