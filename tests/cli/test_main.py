import pytest

import pbscm
from pbscm.cli import _COMMANDS


def test_version(cli):
    assert cli("--version").out == f"pbscm {pbscm.__version__}\n"


@pytest.mark.parametrize("command", _COMMANDS)
def test_help_gives_an_example(cli, command):
    outcome = cli(command, "--help")
    assert outcome.code == 0
    assert f"pbscm {command}" in " ".join(outcome.out.partition("Example")[2].split())
