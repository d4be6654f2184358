"""The report of an SCM study."""

import functools
from collections.abc import Sequence
from dataclasses import asdict, fields
from statistics import fmean

from pbscm.study._blocks import MISSING, Block, Chart, Section, Sheet, Table, counted, span
from pbscm.study._exact._comparison import comparison, methods_table
from pbscm.study._exact._knowledge import alerts, pool_knowledge
from pbscm.study._kind import Entry, grouped
from pbscm.study._scm import _plots
from pbscm.study._scm._gaps import (
    NOT_OPTIMAL,
    OPTIMAL,
    UNDECIDED,
    VERDICTS,
    Gap,
    by_size,
    find_gaps,
    mean_gap,
    mean_risk_difference,
    verdicts,
)
from pbscm.study._scm._plots import SCALINGS
from pbscm.study._scm._table1 import table1
from pbscm.study._scm._tasks import ScmAnswer
from pbscm.study._statistics import interval_text

Scalings = dict[str, list[Gap]]
"""Gaps by scaling. Scalings share their splits, so they are never pooled."""


def report(entries: Sequence[Entry[ScmAnswer]]) -> list[Section]:
    knowledge = pool_knowledge(entries)
    gaps, lacking = find_gaps(entries, knowledge)
    scalings: Scalings = grouped(gaps, lambda gap: gap.scale)
    gap_blocks = _gap_blocks(scalings) if gaps else []
    if lacking:
        gap_blocks.append(f"No gap is known on {counted(lacking, 'split')}: greedy did not finish.")
    methods = methods_table(entries, ("formulation", "heuristics"))
    return [
        Section("Greedy against the optimum", [*alerts(knowledge), *gap_blocks]),
        Section("Test risk", _risk_blocks(scalings)),
        comparison([entry for entry in entries if entry["exact"]], knowledge),
        Section("Every method", [methods, *table1(entries, knowledge)]),
    ]


