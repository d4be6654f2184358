"""MiniSat+. Native options are its own, such as `sorters=true`. It has one thread and no seed."""

from pathlib import Path

from pbscm.solvers._adapter import Settings
from pbscm.solvers._external import ProgramAdapter, option_words
from pbscm.solvers._versions import find_program, program_version


class MiniSatPlus(ProgramAdapter):
    name = "minisat+"
    summary = "MiniSat+, by translation to SAT"
    install_hint = "Install the Debian package minisat+."

    def version(self) -> str | None:
        return program_version("minisat+", "-h")

    def command(self, instance: Path, settings: Settings) -> list[str]:
        program = find_program("minisat+") or "minisat+"
        return [program, str(instance), "-a", *option_words("-", settings.options)]
