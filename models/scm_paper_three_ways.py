"""The paper's model, (7)-(11), stated once and solved three ways."""

import tempfile
from pathlib import Path

from ortools.sat.python import cp_model

from pbscm import data, pb, scm, solvers

train = data.split(data.load("bupa"), size=20).train
problem = scm.Problem(train.X, train.positive, rows=train.rows)
stated = scm.formulate(problem, "paper")
print(stated.model, *stated.model.groups, sep="\n  ")

# 1. By a solver's name. The answer comes back checked.
by_name = solvers.solve(stated.model, "scip")

# 2. As a file, which any solver on any machine could take.
with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "bupa.wcnf")
    side_file = scm.export(stated, path)
    by_file = solvers.solve(pb.read(path).model, "rc2")

# 3. As the solver's own object, for anything that its library can do.
native, variables = stated.model.to_cpsat()
solver = cp_model.CpSolver()
solver.parameters.num_workers, solver.parameters.optimize_with_core = 1, True
assert solver.solve(native) == cp_model.OPTIMAL

assert by_name.assignment is not None and by_file.assignment is not None
classifiers = {
    "SCIP, by name": stated.decode(by_name.assignment),
    "RC2, from a file": side_file.decode(by_file.assignment),
    "CP-SAT, natively": stated.decode([solver.value(variable) for variable in variables]),
}
for route, classifier in classifiers.items():
    print(f"{route}: F = {problem.score(classifier).objective}")
    assert problem.score(classifier).objective == by_name.objective