def _gap_blocks(scalings: Scalings) -> list[Block]:
    blocks: list[Block] = [_gap_finding(scale, gaps) for scale, gaps in scalings.items()]
    main = (
        "Above: how far greedy's F is over the optimum, by data set and on average. The band is a "
        "95% confidence interval over random splits of these data sets. Where a split is not "
        "proved, a line forks into the least and the most that the mean can be. "
        "Below: on how many splits greedy is optimal."
    )
    width = 7.0 if len(scalings) == 1 else 4.2 * len(scalings) + 1.4
    blocks.append(Chart("gap", main, functools.partial(_plots.gap, scalings), (width, 5.6)))

    counts = ["splits", *VERDICTS, "mean gap", "95% interval"]
    rows = [
        [scale, str(size), *_gap_cells(same)]
        for scale, gaps in scalings.items()
        for size, same in by_size(gaps).items()
    ]
    caption = (
        "Splits on which greedy is proved optimal, proved not optimal, or undecided. "
        "The mean weighs data sets equally, and is a range where proofs are missing."
    )
    blocks.append(Table("gap", caption, ["scaling", "size", *counts], rows, in_summary=True))

    names = list(dict.fromkeys(gap.data for gaps in scalings.values() for gap in gaps))
    if 1 < len(names) <= _plots.MAX_PANELS:
        caption = "The mean gap on each data set, with 95% confidence intervals."
        draw = functools.partial(_plots.gap_by_data, scalings, names)
        blocks.append(Chart("gap-by-data", caption, draw, (9.0, 0.8 + 2.1 * -(-len(names) // 4))))
    if len(names) > 1:
        rows = [
            [name, scale, str(size), *_gap_cells(same)]
            for scale, gaps in scalings.items()
            for name, its in grouped(gaps, lambda gap: gap.data).items()
            for size, same in by_size(its).items()
        ]
        header = ["data set", "scaling", "size", *counts]
        blocks.append(Table("gap-by-data", "The gap on each data set.", header, rows, (), 2))

    header = [field.name for field in fields(Gap)] + ["least_gap", "most_gap", "verdict"]
    values = [
        [*asdict(gap).values(), gap.least, gap.most, gap.verdict]
        for gaps in scalings.values()
        for gap in gaps
    ]
    return [*blocks, Sheet("gaps", header, values)]


def _gap_finding(scale: str, gaps: Sequence[Gap]) -> str:
    count, mean = verdicts(gaps), mean_gap(gaps)
    largest = span(max(gap.least for gap in gaps), max(gap.most for gap in gaps), "d")
    return (
        f"{SCALINGS[scale]}: of {counted(len(gaps), 'split')}, greedy is proved optimal on "
        f"{count[OPTIMAL]:,}, proved not optimal on {count[NOT_OPTIMAL]:,} and undecided on "
        f"{count[UNDECIDED]:,}. The mean gap in F is {span(mean.least, mean.most)}, "
        f"and the largest is {largest}."
    )


def _gap_cells(gaps: Sequence[Gap]) -> list[str]:
    count, mean = verdicts(gaps), mean_gap(gaps)
    return [
        f"{len(gaps):,}",
        *(f"{count[verdict]:,}" for verdict in VERDICTS),
        span(mean.least, mean.most),
        interval_text(mean.low, mean.high),
    ]


def _risk_blocks(scalings: Scalings) -> list[Block]:
    paired = {
        scale: proved
        for scale, gaps in scalings.items()
        if (proved := [gap for gap in gaps if gap.risk_difference is not None])
    }
    if not paired:
        return []
    rows = [
        [scale, str(size), *_risk_cells(same)]
        for scale, gaps in paired.items()
        for size, same in [*by_size(gaps).items(), ("all", gaps)]
    ]
    caption = (
        "Test risk in percent, on the splits whose optimum is proved, which may be the easier "
        "ones. The difference is greedy's less the optimum's on the same split."
    )
    header = ["scaling", "size", "splits", "greedy", "optimum", "difference", "95% interval"]
    header += ["splits", "difference", "95% interval"]
    groups = [("", 2), ("all proved splits", 5), ("where greedy is not optimal", 3)]
    drawn = (
        "Greedy's test risk less the optimum's, on the same split, with 95% confidence intervals. "
        "Above zero, the optimum generalises better."
    )
    return [
        *(_risk_finding(scale, gaps) for scale, gaps in paired.items()),
        Chart("risk", drawn, functools.partial(_plots.risk, paired), (7.0, 3.6)),
        Table("risk", caption, header, rows, groups),
    ]


def _risk_finding(scale: str, gaps: Sequence[Gap]) -> str:
    mean = mean_risk_difference(gaps)
    assert mean
    sentence = (
        f"{SCALINGS[scale]}: on {counted(len(gaps), 'proved split')}, greedy's test risk less the "
        f"optimum's is {mean.mean:+z.2f} percentage points"
    )
    if not mean.low < mean.high:
        return f"{sentence}."
    better = "The optimum" if mean.low > 0 else "Greedy" if mean.high < 0 else None
    return f"{sentence} (95% interval {interval_text(mean.low, mean.high, '+z.2f')}). " + (
        f"{better} generalises better." if better else "Neither is shown to generalise better."
    )


def _risk_cells(gaps: Sequence[Gap]) -> list[str]:
    def difference(some: Sequence[Gap]) -> list[str]:
        if mean := mean_risk_difference(some):
            return [f"{mean.mean:+z.2f}", interval_text(mean.low, mean.high, "+z.2f")]
        return [MISSING, MISSING]

    behind = [gap for gap in gaps if gap.verdict == NOT_OPTIMAL]
    return [
        f"{len(gaps):,}",
        f"{100 * fmean(gap.greedy_risk or 0 for gap in gaps):.2f}",
        f"{100 * fmean(gap.optimum_risk or 0 for gap in gaps):.2f}",
        *difference(gaps),
        f"{len(behind):,}",
        *difference(behind),
    ]
