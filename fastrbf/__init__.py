"""Radial-basis-function networks and their kernels, on a compiled SIMD core.

The kernels need NumPy alone. Everything else is loaded on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._core import build_info
from ._kernels.dropins import cdist, euclidean_distances, pdist, rbf_kernel
from ._kernels.functions import (
    Gradients,
    activations,
    backward,
    forward,
    gaussian,
    grid_centers,
    loss_and_grad,
    sqdist,
)

if TYPE_CHECKING:
    from ._estimators.ensemble import RBFEnsembleClassifier, RBFEnsembleRegressor
    from ._estimators.features import RBFFeatures
    from ._estimators.gaussian_process import GPRegressor
    from ._estimators.memory_based import GRNNRegressor, PNNClassifier
    from ._estimators.mlp import MLPClassifier, MLPRegressor
    from ._estimators.rbf import RBFClassifier, RBFRegressor
    from ._interpolation.interpolator import RBFInterpolator
    from ._kernels.density import gaussian_kde
    from ._storage.files import load, save

__version__ = "0.2.0"

__all__ = [
    "GPRegressor",
    "GRNNRegressor",
    "Gradients",
    "MLPClassifier",
    "MLPRegressor",
    "PNNClassifier",
    "RBFClassifier",
    "RBFEnsembleClassifier",
    "RBFEnsembleRegressor",
    "RBFFeatures",
    "RBFInterpolator",
    "RBFRegressor",
    "activations",
    "backward",
    "build_info",
    "cdist",
    "euclidean_distances",
    "forward",
    "gaussian",
    "gaussian_kde",
    "grid_centers",
    "load",
    "loss_and_grad",
    "pdist",
    "rbf_kernel",
    "save",
    "sqdist",
]

_HOMES = {
    "GPRegressor": "._estimators.gaussian_process",
    "GRNNRegressor": "._estimators.memory_based",
    "MLPClassifier": "._estimators.mlp",
    "MLPRegressor": "._estimators.mlp",
    "PNNClassifier": "._estimators.memory_based",
    "RBFClassifier": "._estimators.rbf",
    "RBFEnsembleClassifier": "._estimators.ensemble",
    "RBFEnsembleRegressor": "._estimators.ensemble",
    "RBFFeatures": "._estimators.features",
    "RBFInterpolator": "._interpolation.interpolator",
    "RBFRegressor": "._estimators.rbf",
    "gaussian_kde": "._kernels.density",
    "load": "._storage.files",
    "save": "._storage.files",
}


def __getattr__(name: str) -> Any:
    if name in ("dask", "matlab", "plot", "torch"):
        return import_module(f".{name}", __name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(_HOMES[name], __name__), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
