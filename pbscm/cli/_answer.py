"""What `run` and `check` share: a solver's answer to an instance file, decoded and printed."""

import dataclasses
from dataclasses import dataclass
from typing import Any

from pbscm.cli._console import out
from pbscm.errors import SolverError
from pbscm.pb import Instance
from pbscm.scm import Classifier, Score, SideFile
from pbscm.solvers import Result, Status, Stop


@dataclass(frozen=True)
class Answer:
    """A checked result, and with a side file its classifier. `of` makes one."""

    instance: Instance
    result: Result
    side_file: SideFile | None
    classifier: Classifier | None
    score: Score | None

    @classmethod
    def of(cls, instance: Instance, result: Result, side_file: SideFile | None) -> "Answer":
        """Recount the solution, which may pay for more than it needs to, and so refute a bound."""
        if result.assignment is None:
            return cls(instance, result, side_file, None, None)
        assignment = instance.complete(result.assignment)
        least = instance.model.evaluate(assignment).objective
        result = dataclasses.replace(result, assignment=assignment, objective=least)
        classifier = score = None
        if side_file:
            classifier = side_file.decode(assignment)
            score = side_file.problem.score(classifier)
            least = least if side_file.extended else score.objective
        if result.lower_bound is not None and result.lower_bound > least:
            message = (
                f"it claimed that nothing is below {result.lower_bound}, "
                f"but its own answer, recounted, has the value {least}"
            )
            result = dataclasses.replace(
                result, status=Status.INVALID, lower_bound=None, message=message
            )
        return cls(instance, result, side_file, classifier, score)

    def as_json(self) -> dict[str, Any]:
        """Values are in the file's terms, so the solver's bound is an upper one under `max:`."""
        result, maximize = self.result, self.instance.maximize
        bound = self._shown(result.lower_bound)
        answer: dict[str, Any] = {
            "status": result.status,
            "stop": result.stop,
            "objective": self._shown(result.objective),
            "maximize": maximize,
            "lower_bound": None if maximize else bound,
            "upper_bound": bound if maximize else None,
            "verified": [] if result.assignment is None else ["feasibility", "objective"],
            "claimed": self._claimed(),
            "message": self._message(),
        }
        if self.classifier and self.score:
            answer |= {
                "classifier_objective": self.score.objective,
                "compression_size": self.score.compression_size,
                "training_errors": self.score.errors,
                "train_size": self.score.n_rows,
                "balls": [{"center": b.center, "border": b.border} for b in self.classifier.balls],
                "classifier": self.classifier.model_dump(mode="json"),
            }
        return answer

    def print(self, claimant: str) -> None:
        result, model = self.result, self.instance.model
        lines = [f"Status:    {result.status}{self._cause()}"]
        if result.assignment is not None:
            lines.append(
                f"Verified:  the assignment meets every constraint ({model.n_constraints:,}), "
                f"and its objective is {self._shown(result.objective)}"
            )
        if self.score:
            lines.append(
                f"Verified:  its classifier has F = {self.score.objective} on "
                f"{self.score.n_rows:,} rows (compression set {self.score.compression_size}, "
                f"training errors {self.score.errors})"
            )
        side = "above" if self.instance.maximize else "below"
        claims = {
            "optimality": "that this is optimal",
            "infeasibility": "that there is no solution",
            "bound": f"that no solution is {side} {self._shown(result.lower_bound)}",
        }
        lines += [f"Claimed:   {claims[c]} (by {claimant}; not verified)" for c in self._claimed()]
        if result.message and not result.failed:
            lines.append(f"Note:      {result.message}")
        if self.classifier and self.side_file and result.status is not Status.INVALID:
            names = self.side_file.class_names
            labels = [f"class {name}" for name in names] if names else ["negative", "positive"]
            rules = self.classifier.rules(labels)
            lines.append(f"\n{rules[0].upper()}{rules[1:]}")
        out.print("\n".join(lines), soft_wrap=True)

    def raise_on_failure(self, solver: str) -> None:
        if self.result.failed:
            what = "gave a wrong answer" if self.result.status is Status.INVALID else "failed"
            raise SolverError(f"{solver} {what}: {self._message()}")

    def _claimed(self) -> list[str]:
        if self.result.status is Status.INFEASIBLE:
            return ["infeasibility"]
        if not self.instance.model.objective.matrix.nnz:  # Any solution is as good as another.
            return []
        if self.result.status is Status.OPTIMAL:
            return ["optimality"]
        return [] if self.result.lower_bound is None else ["bound"]

    def _cause(self) -> str:
        causes = ["no solution and no proof"] if self.result.status is Status.UNKNOWN else []
        if self.result.stop is not Stop.FINISHED:
            causes.append(self.result.stop)
        return f" ({'; '.join(causes)})" if causes else ""

    def _message(self) -> str:
        negated = self.instance.maximize and self.result.status is Status.INVALID
        return self.result.message + (" (values are negated, as the file maximises)" * negated)

    def _shown(self, value: int | None) -> int | None:
        return -value if value and self.instance.maximize else value
