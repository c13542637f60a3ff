"""Interpolation, ridge regression and greedy selection."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.interpolate import RBFInterpolator
from sklearn.linear_model import Ridge

import twins
from fastrbf import GPRegressor, RBFClassifier, RBFRegressor, activations, forward, matlab
from fastrbf._training.linear.greedy import select_greedily

RIDGE = {"centers": "all", "solver": "lstsq"}
EXACT = {**RIDGE, "alpha": 0}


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


def test_interpolation_of_a_log_spaced_table():
    x, between = np.geomspace(1, 1000, 20)[:, None], np.array([[300], [600], [850]])
    model = RBFRegressor(**EXACT).fit(x, np.log(x[:, 0]))
    assert_allclose(model.predict(between), np.log(between[:, 0]), atol=0.05)


def rough(X):
    """Waves of every length, like terrain."""
    rng, rates = np.random.default_rng(1), np.geomspace(3, 1000, 60)
    return np.sin(X @ (rng.normal(size=(2, 60)) * rates) + rng.uniform(0, 7, 60)) @ (1 / rates)


def test_a_rough_surface_gets_closer_with_more_points():
    X, between = np.split(np.random.default_rng(0).random((2100, 2)), [1600])
    errors = []
    for n in 100, 400, 1600:
        model = RBFRegressor(**EXACT, random_state=0).fit(X[:n], rough(X[:n]))
        errors.append(np.std(model.predict(between) - rough(between)))
    spline = np.std(RBFInterpolator(X, rough(X))(between) - rough(between))
    assert model.basis_.startswith("matern")
    assert errors == sorted(errors, reverse=True) and errors[-1] < 1.05 * spline


@pytest.mark.parametrize("beta", [0.01, np.linspace(0.01, 0.02, 200)], ids=np.ndim)
def test_widths_that_cannot_pass_through_are_refused(beta):
    rng = np.random.default_rng(0)
    with pytest.raises(ValueError, match="too alike to pass through"):
        RBFRegressor(**EXACT, beta=beta).fit(rng.random((200, 2)), rng.normal(size=200))


@pytest.mark.parametrize("gap", [1e-3, 1e-6])
def test_close_points_that_disagree_do_not_spoil_the_rest(gap):
    X, between = np.random.default_rng(0).random((2, 100, 2))
    X[1] = X[0] + gap
    y = SURFACES["waves"](X) + 0.5 * (np.arange(100) == 1)
    model, linear = RBFRegressor(**EXACT).fit(X, y), RBFInterpolator(X, y, kernel="linear")
    assert_allclose(model.predict(X), y, atol=2e-7)
    ours, scipys = (
        np.std(f(between) - SURFACES["waves"](between)) for f in (model.predict, linear)
    )
    assert ours < 2 * scipys


def test_points_that_only_rounding_tells_apart_are_refused():
    X = np.random.default_rng(0).random((50, 2))
    X[7] = X[3] + 1e-15
    with pytest.raises(ValueError, match=r"no surface passes.*round X"):
        RBFRegressor(**EXACT).fit(X, franke(X) + (np.arange(50) == 7))


def test_newrbe_gives_least_squares_where_it_cannot_pass_through():
    rng = np.random.default_rng(0)
    x = rng.random(100)
    net = matlab.newrbe(x, x + rng.normal(0, 0.1, 100), spread=10)
    assert net.estimator.basis_ == "gaussian"
    assert_allclose(net([0.2, 0.8]), [[0.2, 0.8]], atol=0.08)


@pytest.mark.parametrize("beta", [30.0, np.linspace(20, 40, 30)], ids=np.ndim)
def test_a_given_beta_keeps_the_gaussian(beta):
    X = np.random.default_rng(0).random((30, 2))
    model = RBFRegressor(**EXACT, beta=beta, input_map=None).fit(X, rough(X))
    assert model.basis_ == "gaussian"
    assert_allclose(model.activations(X), twins.activations(X, X, beta), atol=1e-12)
    assert_allclose(model.predict(X), rough(X), atol=1e-7)


@pytest.mark.parametrize(("options", "noise"), [(EXACT, 0), (RIDGE, "auto")])
def test_it_is_the_mean_of_the_gaussian_process(options, noise):
    X, between = np.random.default_rng(0).random((2, 80, 2))
    model, process = RBFRegressor(**options).fit(X, rough(X)), GPRegressor(noise=noise)
    assert_allclose(model.predict(between), process.fit(X, rough(X)).predict(between), atol=1e-6)
    assert model.basis_ == process.basis_


@pytest.mark.parametrize(("widths", "shape"), [("auto", (50, 2)), ("unit", (50,)), ("shared", ())])
@pytest.mark.parametrize("input_map", ["auto", None])
def test_the_chosen_basis_is_honoured(widths, shape, input_map):
    X, rows = np.random.default_rng(0).random((2, 50, 2)) * [10, 20]
    y = np.abs(X - 5).sum(axis=1)
    model = RBFRegressor(**EXACT, widths=widths, input_map=input_map).fit(X, y)
    assert model.basis_ != "gaussian" and np.shape(model.beta_) == shape
    units = model.map_inputs(rows), model.mapped_centers_, model.beta_
    assert_allclose(model.activations(rows), twins.activations(*units, model.basis_))
    outputs = forward(*units, model.weights_, model.bias_, basis=model.basis_)
    expected = model.predict(rows)
    assert_allclose(outputs * model.target_scale_ + model.target_offset_, expected)
    numeric = twins.numeric_gradient(lambda at: model.predict(at).sum(), rows, 1e-3)
    assert_allclose(model.predict_gradient(rows), numeric, atol=1e-4)

    basis = model.basis_
    assert_allclose(model.set_params(warm_start=True).fit(X, y).predict(rows), expected, atol=1e-5)
    assert_allclose(model.fit(X, -y).predict(X), -y, atol=1e-5)
    assert model.set_params(solver="lbfgs", max_iter=2).fit(X, -y).score(X, -y) > 0.99
    assert model.set_params(solver="adam").partial_fit(X, -y).score(X, -y) > 0.95
    assert model.basis_ == basis
    with pytest.raises(ValueError, match="only Gaussian units"):
        model.set_params(normalize=True).fit(X, y)


def test_light_rows_count_as_noisy():
    X = np.random.default_rng(0).random((120, 1))
    bad = np.arange(120) % 3 == 0
    model = RBFRegressor(**RIDGE).fit(X, np.sin(6 * X[:, 0]) + 3 * bad, np.where(bad, 1e-9, 1))
    assert_allclose(model.predict(X), np.sin(6 * X[:, 0]), atol=0.01)


def test_the_ridge_form_in_float32():
    X, between = np.random.default_rng(0).random((2, 200, 2))
    model = RBFRegressor(**RIDGE, dtype="float32").fit(X, X**2)
    assert_allclose(model.predict(between), between**2, atol=2e-3)


def test_an_exact_classifier_keeps_every_label():
    rng = np.random.default_rng(0)
    X, labels = rng.random((80, 2)), rng.integers(3, size=80)
    assert_array_equal(RBFClassifier(**EXACT).fit(X, labels).predict(X), labels)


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
    ours, smoothed, spline = (
        np.std(surface(between) - np.sin(9 * between[:, 0]))
        for surface in (
            model.predict,
            RBFRegressor(**RIDGE).fit(X, y).predict,
            RBFInterpolator(X, y),
        )
    )
    # Passing through the rounding errors makes any smooth curve swing, as the spline does.
    assert ours < max(3 * 10.0**-decimals, 2 * spline)
    assert smoothed < 0.3 * 10.0**-decimals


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
