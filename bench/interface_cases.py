"""Each public call, paired with what a user would otherwise call."""

import io
import subprocess
import sys
from collections.abc import Callable
from copy import deepcopy
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from harness import Call
from kernel_peers import Problem, numpy_chunked
from matplotlib.figure import Figure
from scipy.interpolate import RBFInterpolator
from scipy.optimize import minimize
from scipy.spatial import distance
from sklearn.cluster import KMeans
from sklearn.inspection import DecisionBoundaryDisplay
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import OrthogonalMatchingPursuit, Ridge
from sklearn.metrics import pairwise
from sklearn.neural_network import MLPClassifier, MLPRegressor

import fastrbf
import fastrbf.plot

Pair = tuple[Call, Call]  # Ours, then the alternative.
CLASSES = 3
STEPS = 10  # Iterative fits get equal, short runs: models.py compares whole default fits.
UNITS = 100  # As many as scikit-learn's MLP has.
SQUARE_ROWS = 1500  # For methods that form a matrix of all rows against all.
LAYOUTS: dict[str, Callable[[np.ndarray], Any]] = {
    "float64": np.asarray,
    "float32": partial(np.asarray, dtype=np.float32),
    "fortran": np.asfortranarray,
    "dataframe": lambda X: pd.DataFrame(X).add_prefix("x"),
}


class Data:
    """Inputs of one size, with models fitted on first use."""

    def __init__(self, rows: int, features: int, folder: Path) -> None:
        self.X = np.random.default_rng(0).standard_normal((rows, features))
        self.y = np.sin(self.X[:, 0]) + self.X[:, 1] * self.X[:, 2]
        self.labels = np.digitize(self.y, [-0.5, 0.5])
        self.centers, self.beta, self.folder = self.X[:UNITS], 1 / features, folder

    @cached_property
    def classifiers(self) -> list:
        return [model.fit(self.X, self.labels) for model in networks()]

    @cached_property
    def regressors(self) -> list:
        return [model.fit(self.X, self.y) for model in networks(classify=False)]


def networks(*, classify: bool = True) -> list:
    ours = fastrbf.RBFClassifier if classify else fastrbf.RBFRegressor
    theirs = MLPClassifier if classify else MLPRegressor
    shared = {"max_iter": STEPS, "random_state": 0}
    return [ours(n_centers=UNITS, **shared), theirs(**shared)]


def methods(models: list, name: str, *arguments: Any) -> Pair:
    ours, theirs = (partial(getattr(model, name), *arguments) for model in models)
    return ours, theirs


def imports(ours: str, theirs: str, _: Data) -> Pair:
    run = partial(subprocess.run, check=True)
    # -P keeps a source tree in the current folder from hiding the installed package.
    python = [sys.executable, "-P", "-c"]
    return partial(run, [*python, ours]), partial(run, [*python, theirs])


def drop_in(original: Callable[..., Any], layout: str, data: Data) -> Pair:
    X, Y = map(LAYOUTS[layout], (data.X, data.centers))
    return partial(getattr(fastrbf, original.__name__), X, Y), partial(original, X, Y)


def fit(layout: str, data: Data) -> Pair:
    return methods(networks(), "fit", LAYOUTS[layout](data.X), data.labels)


def predict(layout: str, rows: int | None, data: Data) -> Pair:
    X = LAYOUTS[layout](data.X)
    models = [model.fit(X[:1000], data.labels[:1000]) for model in networks()]
    return methods(models, "predict", X[:rows])


