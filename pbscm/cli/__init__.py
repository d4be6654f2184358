"""The `pbscm` command. Each command has one module here, with a function of the same name."""

import atexit
import gc
import importlib
import sys
import warnings
from typing import Annotated

import typer

from pbscm._version import __version__
from pbscm.cli._console import out, say
from pbscm.cli._groups import with_option_groups
from pbscm.errors import InputError, SolverError

__all__ = ["main"]

_COMMANDS = (
    "solve",
    "export",
    "run",
    "check",
    "study",
    "report",
    "fit",
    "predict",
    "compress",
    "solvers",
    "datasets",
)


def _show_version(wanted: bool) -> None:
    if wanted:
        out.print(f"pbscm {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Small classifiers as optimisation problems. Try: pbscm solve bupa --size 100"""


def _build_app() -> typer.Typer:
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in _COMMANDS:
        module = importlib.import_module(f"{__name__}.{name}")
        app.command(name)(with_option_groups(getattr(module, name)))
    return app


def main(arguments: list[str] | None = None) -> None:
    """Run the command line. Exits with 0 for an answer, 2 for bad input, 1 for other failures."""
    if arguments is None:
        # Sweeping the imported libraries for cycles, as they load and at exit, slows every command.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
            _build_app()(arguments, prog_name="pbscm")
    except (InputError, SolverError) as error:
        say(f"error: {error}")
        sys.exit(2 if isinstance(error, InputError) else 1)
    except SystemError as error:
        if not isinstance(error.__cause__, KeyboardInterrupt):  # As a compiled kernel passes it on.
            raise
        sys.exit(130)
    except MemoryError:
        say("error: out of memory")
        sys.exit(1)
