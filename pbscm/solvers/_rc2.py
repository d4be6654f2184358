"""RC2, PySAT's core-guided MaxSAT solver. Native options are the arguments of its `RC2` class.

It uses one thread, and has no solution before it has the optimum.
"""

import importlib.metadata
import random

from pbscm.errors import InputError
from pbscm.pb import Model
from pbscm.pb._clauses import ClauseEncoder
from pbscm.solvers._adapter import Reporter, Settings
from pbscm.solvers._worker import LibraryAdapter

_DEFAULTS = {"solver": "g4", "exhaust": True, "minz": True}


class Rc2(LibraryAdapter):
    name = "rc2"
    summary = "RC2 core-guided MaxSAT, from PySAT"

    def version(self) -> str:
        return f"python-sat {importlib.metadata.version('python-sat')}"

    def search(self, model: Model, settings: Settings, report: Reporter) -> None:
        from pysat.examples.rc2 import RC2
        from pysat.formula import WCNF
        from pysat.solvers import NoSuchSolverError

        encoder = ClauseEncoder(model)

        class Streaming(RC2):
            def process_core(self) -> None:
                super().process_core()
                report.lower_bound(self.cost + encoder.offset)

        formula = WCNF()
        formula.hard = list(encoder.hard())
        if not all(formula.hard):
            report.infeasible()
            return
        soft = list(encoder.soft)
        if settings.seed:  # RC2 has no seed, but its search depends on this order.
            random.Random(settings.seed).shuffle(soft)
        for literal, weight in soft:
            formula.append([literal], weight=weight)
        formula.nv = encoder.n_variables
        try:
            solver = Streaming(formula, **{**_DEFAULTS, **settings.options})
        except (TypeError, NoSuchSolverError) as error:
            raise InputError(f"rc2 cannot take these options: {error}") from error
        report.built()

        with solver:
            report.lower_bound(encoder.offset)
            literals = solver.compute()  # Never interrupted, so None means unsatisfiable.
            if literals is None:
                report.infeasible()
                return
            true = set(literals)
            values = [variable + 1 in true for variable in range(model.n_variables)]
            report.solution(values, solver.cost + encoder.offset)
            report.optimal()
