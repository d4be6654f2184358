"""The results of one case, by model and setting, beside the paper's."""

from collections.abc import Sequence

import numpy as np

from pbscm.study._blocks import MISSING
from pbscm.study._kind import Entry, grouped
from pbscm.study._ssca._fits import Fit, Fits
from pbscm.study._ssca._published import PAPER, Figures, Paper, Step

_FORMS = {"vectors": ".0f", "train_accuracy": ".1f", "test_accuracy": ".1f", "norm": ".1f"}


class Case:
    """`suffix` tells its files from those of other cases. `fits` are the models that were got."""

    def __init__(self, entries: Sequence[Entry[Fits]], suffix: str) -> None:
        self.entries, self.suffix, self.labels = entries, suffix, entries[0]
        self.name: str = self.labels["case"]
        self.paper = PAPER.get(self.labels["published"], Paper())
        self.tried = [fit for entry in entries if entry.measured for fit in entry.measured.fits]
        self.fits: dict[Step, list[Fit]] = grouped(
            (fit for fit in self.tried if not fit.problem), lambda fit: (fit.model, fit.setting)
        )

    def settings(self, *models: str) -> list[float]:
        """Those at which any of these models was tried, in rising order."""
        return sorted(
            {f.setting for f in self.tried if f.model in models and f.setting is not None}
        )

    def values(self, step: Step, field: str) -> list[float]:
        return [getattr(fit, field) for fit in self.fits.get(step, ())]

    def mean(self, step: Step, field: str) -> float:
        return float(np.mean(self.values(step, field)))

    def cell(self, step: Step, field: str) -> str:
        """Our mean, and the published figure in brackets."""
        ours = f"{self.mean(step, field):{_FORMS[field]}}" if step in self.fits else MISSING
        theirs = getattr(self.paper.figures.get(step, Figures()), field)
        return ours if theirs is None else f"{ours} ({theirs})"
