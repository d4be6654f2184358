"""The figures that compare solvers. Each takes the trials by method, all in one order."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from pbscm.study._charts import INK, legend, look, plain_log_ticks, short, whole_ticks
from pbscm.study._exact._trials import Trial

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Trials = Mapping[str, Sequence[Trial]]

_FLOOR = 0.001
"""Shorter times are noise, and have no place on a logarithmic axis."""


def cactus(trials: Trials, figure: "Figure") -> None:
    axes, times = figure.subplots(), _times(trials)
    total, lines = times.shape[1], []
    for number, (method, row) in enumerate(zip(trials, times, strict=True)):
        proved = np.sort(row[np.isfinite(row)])
        (line,) = axes.plot(
            np.arange(1, len(proved) + 1), proved, marker="o", markersize=4, **look(number)
        )
        line.set_markevery([-1] if len(proved) > 60 else None)
        lines.append((line, f"{short(method)}: {len(proved):,}"))
    limit = max(its[0].entry["time_limit"] for its in trials.values())
    axes.axvline(total, color=INK, linestyle=":", linewidth=1)
    axes.set(yscale="log", xlim=(0, total * 1.02), xlabel="instances proved", ylabel="seconds")
    if np.isinf(times).any():
        axes.set_ylim(min(times.min(), limit / 10) / 1.5, limit)
    plain_log_ticks(axes.yaxis)
    whole_ticks(axes.xaxis)
    legend(figure, lines, loc="outside upper center", ncols=min(3, len(lines)))


def profile(trials: Trials, figure: "Figure") -> None:
    """Dolan and Moré's profile. An instance that no solver proves counts against all."""
    axes, ratios = figure.subplots(), performance_ratios(trials)
    end = 1.3 * ratios[np.isfinite(ratios)].max(initial=2)
    lines = []
    for number, (method, row) in enumerate(zip(trials, ratios, strict=True)):
        steps = np.concatenate([[1], np.sort(row[np.isfinite(row)]), [end]])
        share = 100 * np.searchsorted(np.sort(row), steps, side="right") / len(row)
        lines.append((axes.step(steps, share, where="post", **look(number))[0], method))
    axes.set(xscale="log", xlim=(1, end), ylim=(-2, 102), ylabel="instances proved (%)")
    axes.set_xlabel("time, as a multiple of the fastest solver's")
    plain_log_ticks(axes.xaxis)
    legend(figure, lines, loc="outside upper center", ncols=min(3, len(lines)))


def performance_ratios(trials: Trials) -> NDArray[np.float64]:
    """Each time over the least on its instance, of shape (methods, instances)."""
    times = _times(trials)
    proved = np.isfinite(times)
    return np.divide(times, times.min(axis=0), out=np.full_like(times, np.inf), where=proved)


def bounds(trials: Trials, places: Sequence[int], figure: "Figure") -> None:
    from matplotlib.lines import Line2D

    columns = len(places) if len(places) < 4 else math.ceil(len(places) / 2)
    for number, place in enumerate(places, 1):
        axes = figure.add_subplot(math.ceil(len(places) / columns), columns, number)
        _bounds_of_one(axes, [its[place] for its in trials.values()])
    figure.supxlabel("seconds", size="medium")
    figure.supylabel("objective", size="medium")
    lines = [(Line2D([], [], color=look(n)["color"]), method) for n, method in enumerate(trials)]
    legend(figure, lines, loc="outside upper center", ncols=min(4, len(lines)))


def _bounds_of_one(axes: "Axes", rivals: Sequence[Trial]) -> None:
    lowers, uppers = [], []
    for number, rival in enumerate(rivals):
        if not (answer := rival.entry.measured) or not answer.history:
            continue
        last = (answer.seconds, *answer.history[-1][1:])
        seconds, lower, upper = np.array([*answer.history, last], float).T
        for values, dashes in ((upper, "-"), (lower, "--")):
            axes.step(
                seconds.clip(_FLOOR),
                values,
                where="post",
                color=look(number)["color"],
                linestyle=dashes,
                marker="o",
                markersize=4,
                markevery=[-1],
            )
        lowers += lower[np.isfinite(lower)].tolist()
        uppers += upper[np.isfinite(upper)].tolist()
    if lowers and uppers:
        # A first solution can be far worse than the last, and would flatten everything else.
        low, best = min(lowers + uppers), min(uppers)
        high = max(*lowers, min(max(uppers), best + max(best - low, 2)))
        margin = max(0.06 * (high - low), 0.5, 1e-9 * abs(high))
        axes.set_ylim(low - margin, high + margin)
    axes.set_xscale("log")
    axes.set_title(short(rivals[0].entry["instance"], 38), size="small")
    plain_log_ticks(axes.xaxis)
    whole_ticks(axes.yaxis)


def _times(trials: Trials) -> NDArray[np.float64]:
    """Seconds to a proof, or infinity, of shape (methods, instances)."""
    rows = [[t.seconds if t.ending == "proved" else np.inf for t in its] for its in trials.values()]
    return np.array(rows, float).clip(_FLOOR)
