"""Sat4j. Its one native option is `solver`, such as `CuttingPlanes`. It has no seed."""

import os
import re
import sys
import zipfile
from pathlib import Path

from pbscm.errors import InputError
from pbscm.solvers._adapter import Settings
from pbscm.solvers._external import ProgramAdapter
from pbscm.solvers._versions import find_program, fingerprint

_JAR_VARIABLE = "PBSCM_SAT4J_JAR"
_PREFIXES = (sys.prefix, "/usr/local", "/usr", "/opt/homebrew")
_JARS = ("org.ow2.sat4j.pb.jar", "org.sat4j.pb.jar", "sat4j-pb.jar")


class Sat4j(ProgramAdapter):
    name = "sat4j"
    summary = "Sat4j, in Java"
    install_hint = f"Install the Debian package sat4j, or Java with {_JAR_VARIABLE} set to the jar."
    grace = 1.5

    def version(self) -> str | None:
        if (jar := _find_jar()) is None or find_program("java") is None:
            return None
        try:
            with zipfile.ZipFile(jar) as archive:
                manifest = archive.read("META-INF/MANIFEST.MF")
        except (OSError, KeyError, zipfile.BadZipFile):
            return None
        number = re.search(rb"(?:Bundle|Implementation)-Version: (\d+(?:\.\d+)+)", manifest)
        return f"{number[1].decode() if number else ''} {fingerprint([str(jar)])}".strip()

    def command(self, instance: Path, settings: Settings) -> list[str]:
        if unknown := set(settings.options) - {"solver"}:
            raise InputError(f"sat4j has no option {min(unknown)}; its only one is solver")
        return [
            find_program("java") or "java",
            "-XX:-UsePerfData",  # Java would leave a file in /tmp when it is killed.
            f"-XX:ActiveProcessorCount={settings.threads}",
            "-jar",
            str(_find_jar()),
            str(settings.options.get("solver", "Default")),
            str(instance),
        ]


def _find_jar() -> Path | None:
    """Debian's `sat4j` command is not the pseudo-Boolean solver, so the jar is needed."""
    usual = [Path(prefix, "share", "java", jar) for prefix in _PREFIXES for jar in _JARS]
    candidates = [Path(named)] if (named := os.environ.get(_JAR_VARIABLE)) else usual
    return next((jar.absolute() for jar in candidates if jar.is_file()), None)
