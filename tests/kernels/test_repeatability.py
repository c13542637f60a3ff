"""A row's result is the same bits whatever the other rows and the thread count."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from threadpoolctl import ThreadpoolController

import fastrbf
import twins

pytestmark = [
    pytest.mark.usefixtures("isa"),
    pytest.mark.parametrize("form", ["(m,)", "(m,d)"]),
]

# Each is enough work to be shared among threads.
SHAPES = [(3000, 7, 130, 3), (70, 17, 20000, 2), (2, 33, 20000, 5), (130, 1100, 65, 1)]
SHAPES += [(300, 259, 131, 2), (9, 257, 6200, 2)]  # expanded distances


@pytest.fixture
def threads(isa):
    controller = ThreadpoolController()
    return lambda count: controller.limit(limits=count, user_api="openmp")


def row_results(net):
    D = fastrbf.sqdist(net.X, net.centers)
    return D, fastrbf.gaussian(D, 0.01), fastrbf.activations(*net[:3]), fastrbf.forward(*net)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_rows_depend_on_neither_threads_nor_other_rows(shape, form, dtype, threads):
    net = twins.network(*shape, dtype, form)
    with threads(1):
        expected = row_results(net)
    for count, rows in [
        (2, slice(None)),
        (3, slice(None)),
        (1, slice(1)),
        (2, slice(-1, None)),
        (2, slice(1, 4)),
        (2, slice(1, 20)),
    ]:
        with threads(count):
            actual = row_results(net._replace(X=net.X[rows]))
        for got, wanted in zip(actual, expected, strict=True):
            assert np.array_equal(got, wanted[rows]), (count, rows)


def test_input_gradients_depend_on_neither_threads_nor_other_rows(form, dtype, threads):
    net, G = twins.network(3000, 7, 130, 3, dtype, form), twins.labels("real", 3000, 3, dtype)
    with threads(1):
        expected = fastrbf.backward(*net[:4], G).inputs
    for rows in (slice(None), slice(77, 78), slice(5, 100)):
        with threads(3):
            actual = fastrbf.backward(net.X[rows], *net[1:4], G[rows]).inputs
        assert_array_equal(actual, expected[rows])


def test_threaded_gradients_are_right_and_repeat(form, dtype, threads):
    net, y = twins.network(1000, 7, 300, 3, dtype, form), twins.labels("indices", 1000, 3)
    with threads(3):
        first, *others = [fastrbf.loss_and_grad(net.X, y, *net[1:]) for _ in range(4)]
    twins.assert_loss_and_grad(first, net, y, dtype)
    for loss, gradients in others:
        assert loss == first[0]
        for got, wanted in zip(gradients[1:], first[1][1:], strict=True):
            assert_array_equal(got, wanted)


@pytest.mark.parametrize(
    "shape", [(20_011, 3, 40, 2), (1, 5, 30_000, 2), (3001, 35, 53, 3)], ids=str
)
def test_gradients_repeat_whichever_thread_gets_a_piece(shape, form, dtype, threads):
    net, y = twins.network(*shape, dtype, form), twins.labels("indices", shape[0], shape[3])
    assert_right = twins.loss_and_grad_check(net, y, dtype)
    for count in (2, 7):
        with threads(count):
            first, *others = [fastrbf.loss_and_grad(net.X, y, *net[1:]) for _ in range(5)]
        assert_right(first)
        for loss, gradients in others:
            assert loss == first[0]
            assert all(map(np.array_equal, gradients[1:], first[1][1:], strict=True))
