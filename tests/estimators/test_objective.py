"""The loss and gradient that the solvers see, and Adam's epoch."""

import math
from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from fastrbf import MLPClassifier, MLPRegressor, RBFClassifier, RBFRegressor
from fastrbf._estimators.inputs import training_data
from fastrbf._estimators.rbf import rbf_options
from fastrbf._models.history import History
from fastrbf._training.gradient.adam import run_adam
from fastrbf._training.gradient.mlp import MLPParameters
from fastrbf._training.gradient.monitor import Monitor
from fastrbf._training.gradient.rbf import RBFParameters
from fastrbf._training.gradient.solvers import objective
from fastrbf._training.options import configure
from fastrbf._training.start import mlp, rbf


def problem(kind, n=40, d=3):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, d)) * rng.uniform(0.5, 2, d) + 3
    targets = {
        "binary": np.arange(n) % 2,
        "classes": np.arange(n) % 3,
        "labels": rng.integers(2, size=(n, 3)),
        "values": rng.normal(5, 2, size=(n, 2)),
    }
    return X, targets[kind], rng.uniform(0.5, 2, n)


def moved_net(estimator, X, y, weights):
    """The network that a fit starts from, moved off the zeros that would hide faults."""
    rng = np.random.default_rng(1)
    data = training_data(estimator, estimator._task(), None, X, y, weights)
    if hasattr(estimator, "hidden_layer_sizes"):
        config = estimator._config(None)
        net = MLPParameters(mlp.new_network(data, config, rng))
    else:
        config = configure(rbf_options(estimator.get_params(), data.columns), data)
        net = RBFParameters(rbf.new_network(data, data, config, rng), config)
    trained, flat = net.trained_places(), net.flat.copy()
    flat[trained] += rng.normal(size=len(trained)) * 0.2 / math.sqrt(X.shape[1])
    net.assign(flat)
    return net, data, config.solver


def assert_gradient_matches_differences(net, data, config):
    rng, start, step = np.random.default_rng(2), net.flat.copy(), 1e-6
    gradient = np.empty_like(start)
    objective(net, data, config.l2, gradient)

    def loss_at(flat):
        net.assign(flat)
        return objective(net, data, config.l2, np.empty_like(flat))

    for name, part in net.parts.items():
        for _ in range(3 if part.trained and part.start.size else 0):
            direction = np.zeros_like(start)
            direction[net.places[name]] = rng.normal(size=part.start.size)
            slope = (loss_at(start + step * direction) - loss_at(start - step * direction)) / 2
            assert gradient @ direction == pytest.approx(slope / step, rel=1e-5, abs=1e-8), name
        assert not (part.trained and part.start.size) or gradient[net.places[name]].any(), name


@pytest.mark.parametrize("input_map", ["learned", "standard"])
@pytest.mark.parametrize("widths", ["feature", "unit", "shared"])
@pytest.mark.parametrize(
    "options", [{}, {"normalize": True}, {"learn_centers": False}, {"learn_widths": False}], ids=str
)
def test_rbf_gradient(isa, input_map, widths, options):
    for model, kind in (RBFClassifier, "classes"), (RBFRegressor, "values"):
        estimator = model(
            7, solver="lbfgs", alpha=0.3, input_map=input_map, widths=widths, **options
        )
        assert_gradient_matches_differences(*moved_net(estimator, *problem(kind)))


@pytest.mark.parametrize(
    ("units", "d", "options"),
    [
        (5, 300, {}),
        (5, 300, {"learn_centers": False}),
        (1700, 3, {"centers": "grid"}),
        (1700, 3, {"centers": "grid", "normalize": True, "widths": "unit"}),
    ],
    ids=str,
)
def test_rbf_gradient_with_a_projection_or_many_units(isa, units, d, options):
    options = {"solver": "lbfgs", "input_map": "learned", "widths": "feature"} | options
    estimator = RBFClassifier(units, **options)
    assert_gradient_matches_differences(*moved_net(estimator, *problem("classes", d=d)))


@pytest.mark.parametrize("activation", ["relu", "logistic", "tanh", "identity"])
@pytest.mark.parametrize("kind", ["binary", "classes", "labels", "values"])
def test_mlp_gradient(isa, activation, kind):
    model = MLPRegressor if kind == "values" else MLPClassifier
    estimator = model((19, 5), activation, solver="lbfgs", alpha=0.3)
    assert_gradient_matches_differences(*moved_net(estimator, *problem(kind)))


def plain_adam_epoch(net, data, plan):
    """One epoch in the rows' order at a constant rate, without L2; returns the mean loss."""
    mean, square, steps = np.zeros_like(net.flat), np.zeros_like(net.flat), 0
    (b1, b2), total = plan.betas, 0.0
    for start in range(0, len(data.X), plan.batch_size):
        batch, gradient = data.take(slice(start, start + plan.batch_size)), np.empty_like(net.flat)
        # A row keeps its weight relative to the whole set's mean, not to its batch's.
        share = batch.weights.mean() / data.weights.mean()
        total += share * batch.mean_loss(net, gradient) * len(batch.X)
        net.network.backprop(net.flat, gradient)
        flat, steps = net.flat.copy(), steps + 1
        for name, part in net.parts.items():
            if part.trained:
                at = net.places[name]
                g = share * gradient[at]
                mean[at] = b1 * mean[at] + (1 - b1) * g
                square[at] = b2 * square[at] + (1 - b2) * g * g
                move = mean[at] / (1 - b1**steps)
                move /= np.sqrt(square[at] / (1 - b2**steps)) + plan.epsilon
                decay = part.pace.decay * plan.decay
                flat[at] -= plan.learning_rate * (part.pace.rate * move + decay * flat[at])
        net.assign(flat)
    return total / len(data.X)


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(
    "model",
    [
        RBFClassifier(200),
        MLPClassifier((200, 50), "tanh", alpha=0),
        # With this many units, threads divide them rather than the rows.
        RBFClassifier(650),
        RBFClassifier(650, learn_centers=False),
        RBFClassifier(330, input_map="standard", widths="shared"),
        RBFClassifier(330, input_map=None, widths="unit", learn_widths=False),
    ],
    ids=repr,
)
def test_adam_epoch_matches_its_twin(isa, model, threads):
    estimator = clone(model).set_params(dtype="float64", batch_size=256, learning_rate_init=0.01)
    rows = problem("classes", n=900, d=10)
    (net, data, config), (twin, *_) = (moved_net(clone(estimator), *rows) for _ in range(2))
    config = replace(config, max_iter=1, scheduled=False, shuffle=False)
    expected = plain_adam_epoch(twin, data, config)
    with threadpool_limits(threads), Monitor(net, config) as monitor:
        run_adam(data, None, monitor, History(), np.random.default_rng(0))
        assert monitor.adam.steps == 4
    np.testing.assert_allclose(net.flat, twin.flat, rtol=1e-7, atol=1e-9)
    assert monitor.losses == pytest.approx([expected], rel=1e-9)


def test_smoothing_is_a_soft_label_in_the_gradient_alone(isa):
    net, data, config = moved_net(RBFClassifier(8, dtype="float64"), *problem("classes"))
    share = config.label_smoothing
    net.smoothing = share * data.class_shares()
    soft = replace(data, y=(1 - share) * data.target_matrix() + net.smoothing)
    actual, expected = np.empty_like(net.flat), np.empty_like(net.flat)
    loss = data.mean_loss(net, actual)
    net.smoothing = None
    soft.mean_loss(net, expected)
    assert share > 0
    assert loss == data.mean_loss(net)
    np.testing.assert_allclose(actual, expected, atol=1e-14)
