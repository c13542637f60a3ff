"""Interpolation, ridge regression and greedy selection."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.interpolate import RBFInterpolator
from sklearn.linear_model import Ridge

from fastrbf import RBFRegressor, activations
from fastrbf._training.linear.greedy import select_greedily

EXACT = {"centers": "all", "solver": "lstsq", "alpha": 0}


def franke(X):
    x, y = 9 * X[:, 0], 9 * X[:, 1:].mean(axis=1)
    return (
        0.75 * np.exp(-((x - 2) ** 2 + (y - 2) ** 2) / 4)
        + 0.75 * np.exp(-((x + 1) ** 2) / 49 - (y + 1) / 10)
        + 0.5 * np.exp(-((x - 7) ** 2 + (y - 3) ** 2) / 4)
        - 0.2 * np.exp(-((x - 4) ** 2) - (y - 7) ** 2)
    )


SURFACES = {
    "franke": franke,
    "waves": lambda X: np.sin(6 * X[:, 0]) * np.cos(4 * X[:, 1:].sum(axis=1)),
    "bowl": lambda X: 100 * (X**2).sum(axis=1),
    "runge": lambda X: 1 / (1 + 25 * ((X - 0.5) ** 2).sum(axis=1)),
    "cliff": lambda X: np.tanh(5 * (X[:, 0] - X[:, -1])),
}


@pytest.mark.parametrize("surface", SURFACES)
@pytest.mark.parametrize("d", [2, 3])
def test_interpolation_is_exact_and_beats_scipys_between_the_points(surface, d):
    rng, f = np.random.default_rng(0), SURFACES[surface]
    X, between = rng.uniform(size=(500, d)), rng.uniform(0.05, 0.95, size=(2000, d))
    model = RBFRegressor(**EXACT).fit(X, f(X))
    assert_allclose(model.predict(X), f(X), rtol=0, atol=1e-5)
    ours, scipys = model.predict(between), RBFInterpolator(X, f(X))(between)
    assert np.linalg.norm(ours - f(between)) <= np.linalg.norm(scipys - f(between))


@pytest.mark.parametrize("options", [{}, {"beta": 1.0}, {"widths": "unit"}, {"normalize": True}])
def test_a_repeated_row_gets_its_mean_target(options):
    model = RBFRegressor(**EXACT, **options).fit([[0], [1], [1], [2]], [0, 1, 3, 0])
    assert_allclose(model.predict([[0], [1], [2]]), [0, 2, 0], atol=1e-6)


@pytest.mark.parametrize("options", [{}, {"widths": "unit"}, {"normalize": True}])
@pytest.mark.parametrize("d", [1, 2, 10])
def test_interpolation_passes_through_noise(d, options):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(100, d)), rng.normal(size=(100, 2))
    assert_allclose(RBFRegressor(**EXACT, **options).fit(X, y).predict(X), y, atol=1e-5)


def test_interpolation_in_float32():
    X = np.random.default_rng(0).uniform(size=(300, 2))
    model = RBFRegressor(**EXACT, dtype="float32").fit(X, franke(X))
    assert_allclose(model.predict(X), franke(X), atol=1e-4)


def test_alpha_is_the_ridge():
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(40_000, 2)), rng.uniform(size=40_000)
    y = np.sin(X) + 5
    model = RBFRegressor(centers=X[:40], solver="lstsq", beta=2.0, alpha=3.0).fit(X, y, weights)
    units = model.activations(X)
    assert_allclose(model.predict(X), Ridge(3.0).fit(units, y, weights).predict(units), atol=1e-9)


def test_the_automatic_ridge_smooths_noise():
    rng = np.random.default_rng(0)
    X = rng.uniform(-3, 3, size=(200, 1))
    model = RBFRegressor(centers="all", solver="lstsq")
    model.fit(X, np.sin(X[:, 0]) + rng.normal(0, 0.3, 200))
    assert np.std(model.predict(X) - np.sin(X[:, 0])) < 0.1


def squared_error(columns, y, weights):
    roots = np.sqrt(weights)[:, None]
    basis = np.linalg.qr(np.column_stack([np.ones(len(y)), columns]) * roots)[0]
    return np.sum((y * roots - basis @ (basis.T @ (y * roots))) ** 2)


@pytest.mark.parametrize(("beta", "count"), [(5.0, 20), (0.3, 20), (1e-2, 10), (1e-4, 5)])
def test_each_greedy_choice_is_the_best_one(beta, count):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(80, 2)), rng.uniform(0.5, 2, 80)
    y, columns = np.sin(2 * X), activations(X, X, beta)
    chosen = select_greedily(X, y, beta, count, weights=weights).tolist()
    assert len(set(chosen)) == count
    for step in range(count):
        errors = {
            row: squared_error(columns[:, [*chosen[:step], row]], y, weights)
            for row in set(range(80)) - set(chosen[:step])
        }
        assert errors[chosen[step]] == pytest.approx(min(errors.values()), rel=1e-4), step


def test_greedy_centres_find_the_bumps():
    X = np.linspace(0, 10, 101)[:, None]
    y = activations(X, [[2.0], [7.0]], 3.0) @ [2, -1]
    model = RBFRegressor(2, centers="greedy", beta=3.0, input_map=None, solver="lstsq", alpha=0)
    assert_array_equal(model.fit(X, y).centers_, [[2], [7]])
    assert_allclose(model.predict(X), y, atol=1e-12)


@pytest.mark.parametrize("options", [EXACT, {"solver": "lstsq"}], ids=["exact", "ridge"])
@pytest.mark.parametrize("crowd", [0, 60, 300])
def test_a_crowd_of_points_does_not_set_the_width(crowd, options):
    rng = np.random.default_rng(0)
    X = np.vstack([rng.uniform(-1, 1, (40, 2)), rng.normal(0.3, 0.01, (crowd, 2))])
    between = rng.uniform(-0.8, 0.8, (500, 2))
    model = RBFRegressor(**options, random_state=0).fit(X, (X**2).sum(axis=1))
    assert np.std(model.predict(between) - (between**2).sum(axis=1)) < 0.01


@pytest.mark.parametrize("decimals", [3, 5, 7])
@pytest.mark.parametrize("n", [100, 800])
def test_rounded_targets_are_interpolated_without_sagging(n, decimals):
    X, between = np.random.default_rng(0).uniform(size=(n, 1)), np.linspace([0.05], [0.95], 500)
    y = np.sin(9 * X[:, 0]).round(decimals)
    model = RBFRegressor(**EXACT, random_state=0).fit(X, y)
    assert_allclose(model.predict(X), y, rtol=0, atol=2e-7)
    assert np.std(model.predict(between) - np.sin(9 * between[:, 0])) < 3 * 10.0**-decimals


@pytest.mark.parametrize("widths", ["auto", "shared", "feature"])
@pytest.mark.parametrize(
    ("X", "y"), [([[1.0]], [3.0]), ([[1.0], [1.0]], [2.0, 2.0]), ([[0.0], [1e-9], [1]], [0, 1, 0])]
)
def test_interpolation_of_next_to_nothing(X, y, widths):
    assert_allclose(RBFRegressor(**EXACT, widths=widths).fit(X, y).predict(X), y, atol=1e-6)


def test_the_automatic_ridge_leaves_rows_to_spare():
    rng = np.random.default_rng(0)
    X, between = rng.normal(size=(60, 6)), rng.normal(size=(500, 6))
    model = RBFRegressor(solver="lstsq", random_state=0)
    model.fit(X, X.sum(axis=1) + rng.normal(0, 0.5, len(X)))
    assert model.score(between, between.sum(axis=1)) > 0.9


@pytest.mark.parametrize("centers", ["kmeans", "random", "greedy", "grid", "all"])
@pytest.mark.parametrize("alpha", ["auto", 0, 1.0])
@pytest.mark.parametrize("copies", [1, 2])
def test_one_distinct_row_gives_its_target(centers, alpha, copies):
    X, y = [[1.0, 2.0]] * copies, [7.0] * copies
    model = RBFRegressor(centers=centers, solver="lstsq", alpha=alpha).fit(X, y)
    assert_allclose(model.predict(X), y)
