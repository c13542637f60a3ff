"""The calls on surfaces that interpolation.py and surrogates.py leave out."""

from functools import cache, partial

import numpy as np
from case_data import SQUARE_ROWS, Cases, Data, Pair, methods, store
from scipy import interpolate
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

import fastrbf


def scattered(data: Data) -> tuple[np.ndarray, np.ndarray]:
    return data.X[:SQUARE_ROWS, :3], data.y[:SQUARE_ROWS]


@cache
def surfaces(data: Data, neighbors: int | None = None) -> list:
    return [home.RBFInterpolator(*scattered(data), neighbors) for home in (fastrbf, interpolate)]


def gradient(data: Data) -> Pair:
    (ours, theirs), x = surfaces(data), data.X[:2000, :3]

    def differences() -> np.ndarray:
        base = theirs(x)
        return np.column_stack([theirs(x + step) - base for step in 1e-6 * np.eye(3)]) / 1e-6

    return partial(ours.gradient, x), differences


def smoothed(data: Data) -> Pair:
    """SciPy gets the best of eight smoothings, on a held-out fifth."""
    y, d = scattered(data)
    d, held = np.random.default_rng(0).normal(d, 0.2), np.arange(len(y)) % 5 == 0

    def error(smoothing: float) -> float:
        surface = interpolate.RBFInterpolator(y[~held], d[~held], smoothing=smoothing)
        return np.linalg.norm(surface(y[held]) - d[held])

    def search() -> interpolate.RBFInterpolator:
        return interpolate.RBFInterpolator(y, d, smoothing=min(np.logspace(-4, 3, 8), key=error))

    return partial(fastrbf.RBFInterpolator, y, d, smoothing="auto"), search


@cache
def processes(data: Data) -> list:
    """From 30 runs, or 1,500. scikit-learn's is given its widths, since only its use is timed."""
    X, y = (values[: len(values) // 10] for values in (data.X[:, :5], data.y))
    theirs = GaussianProcessRegressor(kernels.RBF(np.ones(5)), alpha=1e-6, optimizer=None)
    return [model.fit(X, y) for model in (fastrbf.GPRegressor(random_state=0), theirs)]


def process(method: str, rows: int, data: Data, **options: object) -> Pair:
    return methods(processes(data), method, data.X[-rows:, :5], **options)


CASES: Cases = {
    "surface-row": ("SciPy", lambda d: methods(surfaces(d), "__call__", d.X[-1:, :3])),
    "surface-row-neighbors": (
        "SciPy",
        lambda d: methods(surfaces(d, 30), "__call__", d.X[-1:, :3]),
    ),
    "surface-gradient": ("SciPy, differences", gradient),
    "surface-smoothing": ("SciPy, a search", smoothed),
    **{
        f"surface-{x}": ("joblib", lambda d, x=x: store(x, surfaces(d)[0], d))
        for x in ("save", "load")
    },
    "process-row": ("sklearn", partial(process, "predict", 1)),
    "process-row-std": ("sklearn", partial(process, "predict", 1, return_std=True)),
    "process-predict": ("sklearn", partial(process, "predict", 3000)),
    "process-std": ("sklearn", partial(process, "predict", 3000, return_std=True)),
    "process-cov": ("sklearn", partial(process, "predict", 300, return_cov=True)),
    "process-sample_y": ("sklearn", partial(process, "sample_y", 300, n_samples=10)),
}
