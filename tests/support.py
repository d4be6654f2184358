"""What tests need from outside the checkout. Without it they skip, and in CI they fail."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
REFERENCE = Path(os.environ.get("PBSCM_REFERENCE", ROOT.parent / "shared"))


def unavailable(reason):
    if os.environ.get("CI"):
        pytest.fail(f"CI may skip nothing: {reason}")
    pytest.skip(reason)


def reference_file(name):
    """A file of the reference folder, such as `data/bupa.csv`."""
    path = REFERENCE / name
    if not path.exists():
        unavailable(f"the reference file {name} is not here")
    return path


def program(name):
    """The path of an installed program."""
    return shutil.which(name) or unavailable(f"{name} is not installed")
