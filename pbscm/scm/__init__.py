"""The Set Covering Machine: its problem, its formulations, and the methods that solve it."""

from pbscm.scm._classifier import Ball, Classifier
from pbscm.scm._export import export
from pbscm.scm._formulate import formulate
from pbscm.scm._formulation import Formulation
from pbscm.scm._problem import Problem
from pbscm.scm._score import Score
from pbscm.scm._side_file import SideFile, read_side_file, side_file_path
from pbscm.scm._solution import Greedy, Solution
from pbscm.scm._solve import solve

__all__ = [
    "Ball",
    "Classifier",
    "Formulation",
    "Greedy",
    "Problem",
    "Score",
    "SideFile",
    "Solution",
    "export",
    "formulate",
    "read_side_file",
    "side_file_path",
    "solve",
]
