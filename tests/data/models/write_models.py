"""Writes a small model of each kind, and what it predicts, for later releases to open.

Run it once for each new format version; the files of older versions stay as they are.
"""

from pathlib import Path

import numpy as np
import pandas as pd

import fastrbf
from fastrbf._storage.state import FORMAT_VERSION

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(30, 2)), columns=["width", "height"])
values = np.sin(X.to_numpy())
labels = np.array(["low", "middle", "high"])[np.digitize(values[:, 0], [-0.3, 0.3])]

models = [
    fastrbf.RBFClassifier(6, max_iter=20, class_weight={"low": 2}, random_state=0).fit(X, labels),
    fastrbf.RBFRegressor(6, random_state=0).partial_fit(X, values),
    fastrbf.MLPClassifier((4,), solver="lbfgs", max_iter=20, random_state=0).fit(X, labels),
    fastrbf.MLPRegressor((4, 3), max_iter=5, random_state=0).fit(X, values[:, 0]),
    fastrbf.RBFFeatures(4, random_state=0).fit(X),
    fastrbf.PNNClassifier(priors="uniform").fit(X, labels),
    fastrbf.GRNNRegressor().fit(X, values[:, 0]),
]

folder = Path(__file__).with_name(f"version{FORMAT_VERSION}")
folder.mkdir(exist_ok=True)
expected = {"X": X.to_numpy()[:8]}
for model in models:
    name = type(model).__name__
    fastrbf.save(model, folder / f"{name}.fastrbf")
    for method in ("predict", "predict_proba", "transform"):
        if hasattr(model, method):
            expected[f"{name}.{method}"] = getattr(model, method)(X[:8])
np.savez(folder / "expected.npz", **expected)
