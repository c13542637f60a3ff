"""Gradients against the twins, finite differences and TensorFlow."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fastrbf
import twins

pytestmark = pytest.mark.usefixtures("isa")

SHAPES = [
    *[(n, 3, 17, 2) for n in (1, 15, 16, 17, 63, 64, 65, 129, 300)],
    *[(17, 2, m, 3) for m in (1, 3, 15, 16, 65, 700, 5000)],
    *[(15, d, 19, 2) for d in (1, 7, 16, 17, 33, 513, 1100)],
    *[(13, 7, 35, k) for k in (1, 4, 5, 6, 7, 26)],
    (5000, 2, 3, 2),
    (3, 2, 40000, 2),
    (2, 513, 130, 3),
    (129, 17, 130, 26),
]
# The shapes take the forms of beta in turn; the largest also take each one.
CASES = [(shape, twins.BETA_FORMS[i % 5]) for i, shape in enumerate(SHAPES)]
CASES = sorted({*CASES, *((shape, form) for shape in SHAPES[-3:] for form in ("(m,)", "(m,d)"))})


def check_loss(net, y, dtype, **options):
    actual = fastrbf.loss_and_grad(net.X, y, *net[1:], **options)
    twins.assert_loss_and_grad(actual, net, y, dtype, **options)


@pytest.mark.parametrize(
    ("shape", "form"), [*CASES, ((0, 3, 5, 2), "(m,)"), ((4, 0, 5, 2), "(m,)")], ids=str
)
def test_backward(shape, form, dtype):
    net = twins.network(*shape, dtype, form)
    G = twins.labels("real", shape[0], shape[3], dtype)
    twins.assert_backward(fastrbf.backward(*net[:4], G), net, G, dtype)


@pytest.mark.parametrize(("shape", "form"), CASES, ids=str)
def test_loss_on_ragged_shapes(shape, form, dtype):
    n, _, _, k = shape
    loss, labels = ("softmax", "indices") if k > 1 else ("squared", "real")
    check_loss(twins.network(*shape, dtype, form), twins.labels(labels, n, k), dtype, loss=loss)


@pytest.mark.parametrize(("loss", "labels"), twins.LABEL_FORMS)
def test_every_loss_label_form_and_beta(loss, labels, dtype):
    y = twins.labels(labels, 70, 5, dtype)
    for form in twins.BETA_FORMS:
        for sample_weight in (None, np.arange(70) % 4 * 0.75):
            net = twins.network(70, 3, 19, 5, dtype, form)
            check_loss(net, y, dtype, loss=loss, sample_weight=sample_weight)


@pytest.mark.parametrize("loss", ["logistic", "squared"])
@pytest.mark.parametrize("bias", [None, 0.5])
def test_vector_weights(loss, bias, dtype):
    net = twins.network(21, 3, 6, 1, dtype)
    net, y = net._replace(weights=net.weights[:, 0], bias=bias), np.linspace(0, 1, 21, dtype=dtype)
    check_loss(net, y, dtype, loss=loss)
    twins.assert_backward(fastrbf.backward(*net[:4], y), net, y, dtype)


def test_defaults_are_softmax_and_no_bias(dtype):
    net, y = twins.network(21, 3, 6, 4, dtype)._replace(bias=None), twins.labels("indices", 21, 4)
    twins.assert_loss_and_grad(fastrbf.loss_and_grad(net.X, y, *net[1:4]), net, y, dtype)


@pytest.mark.parametrize("loss", ["softmax", "logistic"])
def test_huge_logits_do_not_overflow(loss, dtype):
    net = twins.network(21, 3, 6, 3, dtype)._replace(bias=np.array([2000, 0, -2000], dtype))
    check_loss(net, twins.labels("one-hot", 21, 3), dtype, loss=loss)


def test_sample_weights_count_as_repeats(dtype):
    net, y = twins.network(21, 3, 6, 3, dtype), twins.labels("indices", 21, 3)
    counts = np.arange(21) % 3
    actual = fastrbf.loss_and_grad(net.X, y, *net[1:], sample_weight=counts)
    repeated = net._replace(X=net.X.repeat(counts, axis=0))
    twins.assert_loss_and_grad(actual, repeated, y.repeat(counts), dtype)


def assert_matches_differences(gradients, objective, net):
    for name, gradient in zip(net._fields, gradients, strict=True):
        if gradient is not None:
            numeric = twins.numeric_gradient(
                lambda value, name=name: objective(net._replace(**{name: value})),
                getattr(net, name),
            )
            assert_allclose(gradient, numeric, rtol=1e-6, atol=1e-8, err_msg=name)


@pytest.mark.parametrize("form", twins.BETA_FORMS)
def test_backward_matches_finite_differences(form):
    net, G = twins.network(7, 3, 5, 2, beta=form), twins.labels("real", 7, 2)
    gradients = fastrbf.backward(*net[:4], G)
    assert_matches_differences(gradients, lambda net: (fastrbf.forward(*net) * G).sum(), net)


@pytest.mark.parametrize("form", twins.BETA_FORMS)
@pytest.mark.parametrize(("loss", "labels"), twins.LABEL_FORMS)
def test_loss_matches_finite_differences(loss, labels, form):
    net, y = twins.network(7, 2, 4, 3, beta=form), twins.labels(labels, 7, 3)

    def call(net):
        return fastrbf.loss_and_grad(net.X, y, *net[1:], loss=loss, sample_weight=np.arange(7))

    assert_matches_differences(call(net)[1], lambda net: call(net)[0], net)


@pytest.mark.parametrize("form", twins.BETA_FORMS)
def test_a_row_on_a_centre_does_not_move_it(form, dtype):
    net = twins.network(1, 3, 5, 2, dtype, form)
    net.X[0] = net.centers[2]
    for gradients in (
        fastrbf.backward(*net[:4], [[1.0, -2.0]]),
        fastrbf.loss_and_grad(net.X, [1], *net[1:])[1],
    ):
        assert all(np.isfinite(g).all() for g in gradients if g is not None)
        assert not gradients.centers[2].any()


@pytest.mark.parametrize("name", ["two_blobs", "iris"])
def test_retraces_tensorflow_descent(name):
    run = json.loads((Path(__file__).parents[1] / "data/tensorflow_descent.json").read_text())[name]
    state = {key: np.array(value) for key, value in run["start"].items()}

    def check(actual, expected):
        assert_allclose(actual, expected, rtol=0, atol=1e-9)

    loss, gradients = fastrbf.loss_and_grad(run["X"], run["y"], run["centers"], **state)
    check(loss, run["start_loss"])
    for key in state:
        check(getattr(gradients, key), run["start_gradient"][key])
    for expected in run["loss_after_each_step"]:
        for key in state:
            state[key] -= run["learning_rate"] * getattr(gradients, key)
        loss, gradients = fastrbf.loss_and_grad(run["X"], run["y"], run["centers"], **state)
        check(loss, expected)
    for key in state:
        check(state[key], run["end"][key])
    check(fastrbf.forward(run["X"], run["centers"], **state), run["end"]["logits"])


@pytest.mark.parametrize("place", [0, -1])
def test_an_infinity_stays_one_wherever_its_row_lies(place, dtype):
    X, grad_output = np.ones((3, 1), dtype), np.ones(3)
    grad_output[place] = np.inf
    gradients = fastrbf.backward(X, 0 * X[:1], 1.0, [1.0], grad_output)
    assert gradients.bias == gradients.weights[0] == gradients.centers[0, 0] == np.inf
