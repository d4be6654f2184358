"""Solvers for `pbscm.pb` models: model in, checked result out."""

from pbscm.solvers._adapter import Adapter, Reporter, Settings
from pbscm.solvers._check import check
from pbscm.solvers._external import ProgramAdapter
from pbscm.solvers._registry import adapters
from pbscm.solvers._result import Bounds, Result, Status, Stop
from pbscm.solvers._solve import solve
from pbscm.solvers._worker import LibraryAdapter

__all__ = [
    "Adapter",
    "Bounds",
    "LibraryAdapter",
    "ProgramAdapter",
    "Reporter",
    "Result",
    "Settings",
    "Status",
    "Stop",
    "adapters",
    "check",
    "solve",
]
