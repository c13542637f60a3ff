"""What the options and the fitted attributes of RBFClassifier and RBFRegressor mean."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.datasets import load_iris, load_wine
from sklearn.metrics import log_loss

import twins
from fastrbf import RBFClassifier, RBFFeatures, RBFRegressor, activations, forward, grid_centers

SOLVERS = ["adam", "gd", "lbfgs", "cg", "lstsq"]
CLASSIC = {
    "n_centers": 20, "centers": "grid", "learn_centers": False, "widths": "unit", "beta": 1.0,
    "input_map": None, "solver": "gd", "learning_rate_init": 0.2, "max_iter": 20, "alpha": 0,
}  # fmt: skip


def clouds(seed):
    y = np.repeat([0, 1], 20)
    return np.random.default_rng(seed).normal(np.array([[5, 0], [6, 1]])[y], 0.2), y


def outputs(model, X):
    mapped = model.map_inputs(X)
    return forward(mapped, model.mapped_centers_, model.beta_, model.weights_, model.bias_)


def test_the_classic_program_separates_its_clouds_for_every_seed():
    for seed in range(100):
        assert RBFClassifier(**CLASSIC).fit(*clouds(seed)).score(*clouds(seed)) == 1, seed


def test_the_classic_program_is_plain_descent():
    X, y = clouds(0)
    centers, beta, weights, bias = grid_centers(X, 20), np.ones(20), np.zeros((20, 2)), np.zeros(2)
    losses = []
    for _ in range(20):
        by = twins.loss_and_grad(X, y, centers, beta, weights, bias)[1]
        beta = beta * np.exp(-0.2 * by[2] * beta)
        weights, bias = weights - 0.2 * by[3], bias - 0.2 * by[4]
        losses.append(twins.loss_and_grad(X, y, centers, beta, weights, bias)[0])
    model = RBFClassifier(**CLASSIC).fit(X, y)
    assert_allclose(model.loss_curve_, losses, rtol=1e-10)
    assert_allclose(model.beta_, beta, rtol=1e-10)
    assert_array_equal(model.centers_, centers)


@pytest.mark.parametrize("load", [load_iris, load_wine])
def test_the_classic_program_stays_finite_on_raw_data(load):
    X, y = load(return_X_y=True)
    model = RBFClassifier(**CLASSIC).fit(X, y)
    assert np.isfinite(model.decision_function(X)).all()
    assert model.loss_ < np.log(3)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("centers", ["kmeans", "random", "grid", "all", "greedy", "given"])
@pytest.mark.parametrize("widths", ["feature", "unit", "shared"])
def test_every_combination_learns(iris, solver, centers, widths):
    X, y = iris[0][::2], iris[1][::2]
    m = len(X) if centers == "all" else 15
    model = RBFClassifier(
        m, centers=X[::5] if centers == "given" else centers, solver=solver, widths=widths,
        max_iter=200 if solver == "gd" else 30, random_state=0,
    ).fit(X, y)  # fmt: skip
    assert model.score(X, y) > 0.8
    assert np.shape(model.beta_) == {"feature": (m, 4), "unit": (m,), "shared": ()}[widths]
    assert np.all(model.beta_ > 0)
    assert model.centers_.shape == (m, 4)
    assert model.weights_.dtype == (np.float32 if solver == "adam" else np.float64)
    assert model.n_iter_ == len(model.loss_curve_)
    assert_allclose(outputs(model, X), model.decision_function(X), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("input_map", ["learned", "standard", None])
@pytest.mark.parametrize("columns", [None, 1, 2])
def test_forward_gives_the_regressors_prediction(wave, input_map, columns, dtype):
    X, y = wave
    y = y if columns is None else np.column_stack([y, -3 * y])[:, :columns]
    model = RBFRegressor(20, input_map=input_map, dtype=dtype, max_iter=9, random_state=0).fit(X, y)
    predicted, z = model.predict(X), outputs(model, X)
    assert (predicted.shape, predicted.dtype, z.dtype) == (y.shape, np.float64, dtype)
    expected = (predicted - model.target_offset_) / model.target_scale_
    assert_allclose(z, expected, atol=twins.tolerance(dtype))


def test_two_classes_have_two_logits():
    X, y = clouds(0)
    model = RBFClassifier(6, max_iter=20, random_state=0).fit(X, y)
    z = outputs(model, X).astype(float)
    assert_allclose(model.decision_function(X), z[:, 1] - z[:, 0], atol=1e-4)
    assert_allclose(model.predict_proba(X), softmax(z, axis=1), atol=1e-5)
    assert_allclose(np.exp(model.predict_log_proba(X)), model.predict_proba(X), rtol=1e-12)


@pytest.mark.parametrize("solver", SOLVERS)
def test_normalised_units_sum_to_one_also_far_away(wave, solver):
    X, y = wave
    model = RBFRegressor(
        20,
        normalize=True,
        solver=solver,
        max_iter=1500 if solver == "gd" else "auto",
        random_state=0,
    ).fit(X, y)
    assert model.score(X, y) > (0.9 if solver == "gd" else 0.98)
    X = np.vstack([X, [1e4, -1e4]])
    values = model.activations(X)
    assert_allclose(values.sum(axis=1), 1, rtol=1e-5)
    z = values @ model.weights_ + model.bias_
    assert_allclose(z * model.target_scale_ + model.target_offset_, model.predict(X), rtol=1e-5)


@pytest.mark.parametrize("input_map", ["learned", "standard", None])
@pytest.mark.parametrize("normalize", [False, True])
def test_predict_gradient(wave, input_map, normalize):
    X, y = wave
    options = {"input_map": input_map, "normalize": normalize, "dtype": "float64", "max_iter": 20}
    model = RBFRegressor(20, random_state=0, **options).fit(X, np.column_stack([y, X[:, 0] ** 2]))
    # The step is small because the curvature jumps at the outermost rows, where the clamp begins.
    slopes = [(model.predict(X + h) - model.predict(X - h)) / 2e-7 for h in 1e-7 * np.eye(2)]
    assert_allclose(model.predict_gradient(X), np.stack(slopes, axis=2), rtol=1e-5, atol=1e-5)


def test_predict_gradient_is_continuous(wave):
    model = RBFRegressor(30, dtype="float64", max_iter=50, random_state=0).fit(*wave)

    def largest_jump(points):
        line = np.linspace([2, -60], [8, 0], points)
        return np.abs(np.diff(model.predict_gradient(line), axis=0)).max()

    assert largest_jump(20_000) < 0.2 * largest_jump(2_000)


@pytest.mark.parametrize("centers", ["kmeans", "random"])
def test_centres_cover_every_class(centers):
    y = np.repeat([0, 1, 2], [20_000, 2, 1])
    X = np.random.default_rng(0).normal(size=(len(y), 2)) + 20 * y[:, None]
    model = RBFClassifier(3, centers=centers, solver="lstsq", beta=1.0, random_state=0).fit(X, y)
    assert sorted(np.round(model.centers_[:, 0] / 20)) == [0, 1, 2]


@pytest.mark.parametrize(("centers", "count"), [("kmeans", 40), ("random", 40), ("greedy", 39)])
def test_centres_are_cut_to_the_rows(centers, count):
    """With the bias, 39 greedy units leave nothing to fit."""
    model = RBFClassifier(500, centers=centers, beta=9.0, max_iter=1, random_state=0)
    assert len(model.fit(*clouds(0)).centers_) == count


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("input_map", ["auto", None])
def test_what_is_not_learned_stays_as_given(iris, solver, input_map):
    X, y = iris
    beta = np.linspace(0.1, 1, 15)
    model = RBFClassifier(
        centers=X[::10], beta=beta, widths="unit", learn_centers=False, learn_widths=False,
        solver=solver, input_map=input_map, max_iter=5, random_state=0,
    ).fit(X, y)  # fmt: skip
    assert_array_equal(model.centers_, X[::10])
    assert_allclose(model.mapped_centers_, model.map_inputs(X[::10]), atol=1e-5)
    assert_allclose(model.beta_, beta, rtol=1e-6)


@pytest.mark.parametrize(
    "options",
    [
        {"solver": "lstsq", "learn_centers": True},
        {"solver": "lstsq", "learn_widths": True},
        {"solver": "lstsq", "input_map": "learned"},
        {"solver": "lstsq", "early_stopping": True},
        {"solver": "gd", "batch_size": 10},
        {"centers": np.ones((3, 4)), "n_centers": 5},
        {"centers": "all", "n_centers": 5},
        {"beta": np.ones(3), "n_centers": 5},
        {"beta": np.ones(3), "widths": "shared"},
        {"beta": np.ones((1, 4)), "widths": "unit"},
    ],
    ids=lambda options: "-".join(options),
)
def test_a_contradiction_names_both_options(iris, options):
    with pytest.raises(ValueError, match="contradicts") as error:
        RBFClassifier(**options).fit(*iris)
    assert all(name in str(error.value) for name in options)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_centers", 0), ("n_centers", 2.5), ("centers", "median"), ("centers", np.ones((3, 2))),
        ("beta", -1.0), ("beta", [1, np.nan]), ("beta", np.ones((1, 3))), ("solver", "sgd"),
        ("dtype", "float16"), ("alpha", -1), ("max_iter", True), ("callback", 3),
        ("class_weight", {"rose": 2}), ("class_weight", {0: -1}), ("validation_fraction", 0),
        ("random_state", "seed"),
    ],
)  # fmt: skip
def test_a_bad_option_is_named(iris, name, value):
    with pytest.raises(ValueError, match=name):
        RBFClassifier(early_stopping=True, **{name: value}).fit(*iris)


def test_one_hot_labels_are_told_to_take_argmax(iris):
    with pytest.raises(ValueError, match="argmax"):
        RBFClassifier().fit(iris[0], np.eye(3)[iris[1]])


def test_the_loss_is_the_mean_plus_an_l2_penalty(iris):
    X, y = iris
    model = RBFClassifier(9, solver="lbfgs", alpha=0.5, max_iter=9, random_state=0).fit(X, y)
    penalty = 0.5 * np.sum(model.weights_**2) / (2 * len(X))
    assert model.loss_ == pytest.approx(log_loss(y, model.predict_proba(X)) + penalty, rel=1e-9)


@pytest.mark.parametrize("normalize", [False, True])
def test_features_are_the_units_values(iris, normalize):
    X = iris[0]
    features = RBFFeatures(centers=X[:7], beta=0.3, normalize=normalize).fit(X)
    scaled = (X - X.mean(axis=0)) / X.std(axis=0)
    expected = activations(scaled, scaled[:7], 0.3)
    expected /= expected.sum(axis=1, keepdims=True) if normalize else 1
    assert_allclose(features.transform(X), expected, atol=1e-12)
    assert features.get_feature_names_out()[-1] == "rbffeatures6"
