"""A seeded generator of awkward problems, and the simple models to keep up with."""

import warnings
from typing import NamedTuple

import numpy as np
from scipy.special import softmax
from sklearn.linear_model import LogisticRegressionCV, RidgeCV
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fastrbf

TEST_ROWS = 2000
COLUMNS = ("normal", "discrete", "clustered", "skewed", "repeated", "correlated", "mixed")
SIGNALS = ("none", "weak linear", "weak curved", "exact linear", "exact curved")


class Problem(NamedTuple):
    description: str
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None
    X_test: np.ndarray
    y_test: np.ndarray
    n_classes: int  # 0 for regression


def _columns(kind: str, n: int, d: int, rng: np.random.Generator) -> np.ndarray:
    Z = rng.normal(size=(n, d))
    if kind == "discrete":
        return np.floor(rng.random((n, d)) * rng.integers(2, 6, d))
    if kind == "clustered":
        modes = rng.normal(size=(rng.integers(3, 12), d))
        return modes[rng.integers(len(modes), size=n)] + Z * 10 ** rng.uniform(-3, -0.5)
    if kind == "skewed":
        return np.exp(Z * rng.uniform(0.5, 1.2, d))
    if kind == "repeated":  # each column stands several times
        return Z[:, np.arange(d) % max(d // 3, 1)]
    if kind == "correlated":
        return 0.3 * Z + rng.normal(size=(n, 2)) @ rng.normal(size=(2, d))
    if kind == "mixed":
        kinds = rng.choice(COLUMNS[:4], d)
        for each in np.unique(kinds):
            Z[:, kinds == each] = _columns(each, n, d, rng)[:, kinds == each]
    return Z


def _signal(X: np.ndarray, outputs: int, curved: bool, rng: np.random.Generator) -> np.ndarray:
    """Of unit variance, from a few of the columns or from all."""
    d = X.shape[1]
    used = rng.permutation(d)[: d if rng.random() < 0.4 else rng.integers(1, 6)]
    Z = (X[:, used] - X[:, used].mean(axis=0)) / (X[:, used].std(axis=0) + 1e-12)
    z, a, b = Z @ rng.normal(size=(3, len(used), outputs)) / np.sqrt(len(used))
    z = np.sin(2 * z) + np.tanh(a) * np.tanh(b) if curved else z
    return (z - z.mean(axis=0)) / (z.std(axis=0) + 1e-12)


def problem(
    seed: int, least_rows: int = 5, most_rows: int = 50_000, most_entries: int = 3_000_000
) -> Problem:
    """Rows and columns are spread evenly on a logarithmic scale, up to 3,000 columns."""
    rng = np.random.default_rng(seed)
    n = int(np.exp(rng.uniform(np.log(least_rows), np.log(most_rows))))
    d = int(np.exp(rng.uniform(0, np.log(min(3000, most_entries / n)))))
    columns, signal = rng.choice(COLUMNS), rng.choice(SIGNALS)
    n_classes = int(rng.choice([0, 0, 0, 2, 2, 4]))
    X = _columns(columns, n + TEST_ROWS, d, rng)
    strength = {"none": 0, "weak": 0.5, "exact": 1000}[signal.split()[0]]
    z = strength * _signal(X, n_classes or 1, "curved" in signal, rng)
    notes = [f"{n} x {d}", columns, signal, f"{n_classes} classes" if n_classes else "regression"]
    if n_classes:
        if rng.random() < 0.3:
            z[:, 0] -= 3 if strength < 1 else 1.5 * strength
            notes.append("rare class")
        y = (softmax(z, axis=1).cumsum(axis=1) < rng.random((len(z), 1))).sum(axis=1)
        seen = np.unique(y[:n])
        if len(seen) < 2:
            return problem(seed + 1_000_003, least_rows, most_rows, most_entries)
        keep = np.isin(y, seen)  # no model can be blamed for a class that it never saw
        X, y = X[keep], y[keep]
    else:
        y = z[:, 0] + rng.normal(size=len(z))
    X = X * 10 ** rng.uniform(-3, 3, d) + rng.normal(size=d) * 10 ** rng.uniform(0, 3)
    rows, weights = np.arange(n), None
    if rng.random() < 0.15:
        rows = np.repeat(rows, rng.integers(1, 4, n))
        notes.append("copied rows")
    elif rng.random() < 0.2:
        weights = np.exp(rng.normal(size=n))
        notes.append("uneven weights")
    return Problem(", ".join(notes), X[rows], y[rows], weights, X[n:], y[n:], n_classes)


def _loss(p: Problem, predicted: np.ndarray) -> float:
    if not p.n_classes:
        return float(np.mean((predicted - p.y_test) ** 2))
    return log_loss(p.y_test, predicted, labels=np.unique(p.y))


def constant_loss(p: Problem) -> float:
    if not p.n_classes:
        return _loss(p, np.average(p.y, weights=p.weights))
    shares = np.bincount(np.unique(p.y, return_inverse=True)[1], p.weights)
    return _loss(p, np.tile(shares / shares.sum(), (len(p.y_test), 1)))


def linear_loss(p: Problem) -> float:
    """Of ridge or logistic regression on standardised features, with a cross-validated penalty."""
    model = RidgeCV(np.geomspace(1e-4, 1e5, 19))
    if p.n_classes:
        if (folds := min(np.unique(p.y, return_counts=True)[1].min(), 3)) < 2:
            return np.inf
        model = LogisticRegressionCV(
            Cs=np.geomspace(1e-4, 1e3, 8), cv=StratifiedKFold(folds), scoring="neg_log_loss"
        )
    pipeline = make_pipeline(StandardScaler(), model)
    with warnings.catch_warnings(action="ignore"):
        pipeline.fit(p.X, p.y, **{f"{pipeline.steps[1][0]}__sample_weight": p.weights})
    return _loss(p, (pipeline.predict_proba if p.n_classes else pipeline.predict)(p.X_test))


def default_loss(p: Problem) -> float:
    model = (fastrbf.RBFClassifier if p.n_classes else fastrbf.RBFRegressor)(random_state=0)
    model.fit(p.X, p.y, p.weights)
    return _loss(p, (model.predict_proba if p.n_classes else model.predict)(p.X_test))


def excess(p: Problem) -> float:
    """The default's test loss above the better simple model's, as a share of the constant's."""
    constant = constant_loss(p)
    return (default_loss(p) - min(constant, linear_loss(p))) / constant
