"""`partial_fit` on streams that start small, or whose scales change."""

import numpy as np
import pytest
from sklearn.base import clone

from fastrbf import MLPRegressor, RBFClassifier, RBFRegressor, save

each_model = pytest.mark.parametrize(
    "model",
    [RBFRegressor(64, random_state=0), MLPRegressor(64, learning_rate_init=0.01, random_state=0)],
    ids=lambda model: type(model).__name__,
)


def surface(rows, seed=0):
    X = np.random.default_rng(seed).normal(size=(rows, 3))
    return X, np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] / 2


def streamed(model, *parts, size=500):
    model = clone(model)
    for X, y in parts:
        for start in range(0, len(X), size):
            model.partial_fit(X[start : start + size], y[start : start + size])
    return model


(X, y), (T, t) = surface(30_000), surface(2000, 1)
A, a = X[:5000], y[:5000]
BEGINNINGS = {
    "no targets": [(A, 0 * a)],
    "small targets": [(A, a / 1e4)],
    "large targets": [(A, a * 1e4)],
    "far targets": [(A, a + 1e4)],
    "far features": [(A + 10, a)],
    "narrow features": [(A / 1000, a)],
    "wide features": [(A * 1000, a)],
    "a sleeping feature": [(A * [0, 1, 1], a), (np.array([[1e-4, 0, 0]]), np.zeros(1))],
    "one row": [(A[:1], a[:1])],
    "eight rows": [(A[:8], a[:8])],
}


@each_model
@pytest.mark.parametrize("beginning", BEGINNINGS)
def test_no_beginning_does_lasting_harm(model, beginning):
    assert streamed(model, *BEGINNINGS[beginning], (X, y)).score(T, t) > 0.95


@each_model
@pytest.mark.parametrize("size", [8, 500])
def test_a_saved_stream_holds_no_row(model, size, tmp_path):
    save(streamed(model, (X[:504], y[:504]), size=size), tmp_path / "model")
    contents = (tmp_path / "model").read_bytes()
    assert not any(row.tobytes() in contents for row in X[:504])


def test_wide_rows_in_small_batches():
    rows = np.random.default_rng(0).normal(size=(960, 200))
    rows[:, :20] += rows[:, :1]
    model = RBFClassifier(32, random_state=0)
    for batch in np.split(rows[:640], 20) * 3:
        model.partial_fit(batch, batch[:, 0] > 0, classes=[False, True])
    assert model.score(rows[640:], rows[640:, 0] > 0) > 0.8


def test_rows_that_no_unit_reaches_get_units():
    rng = np.random.default_rng(0)
    line = rng.uniform(-1, 1, (3000, 1)) * [1, 1]
    options = {"input_map": None, "beta": 300.0, "learn_widths": False, "random_state": 0}
    model = RBFRegressor(64, **options).partial_fit(line, line[:, 0])
    corner = rng.normal([0.8, -0.8], 0.02, (256, 2))
    for _ in range(30):
        model.partial_fit(
            np.vstack([line[:256], corner]), np.append(line[:256, 0], np.full(256, 2))
        )
    assert model.predict(corner).mean() == pytest.approx(2, abs=0.2)


def test_a_stream_outgrows_a_linear_fit():
    model = RBFRegressor(random_state=0).fit(X[:300], X[:300, 0])
    for start in range(0, 8000, 200):
        model.partial_fit(X[start : start + 200], y[start : start + 200])
    assert model.score(T, t) > 0.9
