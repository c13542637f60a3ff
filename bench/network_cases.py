"""The networks' calls on arrays, each paired with what a user would otherwise call."""

import io
from collections.abc import Callable
from copy import deepcopy
from functools import cache, partial
from typing import Any

import numpy as np
from case_data import LAYOUTS, SQUARE_ROWS, UNITS, Cases, Data, Pair, methods, store
from kernel_peers import Problem, numpy_chunked
from matplotlib.figure import Figure
from scipy.optimize import minimize
from scipy.sparse import random as sparse_random
from sklearn.cluster import KMeans
from sklearn.inspection import DecisionBoundaryDisplay
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import OrthogonalMatchingPursuit, Ridge
from sklearn.metrics import pairwise
from sklearn.neural_network import MLPClassifier, MLPRegressor

import fastrbf
import fastrbf.plot

CLASSES = 3
STEPS = 10  # Iterative fits get equal, short runs: models.py compares whole default fits.


def networks(*, classify: bool = True) -> list:
    ours = fastrbf.RBFClassifier if classify else fastrbf.RBFRegressor
    theirs = MLPClassifier if classify else MLPRegressor
    shared = {"max_iter": STEPS, "random_state": 0}
    return [ours(n_centers=UNITS, **shared), theirs(**shared)]


@cache
def classifiers(data: Data) -> list:
    return [model.fit(data.X, data.labels) for model in networks()]


@cache
def regressors(data: Data) -> list:
    return [model.fit(data.X, data.y) for model in networks(classify=False)]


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


def features(step: str, data: Data) -> Pair:
    models = [
        fastrbf.RBFFeatures(n_centers=UNITS, centers="random", random_state=0).fit(data.X),
        Nystroem(n_components=UNITS, random_state=0).fit(data.X),
    ]
    return methods(models, step, data.X)


def sparse(step: str, data: Data) -> Pair:
    X = sparse_random(len(data.X), 40 * data.X.shape[1], 0.02, "csr", random_state=0)
    models = [model.fit(X, data.labels) for model in networks()]
    return methods(models, step, *((X, data.labels) if step == "fit" else (X,)))


def perceptron(rows: int | None, data: Data) -> Pair:
    ours = fastrbf.MLPClassifier(max_iter=STEPS, random_state=0).fit(data.X, data.labels)
    return methods([ours, classifiers(data)[1]], "predict", data.X[:rows])


def partial_fit(data: Data) -> Pair:
    return methods(deepcopy(classifiers(data)), "partial_fit", data.X, data.labels)


def predict_gradient(data: Data) -> Pair:
    model = regressors(data)[0]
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
    model = classifiers(data)[0]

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


CASES: Cases = {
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
    "predict_proba": ("sklearn MLP", lambda d: methods(classifiers(d), "predict_proba", d.X)),
    "predict-regressor": ("sklearn MLP", lambda d: methods(regressors(d), "predict", d.X)),
    "predict_gradient": ("differences", predict_gradient),
    **{f"sparse-{x}": ("sklearn MLP", partial(sparse, x)) for x in ("fit", "predict")},
    "mlp-predict-row": ("sklearn MLP", partial(perceptron, 1)),
    "mlp-predict": ("sklearn MLP", partial(perceptron, None)),
    "partial_fit": ("sklearn MLP", partial_fit),
    **{f"features-{x}": ("Nystroem", partial(features, x)) for x in ("fit_transform", "transform")},
    "plot-loss_curve": ("Matplotlib", loss_curve),
    "plot-decision_regions": ("sklearn display", decision_regions),
    **{x: ("joblib", lambda d, x=x: store(x, classifiers(d)[0], d)) for x in ("save", "load")},
}
