"""How far greedy is from the optimum on each split, and on average."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from pbscm.study._exact._knowledge import Knowledge
from pbscm.study._kind import Entry, grouped
from pbscm.study._scm._tasks import ScmAnswer
from pbscm.study._statistics import Estimate, estimate

OPTIMAL, NOT_OPTIMAL, UNDECIDED = VERDICTS = ("optimal", "not optimal", "undecided")


@dataclass(frozen=True)
class Gap:
    """Greedy's F on one split, beside the bounds `lower` and `upper` on the optimum.

    `optimum_risk` is the test risk of a classifier that is proved optimal, if there is one.
    """

    data: str
    size: int
    repeat: int
    scale: str
    greedy: int
    lower: int
    upper: int
    greedy_risk: float | None
    optimum_risk: float | None

    @property
    def least(self) -> int:
        return self.greedy - self.upper

    @property
    def most(self) -> int:
        return self.greedy - self.lower

    @property
    def verdict(self) -> str:
        """A better classifier proves greedy not optimal, even if the optimum is unknown."""
        return NOT_OPTIMAL if self.least else UNDECIDED if self.most else OPTIMAL

    @property
    def risk_difference(self) -> float | None:
        """Greedy's test risk less the optimum's, in percentage points."""
        if self.greedy_risk is None or self.optimum_risk is None:
            return None
        return 100 * (self.greedy_risk - self.optimum_risk)


@dataclass(frozen=True)
class MeanGap:
    """The mean gap is from `least` to `most`, and its confidence interval from `low` to `high`."""

    least: float
    most: float
    low: float
    high: float


def find_gaps(
    entries: Sequence[Entry[ScmAnswer]], knowledge: Mapping[str, Knowledge]
) -> tuple[list[Gap], int]:
    """The gap of each split whose runs have all ended, and how many of those lack a baseline.

    Runs of a method that has not ended any yet are not waited for.
    """
    started = {entry["method"] for entry in entries if entry.record}
    awaited = {entry["method"] for entry in entries if entry["solver"] != "logs"} & started
    gaps, lacking = [], 0
    for instance, runs in grouped(entries, lambda entry: entry["instance"]).items():
        rivals = [run for run in runs if run.record and run["solver"] != "greedy"]
        if not rivals or any(not run.record and run["method"] in awaited for run in runs):
            continue
        answers = [run.measured for run in runs if run.measured]
        baseline = next((a for a in answers if a.greedy_objective is not None), None)
        if baseline is None:
            lacking += 1
            continue
        known = knowledge[instance]
        assert baseline.greedy_objective is not None and known.upper is not None
        # Optima are seldom unique. The first exact method's stands for them all.
        risks = [
            run.measured.test_risk
            for run in sorted(runs, key=lambda run: not run["exact"])
            if run.measured and run.measured.objective == known.upper
        ]
        gaps.append(
            Gap(
                **{label: runs[0][label] for label in ("data", "size", "repeat", "scale")},
                greedy=baseline.greedy_objective,
                lower=max(known.lower or 0, 0),
                upper=known.upper,
                greedy_risk=baseline.greedy_test_risk,
                optimum_risk=[*risks, baseline.greedy_test_risk][0] if known.proved else None,
            )
        )
    return gaps, lacking


def verdicts(gaps: Sequence[Gap]) -> Counter[str]:
    return Counter(gap.verdict for gap in gaps)


def by_size(gaps: Sequence[Gap]) -> dict[int, list[Gap]]:
    return grouped(sorted(gaps, key=lambda gap: gap.size), lambda gap: gap.size)


def mean_gap(gaps: Sequence[Gap]) -> MeanGap:
    """Over splits of one scaling. The interval allows for sampling and for missing proofs."""
    least, most = (_by_cell(gaps, end) for end in (lambda gap: gap.least, lambda gap: gap.most))
    low, high = min(least.low, most.low), max(least.high, most.high)
    return MeanGap(least.mean, most.mean, max(low, 0.0), high)


def mean_risk_difference(gaps: Sequence[Gap]) -> Estimate | None:
    """Over the proved splits of one scaling, each of which counts once."""
    differences = [gap.risk_difference for gap in gaps if gap.risk_difference is not None]
    # Which splits are proved is itself random, so they are one sample and not one for each cell.
    return estimate([differences]) if differences else None


def _by_cell(gaps: Sequence[Gap], value: Callable[[Gap], int]) -> Estimate:
    cells = grouped(gaps, lambda gap: (gap.data, gap.size))
    return estimate([value(gap) for gap in cell] for cell in cells.values())
