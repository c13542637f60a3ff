"""Imports, drop-ins and the PyTorch layer, each paired with what a user would otherwise call."""

import subprocess
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from case_data import LAYOUTS, SQUARE_ROWS, UNITS, Cases, Data, Pair, methods
from scipy import stats
from scipy.spatial import distance
from sklearn.metrics import pairwise

import fastrbf


def imports(ours: str, theirs: str, _: Data) -> Pair:
    run = partial(subprocess.run, check=True)
    # -P keeps a source tree in the current folder from hiding the installed package.
    python = [sys.executable, "-P", "-c"]
    return partial(run, [*python, ours]), partial(run, [*python, theirs])


def drop_in(original: Callable[..., Any], layout: str, data: Data) -> Pair:
    X, Y = map(LAYOUTS[layout], (data.X, data.centers))
    return partial(getattr(fastrbf, original.__name__), X, Y), partial(original, X, Y)


def density(rows: int, data: Data) -> Pair:
    points = data.X[:, :2].T
    estimates = [home.gaussian_kde(points) for home in (fastrbf, stats)]
    return methods(estimates, "pdf", points[:, :rows])


def torch_step(data: Data) -> Pair:
    """Forward and backward through a layer, against the same formula on its parameters."""
    import torch

    torch.set_num_threads(fastrbf.build_info()["threads"])
    X = torch.tensor(data.X, dtype=torch.float32)
    layer = fastrbf.torch.RBF(X.shape[1], UNITS, 3).init_from(X)
    layer(X)  # Imports PyTorch's compiler, as the first optimiser would.

    def plain(X: Any) -> Any:
        hidden = torch.exp(-layer.beta * torch.cdist(X, layer.centers).square())
        return torch.addmm(layer.bias, hidden, layer.weights)

    return lambda: layer(X).sum().backward(), lambda: plain(X).sum().backward()


CASES: Cases = {
    "import-kernels": (
        "scipy.spatial",
        partial(imports, "from fastrbf import cdist", "from scipy.spatial.distance import cdist"),
    ),
    "import-interpolator": (
        "scipy.interpolate",
        partial(
            imports,
            "from fastrbf import RBFInterpolator",
            "from scipy.interpolate import RBFInterpolator",
        ),
    ),
    "import-estimators": (
        "sklearn.svm",
        partial(imports, "from fastrbf import RBFClassifier", "from sklearn.svm import SVC"),
    ),
    "cdist": ("SciPy", partial(drop_in, distance.cdist, "float64")),
    "pdist": ("SciPy", lambda d: methods([fastrbf, distance], "pdist", d.X[:SQUARE_ROWS])),
    "euclidean_distances": ("sklearn", partial(drop_in, pairwise.euclidean_distances, "float64")),
    **{f"rbf_kernel-{x}": ("sklearn", partial(drop_in, pairwise.rbf_kernel, x)) for x in LAYOUTS},
    "gaussian_kde-row": ("SciPy", partial(density, 1)),
    "gaussian_kde": ("SciPy", partial(density, 300)),
    "torch-layer": ("PyTorch", torch_step),
}
