"""Fitted classifiers in files: versioned JSON, and LIBSVM's model format."""

from pbscm.saved._io import load, save
from pbscm.saved._model import Model

__all__ = ["Model", "load", "save"]
