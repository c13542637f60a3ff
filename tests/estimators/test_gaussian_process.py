"""GPRegressor."""

import pickle
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils import estimator_checks

import fastrbf
import twins
from fastrbf import GPRegressor
from fastrbf._models.gaussian_process import BASES
from fastrbf._training import resources


def uniform(n, d, seed=0):
    return np.random.default_rng(seed).random((n, d))


def noisy(values, deviation, seed=5):
    return values + deviation * np.random.default_rng(seed).normal(size=values.shape)


def smooth(X):
    return np.sin(4 * X[:, 0]) + X[:, 1] ** 2


def error(model, f, rows):
    """In deviations of the function."""
    return np.sqrt(np.mean((model.predict(rows) - f(rows)) ** 2)) / f(rows).std()


X, NEW = uniform(40, 2), uniform(300, 2, seed=1)
Y = noisy(smooth(X), 0.1)
OPTIMISM = (1 + 4 / len(X)) ** 4
TWO = np.column_stack([Y, 1000 * noisy(np.cos(6 * X[:, 1]), 0.01, seed=6)])


@estimator_checks.parametrize_with_checks([GPRegressor()])
def test_scikit_learn_check(estimator, check):
    check(estimator)


def test_column_names():
    estimator_checks.check_dataframe_column_names_consistency("GPRegressor", GPRegressor())


def kriging(model, train, y, noise, rows):
    """The mean and the covariance without noise, from the bordered system of ordinary kriging."""
    amplitude = model._process.variance[0] * model.target_scale_**2 / OPTIMISM

    def covariance(a, b):
        mapped = model.map_inputs(a), model.map_inputs(b)
        return amplitude * twins.activations(*mapped, model.beta_, model.basis_)

    system = np.pad(covariance(train, train) + np.diag(noise), (0, 1), constant_values=1)
    system[-1, -1] = 0
    right = np.vstack([covariance(train, rows), np.ones(len(rows))])
    shares = np.linalg.solve(system, right)
    return y @ shares[:-1], covariance(rows, rows) - right.T @ shares


@pytest.mark.parametrize("basis", BASES)
@pytest.mark.parametrize("noise", ["auto", 0.02, np.linspace(0.005, 0.05, 40)], ids=np.ndim)
def test_predictions_are_those_of_kriging(isa, basis, noise):
    model, rows = GPRegressor(basis, noise).fit(X, Y), NEW[:7]
    variances = np.broadcast_to(model.noise_, len(X))
    mean, covariance = kriging(model, X, Y, variances, rows)
    covariance = covariance * OPTIMISM + variances.mean() * np.eye(7)
    assert model.basis_ == basis
    assert_allclose(model.predict(rows), mean, atol=1e-8)
    assert_allclose(model.predict(rows, return_cov=True)[1], covariance, atol=1e-8)
    assert_allclose(model.predict(rows, return_std=True)[1] ** 2, covariance.diagonal(), atol=1e-8)
    left_out = kriging(model, X[1:], Y[1:], variances[1:], X[:1])[0]
    assert_allclose(model.loo_predictions_[:1], left_out, atol=1e-8)


@pytest.mark.parametrize("basis", BASES)
def test_it_is_a_network_with_an_exact_gradient(isa, basis):
    model, rows = GPRegressor(basis).fit(X * [1, 100], TWO), NEW[:4] * [1, 100]
    parameters = model.mapped_centers_, model.beta_, model.weights_, model.bias_
    outputs = fastrbf.forward(model.map_inputs(rows), *parameters, basis=basis)
    assert_allclose(outputs * model.target_scale_ + model.target_offset_, model.predict(rows))
    for output in range(2):
        numeric = twins.numeric_gradient(
            lambda at, k=output: model.predict(at)[:, k].sum(), rows, 1e-4
        )
        size = np.abs(numeric).max()
        assert_allclose(model.predict_gradient(rows)[:, output], numeric, atol=1e-5 * size)


@pytest.mark.parametrize("y", [Y, Y[:, None], TWO], ids=np.shape)
def test_shapes_follow_y(y):
    model, row = GPRegressor().fit(X, y), y.shape[1:]
    assert [part.shape for part in model.predict(NEW[:5], return_std=True)] == [(5, *row)] * 2
    assert model.predict(NEW[:5], return_cov=True)[1].shape == (5, 5, *row)
    assert model.sample_y(NEW[:5], 3).shape == (5, *row, 3)
    assert model.predict_gradient(NEW[:5]).shape == (5, *row, 2)
    assert (np.shape(model.noise_), model.loo_predictions_.shape) == (row, y.shape)


def test_samples_have_the_predicted_distribution():
    model, rows = GPRegressor().fit(X, TWO), np.array([[0.5, 0.5], [2, 2], [2.1, 2], [2.1, 2]])
    (mean, covariance), draws = model.predict(rows, return_cov=True), model.sample_y(rows, 40_000)
    for k in range(2):
        deviations = np.sqrt(covariance[..., k].diagonal())
        assert_allclose((draws[:, k].mean(axis=1) - mean[:, k]) / deviations, 0, atol=0.03)
        gaps = (np.cov(draws[:, k]) - covariance[..., k]) / np.outer(deviations, deviations)
        assert_allclose(gaps, 0, atol=0.03)
    assert_array_equal(model.sample_y(rows, 2, random_state=1), model.sample_y(rows, 2, 1))


