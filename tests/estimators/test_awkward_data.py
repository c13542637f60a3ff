"""Data that once gave a wrong model without a word, for each estimator that shares the cause."""

import tracemalloc

import numpy as np
import pytest
from awkward_problems import excess, problem
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import make_blobs

from fastrbf import (
    GRNNRegressor,
    MLPClassifier,
    MLPRegressor,
    PNNClassifier,
    RBFClassifier,
    RBFFeatures,
    RBFRegressor,
)

REGRESSORS = pytest.mark.parametrize(
    "model",
    [
        RBFRegressor(random_state=0),
        RBFRegressor(solver="lstsq", random_state=0),
        RBFRegressor(40, solver="lbfgs", max_iter=60, random_state=0),
        MLPRegressor(32, learning_rate_init=0.01, max_iter=60, random_state=0),
        GRNNRegressor(),
    ],
    ids=lambda model: type(model).__name__ + getattr(model, "solver", ""),
)


def surface(rows, seed=0):
    X = np.random.default_rng(seed).normal(size=(rows, 2))
    return X, np.sin(2 * X[:, 0]) + X[:, 1] / 2


def held_out_score(model, X, y, rows):
    return clone(model).fit(X[:rows], y[:rows]).score(X[rows:], y[rows:])


@pytest.mark.parametrize("kind", [RBFClassifier, RBFRegressor])
@pytest.mark.parametrize("options", [{}, {"n_centers": 100, "alpha": 0.05}, {"solver": "lbfgs"}])
def test_tight_clusters(kind, options):
    X, y = make_blobs(300, 2, centers=3, cluster_std=1e-4, random_state=0)
    assert held_out_score(kind(random_state=0, **options), X, y, 200) > 0.99


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("rule", [np.logical_xor, lambda a, b: a > 0])
def test_two_flags_and_one_wrong_label(seed, rule):
    X = np.random.default_rng(seed).integers(2, size=(600, 2))
    y = rule(*X.T) ^ (np.arange(600) == 0)
    assert RBFClassifier(random_state=seed).fit(X, y).score(X, y) > 0.99


@pytest.mark.parametrize(
    "options", [{}, {"solver": "lstsq"}, {"solver": "cg"}, {"normalize": True}]
)
def test_units_reach_between_replicated_levels(options):
    X = np.repeat(np.arange(5.0), 20)[:, None]
    model = RBFRegressor(random_state=0, **options).fit(X, 3 * X[:, 0])
    assert_allclose(model.predict([[0], [1], [3], [3.99]]), [0, 3, 9, 12], atol=0.5)
    assert RBFFeatures(random_state=0).fit(X).transform([[3.99]]).max() > 0.5


@REGRESSORS
@pytest.mark.parametrize("crowding", ["code", "decades", "far groups"])
def test_a_crowded_column_keeps_its_detail(model, crowding):
    X, y = surface(2000)
    some = np.random.default_rng(1).random(2000) < 0.3
    least = 0.9
    if crowding == "far groups":  # a small MLP learns two copies of the curve poorly at any gap
        least = min(least, held_out_score(model, X + np.outer(some, [7, 0]), y, 1500))
    X[:, 0] = {
        "code": np.where(some & (np.arange(2000) < 1500), -999, X[:, 0]),
        "decades": np.exp(8 * X[:, 0]),
        "far groups": X[:, 0] + 1e9 * some,
    }[crowding]
    assert held_out_score(model, X, y, 1500) > least


@pytest.mark.parametrize("input_map", ["learned", "auto"])
def test_the_gradient_through_a_spline_and_past_the_limits(isa, input_map):
    X, y = surface(300)
    X[:, 0] = np.exp(5 * X[:, 0])
    options = {"solver": "lbfgs", "input_map": input_map, "max_iter": 10, "random_state": 0}
    model = RBFRegressor(10, **options).fit(X, y)
    assert model._model.network.input_map.splines.columns.tolist() == [0]
    rows = np.vstack([X[:50], np.linspace([1, -6], [2, 6], 100)]) * 1.001
    for column, gradient in enumerate(model.predict_gradient(rows).T):
        step = 1e-6 * rows * np.eye(2)[column]
        rise = (model.predict(rows + step) - model.predict(rows - step)) / 2
        assert_allclose(gradient * step[:, column], rise, atol=1e-10)


@REGRESSORS
def test_rounding_is_not_variation(model):
    X, y = surface(400)
    shares = np.random.default_rng(1).random((400, 5))
    X = np.c_[X, 0.3 * (shares / shares.sum(axis=1, keepdims=True)).sum(axis=1)]
    model = clone(model).fit(X, y)
    assert_array_equal(model.predict(X * [1, 1, 50]), model.predict(X))