def full_batch(solver: str, data: Data) -> Pair:
    """The same network from the same start, trained on gradients from chunked NumPy."""
    output_layer = np.zeros((UNITS, CLASSES)), np.zeros(CLASSES)
    start = data.centers, np.log(np.full(UNITS, data.beta)), *output_layer
    ends = np.cumsum([part.size for part in start])[:-1]

    def objective(vector: np.ndarray) -> tuple[float, np.ndarray]:
        parts = zip(np.split(vector, ends), start, strict=True)
        centers, log_beta, weights, bias = (part.reshape(like.shape) for part, like in parts)
        p = Problem(data.X, centers, np.exp(log_beta), weights, bias, data.labels)
        loss, d_centers, d_beta, *d_output = numpy_chunked("loss_and_grad", p)()
        return loss, np.concatenate([d_centers, d_beta * p.beta, *d_output], axis=None)

    def train() -> None:
        vector = np.concatenate(start, axis=None)
        if solver == "gd":
            for _ in range(STEPS):
                vector -= 0.2 * objective(vector)[1]
        else:
            method = {"lbfgs": "L-BFGS-B", "cg": "CG"}[solver]
            minimize(objective, vector, jac=True, method=method, options={"maxiter": STEPS})

    model = fastrbf.RBFClassifier(
        centers=data.centers, beta=data.beta, widths="unit", input_map=None, learn_centers=True,
        learn_widths=True, solver=solver, max_iter=STEPS, alpha=0,
    )  # fmt: skip
    return partial(model.fit, data.X, data.labels), train


def center_rule(rule: str, data: Data) -> Pair:
    rows = SQUARE_ROWS if rule in ("all", "greedy") else None
    X, y = data.X[:rows], data.y[:rows]
    choose = {
        "kmeans": lambda: KMeans(UNITS, random_state=0).fit(X).cluster_centers_,
        "random": lambda: np.random.default_rng(0).choice(X, UNITS, replace=False),
        "grid": lambda: np.linspace(X.min(0), X.max(0), UNITS, endpoint=False),
        "greedy": lambda: X,
    }

    def alternative() -> Any:
        if rule == "all":
            return KernelRidge(alpha=0.01, kernel="rbf").fit(X, y)
        greedy = OrthogonalMatchingPursuit(n_nonzero_coefs=UNITS, precompute=False)
        output = greedy if rule == "greedy" else Ridge(0.01)
        return output.fit(pairwise.rbf_kernel(X, choose[rule]()), y)

    model = fastrbf.RBFRegressor(
        n_centers="auto" if rule == "all" else UNITS, centers=rule, solver="lstsq", alpha=0.01,
        beta=data.beta, random_state=0,
    )  # fmt: skip
    return partial(model.fit, X, y), alternative


def scipy_with_search(X: np.ndarray, y: np.ndarray) -> RBFInterpolator:
    """The best of ten Gaussian widths, on a held-out fifth of at most 600 rows."""
    some = np.arange(min(len(X), 600))
    train, held = some[some % 5 > 0], some[::5]

    def error(epsilon: float) -> float:
        surface = RBFInterpolator(X[train], y[train], kernel="gaussian", epsilon=epsilon)
        return np.linalg.norm(surface(X[held]) - y[held])

    epsilon = min(np.geomspace(0.2, 5, 10), key=error)
    return RBFInterpolator(X, y, kernel="gaussian", epsilon=epsilon)


def interpolate(step: str, data: Data) -> Pair:
    queries = data.X[:, :3]
    X, y = queries[:SQUARE_ROWS], data.y[:SQUARE_ROWS]
    model = fastrbf.RBFRegressor(centers="all", solver="lstsq", alpha=0)
    if step == "fit":  # Ours also searches for a width.
        return partial(model.fit, X, y), partial(RBFInterpolator, X, y)
    if step == "fit-both-search":
        return partial(model.fit, X, y), partial(scipy_with_search, X, y)
    if step == "fit-given-width":
        model.set_params(beta=4.0, input_map=None)
        return partial(model.fit, X, y), partial(
            RBFInterpolator, X, y, kernel="gaussian", epsilon=2
        )
    return partial(model.fit(X, y).predict, queries), partial(RBFInterpolator(X, y), queries)


def features(step: str, data: Data) -> Pair:
    models = [
        fastrbf.RBFFeatures(n_centers=UNITS, centers="random", random_state=0).fit(data.X),
        Nystroem(n_components=UNITS, random_state=0).fit(data.X),
    ]
    return methods(models, step, data.X)


def partial_fit(data: Data) -> Pair:
    return methods(deepcopy(data.classifiers), "partial_fit", data.X, data.labels)


def predict_gradient(data: Data) -> Pair:
    model = data.regressors[0]
    steps = 1e-3 * np.eye(data.X.shape[1])

    def differences() -> np.ndarray:
        base = model.predict(data.X)
        return np.column_stack([model.predict(data.X + step) - base for step in steps]) / 1e-3

    return partial(model.predict_gradient, data.X), differences


