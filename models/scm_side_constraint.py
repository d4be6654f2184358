"""An SCM with a constraint of one's own: no positive training row may be missed."""

from pbscm import data, scm

train = data.split(data.load("haberman"), size=30).train
problem = scm.Problem(train.X, train.positive, rows=train.rows)

stated = scm.formulate(problem)
stated.model.add("no positive is missed", stated.wrong[train.positive].sum() == 0)

for title, solution in ("free", scm.solve(problem)), ("constrained", scm.solve(stated)):
    assert solution.classifier is not None
    missed = (train.positive & ~solution.classifier.predict(train.X)).sum()
    print(f"{title}: F = {solution.objective} ({solution.status}), {missed} positives missed")
    print(solution.classifier, end="\n\n")
assert missed == 0
