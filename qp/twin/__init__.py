"""Twin support vector machines, on rows or on granular balls."""

from qp.twin._balls import GranularBalls, granular_balls
from qp.twin._classifier import TwinClassifier
from qp.twin._dual import Plane, PlaneDual
from qp.twin._estimators import GranularBallTwinSVC, RescuedClassWarning, TwinSVC
from qp.twin._plot import plot_twin
from qp.twin._problem import CollapsedPlaneWarning, TwinProblem
from qp.twin._search import TwinSearchCV

__all__ = [
    "CollapsedPlaneWarning",
    "GranularBallTwinSVC",
    "GranularBalls",
    "Plane",
    "PlaneDual",
    "RescuedClassWarning",
    "TwinClassifier",
    "TwinProblem",
    "TwinSVC",
    "TwinSearchCV",
    "granular_balls",
    "plot_twin",
]