def test_each_output_has_its_own_noise():
    points = uniform(150, 2)
    y = np.column_stack([smooth(points), noisy(100 * smooth(points), 20), np.full(150, 3.0)])
    model = GPRegressor().fit(points, y)
    assert_allclose(np.sqrt(model.noise_), [0, 20, 0], rtol=0.15, atol=1e-5)
    assert_allclose(model.predict(NEW)[:, 0], smooth(NEW), atol=1e-3)
    assert_array_equal(model.predict(NEW)[:, 2], 3)


@pytest.mark.parametrize(
    ("f", "bases"),
    [(smooth, ["gaussian"]), (lambda X: np.abs(X - 0.5).sum(axis=1), ["matern52", "matern32"])],
)
def test_the_basis_suits_the_function(f, bases):
    assert GPRegressor().fit(uniform(100, 2), f(uniform(100, 2))).basis_ in bases


@pytest.mark.parametrize(("deviation", "low", "high"), [(0, 0.88, 1), (0.1, 0.92, 0.98)])
def test_intervals_cover(deviation, low, high):
    def f(X):
        return np.exp(X[:, 0] * X[:, 1]) + np.abs(X[:, 2] - 0.4) + np.sin(5 * X[:, 3])

    covered = []
    for seed in range(12):
        points, rows = uniform(40 + 5 * seed, 5, seed), uniform(300, 5, 99)
        model = GPRegressor().fit(points, noisy(f(points), deviation, seed + 20))
        mean, std = model.predict(rows, return_std=True)
        covered.append(np.abs(noisy(f(rows), deviation, seed + 50) - mean) < 1.96 * std)
    assert low <= np.mean(covered) <= high


@pytest.mark.parametrize(
    ("n", "d", "f", "deviation", "most"),
    [
        (100, 1, lambda X: np.sin(60 * X[:, 0]), 0, 1e-3),
        (100, 1, lambda X: np.sin(60 * X[:, 0]), 0.2, 0.3),
        (300, 1, lambda X: 3 * X[:, 0] + np.sin(150 * X[:, 0]) / 4, 0.05, 0.05),
        (100, 10, lambda X: np.sin(25 * X[:, 0]), 0.1, 0.15),
        (200, 4, lambda X: np.sin(60 * X[:, 0]), 0.1, 0.15),
        (60, 200, lambda X: X[:, 0] + X[:, 1] ** 2, 0.01, 0.1),
        (80, 40, lambda X: X.sum(axis=1), 0.5, 0.4),
        (1200, 2, lambda X: np.sin(40 * X[:, 0]) * np.sin(30 * X[:, 1]), 0.05, 0.15),
    ],
)
def test_it_does_not_fall_back_on_the_mean(n, d, f, deviation, most):
    points = uniform(n, d)
    model = GPRegressor(random_state=0).fit(points, noisy(f(points), deviation))
    assert error(model, f, uniform(300, d, seed=1)) < most


def test_idle_and_constant_features_get_no_width():
    points = np.column_stack([uniform(60, 4), np.ones(60)])
    beta = GPRegressor().fit(points, smooth(points)).beta_[0]
    assert beta[2:].max() < 1e-6 * beta[:2].min()


def test_a_far_row_does_not_hide_the_others():
    points = np.vstack([uniform(80, 2), [1e6, 0]])
    assert error(GPRegressor().fit(points, smooth(points)), smooth, NEW) < 1e-3


@pytest.mark.parametrize("noise", ["auto", 0])
@pytest.mark.parametrize("spreads", [np.geomspace(0.1, 1e-12, 80), np.full(1100, 1e-3)], ids=len)
def test_the_crowd_that_an_optimiser_leaves(noise, spreads):
    crowd = 0.3 + spreads[:, None] * np.random.default_rng(0).normal(size=(len(spreads), 2))
    points = np.vstack([X, crowd])
    model = GPRegressor(noise=noise, random_state=0).fit(points, smooth(points))
    assert error(model, smooth, NEW) < 2e-3
    assert_allclose(model.predict(points), smooth(points), atol=2e-7 if noise == 0 else 1e-5)


def test_repeated_rows_show_the_noise():
    points = np.repeat(uniform(6, 2), 50, axis=0)
    model = GPRegressor().fit(points, noisy(smooth(points), 0.3))
    assert len(model.centers_) == 6
    assert model.noise_ == pytest.approx(0.09, rel=0.2)


def test_copies_of_rows_change_nothing():
    copied = np.tile(np.arange(40), 3)
    model, plain = GPRegressor().fit(X[copied], Y[copied]), GPRegressor().fit(X, Y)
    assert_allclose(model.predict(NEW, return_std=True), plain.predict(NEW, return_std=True))
    assert_allclose(model.loo_predictions_, plain.loo_predictions_[copied])


