"""The multi-layer perceptrons, against scikit-learn's."""

import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import neural_network

import fastrbf
from fastrbf import MLPClassifier, MLPRegressor

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def test_xor():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    model = MLPClassifier((4,), activation="logistic", solver="cg", max_iter=1000)
    solved = [model.set_params(random_state=s).fit(X, y).score(X, y) == 1 for s in range(100)]
    assert sum(solved) >= 95


@pytest.mark.parametrize("name", ["MLPClassifier", "MLPRegressor"])
def test_shared_options_have_scikit_learns_defaults(name):
    ours, theirs = (getattr(home, name)().get_params() for home in (fastrbf, neural_network))
    assert {name for name in ours if name in theirs and ours[name] != theirs[name]} == set()


@pytest.mark.parametrize("activation", ["relu", "logistic", "tanh", "identity"])
@pytest.mark.parametrize("targets", ["binary", "classes", "labels", "value", "values"])
def test_equal_weights_predict_and_train_as_scikit_learns(iris, activation, targets):
    X, y = iris
    y = {
        "binary": y > 0, "classes": y, "labels": (X[:, :2] > [5.5, 3]).astype(int),
        "value": X[:, 0] ** 2, "values": X[:, :2] ** 2,
    }[targets]  # fmt: skip
    name = "MLPRegressor" if "value" in targets else "MLPClassifier"
    options = {"activation": activation, "alpha": 0.5, "batch_size": 50, "shuffle": False}
    options |= {"hidden_layer_sizes": (9, 5), "max_iter": 3, "random_state": 0, "warm_start": True}
    # The two add epsilon on different sides of the bias correction.
    options["epsilon"] = 1e-30
    theirs = getattr(neural_network, name)(**options).fit(X, y)
    ours = getattr(fastrbf, name)(input_map=None, dtype="float64", **options).fit(X, y)
    ours.coefs_ = [array.copy() for array in theirs.coefs_]
    ours.intercepts_ = [array.copy() for array in theirs.intercepts_]
    for _ in range(2):
        assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-9)
        if name == "MLPClassifier":
            assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-9)
            assert_allclose(ours.predict_log_proba(X), theirs.predict_log_proba(X), atol=1e-9)
        ours.fit(X, y)
        theirs.fit(X, y)
    assert (ours.n_layers_, ours.n_outputs_) == (theirs.n_layers_, theirs.n_outputs_)


def test_loss_and_grad_gives_the_step_of_descent(wave):
    model = MLPRegressor((7, 3), "tanh", solver="gd", alpha=2, max_iter=1, random_state=0)
    loss, gradients = model.fit(*wave).loss_and_grad(*wave)
    assert loss == pytest.approx(model.loss_, rel=1e-12)
    before = model.coefs_ + model.intercepts_
    model.set_params(warm_start=True).fit(*wave)
    after, slopes = model.coefs_ + model.intercepts_, gradients.coefs + gradients.intercepts
    for old, new, slope in zip(before, after, slopes, strict=True):
        assert_allclose(new, old - 0.001 * slope, atol=1e-14)


def test_the_loss_is_finite_when_the_output_saturates(iris):
    X, y = iris[0], iris[1] > 0
    model = MLPClassifier(4, max_iter=1, alpha=0, random_state=0).fit(X, y)
    model.coefs_[-1][:], model.intercepts_[-1][:] = 0, 3000
    assert model.loss_and_grad(X, y)[0] == pytest.approx(1000)
    assert_allclose(model.predict_log_proba(X[:1]), [[-3000, 0]])


@pytest.mark.parametrize("activation", ["relu", "logistic"])
def test_digits(digits, activation):
    X, y = digits
    model = MLPClassifier(activation=activation, random_state=0).fit(X[::2], y[::2])
    assert model.score(X[1::2], y[1::2]) > 0.92


def test_no_hidden_layer_is_a_linear_model(iris):
    X = iris[0]
    y = X @ [1, 2, 3, 4] + 5
    model = MLPRegressor((), solver="lbfgs", alpha=0, tol=1e-9, random_state=0).fit(X, y)
    assert_allclose(model.predict(X), y, atol=1e-2)


def test_a_stream_of_several_labels(iris):
    X, y = iris[0], (iris[0][:, :2] > [5.5, 3]).astype(int)
    model = MLPClassifier(learning_rate_init=0.02, random_state=0)
    for _ in range(50):
        model.partial_fit(X, y, classes=[0, 1])
    assert_array_equal(model.classes_, [0, 1])
    assert model.score(X, y) > 0.9


def test_other_layer_sizes_contradict_a_warm_start(iris):
    model = MLPClassifier(4, max_iter=1, warm_start=True, random_state=0).fit(*iris)
    with pytest.raises(ValueError, match=r"hidden_layer_sizes.*warm_start"):
        model.set_params(hidden_layer_sizes=5).fit(*iris)
