"""The SVM dual with one more constraint: a group of doubtful rows gets a limited say."""

import cvxpy as cp
import numpy as np
from sklearn.datasets import make_moons

from qp.svm import SVMDual

X, y = make_moons(200, noise=0.2, random_state=0)
X_test, y_test = make_moons(2000, noise=0.2, random_state=1)

# One corner of the data comes from a source that swaps its labels.
doubtful = np.flatnonzero(X[:, 0] > 1.7)
y[doubtful] = 1 - y[doubtful]

dual = SVMDual(X, y, C=10, kernel="rbf", gamma=1)
plain = dual.solve()

dual.add(cp.sum(dual.alpha[doubtful]) <= 1)  # A row's multiplier is its pull on the boundary.
limited = dual.solve(solver="CLARABEL")

for name, model in [("plain", plain), ("limited", limited)]:
    print(
        f"{name:8} pull of the doubtful rows {model.alpha[doubtful].sum():5.1f}, "
        f"{model.n_vectors} vectors, duality gap {model.gap:.0e}, "
        f"test accuracy {model.score(X_test, y_test):.1%}"
    )
