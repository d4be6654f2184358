"""An SCM with a constraint of one's own: no false alarm on the training rows."""

from pbscm import data, scm

train = data.split(data.load("bupa"), size=30).train
problem = scm.Problem(train.X, train.positive, rows=train.rows)

stated = scm.formulate(problem)
stated.model.add("no false alarm", stated.wrong[~train.positive].sum() == 0)

alarms = {}
for title, solution in ("free", scm.solve(problem)), ("constrained", scm.solve(stated)):
    assert solution.classifier is not None
    alarms[title] = (solution.classifier.predict(train.X) & ~train.positive).sum()
    print(f"{title}: F = {solution.objective} ({solution.status}), false alarms: {alarms[title]}")
    print(solution.classifier, end="\n\n")
assert alarms["constrained"] == 0
