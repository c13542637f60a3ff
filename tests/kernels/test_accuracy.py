"""The accuracy promises, on the inputs that break the usual shortcuts."""

import numpy as np
import pytest

import fastrbf
import twins
from twins import assert_close

pytestmark = pytest.mark.usefixtures("isa")


@pytest.mark.parametrize("sign", [-1, 1])
def test_exp_is_within_two_ulp(sign, dtype):
    info = np.finfo(dtype)
    if np.finfo(np.longdouble).eps >= info.eps:
        pytest.skip("no wider type to compute the reference in")
    end = float(abs(np.log(np.longdouble(info.max if sign > 0 else info.tiny))))
    end = np.nextafter(dtype(end), dtype(0))
    # Range reduction is at its worst at the odd multiples of ln(2) / 2.
    seams = np.arange(0, end, np.log(2) / 2)[:-1]
    x = np.r_[np.linspace(0, end, 200_001), np.geomspace(1e-30, 1, 5000), seams].astype(dtype)
    exact = np.exp(sign * x.astype(np.longdouble))
    error = np.abs(fastrbf.gaussian(x[None], -sign)[0] - exact) / np.spacing(exact.astype(dtype))
    assert error.max() <= 2, x[error.argmax()]


def test_exp_beyond_its_range(dtype):
    info = np.finfo(dtype)
    x = np.array([[0.01 - np.log(info.tiny), 800, 1e5, 1e10, info.max, np.inf]], dtype)
    small = fastrbf.gaussian(x, 1)[0]
    assert 0 <= small[0] < info.tiny
    assert not small[1:].any()
    x[0, 0] = np.log(info.max) + 0.01
    assert np.isposinf(fastrbf.gaussian(x, -1)).all()
    assert fastrbf.gaussian(np.zeros((1, 1), dtype), 3) == 1


def test_close_float32_points():
    a, b = np.float32([[61.25, 71.5, -65.75]]), np.float32([[61.25, 71.5078125, -65.734375]])
    assert fastrbf.sqdist(a, b) == 0.00030517578125


def test_large_float64_coordinates():
    assert fastrbf.sqdist([[1e8]], [[1e8 + 1]]) == 1
    metres = np.array([[4075539.883, 931735.261, 4801629.371]])
    assert fastrbf.sqdist(metres, metres.copy()) == 0


def test_kernel_matrix_of_close_points_stays_positive_semidefinite():
    X = np.linspace(500, 501, 513, dtype=np.float32)[:, None]
    assert np.linalg.eigvalsh(fastrbf.activations(X, X, 0.5).astype(np.float64)).min() > -1e-4


@pytest.mark.parametrize("d", [2, 33, 513])
@pytest.mark.parametrize("form", ["(m,)", "(m,d)"])
def test_narrow_units_in_two_distant_clusters(d, form, dtype):
    # With two clusters, no centring brings all the data near the origin.
    offset = 1e4 if dtype == np.float32 else 1e9
    net = twins.network(40, d, 18, 3, dtype, form)
    for points in (net.X, net.centers):
        points /= 32
        points[::2] += offset
        points[1::2] -= offset
    net, y = net._replace(beta=net.beta * 1024), twins.labels("one-hot", 40, 3, dtype)
    assert_close(fastrbf.sqdist(*net[:2]), twins.sqdist(*net[:2]), dtype, relative=True)
    assert_close(fastrbf.activations(*net[:3]), twins.activations(*net[:3]), dtype)
    twins.assert_forward(fastrbf.forward(*net), net, dtype)
    twins.assert_backward(fastrbf.backward(*net[:4], y), net, y, dtype)
    twins.assert_loss_and_grad(fastrbf.loss_and_grad(net.X, y, *net[1:]), net, y, dtype)


@pytest.mark.parametrize("d", [3, 600])
def test_distances_to_self_are_symmetric_with_a_zero_diagonal(d, dtype):
    X = twins.network(70, d, 1, 1, dtype).X + 1000
    D = fastrbf.sqdist(X, X.copy())
    assert np.array_equal(D, D.T)
    assert not D.diagonal().any()


@pytest.mark.parametrize("n", [1, 13])
def test_200000_features(n, dtype):
    # Equal terms round the same way each time, which is the worst case for drift.
    d = 200_000
    X, centers = np.full((n, d), 0.3, dtype), np.zeros((3, d), dtype)
    exact = np.full((n, 3), d * float(X[0, 0]) ** 2)
    assert_close(fastrbf.sqdist(X, centers), exact, dtype, relative=True)
    beta = 2.0**-14
    for form in (beta, np.full((1, d), beta, dtype)):
        assert_close(fastrbf.activations(X, centers, form), np.exp(-beta * exact), dtype)


def test_sums_over_ten_million_rows_do_not_drift(dtype):
    net, y, repeats = twins.network(4, 1, 2, 1, dtype), twins.labels("real", 4, 1, dtype), 2_500_000
    X, targets = np.tile(net.X, (repeats, 1)), np.tile(y, (repeats, 1))
    actual = fastrbf.loss_and_grad(X, targets, *net[1:], loss="squared")
    twins.assert_loss_and_grad(actual, net, y, dtype, loss="squared")

    sums = fastrbf.backward(X, *net[1:4], targets)
    means = twins.Gradients(sums.inputs[-4:], *(total / dtype(repeats) for total in sums[1:]))
    twins.assert_backward(means, net, y, dtype)


@pytest.mark.parametrize("form", twins.BETA_FORMS)
def test_negative_beta_is_computed(form, dtype):
    net, G = twins.network(20, 3, 7, 2, dtype, form), twins.labels("real", 20, 2, dtype)
    net = net._replace(beta=net.beta / dtype(-8))
    assert_close(fastrbf.activations(*net[:3]), twins.activations(*net[:3]), dtype)
    twins.assert_forward(fastrbf.forward(*net), net, dtype)
    twins.assert_backward(fastrbf.backward(*net[:4], G), net, G, dtype)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("n", [2, 70])
@pytest.mark.parametrize("form", ["(m,)", "(m,d)"])
@pytest.mark.parametrize("name", twins.Network._fields)
def test_nan_and_infinity_reach_only_what_depends_on_them(name, form, n, dtype):
    for value in (np.inf, -np.inf, np.nan):
        net = twins.network(n, 3, 19, 3, dtype, form)
        getattr(net, name).flat[-1] = value
        assert_close(fastrbf.sqdist(*net[:2]), twins.sqdist(*net[:2]), dtype, relative=True)
        assert_close(fastrbf.activations(*net[:3]), twins.activations(*net[:3]), dtype)
        twins.assert_forward(fastrbf.forward(*net), net, dtype)
    # Gradients are checked for NaN only: with infinity they depend on the order of the factors.
    G = twins.labels("real", n, 3, dtype)
    twins.assert_backward(fastrbf.backward(*net[:4], G), net, G, dtype)


def test_gaussian_keeps_nan_in_its_place(dtype):
    D = np.ones((3, 19), dtype)
    D[1, 4], D[2, 18] = np.nan, np.inf
    assert_close(fastrbf.gaussian(D, 0.5), twins.gaussian(D, 0.5), dtype)