@pytest.mark.parametrize("noise", [1e-300, 1e-20, 1e-12])
def test_a_tiny_noise_is_like_none(noise):
    model = GPRegressor(noise=noise).fit(X, smooth(X))
    mean, std = model.predict(NEW, return_std=True)
    assert error(model, smooth, NEW) < 1e-4
    assert np.mean(np.abs(mean - smooth(NEW)) < 1.96 * std) > 0.88


def test_rows_without_noise_are_passed_through():
    noise = np.where(np.arange(41) < 10, 0, 0.01)
    model = GPRegressor(noise=noise).fit(np.vstack([X, X[0]]), np.r_[Y, 5])
    assert_allclose(model.predict(X[:10]), Y[:10], atol=2e-7)
    assert np.abs(model.predict(X[10:]) - Y[10:]).max() > 0.05


def test_a_pair_that_no_subset_holds_is_passed_through():
    points = uniform(1500, 2)
    points[1] = points[0] + 1e-4
    y = smooth(points) + 0.01 * (np.arange(1500) == 1)
    model = GPRegressor(noise=0, random_state=0).fit(points, y)
    assert_allclose(model.predict(points), y, atol=2e-7)
    assert error(model, smooth, NEW) < 0.02


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(
    n=st.integers(1, 25),
    d=st.integers(1, 4),
    levels=st.sampled_from([2, 5, 10**6]),
    power=st.integers(-300, 300),
    noise=st.sampled_from(["auto", 0, 1e-12, 0.1, 1e6]),
)
def test_any_small_table_fits_in_any_units(n, d, levels, power, noise):
    rng, unit = np.random.default_rng(n * d), 2.0**power
    points, y = rng.integers(levels, size=(n, d)) / levels, rng.integers(levels, size=n) / levels
    plain = GPRegressor(noise=noise).fit(points, y)
    scaled = GPRegressor(noise=noise if noise == "auto" else noise * unit**2)
    scaled.fit(points / unit, y * unit)
    rows = uniform(5, d)
    mean, std = plain.predict(rows, return_std=True)
    assert np.isfinite([mean, std]).all() and np.isfinite(plain.loo_predictions_).all()
    assert_allclose(scaled.predict(rows / unit) / unit, mean, atol=1e-6)
    if noise == 0:
        means = [y[(points == point).all(axis=1)].mean() for point in points]
        assert_allclose(plain.predict(points), means, atol=2e-7)


@pytest.mark.parametrize("noise", ["auto", 0, np.full(40, 0.01)], ids=np.ndim)
@pytest.mark.parametrize("y", [Y, TWO], ids=np.ndim)
def test_saving_and_pickling(noise, y, tmp_path):
    model = GPRegressor(noise=noise).fit(X, y)
    size, expected = len(pickle.dumps(model)), model.predict(NEW, return_std=True)
    assert len(pickle.dumps(model)) == size  # the factor is not kept
    fastrbf.save(model, tmp_path / "model")
    for copy in fastrbf.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert_array_equal(copy.predict(NEW, return_std=True), expected)
        for name in "basis_", "beta_", "noise_", "loo_predictions_":
            assert_array_equal(getattr(copy, name), getattr(model, name), strict=True)


@pytest.mark.parametrize(
    "damage", [{"basis": "cubic"}, {"variance": -np.ones(1)}, {"diagonals": np.ones((1, 3))}]
)
def test_an_inconsistent_process_is_not_saved(damage, tmp_path):
    model = GPRegressor().fit(X, Y)
    model._model = replace(model._model, network=replace(model._process, **damage))
    with pytest.raises(ValueError, match=f"inconsistent.*{next(iter(damage))}"):
        fastrbf.save(model, tmp_path / "model")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"basis": "cubic"}, "'basis' parameter"),
        ({"noise": -1}, "'noise' parameter"),
        ({"noise": [1, 2]}, "one for each of the 40 rows"),
        ({"noise": np.full(40, np.nan)}, "noise has negative, NaN"),
    ],
)
def test_bad_parameters(options, message):
    with pytest.raises(ValueError, match=message):
        GPRegressor(**options).fit(X, Y)


def test_bad_requests():
    model = GPRegressor().fit(X, Y)
    with pytest.raises(ValueError, match="at most one"):
        model.predict(X, return_std=True, return_cov=True)
    with pytest.raises(ValueError, match="n_samples"):
        model.sample_y(X, 0)
    with pytest.raises(ValueError, match="NaN"):
        model.predict([[0, np.nan]], return_std=True)


def test_what_cannot_fit_in_memory_is_refused(monkeypatch):
    monkeypatch.setattr(resources, "_memory", lambda: 10**8)
    points = uniform(20_000, 2)
    with pytest.raises(MemoryError, match="use RBFRegressor"):
        GPRegressor().fit(points, smooth(points))
    with pytest.raises(MemoryError, match="return_std"):
        GPRegressor().fit(points.round(1), smooth(points)).predict(points, return_cov=True)


def test_no_array_has_rows_by_rows_by_features():
    points = uniform(300, 30)
    tracemalloc.start()
    GPRegressor().fit(points, smooth(points))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6 * 8 * 300**2
