"""The one table of solvers."""

from pbscm.errors import InputError
from pbscm.solvers._adapter import Adapter
from pbscm.solvers._cpsat import CpSat
from pbscm.solvers._rc2 import Rc2
from pbscm.solvers._scip import Scip


def adapters() -> dict[str, Adapter]:
    """Every solver that has a name, installed or not."""
    return {adapter.name: adapter for adapter in (CpSat(), Scip(), Rc2())}


def find_adapter(solver: str | Adapter, *, other_names: tuple[str, ...] = ()) -> Adapter:
    """The adapter that `solver` names. `other_names` are listed too if it names none."""
    if isinstance(solver, Adapter):
        return solver
    table = adapters()
    if str(solver).lower() not in table:
        raise InputError(
            f"unknown solver {solver!r}; choose from {', '.join([*other_names, *table])}"
        )
    return table[solver.lower()]
