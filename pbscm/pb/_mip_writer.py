"""Writing LP and MPS, through SCIP."""

import shutil
import tempfile
from pathlib import Path

from pbscm._files import StrPath, plain_name, writing
from pbscm.pb._model import Model
from pbscm.pb._native import scip_model


def write_mip(model: Model, path: StrPath, *, mps: bool | None = None) -> None:
    """Write `model` atomically as LP or MPS. One version of SCIP always gives the same bytes.

    Variable i is written as `x{i + 1}`.

    Parameters
    ----------
    path : a suffix of `.gz` or `.xz` compresses the file.
    mps : write MPS rather than LP. By default, if the name has `.mps`.
    """
    if mps is None:
        mps = plain_name(path).suffix.lower() == ".mps"
    native, _ = scip_model(model)
    with writing(path) as stream, tempfile.TemporaryDirectory() as folder:
        plain = Path(folder, "model.mps" if mps else "model.lp")
        native.writeProblem(str(plain), verbose=False)
        with plain.open("rb") as written:
            shutil.copyfileobj(written, stream)
