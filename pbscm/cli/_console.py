"""Where commands print: answers on standard output, everything else on standard error."""

import json
import sys
from typing import Annotated, Any

import typer
from rich.console import Console

# Markup is off so that users' names and labels stay text. Style with `rich.text.Text`.
out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]


def say(message: str) -> None:
    """Print one unwrapped line on standard error."""
    err.print(message, soft_wrap=True)


def print_json(answer: dict[str, Any]) -> None:
    sys.stdout.write(json.dumps(answer, allow_nan=False) + "\n")
