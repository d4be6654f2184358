"""How a solver's run counts in a comparison."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pbscm.solvers import Stop
from pbscm.study._exact._answer import Answer
from pbscm.study._exact._knowledge import Knowledge
from pbscm.study._kind import Entry, grouped

ENDINGS = ("proved", "time-out", "no proof", "failed")
"""A run has "no proof" if it stopped by itself without one. A refuted claim has "failed"."""

MARKS = {"time-out": "T/O", "no proof": "N/P", "failed": "ERR"}
MARKS_EXPLAINED = "T/O is a time-out, N/P a stop without proof and ERR a failed or refuted run."
METHODS_ACROSS = 5
"""More than this do not fit across a page, and go into a further table."""


@dataclass(frozen=True)
class Trial:
    """A run that has ended, with one of `ENDINGS`."""

    entry: Entry[Answer]
    ending: str

    @property
    def seconds(self) -> float | None:
        return self.entry.measured.seconds if self.entry.measured else None

    @property
    def penalised(self) -> float | None:
        """Its part in PAR-2."""
        return self.seconds if self.ending == "proved" else 2 * self.entry["time_limit"]


def trial(entry: Entry[Answer], knowledge: Mapping[str, Knowledge]) -> Trial:
    answer = entry.measured
    if entry.failure or not answer or entry.key in knowledge[entry["instance"]].refuted:
        return Trial(entry, "failed")
    # A proof that comes after the limit still tells the optimum, but wins no race.
    if (answer.seconds or 0) > entry["time_limit"]:
        return Trial(entry, "time-out")
    if answer.proved:
        return Trial(entry, "proved")
    return Trial(entry, "time-out" if answer.stop is Stop.TIME_LIMIT else "no proof")


def common_trials(
    entries: Sequence[Entry[Answer]], knowledge: Mapping[str, Knowledge]
) -> dict[str, list[Trial]]:
    """By method, the runs on the instances that every method has ended, all in one order.

    A method that has ended no run is left out, so that it does not hold the others up.
    """
    ended = {
        method: {(run["instance"], run["repeat"]): run for run in runs if run.record}
        for method, runs in grouped(entries, lambda entry: entry["method"]).items()
        if any(run.record for run in runs)
    }
    first = next(iter(ended.values()), {})
    common = [place for place in first if all(place in runs for runs in ended.values())]
    return {
        method: [trial(runs[place], knowledge) for place in common]
        for method, runs in ended.items()
        if common
    }
