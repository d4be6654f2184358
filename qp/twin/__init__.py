"""Twin support vector machines, on rows or on granular balls."""

from qp._kernels import Kernel
from qp.twin._balls import GranularBalls, granular_balls
from qp.twin._dual import Plane, PlaneDual
from qp.twin._estimators import GranularBallTwinSVC, RescuedClassWarning, TwinSVC
from qp.twin._model import TwinModel
from qp.twin._plot import plot_twin
from qp.twin._problem import CollapsedPlaneWarning, TwinProblem
from qp.twin._search import TwinSearchCV

__all__ = [
    "CollapsedPlaneWarning",
    "GranularBallTwinSVC",
    "GranularBalls",
    "Kernel",
    "Plane",
    "PlaneDual",
    "RescuedClassWarning",
    "TwinModel",
    "TwinProblem",
    "TwinSVC",
    "TwinSearchCV",
    "granular_balls",
    "plot_twin",
]
