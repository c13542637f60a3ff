"""The course of a fit: weights, stopping, divergence, going on, and watching."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import make_classification, make_friedman1
from sklearn.metrics import log_loss

from fastrbf import MLPClassifier, MLPRegressor, RBFClassifier, RBFRegressor, forward
from fastrbf._estimators.inputs import Task, training_data

GRADIENT_SOLVERS = ["adam", "gd", "lbfgs", "cg"]
each_classifier = pytest.mark.parametrize("kind", [RBFClassifier, MLPClassifier])


@pytest.mark.parametrize("solver", ["gd", "lbfgs", "cg", "lstsq"])
@pytest.mark.parametrize("kind", [RBFClassifier, RBFRegressor])
def test_a_weight_is_a_number_of_repeats(iris, kind, solver):
    X, y = iris
    counts = np.random.default_rng(0).integers(4, size=len(X))
    model = kind(centers=X[::15], solver=solver, max_iter=8, alpha=0.1, beta=0.5)
    weighted = clone(model).fit(X, y, counts)
    repeated = clone(model).fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert_allclose(weighted.weights_, repeated.weights_, atol=1e-7)
    assert_allclose(weighted.loss_curve_, repeated.loss_curve_, rtol=1e-7)


@pytest.mark.parametrize("kind", [RBFRegressor, MLPRegressor])
@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
@pytest.mark.parametrize("junk", [1e6, 1e300])
def test_rows_of_no_weight_have_no_effect(wave, kind, solver, junk):
    X, y = wave
    model = kind(16, solver=solver, max_iter=5, random_state=0)
    expected = clone(model).fit(X, y).predict(X)
    model.fit(np.vstack([X, [junk, junk]]), np.append(y, junk), np.append(np.ones(len(X)), 0))
    assert_allclose(model.predict(X), expected, rtol=1e-5)


@pytest.mark.parametrize("choice", ["balanced", {0: 120 / 150, 1: 120 / 150, 2: 2}])
def test_class_weights_multiply_the_rows_weights(iris, choice):
    X, y = iris[0][:120], iris[1][:120]
    model = RBFClassifier(9, max_iter=10, dtype="float64", random_state=0)
    expected = clone(model).fit(X, y, np.array([0.8, 0.8, 2])[y]).predict_proba(X)
    assert_allclose(model.set_params(class_weight=choice).fit(X, y).predict_proba(X), expected)


def test_adam_follows_the_weights():
    X, y = np.zeros((400, 1)), np.arange(400) % 2
    model = RBFClassifier(2, max_iter=100, random_state=0).fit(X, y, 1 + 2 * y)
    assert model.predict_proba(X[:1])[0, 1] == pytest.approx(0.75, abs=0.03)


@pytest.mark.parametrize("kind", [RBFRegressor, MLPRegressor])
@pytest.mark.parametrize("solver", ["adam", "gd"])
def test_divergence_says_what_to_change_and_keeps_the_old_model(wave, kind, solver):
    model = kind(16, solver=solver, max_iter=20, random_state=0).fit(*wave)
    before = model.predict(wave[0])
    for warm_start in (False, True):
        with pytest.raises(ValueError, match="lower learning_rate_init"):
            model.set_params(learning_rate_init=1e9, warm_start=warm_start).fit(*wave)
        assert_array_equal(model.predict(wave[0]), before)
        assert model.n_iter_ == len(model.loss_curve_) == 20


@each_classifier
def test_an_interrupted_fit_keeps_the_old_model(iris, digits, kind):
    def interrupt(model):
        raise KeyboardInterrupt

    model = kind(8, max_iter=3, random_state=0).fit(*iris)
    before = pickle.dumps(model)
    with pytest.raises(KeyboardInterrupt):
        model.set_params(callback=interrupt).fit(*digits)
    assert pickle.dumps(model.set_params(callback=None)) == before


@each_classifier
@pytest.mark.parametrize("solver", GRADIENT_SOLVERS)
def test_the_callback_sees_each_iteration_and_can_stop(iris, kind, solver):
    seen = []

    def watch(model):
        seen.append((model.n_iter_, model.predict_proba(iris[0])))
        return model.n_iter_ == 4

    model = kind(8, solver=solver, max_iter=50, callback=watch, random_state=0).fit(*iris)
    assert [step for step, _ in seen] == [1, 2, 3, 4]
    assert_array_equal(seen[-1][1], model.predict_proba(iris[0]))
    assert not np.array_equal(seen[0][1], seen[-1][1])


@each_classifier
def test_a_callback_changes_no_result(iris, kind):
    quiet, watched = (
        kind(8, max_iter=5, callback=callback, random_state=0).fit(*iris).predict_proba(iris[0])
        for callback in (None, lambda model: None)
    )
    assert_array_equal(quiet, watched)


@pytest.mark.parametrize("solver", GRADIENT_SOLVERS)
def test_verbose_shows_a_bar_with_the_loss(iris, solver, capsys):
    model = RBFClassifier(8, solver=solver, max_iter=3, random_state=0).fit(*iris)
    assert capsys.readouterr() == ("", "")
    model.set_params(verbose=True).fit(*iris)
    shown = capsys.readouterr().err
    assert "3/3" in shown
    assert f"loss={model.loss_:.5g}" in shown


@each_classifier
def test_tol_stops_a_stalled_fit(iris, kind):
    model = kind(8, tol=100, n_iter_no_change=3, max_iter=20, random_state=0)
    assert model.fit(*iris).n_iter_ == 5
    assert model.set_params(n_iter_no_change=float("inf")).fit(*iris).n_iter_ == 20


@each_classifier
@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
def test_early_stopping_keeps_the_best_iteration(kind, solver):
    X, y = make_classification(300, flip_y=0.4, random_state=0)
    seen = []
    model = kind(
        64, solver=solver, early_stopping=True, max_iter=500, random_state=0,
        callback=lambda model: seen.append(model.predict_proba(X)),
    ).fit(X, y)  # fmt: skip
    assert len(model.validation_loss_curve_) == model.n_iter_ < 500
    assert_allclose(model.predict_proba(X), seen[np.argmin(model.validation_loss_curve_)])


@pytest.mark.parametrize("fraction", [0.1, 0.5, 0.9])
def test_the_held_out_part_is_stratified_and_weighted(fraction):
    y = np.repeat([0, 1, 2], [800, 200, 1])
    data = training_data(None, Task("softmax"), None, y[:, None], y, 1.0 + y)
    rest, held = data.split(fraction, np.random.default_rng(0))
    assert_allclose(np.bincount(held.y), [800 * fraction, 200 * fraction], atol=1)
    assert_array_equal(held.weights, 1 + held.y)
    assert rest.n_rows + held.n_rows == len(y)


@pytest.mark.parametrize("centers", ["all", "grid", "greedy", "kmeans"])
def test_early_stopping_goes_with_every_centre_rule(iris, centers):
    model = RBFClassifier(centers=centers, early_stopping=True, max_iter=40, random_state=0)
    assert model.fit(*iris).score(*iris) > 0.8


@each_classifier
def test_two_warm_halves_make_a_whole(iris, kind):
    model = kind(8, solver="gd", max_iter=20, random_state=0)
    whole = clone(model).fit(*iris)
    halves = model.set_params(max_iter=10, warm_start=True).fit(*iris).fit(*iris)
    assert_allclose(halves.loss_curve_, whole.loss_curve_, rtol=1e-10)


@pytest.mark.parametrize("input_map", ["learned", "standard", None])
@pytest.mark.parametrize("learn_centers", [False, True])
@pytest.mark.parametrize(
    "name", ["weights_", "bias_", "beta_", "mapped_centers_", "centers_", None]
)
def test_a_warm_start_takes_up_assigned_attributes(iris, input_map, learn_centers, name):
    X, y = iris
    model = RBFClassifier(
        8, input_map=input_map, learn_centers=learn_centers, max_iter=9, random_state=0
    ).fit(X, y)
    if name is not None:
        setattr(model, name, (getattr(model, name) * 1.1).tolist())
    if name == "centers_":
        expected = model.map_inputs(model.centers_)
    else:
        expected = np.array(model.mapped_centers_)
    z = forward(model.map_inputs(X), expected, model.beta_, model.weights_, model.bias_)
    model.set_params(warm_start=True, learning_rate_init=1e-12).fit(X, y)
    assert_allclose(model.mapped_centers_, expected, atol=1e-4)
    assert_allclose(model.decision_function(X), z, atol=1e-3)


def test_a_warm_start_can_change_the_solver(wave):
    model = RBFRegressor(20, max_iter=10, warm_start=True, random_state=0).fit(*wave)
    scores = [model.score(*wave)]
    scores += [model.set_params(solver=name).fit(*wave).score(*wave) for name in ("lstsq", "lbfgs")]
    assert scores[0] < scores[1] < scores[2]


def test_a_warm_start_refuses_another_shape(iris):
    X, y = iris
    model = RBFClassifier(8, max_iter=2, warm_start=True, random_state=0).fit(X, y)
    with pytest.raises(ValueError, match="features"):
        model.fit(X[:, :3], y)
    with pytest.raises(ValueError, match="classes_"):
        model.fit(X, y + 1)
    with pytest.raises(ValueError, match="n_centers"):
        model.set_params(n_centers=4).fit(X, y)


@pytest.mark.parametrize("name", ["weights_", "bias_", "beta_", "centers_", "mapped_centers_"])
def test_an_assigned_attribute_of_the_wrong_shape_is_named(iris, name):
    model = RBFClassifier(8, max_iter=2, warm_start=True, random_state=0).fit(*iris)
    setattr(model, name, getattr(model, name)[..., :2])
    with pytest.raises(ValueError, match=name):
        model.fit(*iris)


def stream(model, X, y, first, passes, **classes):
    model.partial_fit(X[:first], y[:first], **classes)
    for _ in range(passes):
        for start in range(0, len(X), 100):
            model.partial_fit(X[start : start + 100], y[start : start + 100])
    return model


def test_a_stream_that_starts_with_ten_rows_ends_near_a_batch_fit(digits):
    X, y = digits
    model = RBFClassifier(64, random_state=0)
    batch = clone(model).fit(X[::2], y[::2]).score(X[1::2], y[1::2])
    streamed = stream(model, X[::2], y[::2], 10, 10, classes=range(10))
    assert streamed.score(X[1::2], y[1::2]) > batch - 0.03


@pytest.mark.parametrize("first", [1, 10])
@pytest.mark.parametrize(
    "model", [RBFRegressor(32), MLPRegressor(32, learning_rate_init=0.01, max_iter=30)], ids=repr
)
def test_a_long_stream_of_values(model, first):
    X, y = make_friedman1(8000, random_state=0)
    model = stream(clone(model).set_params(random_state=0), X[:7000], 1e4 + y[:7000], first, 2)
    assert model.score(X[7000:], 1e4 + y[7000:]) > 0.95
    assert len(pickle.dumps(model)) < X.nbytes / 8


@each_classifier
def test_partial_fit_goes_on_after_a_fit_and_a_pickle(iris, kind):
    X, y = iris
    model = kind(8, max_iter=3, random_state=0).fit(X, y)
    before, copy = log_loss(y, model.predict_proba(X)), pickle.loads(pickle.dumps(model))
    for _ in range(20):
        model.partial_fit(X, y)
        copy.partial_fit(X, y)
    assert model.n_iter_ == 23
    assert log_loss(y, model.predict_proba(X)) < before
    assert_array_equal(model.predict_proba(X), copy.predict_proba(X))


@pytest.mark.parametrize(
    "options",
    [{"centers": "all"}, {"centers": "greedy"}, {"centers": "grid"}, {"beta": np.ones(12)},
     {"centers": np.eye(4) + 3}, {"input_map": None}, {"early_stopping": True}],
    ids=lambda options: "-".join(options),
)  # fmt: skip
def test_a_stream_goes_with_other_options(iris, options):
    order = np.random.default_rng(0).permutation(150)
    X, y = iris[0][order], iris[1][order]
    model = RBFClassifier(max_iter=50, random_state=0, **options)
    assert stream(model, X, y, 12, 3, classes=[0, 1, 2]).score(X, y) > 0.8


@each_classifier
def test_partial_fit_needs_adam_and_the_classes(iris, kind):
    X, y = iris
    assert not hasattr(kind(solver="lbfgs"), "partial_fit")
    with pytest.raises(ValueError, match="classes"):
        kind().partial_fit(X, y)
    with pytest.raises(ValueError, match="classes"):
        kind().partial_fit(X, y, classes=[0, 1])