def render(draw: Callable[[Any], Any]) -> None:
    figure = Figure()
    draw(figure.subplots())
    figure.savefig(io.BytesIO(), format="raw")


def loss_curve(data: Data) -> Pair:
    model = data.classifiers[0]

    def by_hand(axes: Any) -> None:
        axes.plot(model.loss_curve_)
        axes.set(xlabel="iteration", ylabel="loss")

    return partial(render, partial(fastrbf.plot.loss_curve, model)), partial(render, by_hand)


def decision_regions(data: Data) -> Pair:
    X, y = data.X[:2000, :2], data.labels[:2000]
    model = networks()[0].fit(X, y)

    def by_hand(axes: Any) -> None:
        DecisionBoundaryDisplay.from_estimator(model, X, ax=axes, response_method="predict")
        axes.scatter(*X.T, c=y)
        axes.scatter(*model.centers_.T, marker="x")

    ours = partial(fastrbf.plot.decision_regions, model, X, y)
    return partial(render, ours), partial(render, by_hand)


def store(step: str, data: Data) -> Pair:
    model, ours, theirs = data.classifiers[0], data.folder / "ours", data.folder / "theirs"
    saves = partial(fastrbf.save, model, ours), partial(joblib.dump, model, theirs)
    for save in saves:
        save()
    return saves if step == "save" else (partial(fastrbf.load, ours), partial(joblib.load, theirs))


# Name: (the alternative, a function from data to the pair of calls).
CASES: dict[str, tuple[str, Callable[[Data], Pair]]] = {
    "import-kernels": (
        "scipy.spatial",
        partial(imports, "from fastrbf import cdist", "from scipy.spatial.distance import cdist"),
    ),
    "import-estimators": (
        "sklearn.svm",
        partial(imports, "from fastrbf import RBFClassifier", "from sklearn.svm import SVC"),
    ),
    "cdist": ("SciPy", partial(drop_in, distance.cdist, "float64")),
    "euclidean_distances": ("sklearn", partial(drop_in, pairwise.euclidean_distances, "float64")),
    **{f"rbf_kernel-{x}": ("sklearn", partial(drop_in, pairwise.rbf_kernel, x)) for x in LAYOUTS},
    **{f"fit-adam-{x}": ("sklearn MLP", partial(fit, x)) for x in LAYOUTS},
    **{f"fit-{x}": ("NumPy gradients", partial(full_batch, x)) for x in ("gd", "lbfgs", "cg")},
    "lstsq-kmeans": ("KMeans, Ridge", partial(center_rule, "kmeans")),
    "lstsq-random": ("rbf_kernel, Ridge", partial(center_rule, "random")),
    "lstsq-grid": ("rbf_kernel, Ridge", partial(center_rule, "grid")),
    "lstsq-all": ("KernelRidge", partial(center_rule, "all")),
    "lstsq-greedy": ("matching pursuit", partial(center_rule, "greedy")),
    "predict-row": ("sklearn MLP", partial(predict, "float64", 1)),
    "predict-row-dataframe": ("sklearn MLP", partial(predict, "dataframe", 1)),
    **{f"predict-{x}": ("sklearn MLP", partial(predict, x, None)) for x in LAYOUTS},
    "predict_proba": ("sklearn MLP", lambda d: methods(d.classifiers, "predict_proba", d.X)),
    "predict-regressor": ("sklearn MLP", lambda d: methods(d.regressors, "predict", d.X)),
    "predict_gradient": ("differences", predict_gradient),
    "partial_fit": ("sklearn MLP", partial_fit),
    **{
        f"interpolate-{x}": ("RBFInterpolator", partial(interpolate, x))
        for x in ("fit", "fit-both-search", "fit-given-width", "call")
    },
    **{f"features-{x}": ("Nystroem", partial(features, x)) for x in ("fit_transform", "transform")},
    "plot-loss_curve": ("Matplotlib", loss_curve),
    "plot-decision_regions": ("sklearn display", decision_regions),
    **{x: ("joblib", partial(store, x)) for x in ("save", "load")},
}
