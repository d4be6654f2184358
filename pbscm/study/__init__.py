"""Studies: one file names many runs, a folder keeps their records, and a report sums them up."""

from typing import TYPE_CHECKING

from qp._lazy import lazy_exports

if TYPE_CHECKING:
    from pbscm.study._report import report
    from pbscm.study._results import records
    from pbscm.study._runner import Progress, run
    from pbscm.study._study import Study, load

__all__ = ["Progress", "Study", "load", "records", "report", "run"]

# Each worker process imports this package, and needs none of these.
__getattr__ = lazy_exports(
    __name__,
    {
        "Progress": "._runner",
        "Study": "._study",
        "load": "._study",
        "records": "._results",
        "report": "._report",
        "run": "._runner",
    },
)
