"""The options that turn a training set into an SCM problem."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from pbscm.data import Dataset
    from pbscm.scm import Problem

_PANEL = "The classifier"


@dataclass(frozen=True)
class ProblemFlags:
    """The arguments of `pbscm.scm.Problem`."""

    disjunction: Annotated[
        bool,
        typer.Option(
            "--disjunction",
            help="Let the balls cover positives, not negatives.",
            rich_help_panel=_PANEL,
        ),
    ] = False
    metric: Annotated[
        Literal["euclidean", "manhattan", "chebyshev"],
        typer.Option(help="The distance.", case_sensitive=False, rich_help_panel=_PANEL),
    ] = "euclidean"
    max_balls: Annotated[
        int | None, typer.Option(metavar="N", help="Use at most N balls.", rich_help_panel=_PANEL)
    ] = None

    def problem(self, train: "Dataset") -> "Problem":
        from pbscm.scm import Problem

        return Problem(
            train.X,
            train.positive,
            disjunction=self.disjunction,
            metric=self.metric,
            max_balls=self.max_balls,
            rows=train.rows,
        )


def class_names(data: "Dataset") -> tuple[str, str]:
    """The negative and the positive class, in words."""
    others = [label for label in data.classes if label != data.positive_label]
    negative = others[0] if len(others) == 1 else f"not {data.positive_label}"
    return str(negative), str(data.positive_label)
