"""With many features and centres, distances come from products unless those would cancel."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import fastrbf
import twins
from twins import assert_close

pytestmark = pytest.mark.usefixtures("isa")


def assert_all_kernels(net, dtype):
    n, k = len(net.X), len(net.bias)
    y = twins.labels("one-hot", n, k, dtype)
    assert_close(fastrbf.sqdist(*net[:2]), twins.sqdist(*net[:2]), dtype, relative=True)
    assert_close(fastrbf.activations(*net[:3]), twins.activations(*net[:3]), dtype)
    twins.assert_forward(fastrbf.forward(*net), net, dtype)
    twins.assert_backward(fastrbf.backward(*net[:4], y), net, y, dtype)
    twins.assert_loss_and_grad(fastrbf.loss_and_grad(net.X, y, *net[1:]), net, y, dtype)


def near_the_centers(net, gaps):
    """Row i is moved to about gaps[i] from centre i, in units of the data's spread."""
    nearest = net.centers[np.arange(len(net.X)) % len(net.centers)]
    return net._replace(X=(nearest + net.X * np.reshape(gaps, (-1, 1))).astype(net.X.dtype))


@pytest.mark.parametrize(
    "shape",
    [(1, 64, 128, 2), (257, 257, 129, 3), (49, 65, 200, 2), (3, 4096, 128, 2), (5, 259, 6200, 2)],
    ids=str,
)
def test_pairs_at_every_nearness(shape, dtype):
    net = twins.network(*shape, dtype)
    assert_all_kernels(near_the_centers(net, np.geomspace(1e-6, 3, shape[0])), dtype)


@settings(max_examples=8, deadline=None, derandomize=True)
@given(
    n=st.integers(1, 70),
    d=st.integers(64, 450),
    m=st.integers(128, 200),
    offset=st.sampled_from([0, 30, 1e4]),
    dtype=st.sampled_from([np.float32, np.float64]),
)
def test_any_shape_anywhere(n, d, m, offset, dtype):
    net = near_the_centers(twins.network(n, d, m, 2, dtype), np.linspace(0, 1, n))
    assert_all_kernels(net._replace(X=net.X + offset, centers=net.centers + offset), dtype)


@pytest.mark.parametrize("gap", [1e-2, 1e-4])
def test_narrow_units_with_a_row_on_each(gap, dtype):
    net = near_the_centers(twins.network(140, 277, 140, 2, dtype), np.full(140, gap))
    assert_all_kernels(net._replace(beta=net.beta / dtype(gap**2)), dtype)


@pytest.mark.parametrize("far", [slice(1, 4), slice(None, None, 2)], ids=["a few", "half"])
def test_a_distant_cluster(far, dtype):
    net = twins.network(40, 256, 150, 3, dtype)
    for points in net[:2]:
        points[far] += 1e4 if dtype == np.float32 else 1e9
    assert_all_kernels(net, dtype)


@pytest.mark.parametrize("d", [256, 4096])
def test_equal_terms_that_all_round_the_same_way(d, dtype):
    rng = np.random.default_rng(0)
    centers = rng.normal(size=(128, d)).astype(dtype)
    centers[1:7] = rng.uniform(50, 100, (6, 1))
    X = (np.linspace(20, 200, 60)[:, None] * np.ones(d)).astype(dtype)
    assert_close(fastrbf.sqdist(X, centers), twins.sqdist(X, centers), dtype, relative=True)


@pytest.mark.parametrize("scale", [1, 1e-19, 3e17])
def test_distances_to_self_are_symmetric_with_a_zero_diagonal(scale, dtype):
    X = (twins.network(150, 263, 1, 1, dtype).X + 5) * dtype(scale)
    D = fastrbf.sqdist(X, X.copy())
    assert_array_equal(D, D.T)
    assert not D.diagonal().any()


def test_whole_numbers_give_exact_distances():
    X = np.random.default_rng(0).integers(256, size=(150, 784), dtype=np.uint8)
    assert_array_equal(fastrbf.sqdist(X[:20], X), twins.sqdist(X[:20], X))


def test_any_layout_gives_the_same_bits(dtype):
    net = near_the_centers(twins.network(101, 267, 130, 2, dtype), np.linspace(0, 1, 101))
    expected = fastrbf.activations(*net[:3]), fastrbf.forward(*net)
    for lay in (
        np.asfortranarray,
        lambda a: a.repeat(2, axis=1)[:, ::2],
        lambda a: a[::-1].copy()[::-1],
        lambda a: np.tile(a, 2)[:, :267],
    ):
        laid = net._replace(X=lay(net.X), centers=lay(net.centers))
        assert_array_equal(fastrbf.activations(*laid[:3]), expected[0])
        assert_array_equal(fastrbf.forward(*laid), expected[1])


def test_a_table_of_bytes_is_not_copied():
    table = np.random.default_rng(0).integers(256, size=(20_000, 256), dtype=np.uint8)
    tracemalloc.start()
    D = fastrbf.sqdist(table[:2], table)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < table.nbytes / 4
    assert_array_equal(D, twins.sqdist(table[:2], table))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", ["X", "centers"])
@pytest.mark.parametrize("row", [0, 1])
def test_nan_and_infinity_reach_only_what_depends_on_them(name, row, dtype):
    for value in (np.inf, -np.inf, np.nan):
        net = twins.network(9, 256, 128, 3, dtype)
        getattr(net, name)[row, 5] = value
        assert_close(fastrbf.sqdist(*net[:2]), twins.sqdist(*net[:2]), dtype, relative=True)
        twins.assert_forward(fastrbf.forward(*net), net, dtype)
