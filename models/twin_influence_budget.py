"""A granular-ball twin SVM in which the balls of each class share a budget of influence.

A multiplier is the force with which one opposing ball pushes a plane. The published dual caps
each at C. Here their sum is capped too, at half of what the plain model uses.
"""

import cvxpy as cp
import numpy as np
from sklearn.datasets import load_wine
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

from qp import GranularBallTwinSVC

X, y = load_wine(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)
scaler = StandardScaler().fit(X_train)
X_train, X_test = scaler.transform(X_train), scaler.transform(X_test)

problem = GranularBallTwinSVC(multi_class="ovo", min_ball_size=1).formulate(X_train, y_train)
duals = [problem.dual(own, other) for own, other in problem.pairs]
plain = problem.solve()

for dual in duals:
    used = np.asarray(dual.alpha.value).sum()
    dual.add(cp.sum(dual.alpha) <= used / 2)
budgeted = problem.solve()

print(problem.balls)
for (own, other), plane in zip(problem.pairs, problem.planes, strict=True):
    print(f"near {own}, away from {other}: objective {plane.objective:.4f}, gap {plane.gap:.0e}")
print(f"test accuracy: plain {plain.score(X_test, y_test):.1%}", end=", ")
print(f"with the budget {budgeted.score(X_test, y_test):.1%}")
