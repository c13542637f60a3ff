"""PNN and GRNN against their formulas, and MATLAB's functions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

import twins
from fastrbf import GRNNRegressor, PNNClassifier
from fastrbf.matlab import newgrnn, newpnn, newrb, newrbe


def units(X, centers, spread):
    return 0.5 ** (twins.sqdist(X, centers) / spread**2)


@pytest.mark.parametrize("weighted", [False, True])
def test_grnn_is_the_weighted_mean(wave, weighted):
    X, y = wave
    weights = np.arange(len(X)) % 4 if weighted else np.ones(len(X))
    model = GRNNRegressor(3.0, input_map=None).fit(X, y, weights)
    values = units(X + 0.1, X, 3.0) * weights
    values /= values.sum(axis=1, keepdims=True)
    assert_allclose(model.predict(X + 0.1), values @ y, rtol=1e-12)
    assert_allclose(model.activations(X + 0.1), values[:, weights > 0], atol=1e-12)
    slopes = [(model.predict(X + h) - model.predict(X - h)) / 2e-5 for h in 1e-5 * np.eye(2)]
    assert_allclose(model.predict_gradient(X), np.transpose(slopes), atol=1e-6)


@pytest.mark.parametrize(
    ("priors", "shares"),
    [(None, [50, 50, 20]), ("uniform", [1, 1, 1]), ([0.2, 0, 0.8], [0.2, 0, 0.8])],
)
def test_pnn_is_the_share_of_each_class(iris, priors, shares):
    X, y = iris[0][:120], iris[1][:120]
    model = PNNClassifier(0.7, priors=priors).fit(X, y)
    scaled = X / X.std(axis=0)
    sums = units(scaled, scaled, 0.7) @ np.eye(3)[y] / np.bincount(y) * shares
    assert_allclose(model.predict_proba(X), sums / sums.sum(axis=1, keepdims=True), atol=1e-12)
    assert_array_equal(model.predict(X), sums.argmax(axis=1))
    assert np.isfinite(model.predict_log_proba(X)).all()


@pytest.mark.parametrize("priors", [[1, 1], [1, -1, 1], [0, 0, 0], [1, np.nan, 1]])
def test_bad_priors(iris, priors):
    with pytest.raises(ValueError, match="priors"):
        PNNClassifier(priors=priors).fit(*iris)


@pytest.mark.parametrize("far", [1e6, 1e20, 1e300])
@pytest.mark.parametrize("spread", ["auto", 0.1])
def test_far_away_the_nearest_rows_answer(far, spread):
    X, queries = [[1, 0], [0, 1]], [[far, far], [far, 0], [0, far]]
    probabilities = PNNClassifier(spread).fit(X, [0, 1]).predict_proba(queries)
    assert_allclose(probabilities, [[0.5, 0.5], [1, 0], [0, 1]], atol=1e-12)
    model = GRNNRegressor(spread).fit(X, [2, 4])
    assert_allclose(model.predict(queries), [3, 2, 4])
    assert_allclose(model.activations(queries), probabilities, atol=1e-12)


@pytest.mark.parametrize("noise", [0.1, 3])
def test_the_automatic_spread_is_near_the_best_by_leave_one_out(wave, noise):
    X, y = wave[0], wave[1] + np.random.default_rng(1).normal(0, noise, 300)
    model = GRNNRegressor().fit(X, y)

    def error(spread):
        values = units(model.mapped_centers_, model.mapped_centers_, spread) * (1 - np.eye(300))
        return np.mean((values @ y / values.sum(axis=1) - y) ** 2)

    assert error(model.spread_) < 1.05 * min(map(error, np.geomspace(0.03, 2, 40)))


@pytest.mark.parametrize("outlier", [1e3, 1e6])
def test_an_outlier_does_not_widen_the_automatic_spread(wave, outlier):
    X, y = wave
    model = GRNNRegressor(input_map=None).fit(np.vstack([X, [outlier, 0]]), np.append(y, 100))
    assert model.score(X, y) > 0.9


def test_newgrnn():
    net = newgrnn([1, 2, 3], [2, 4.1, 5.9])
    assert_allclose(net(1.5), [[3.366667]], atol=1e-6)
    assert net([1, 2]).shape == (1, 2)
    assert net.estimator.beta_ == np.log(2)


@pytest.mark.parametrize("layout", [np.array, csr_array])
def test_newpnn(layout):
    P, T = np.arange(1, 8), np.eye(4)[:, [0, 1, 3, 1, 1, 3, 0]]
    net = newpnn(P, layout(T))
    assert_array_equal(net(P + 0.2), T)
    assert net.estimator.spread_ == 0.1


def test_newrbe():
    rng = np.random.default_rng(0)
    P, T = rng.normal(size=(3, 30)), rng.normal(size=(2, 30))
    net = newrbe(P, T, 0.8)
    assert_allclose(net(P), T, atol=1e-8)
    assert_allclose(net.estimator.activations(P.T), units(P.T, P.T, 0.8), atol=1e-12)
    assert_allclose(net([99, 99, 99]), T.mean(axis=1, keepdims=True))
    assert_allclose(newrbe([0, 1, 1, 2], [0, 1, 3, 0])(1), [[2]])


def test_newrbe_with_units_too_alike_to_invert():
    P = np.linspace(-1, 1, 200)
    assert_allclose(newrbe(P, np.sin(3 * P))(P)[0], np.sin(3 * P), atol=1e-6)


@pytest.mark.parametrize("goal", [1e-2, 1e-5, 1e-9])
def test_newrb_stops_at_the_goal(goal):
    P = np.linspace(-3, 3, 60)
    T = np.array([np.sin(2 * P), P**2])
    net = newrb(P, T, goal)
    fewer = newrb(P, T, goal, 1.0, len(net.estimator.centers_) - 1)
    assert np.mean((net(P) - T) ** 2) <= goal < np.mean((fewer(P) - T) ** 2)


def test_newrb_by_default_fits_exactly():
    assert_allclose(newrb([1, 2, 3], [2, 4.1, 5.9])([1, 2, 3]), [[2, 4.1, 5.9]])
    assert_allclose(newrb([1, 1], [2, 4])(1), [[3]])


@pytest.mark.parametrize("build", [newrb, newrbe])
def test_a_matrix_beyond_memory_is_refused(build):
    P = np.arange(2e6)
    with pytest.raises(MemoryError, match=r"GB for a 2000000 x 2000000 matrix.*; \w+"):
        build(P, P)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: newrb([1, 2], [1, 2, 3]), "columns"),
        (lambda: newrb([1, 2], [1, 2], -1), "goal"),
        (lambda: newrbe([1, np.nan], [1, 2]), "finite"),
        (lambda: newgrnn([1, 2], [1, 2], 0), "spread"),
        (lambda: newpnn([1, 2], [1, 2]), "one-hot"),
        (lambda: newpnn([1, 2], [1, 1]), "one class"),
        (lambda: newgrnn(np.eye(2), [1, 2])(np.eye(3)), "2 rows"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call()
