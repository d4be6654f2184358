"""Any program that speaks the competitions' protocol, given by a command template."""

import math
import os
import re
import shlex
from pathlib import Path

from pbscm.errors import InputError
from pbscm.solvers._adapter import Settings
from pbscm.solvers._external import Dialect, ProgramAdapter
from pbscm.solvers._versions import find_program, fingerprint

_FILES: dict[str, Dialect] = {
    "instance": "opb",
    "opb2024": "opb2024",
    "wcnf": "wcnf",
    "wcnf2022": "wcnf2022",
}
_SETTINGS = ("time_limit", "threads", "seed")
_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_SHELL_WORDS = {"|", "||", "&&", ";", "<", ">", ">>", "2>", "2>&1"}
_SCRIPTS = (".jar", ".py", ".sh", ".pl", ".jl")
_NO_LIMIT = 2_000_000  # Seconds. Their milliseconds still fit in 32 bits.


class Template(ProgramAdapter):
    """A command such as `roundingsat --print-sol=1 {instance}`, which no shell ever sees.

    Parameters
    ----------
    name : by default the template itself, so that the name finds the same solver again.
    folder : what a relative path to the program starts from.
    """

    _runs_in_scratch_folder = False  # Relative paths among the arguments must keep their meaning.

    def __init__(self, template: str, name: str | None = None, folder: Path = Path()) -> None:
        program, *self._arguments = _split(template)
        if program.startswith("~/"):
            program = str(Path(program).expanduser())
        self._program = str((folder / program).absolute()) if "/" in program else program
        self.dialect = _dialect(template)
        self.name = name or template
        self.summary = template
        self.install_hint = f"{self._program} is not an executable file, here or on PATH."

    def version(self) -> str | None:
        if (program := find_program(self._program)) is None:
            return None
        # Under `java -jar`, `python` or `nice`, the solver is one of the arguments.
        scripts = [w for w in self._arguments if w.endswith(_SCRIPTS) and os.access(w, os.R_OK)]
        programs = filter(None, map(find_program, self._arguments))
        return fingerprint([program, *(s for s in scripts if Path(s).is_file()), *programs])

    def command(self, instance: Path, settings: Settings) -> list[str]:
        if settings.options:
            raise InputError("a command template takes no options; put them in the command")
        values = dict.fromkeys(_FILES, str(instance)) | {
            "time_limit": str(max(1, math.ceil(min(settings.remaining(), _NO_LIMIT)))),
            "threads": str(settings.threads),
            "seed": str(settings.seed),
        }
        arguments = [_PLACEHOLDER.sub(lambda found: values[found[1]], w) for w in self._arguments]
        return [find_program(self._program) or self._program, *arguments]


def is_template(solver: str) -> bool:
    """Whether this is meant as a command rather than a name."""
    return bool(re.search(r"[{/]|\S\s+\S", solver))


def _split(template: str) -> list[str]:
    try:
        words = shlex.split(template)
    except ValueError as error:
        raise InputError(f"cannot split the command {template!r}: {str(error).lower()}") from None
    if not words or _PLACEHOLDER.search(words[0]) or "\0" in template:
        raise InputError(f"the command {template!r} must start with a program")
    if shell := _SHELL_WORDS.intersection(words):
        raise InputError(
            f"a command runs without a shell, so {min(shell)} cannot work; use a script"
        )
    return words


def _dialect(template: str) -> Dialect:
    used = set(_PLACEHOLDER.findall(template))
    if unknown := used - {*_FILES, *_SETTINGS}:
        known = ", ".join(f"{{{name}}}" for name in (*_FILES, *_SETTINGS))
        raise InputError(f"a command has no placeholder {{{min(unknown)}}}; there are {known}")
    if len(files := used & set(_FILES)) != 1:
        raise InputError(
            f"the command {template!r} needs one place for its file: {{instance}} for OPB, "
            "or {opb2024}, {wcnf} or {wcnf2022}"
        )
    return _FILES[files.pop()]
