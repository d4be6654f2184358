"""Small classifiers as optimisation problems."""

from pbscm._version import __version__

__all__ = ["__version__"]
