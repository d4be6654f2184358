"""The limits and options that every solver takes."""

import json
from dataclasses import dataclass
from typing import Annotated, Any

import typer

from pbscm.errors import InputError

PANEL = "The solver"


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel=PANEL)


@dataclass(frozen=True)
class SolverFlags:
    time_limit: Annotated[float, _option("SECONDS", "Model building included.")] = 60.0
    threads: Annotated[int | None, _option("N", "Default: the cores available.")] = None
    solver_seed: Annotated[int, _option("N", "The seed of the search.")] = 0
    solver_option: Annotated[
        list[str] | None, _option("NAME=VALUE", "An option of the solver's own. Repeat for more.")
    ] = None
    memory_limit: Annotated[
        float | None, _option("GB", "Stop a solver whose process holds more than this.")
    ] = None

    def keywords(self) -> dict[str, Any]:
        """The keyword arguments of either `solve` function."""
        if self.memory_limit is not None and not 0 < self.memory_limit < 1e9:
            raise InputError("--memory-limit must be a number of gigabytes above 0")
        return {
            "time_limit": self.time_limit,
            "threads": self.threads,
            "seed": self.solver_seed,
            "options": parse_assignments(self.solver_option or [], "--solver-option"),
            "memory_limit": self.memory_limit and int(self.memory_limit * 1e9),
        }


def parse_assignments(assignments: list[str], flag: str) -> dict[str, Any]:
    """Read `NAME=VALUE` words. A value is a number, true, false or none if it looks like one."""
    values: dict[str, Any] = {}
    for assignment in assignments:
        name, equals, text = assignment.partition("=")
        if not name or not equals:
            raise InputError(f"{flag} takes NAME=VALUE, not {assignment!r}")
        spelling = {"true": "true", "false": "false", "none": "null"}.get(text.lower(), text)
        try:
            values[name] = json.loads(spelling)
        except json.JSONDecodeError:
            values[name] = text
    return values
