"""LIBSVM's own programs, and data for them."""

import subprocess

import numpy as np

from tests.support import program


def write_rows(path, labels, *, rows=120, width=5, seed=0, first=1):
    """Overlapping classes, which first appear in the order of `labels`. A tenth of cells are 0."""
    rng = np.random.default_rng(seed)
    codes = np.arange(rows) % len(labels)
    X = (rng.normal(size=(rows, width)) + 2 * np.eye(8)[codes, :width]) / 2
    X[rng.random(X.shape) < 0.1] = 0
    lines = (
        " ".join([str(labels[code]), *(f"{j}:{x!r}" for j, x in enumerate(row, first) if x)])
        for code, row in zip(codes, X.tolist(), strict=True)
    )
    path.write_text("\n".join(lines) + "\n")
    return path


def svm_train(data, flags=""):
    model = data.with_suffix(".model")
    subprocess.run([program("svm-train"), "-q", *flags.split(), data, model], check=True)
    return model


def svm_predict(data, model):
    answers = data.with_suffix(".answers")
    subprocess.run([program("svm-predict"), "-q", data, model, answers], check=True)
    return [int(word) for word in answers.read_text().split()]
