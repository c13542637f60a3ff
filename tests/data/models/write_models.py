"""Writes a small model of each kind, and what it predicts, for later releases to open.

Run it once for each new format version; the files of older versions stay as they are.
"""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd

import fastrbf
from fastrbf._storage.state import FORMAT_VERSION

ROWS = 8

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(30, 2)), columns=["width", "height"])
values = np.sin(X.to_numpy())
first = values[:, 0]
noisy = first + rng.normal(0, 0.1, len(X))
labels = np.array(["low", "middle", "high"])[np.digitize(first, [-0.3, 0.3])]

table = pd.DataFrame(rng.normal(size=(200, 2)), columns=X.columns)
table[: len(X)] = X
table["depth"] = np.where(rng.random(200) < 0.2, np.nan, rng.lognormal(0, 4, 200))
table["shade"] = rng.choice(["red", "grün", "blue"], 200)
table["day"] = rng.choice(np.arange("2020", "2023", dtype="datetime64[D]"), 200).astype(str)
table["hour"] = [
    f"{minutes // 60:02}:{minutes % 60:02}" for minutes in rng.integers(1440, size=200)
]
amounts = np.exp(table["width"] / 2) + (table["shade"] == "red")
counts = rng.poisson(amounts)

short = {"n_centers": 6, "max_iter": 20, "random_state": 0}
plain = [
    fastrbf.RBFClassifier(**short, class_weight={"low": 2}).fit(X, labels),
    fastrbf.RBFRegressor(6, random_state=0).partial_fit(X, values),
    fastrbf.MLPClassifier((4,), solver="lbfgs", max_iter=20, random_state=0).fit(X, labels),
    fastrbf.MLPRegressor((4, 3), max_iter=5, random_state=0).fit(X, first),
    fastrbf.RBFFeatures(4, random_state=0).fit(X),
    fastrbf.PNNClassifier(priors="uniform").fit(X, labels),
    fastrbf.GRNNRegressor().fit(X, first),
    fastrbf.GPRegressor().fit(X, noisy),
    fastrbf.RBFInterpolator(X, values),
    fastrbf.RBFEnsembleClassifier(random_state=0).fit(X, labels),
    fastrbf.RBFEnsembleRegressor(random_state=0).fit(X, noisy),
]
models = {type(model).__name__: model for model in plain} | {
    "table": fastrbf.RBFClassifier(**short).fit(table, amounts > 1.5),
    "table_stream": fastrbf.RBFRegressor(6, random_state=0).partial_fit(table, amounts),
    "quantile": fastrbf.RBFRegressor(**short, loss="quantile", quantile=0.9).fit(table, amounts),
    "poisson": fastrbf.RBFRegressor(**short, loss="poisson").fit(table, counts),
    "matern": fastrbf.GPRegressor(basis="matern32", noise=0).fit(X, values),
    "all_rows": fastrbf.RBFRegressor(centers="all", solver="lstsq").fit(X, noisy),
    "neighbors": fastrbf.RBFInterpolator(X, noisy, neighbors=10, smoothing="auto"),
}

folder = Path(__file__).with_name(f"version{FORMAT_VERSION}")
folder.mkdir(exist_ok=True)
table[:ROWS].to_csv(folder / "rows.csv", index=False)
(folder / "models.pickle").write_bytes(pickle.dumps(models))
expected = {}
for name, model in models.items():
    fastrbf.save(model, folder / f"{name}.fastrbf")
    rows = table[getattr(model, "feature_names_in_", X.columns)][:ROWS]
    for method in ("predict", "predict_proba", "transform", "__call__", "gradient"):
        if hasattr(model, method):
            expected[f"{name}.{method}"] = getattr(model, method)(rows)
    if isinstance(model, fastrbf.GPRegressor):
        expected[f"{name}.std"] = model.predict(rows, return_std=True)[1]
np.savez(folder / "expected.npz", **expected)
