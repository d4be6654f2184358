"""State a pseudo-Boolean problem once, in sparse arrays, for any writer or solver."""

from pbscm.pb._expression import Constraint, Expression, clause, implies
from pbscm.pb._model import Evaluation, Model, Violation
from pbscm.pb._opb_writer import write_opb

__all__ = [
    "Constraint",
    "Evaluation",
    "Expression",
    "Model",
    "Violation",
    "clause",
    "implies",
    "write_opb",
]