@pytest.mark.parametrize("trend", [lambda day: day / 100, lambda day: np.sqrt(day / 10)])
def test_beyond_the_data_the_edge_is_held(trend):
    day = np.arange(1000.0)[:, None]
    y = trend(day[:, 0]) + np.random.default_rng(0).normal(0, 0.3, 1000)
    model = RBFRegressor(random_state=0).fit(day, y)
    assert_allclose(model.predict([[1050], [1500], [1e9]]), 10, atol=0.5)


def test_few_noisy_rows():
    noise, weak = [], []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        X, y = rng.normal(size=(1100, 5)), rng.normal(size=1100)
        noise.append(held_out_score(RBFRegressor(random_state=0), X, y, 100))
        weak.append(held_out_score(RBFRegressor(random_state=0), X, y + X[:, 0] / 2, 100))
    assert np.mean(noise) > -0.06 and np.mean(weak) > 0.1


def test_thirty_years_of_seasons():
    rng = np.random.default_rng(0)
    month = rng.permutation(360)[:, None]
    y = 0.11 * month[:, 0] + 3 * np.sin(month[:, 0] * np.pi / 6) + rng.normal(0, 0.2, 360)
    model = RBFRegressor(random_state=0).fit(month[:300], y[:300])
    assert np.std(model.predict(month[300:]) - y[300:]) < 0.5


def test_far_more_features_than_rows():
    X, y = np.random.default_rng(0).normal(size=(572, 3000)), np.arange(572) % 3 == 0
    X[:, :60] += y[:, None]
    assert held_out_score(RBFClassifier(random_state=0), X, y, 72) > 0.8


def test_no_cliff_where_the_map_must_narrow():
    X = np.random.default_rng(0).normal(size=(2000, 129))
    y = (X[:, 0] > 0.5) | (np.abs(X[:, 1]) > 1.5)
    model = RBFClassifier(32, alpha=0.07, random_state=0)
    assert min(held_out_score(model, X[:, :d], y, 1500) for d in (128, 129)) > 0.96


@pytest.mark.parametrize("rule", [lambda X: X[:, 0], lambda X: X[:, 0] ^ X[:, 1]])
def test_smoothing_discrete_rows(rule):
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(2000, 3))
    y = rng.random(2000) < np.where(rule(X), 0.7, 0.1)
    pnn, grnn = PNNClassifier().fit(X, y), GRNNRegressor().fit(X, 1.0 * y)
    found = [pnn.predict_proba([[1, 0, 0]])[0, 1], grnn.predict([[1, 0, 0]])[0]]
    assert_allclose(found, 0.7, atol=0.07)


@pytest.mark.parametrize("seed", range(24))
def test_the_default_keeps_up_with_a_constant_and_a_line(seed):
    """On fewer rows chance decides; bench/awkward.py has those too."""
    assert excess(problem(seed, least_rows=100, most_rows=1000, most_entries=20_000)) < 0.1


@pytest.mark.parametrize("kind", [RBFClassifier, MLPClassifier, PNNClassifier])
def test_a_row_of_no_weight_adds_no_class(kind, iris):
    X, y = iris
    model = kind(*[] if kind is PNNClassifier else [8]).fit(X, y, y != 1)
    assert model.classes_.tolist() == [0, 2]


def test_weights_come_third_in_a_regressors_partial_fit():
    X, y = surface(100)
    weights = np.random.default_rng(1).random(100) ** 4
    third = MLPRegressor(random_state=0).partial_fit(X, y, weights)
    named = MLPRegressor(random_state=0).partial_fit(X, y, sample_weight=weights)
    assert_array_equal(third.predict(X), named.predict(X))
    assert_array_equal(third.partial_fit(X, -y, 0 * weights).predict(X), named.predict(X))


def test_an_mlp_without_a_map_is_not_centred():
    X, y = surface(100)
    model = MLPRegressor(input_map=None, max_iter=1).fit(X + 1e4, y)
    assert_allclose(model.map_inputs(X + 1e4), X + 1e4, rtol=1e-6)


def test_a_weighted_smoother_is_linear_in_the_features():
    X = np.random.default_rng(0).normal(size=(61, 3000))
    model = PNNClassifier(priors="uniform").fit(X, np.arange(61) % 2)
    tracemalloc.start()
    model.predict(X[:1])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5 * X.nbytes


def test_messages_name_the_real_cause(iris):
    X, y = iris
    with pytest.raises(ValueError, match="lower alpha"):
        RBFRegressor(alpha=100).fit(X, y)
    with pytest.raises(ValueError, match="several labels a row, use MLPClassifier"):
        RBFClassifier().fit(X, X[:, :2] > [5.5, 3])
