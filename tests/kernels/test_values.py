"""Values against the twins, on shapes either side of the vector, tile and block edges."""

import numpy as np
import pytest

import fastrbf
import twins
from twins import assert_close

pytestmark = pytest.mark.usefixtures("isa")

SHAPES = [
    *[(n, 3, 17, 2) for n in (0, 1, 15, 16, 17, 63, 64, 65, 129, 300)],
    *[(17, 2, m, 3) for m in (0, 1, 3, 15, 16, 65, 700, 5000)],
    *[(15, d, 19, 1) for d in (0, 1, 7, 16, 17, 33, 513, 1100)],
    *[(13, 7, 35, k) for k in (4, 5, 6, 7, 26)],
    (1, 1, 1, 1),
    (5000, 2, 3, 2),
    (1, 33, 5000, 5),
    (3, 513, 700, 2),
    (129, 17, 700, 26),
]


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_sqdist(shape, dtype):
    X, centers, *_ = twins.network(*shape, dtype)
    assert_close(fastrbf.sqdist(X, centers), twins.sqdist(X, centers), dtype, relative=True)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_gaussian(shape, dtype):
    for form in ("scalar", "(m,)"):
        X, centers, beta, *_ = twins.network(*shape, dtype, form)
        D = fastrbf.sqdist(X, centers)
        expected = twins.gaussian(D, beta)
        assert_close(fastrbf.gaussian(D, beta), expected, dtype)
        assert fastrbf.gaussian(D, beta, out=D) is D
        assert_close(D, expected, dtype)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_activations_and_forward(shape, dtype):
    for form in twins.BETA_FORMS:
        net = twins.network(*shape, dtype, form)
        assert_close(fastrbf.activations(*net[:3]), twins.activations(*net[:3]), dtype)
        twins.assert_forward(fastrbf.forward(*net), net, dtype)


def test_forward_without_bias_and_with_vector_weights(dtype):
    net = twins.network(20, 3, 7, 1, dtype)
    twins.assert_forward(fastrbf.forward(*net[:4]), net._replace(bias=None), dtype)
    for bias in (None, 0.5):
        net = net._replace(weights=net.weights.ravel(), bias=bias)
        twins.assert_forward(fastrbf.forward(*net), net, dtype)


def test_vector_beta_is_per_unit_when_units_and_features_are_as_many(dtype):
    X, centers, beta, *_ = twins.network(6, 4, 4, 1, dtype)
    expected = np.exp(-beta * twins.sqdist(X, centers))
    assert_close(fastrbf.activations(X, centers, beta), expected, dtype)


@pytest.mark.parametrize("m", [1, 3, 20])
def test_grid_centers(m, dtype):
    X = twins.network(30, 4, 1, 1, dtype).X
    assert_close(fastrbf.grid_centers(X, m), twins.grid_centers(X, m), dtype)


@pytest.mark.parametrize("kind", [np.int8, np.int64])
def test_grid_centers_of_integers_do_not_wrap(kind):
    X = np.array([[-100, 4], [100, 4]], kind)
    assert fastrbf.grid_centers(X, 4).tolist() == [[-100, 4], [-50, 4], [0, 4], [50, 4]]
