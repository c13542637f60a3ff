"""Radial-basis-function networks and their kernels, on a compiled SIMD core."""

from ._core import build_info
from ._kernels.dropins import cdist, euclidean_distances, rbf_kernel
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

__version__ = "0.1.0"
