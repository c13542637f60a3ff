"""Files and pickles that the releases wrote open whole, predict as they did, and train on."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal

import fastrbf
from fastrbf._storage.state import FORMAT_VERSION

KEPT = Path(__file__).parents[1] / "data" / "models"
FILES = sorted(KEPT.glob("version*/*.fastrbf"))


def rows_for(model, folder):
    if folder.name == "version1":
        return pd.DataFrame(np.load(folder / "expected.npz")["X"], columns=["width", "height"])
    table = pd.read_csv(folder / "rows.csv")
    return table[getattr(model, "feature_names_in_", ["width", "height"])]


def tolerance(model, rows):
    """The kernels' accuracy on any instruction set, times the weights where those are large."""
    if isinstance(model, fastrbf.RBFInterpolator | fastrbf.GPRegressor):
        return 1e-9
    in_float64 = hasattr(model, "map_inputs") and model.map_inputs(rows).dtype == np.float64
    return 1e-12 if in_float64 else 1e-4


def test_the_current_version_has_a_file_of_each_class():
    classes = {name for name in fastrbf.__all__ if hasattr(getattr(fastrbf, name), "fit")}
    kept = {path.stem for path in KEPT.glob(f"version{FORMAT_VERSION}/*.fastrbf")}
    assert kept >= {*classes, "RBFInterpolator"}


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_files_predict_as_they_did(path):
    model = fastrbf.load(path)
    rows = rows_for(model, path.parent)
    with np.load(path.with_name("expected.npz")) as kept:
        results = {key.split(".")[1]: kept[key] for key in kept if key.startswith(f"{path.stem}.")}
    assert results
    for method, expected in results.items():
        if method == "std":
            result = model.predict(rows, return_std=True)[1]
            result, expected = result**2, expected**2  # a root magnifies rounding near 0
        else:
            result = getattr(model, method)(rows)
        if result.dtype.kind == "f":
            assert_allclose(result, expected, rtol=0, atol=tolerance(model, rows), err_msg=method)
        else:
            assert_array_equal(result, expected, strict=True)


def test_pickles_of_version_1(tmp_path):
    folder = KEPT / "version1"
    kept = pickle.loads((folder / "models.pickle").read_bytes())
    rows = rows_for(None, folder)
    for (name, method), expected in kept["expected"].items():
        result = np.asarray(getattr(kept["models"][name], method)(rows))
        if result.dtype.kind == "f":
            assert_allclose(result, expected, rtol=0, atol=1e-4, err_msg=name)
        else:
            assert result.tolist() == expected, name
    assert kept["models"].pop("noted").note == "an attribute of the user's"
    for model in kept["models"].values():
        fastrbf.save(model, tmp_path / "model")
        copy = fastrbf.load(tmp_path / "model")
        assert_equal(copy.__getstate__()["model"], model.__getstate__()["model"])
        if hasattr(model, "partial_fit"):
            steps = model.n_iter_
            assert model.partial_fit(rows, model.predict(rows)).n_iter_ == steps + 1
    X = np.random.default_rng(0).normal(size=(90, 3))
    assert kept["unfitted"].fit(X, X[:, 0] > 0).centers_.shape == (7, 3)
    assert_allclose(kept["matlab"]([1, 2, 3]), [[2, 4.1, 5.9]])


def test_pickles_of_version_2():
    folder = KEPT / "version2"
    for name, model in pickle.loads((folder / "models.pickle").read_bytes()).items():
        assert_equal(model.__getstate__(), fastrbf.load(folder / f"{name}.fastrbf").__getstate__())
        if hasattr(model, "partial_fit"):
            rows, steps = rows_for(model, folder), model.n_iter_
            assert model.partial_fit(rows, model.predict(rows)).n_iter_ == steps + 1
