"""Kernel SVMs: the dual in CVXPY, fast routes to its optimum, and models with few vectors."""

from typing import TYPE_CHECKING

from qp._lazy import lazy_exports

if TYPE_CHECKING:
    from qp._kernels import Kernel
    from qp.svm._compress import CompressedPipeline, compress, threshold_path
    from qp.svm._cross_training import CrossTrainingSVC
    from qp.svm._dual import DualSolution, SVMDual
    from qp.svm._fixed_size import FixedSizeLSSVC
    from qp.svm._greedy import GreedyBasisSVC
    from qp.svm._model import KernelModel
    from qp.svm._report import Reduction, ThresholdPath
    from qp.svm._ssca import SSCA
    from qp.svm._state import NotSeparableError
    from qp.svm._svc import KernelSVC

__all__ = [
    "SSCA",
    "CompressedPipeline",
    "CrossTrainingSVC",
    "DualSolution",
    "FixedSizeLSSVC",
    "GreedyBasisSVC",
    "Kernel",
    "KernelModel",
    "KernelSVC",
    "NotSeparableError",
    "Reduction",
    "SVMDual",
    "ThresholdPath",
    "compress",
    "threshold_path",
]

__getattr__ = lazy_exports(
    __name__,
    {
        "SSCA": "._ssca",
        "CompressedPipeline": "._compress",
        "CrossTrainingSVC": "._cross_training",
        "DualSolution": "._dual",
        "FixedSizeLSSVC": "._fixed_size",
        "GreedyBasisSVC": "._greedy",
        "Kernel": ".._kernels",
        "KernelModel": "._model",
        "KernelSVC": "._svc",
        "NotSeparableError": "._state",
        "Reduction": "._report",
        "SVMDual": "._dual",
        "ThresholdPath": "._report",
        "compress": "._compress",
        "threshold_path": "._compress",
    },
)
