"""Shrink a scikit-learn pipeline that has already been fitted."""

from sklearn.datasets import make_moons
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import qp

X, y = make_moons(4000, noise=0.35, random_state=0)
validation = make_moons(2000, noise=0.35, random_state=1)
X_test, y_test = make_moons(4000, noise=0.35, random_state=2)

model = make_pipeline(StandardScaler(), SVC(C=10)).fit(X, y)

# The smallest model that loses at most half a point on the validation rows.
small = qp.compress(model, X, y, validation=validation, accuracy_tolerance=0.005)
print(small.report_)
print(f"test       {model.score(X_test, y_test):.2%} -> {small.score(X_test, y_test):.2%}\n")

print("threshold  vectors  validation accuracy")
for step in small.path_.steps:
    print(f"{step.threshold:9.2f}  {step.vectors_after:7}  {step.accuracy_after:19.2%}")
