"""What the cases of interfaces.py share."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from harness import Call

import fastrbf

UNITS = 100  # As many as scikit-learn's MLP has.
SQUARE_ROWS = 1500  # For methods that form a matrix of all rows against all.
LAYOUTS: dict[str, Callable[[np.ndarray], Any]] = {
    "float64": np.asarray,
    "float32": partial(np.asarray, dtype=np.float32),
    "fortran": np.asfortranarray,
    "dataframe": lambda X: pd.DataFrame(X).add_prefix("x"),
}


class Data:
    """Inputs of one size."""

    def __init__(self, rows: int, features: int, folder: Path) -> None:
        self.X = np.random.default_rng(0).standard_normal((rows, features))
        self.y = np.sin(self.X[:, 0]) + self.X[:, 1] * self.X[:, 2]
        self.labels = np.digitize(self.y, [-0.5, 0.5])
        self.centers, self.beta, self.folder = self.X[:UNITS], 1 / features, folder


type Pair = tuple[Call, Call]  # Ours, then the alternative.
type Cases = dict[str, tuple[str, Callable[[Data], Pair]]]  # Each has its alternative's name.


def methods(models: list, name: str, *arguments: Any, **options: Any) -> Pair:
    ours, theirs = (partial(getattr(model, name), *arguments, **options) for model in models)
    return ours, theirs


def store(step: str, model: Any, data: Data) -> Pair:
    ours, theirs = data.folder / "ours", data.folder / "theirs"
    saves = partial(fastrbf.save, model, ours), partial(joblib.dump, model, theirs)
    for save in saves:
        save()
    return saves if step == "save" else (partial(fastrbf.load, ours), partial(joblib.load, theirs))
