"""A problem that is not an SCM: which depots to open, and which of them serves each shop."""

import numpy as np

from pbscm import pb, solvers

random = np.random.default_rng(0)
n_depots, n_shops, capacity = 4, 8, 12
rent = random.integers(20, 40, n_depots)
haulage = random.integers(1, 20, (n_depots, n_shops))
demand = random.integers(1, 6, n_shops)

model = pb.Model()
opened = model.booleans("open", n_depots)
serves = model.booleans("serves", (n_depots, n_shops))

model.minimize(rent @ opened + (haulage * serves).sum())
model.add("each shop has one depot", serves.sum(axis=0) == 1)
model.add("only open depots serve", pb.implies(serves, opened[:, None]))
model.add("capacity", (demand * serves).sum(axis=1) <= capacity)

result = solvers.solve(model, "cpsat")
assert result.assignment is not None
print(f"{result.status}: the cost is {result.objective}")
for depot in np.flatnonzero(opened.value(result.assignment)):
    print(f"depot {depot} serves shops {np.flatnonzero(serves[depot].value(result.assignment))}")
assert solvers.solve(model, "scip").objective == result.objective
