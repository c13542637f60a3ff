"""The default model, on what people bring."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.datasets import make_friedman1

from fastrbf import (
    GRNNRegressor,
    MLPClassifier,
    MLPRegressor,
    PNNClassifier,
    RBFClassifier,
    RBFRegressor,
)

ALL = [
    RBFClassifier(16, max_iter=30, random_state=0),
    RBFRegressor(16, max_iter=30, random_state=0),
    RBFRegressor(30, solver="lstsq", random_state=0),
    RBFClassifier(8, solver="lbfgs", max_iter=20, random_state=0),
    MLPClassifier(16, learning_rate_init=0.03, max_iter=30, random_state=0),
    MLPRegressor(16, learning_rate_init=0.03, max_iter=30, random_state=0),
    PNNClassifier(),
    GRNNRegressor(),
]


@pytest.fixture(params=ALL, ids=lambda model: type(model).__name__ + getattr(model, "solver", ""))
def model(request):
    return clone(request.param)


def held_out_score(model, X, y):
    return model.fit(X[::2], y[::2]).score(X[1::2], y[1::2])


def answers(model, X):
    return model.predict_proba(X) if is_classifier(model) else model.predict(X)


@pytest.mark.parametrize("scale", [1, 1e-6, 1e6])
def test_digits(digits, scale):
    assert held_out_score(RBFClassifier(random_state=0), digits[0] * scale, digits[1]) > 0.94


def test_a_smooth_function_and_its_gradient(wave):
    X, y = wave
    model = RBFRegressor(random_state=0)
    assert held_out_score(model, X, y) > 0.99
    exact = np.column_stack([7 * np.cos(X[:, 0] - 5), -0.7 * np.sin((X[:, 1] + 30) / 10)])
    assert np.all((model.predict_gradient(X) - exact).std(axis=0) < 0.1 * exact.std(axis=0))


def test_a_few_features_among_hundreds():
    X, y = make_friedman1(3000, 300, noise=1, random_state=0)
    assert held_out_score(RBFRegressor(random_state=0), X, y) > 0.85
    assert held_out_score(RBFClassifier(random_state=0), X, y > np.median(y)) > 0.85


def test_features_that_matter_only_together_are_not_lost():
    X = np.random.default_rng(0).normal(size=(3000, 30))
    y = X[:, 0] * X[:, 1] + 0.5 * X[:, 2] > 0
    assert held_out_score(RBFClassifier(random_state=0), X, y) > 0.93


def test_noise_is_not_learned():
    rng = np.random.default_rng(0)
    X = rng.uniform(-3, 3, size=(1000, 2))
    clean = np.sin(X[:, 0])
    model = RBFRegressor(random_state=0).fit(X, clean + rng.normal(0, 0.5, len(X)))
    assert np.std(model.predict(X) - clean) < 0.3


@pytest.mark.parametrize(
    ("scale", "offset"), [(1e-6, 0), (1e6, 0), (1e-150, 0), (1e150, 0), (1, 1e9), (1e-3, -1e6)]
)
def test_any_scale_and_offset(iris, model, scale, offset):
    X, y = iris
    expected = held_out_score(model, X, y)
    y = y if is_classifier(model) else y * scale + offset
    assert held_out_score(model, X * scale + offset, y) == pytest.approx(expected, abs=0.03)


def test_a_far_offset_without_an_input_map(iris):
    model = RBFClassifier(16, input_map=None, random_state=0)
    assert held_out_score(model, iris[0] + 1e9, iris[1]) > 0.88


def test_distances_that_overflow_say_what_to_change(iris):
    with pytest.raises(ValueError, match="input_map='standard'"):
        RBFClassifier(input_map=None, random_state=0).fit(iris[0] * 1e25, iris[1])


@pytest.mark.parametrize("sentinel", [-999, 1e9, 1e30, 1e300])
def test_sentinels_flatten_no_feature(wave, sentinel):
    X, y = wave
    model = RBFRegressor(32, random_state=0)
    spoiled = X.copy()
    spoiled[:200:40, 0] = sentinel
    model.fit(spoiled[:200], y[:200])
    assert model.score(X[200:], y[200:]) > 0.9
    assert np.isfinite(model.predict(spoiled)).all()
    assert np.isfinite(model.predict_gradient(spoiled)).all()
    assert np.isfinite(model.centers_).all()


@pytest.mark.parametrize("far", [1e6, 1e30])
def test_a_far_query_gets_a_finite_answer(iris, model, far):
    model.fit(*iris)
    assert np.isfinite(answers(model, [[far, 3, 4, 1], [-far, far, 0, 0]])).all()


@pytest.mark.parametrize("method", ["predict", "predict_proba"])
def test_a_query_that_overflows_the_network_is_an_error(iris, method):
    model = MLPClassifier(max_iter=1, random_state=0).fit(*iris)
    with pytest.raises(ValueError, match=r"too large.*float32"):
        getattr(model, method)([[1e300, -1e300, 0, 0]])


def test_constant_duplicate_and_one_hot_columns(iris, model):
    X, y = iris
    one_hot = np.eye(2)[np.arange(150) // 2 % 2]
    assert held_out_score(model, np.column_stack([X, X, np.full(150, 0.1), one_hot]), y) > 0.8


def test_a_constant_column_and_three_rows(isa):
    X, y = [[1, 4], [2, 4], [3, 4]], [2, 5, 8]
    assert_allclose(RBFRegressor(random_state=0).fit(X, y).predict(X), y, atol=0.05)


@pytest.mark.parametrize(
    ("units", "normalize"), [(1, False), (2, False), (3, False), (20, True), ("auto", True)]
)
@pytest.mark.parametrize("rows", [100, 1000])
def test_decay_leaves_the_weights_room_to_fit(units, normalize, rows):
    X = np.random.default_rng(0).normal(size=(rows, 6))
    y = X[:, 0] + X[:, 1]
    default, without_decay = (
        RBFRegressor(units, normalize=normalize, alpha=alpha, random_state=0).fit(X, y).score(X, y)
        for alpha in ("auto", 0)
    )
    assert without_decay > 0.85
    assert default > without_decay - 0.05


def test_nothing_varies(model):
    X, y = np.ones((6, 2)), [0, 1] * 3
    assert_allclose(answers(model.fit(X, y), X), 0.5, atol=0.1)
    if not is_classifier(model):
        X = np.arange(12).reshape(6, 2)
        assert_allclose(model.fit(X, [7] * 6).predict(X), 7, atol=0.2)


@pytest.mark.parametrize(("n", "d"), [(5, 1), (5, 3), (200, 1), (40, 100), (40, 5000)])
def test_any_shape(n, d):
    y = np.arange(2 * n) // 2 % 2
    X = np.random.default_rng(0).normal(size=(2 * n, d)) + (10 if d < 100 else 2) * y[:, None]
    options = {"random_state": 0} | ({"max_iter": 40} if d > 100 else {})
    assert held_out_score(RBFClassifier(**options), X, y) > 0.9
    assert held_out_score(RBFRegressor(**options), X, y) > 0.6


def test_a_rare_class_with_text_labels():
    y = np.repeat(["common", "rare"], [1990, 10])
    X = np.random.default_rng(0).normal(size=(2000, 3)) + 6 * (y == "rare")[:, None]
    assert held_out_score(RBFClassifier(32, random_state=0), X, y) > 0.998


def test_every_layout_of_x_gives_the_same_model(model, tmp_path):
    X = np.random.default_rng(0).integers(2, size=(60, 4))
    y = X[:, 0] + X[:, 1]
    expected = answers(model.fit(X.astype(float), y), X.astype(float))
    np.save(tmp_path / "X.npy", X.astype(np.float32))
    for same in (
        X, X.tolist(), X.astype(bool), X.astype(np.uint8), X.astype(np.float16), X.astype(">f8"),
        X.astype(object), np.asfortranarray(X), X.repeat(2, axis=1)[:, ::2],
        np.load(tmp_path / "X.npy", mmap_mode="r"), pd.DataFrame(X, columns=list("abcd")),
        pd.DataFrame(X, columns=list("abcd")).astype({"a": bool, "b": "Int64", "c": float}),
    ):  # fmt: skip
        assert_allclose(answers(model.fit(same, y), same), expected, atol=1e-5)


@pytest.mark.parametrize("kind", [str, "category", object])
def test_labels_come_back_as_given(iris, kind):
    X, y = iris[0], pd.Series(np.array(["b", "c", "a"])[iris[1]]).astype(kind)
    model = RBFClassifier(8, max_iter=40, random_state=0).fit(X, y)
    assert_array_equal(model.classes_, ["a", "b", "c"])
    assert np.mean(model.predict(X) == y) > 0.9


@pytest.mark.parametrize(("bad", "message"), [(np.nan, "NaN"), (np.inf, "inf"), ("x", "string")])
def test_what_is_no_number_is_refused(iris, model, bad, message):
    if message == "NaN" and hasattr(model, "categorical_features"):
        bad, message = -np.inf, "inf"  # to these, NaN is a gap
    X, y = pd.DataFrame(iris[0], columns=list("abcd")), iris[1]
    spoiled = X.assign(d=[*X["d"][:-1], bad])
    with pytest.raises(ValueError, match=message):
        model.fit(spoiled, y)
    with pytest.raises(ValueError, match=message):
        model.fit(X, y).predict(spoiled)


@pytest.mark.parametrize("normalize", [False, True])
def test_a_slow_start_is_not_taken_for_noise(normalize):
    X = np.random.default_rng(0).uniform(-1, 1, (3000, 2))
    y = np.sin(8 * X[:, 0]) * np.sin(8 * X[:, 1])
    model = RBFRegressor(normalize=normalize, random_state=0).fit(X[:1500], y[:1500])
    assert model.score(X[1500:], y[1500:]) > 0.99
