"""Every basis function: its error budget, its edges, and the kernels that use it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastrbf
import twins
from fastrbf import _core

pytestmark = pytest.mark.usefixtures("isa")
each_basis = pytest.mark.parametrize("basis", twins.BASES)

DECAYING = list(twins.BASES)[:6]
# In ULP: of the value, of the slope, and the further allowance for each unit of r.
BUDGETS = {
    "gaussian": (2, 2, 0),
    "matern12": (4, 4, 1),
    "matern32": (4, 4, 2 * 3**0.5),
    "matern52": (4, 4, 2 * 5**0.5),
    "inverse_quadratic": (2, 4, 0),
    "inverse_multiquadric": (2, 8, 0),
    "multiquadric": (2, 2, 0),
    "linear": (2, 2, 0),
    "thin_plate_spline": (4, 4, 0),
    "cubic": (2, 2, 0),
    "quintic": (3, 3, 0),
}


def value_and_slope(q, basis):
    """At a distance of exactly 1 the exponent is beta, and the gradient by beta is the slope."""
    X, centers = np.ones((1, 1), q.dtype), np.zeros((len(q), 1), q.dtype)
    gradients = fastrbf.backward(X, centers, q, np.ones(len(q)), [1], basis=basis)
    return fastrbf.activations(X, centers, q, basis=basis)[0], gradients.beta


def test_every_basis_has_a_twin_and_a_budget():
    assert list(_core.engines[64].BASES) == list(twins.BASES) == list(BUDGETS)


@each_basis
def test_error_budget(basis, dtype):
    info = np.finfo(dtype)
    if np.finfo(np.longdouble).eps >= info.eps:
        pytest.skip("no wider type to compute the reference in")
    rng = np.random.default_rng(0)
    q = np.r_[
        np.geomspace(info.tiny, info.max / 8, 4000),
        np.geomspace(1e-3, 1e3, 8000),
        rng.uniform(0.25, 4, 8000),
        1 + np.arange(-50, 50) * info.eps,
    ].astype(dtype)
    *budgets, growth = BUDGETS[basis]
    exact = twins.BASES[basis](q.astype(np.longdouble))
    sizes = list(np.abs(exact))
    if basis == "thin_plate_spline":
        sizes[1] = np.abs(exact[1] - 0.5) + 0.5
    for got, wanted, size, ulp in zip(
        value_and_slope(q, basis), exact, sizes, budgets, strict=True
    ):
        normal = (size > 1e6 * info.tiny) & (size < info.max / 2)
        error = np.abs(got[normal] - wanted[normal]) / np.spacing(size[normal].astype(dtype))
        assert (error - growth * np.sqrt(q[normal])).max() <= ulp
        assert np.abs(got[size <= 1e6 * info.tiny]).max(initial=0) <= 2e6 * info.tiny


@each_basis
def test_zero_infinity_nan_and_negative_exponents(basis, dtype):
    q = np.array([0, np.nan, -0.5, -3], dtype)
    with np.errstate(invalid="ignore"):
        expected = twins.BASES[basis](q.astype(np.float64))
    assert_allclose(value_and_slope(q, basis), expected, rtol=4 * np.finfo(dtype).eps)
    far = 0 if basis in DECAYING else np.inf * np.sign(twins.BASES[basis](np.float64(9))[0])
    assert value_and_slope(np.array([np.inf], dtype), basis)[0] == far


@each_basis
@pytest.mark.parametrize(
    ("shape", "form"),
    [
        ((1, 3, 53, 2), "(m,)"),
        ((1, 3, 53, 2), "(m,d)"),
        ((37, 2, 2, 2), "(m,)"),
        ((37, 2, 1, 2), "(1,d)"),
        ((70, 19, 53, 3), "scalar"),
        ((70, 19, 53, 3), "(m,d)"),
        ((9, 260, 130, 2), "(m,)"),
    ],
    ids=str,
)
def test_kernels_match_their_twins(shape, form, basis, dtype):
    net, y = twins.network(*shape, dtype, form), twins.labels("real", shape[0], shape[3], dtype)
    net.X[-1] = net.centers[0]
    H = twins.activations(*net[:3], basis)
    twins.assert_close(fastrbf.activations(*net[:3], basis=basis), H, dtype, max(abs(H).max(), 1))
    twins.assert_forward(fastrbf.forward(*net, basis=basis), net, dtype, basis)
    twins.assert_backward(fastrbf.backward(*net[:4], y, basis=basis), net, y, dtype, basis)
    actual = fastrbf.loss_and_grad(net.X, y, *net[1:], loss="squared", basis=basis)
    twins.assert_loss_and_grad(actual, net, y, dtype, loss="squared", basis=basis)


@each_basis
@pytest.mark.parametrize(("m", "form"), [(1, "(m,)"), (71, "(m,)"), (71, "(m,d)")])
def test_a_row_has_the_same_bits_alone(m, form, basis, dtype):
    net = twins.network(75, 3, m, 2, dtype, form)
    for kernel, parameters in [(fastrbf.activations, net[1:3]), (fastrbf.forward, net[1:])]:
        alone = [kernel(row[None], *parameters, basis=basis)[0] for row in net.X]
        assert_array_equal(kernel(net.X, *parameters, basis=basis), alone)


@each_basis
@pytest.mark.parametrize("form", ["(m,)", "(m,d)"])
def test_gradients_match_finite_differences(form, basis):
    net, G = twins.network(5, 2, 3, 2, beta=form), twins.labels("real", 5, 2)
    for name, gradient in zip(net._fields, fastrbf.backward(*net[:4], G, basis=basis), strict=True):
        numeric = twins.numeric_gradient(
            lambda value, name=name: (
                fastrbf.forward(*net._replace(**{name: value}), basis=basis) * G
            ).sum(),
            getattr(net, name),
        )
        assert_allclose(gradient, numeric, rtol=1e-6, atol=1e-8, err_msg=name)


@each_basis
@pytest.mark.parametrize("form", ["(m,)", "(m,d)"])
def test_a_row_on_a_centre_adds_nothing(form, basis, dtype):
    net = twins.network(1, 3, 1, 2, dtype, form)
    gradients = fastrbf.backward(net.centers, *net[1:4], [[1, -2]], basis=basis)
    for gradient in gradients[:3]:
        assert_array_equal(gradient, 0)


@pytest.mark.parametrize("basis", DECAYING)
@pytest.mark.parametrize(("d", "m", "form"), [(3, 5, "(m,)"), (19, 9, "(m,d)"), (260, 130, "(m,)")])
def test_a_row_whose_distances_overflow_adds_nothing(d, m, form, basis, dtype):
    net, G = twins.network(11, d, m, 2, dtype, form), twins.labels("real", 11, 2, dtype)
    largest = np.finfo(dtype).max
    near = net._replace(X=net.X[:-1], centers=net.centers[:-1], beta=net.beta[:-1])
    near = near._replace(weights=net.weights[:-1])
    # With the second pair of values, x - c overflows too.
    for net.X[-1, 0], net.centers[-1, 0] in [(largest**0.6, -(largest**0.6)), (largest, -largest)]:
        got = fastrbf.backward(*net[:4], G, basis=basis)
        assert not any(gradient[-1].any() for gradient in got[:4])
        rest = twins.Gradients(*(gradient[:-1] for gradient in got[:4]), got.bias - G[-1])
        twins.assert_backward(rest, near, G[:-1], dtype, basis)
        _, got = fastrbf.loss_and_grad(net.X, G, *net[1:], loss="squared", basis=basis)
        assert all(np.isfinite(gradient).all() for gradient in got[1:])


@pytest.mark.parametrize("columns", [1, 3])
def test_a_normalised_layer_has_finite_gradients_at_a_distant_row(columns, dtype):
    net, G = twins.network(11, 3, 5, 2, dtype, "(m,d)"), twins.labels("real", 11, 2, dtype)
    net.X[-1, 0] = np.finfo(dtype).max ** 0.6
    engine = _core.engine_for(np.dtype(dtype))
    layer = engine.Radial(net.centers, net.beta[:, :columns].copy(), net.weights, net.bias, True)
    flat, by_inputs = np.empty(layer.parameter_count, dtype), np.empty_like(net.X)
    engine.Network((layer,)).evaluate(net.X, engine.Targets(G, "linear"), flat, by_inputs)
    assert np.isfinite(flat).all()
    assert np.isfinite(by_inputs).all()


@pytest.mark.parametrize("basis", ["Gaussian", "tps", None, 3, ["cubic"]], ids=str)
def test_an_unknown_basis_is_named(basis):
    net = twins.network(2, 2, 2, 2)
    with pytest.raises(ValueError, match=r"basis is .*thin_plate_spline"):
        fastrbf.activations(*net[:3], basis=basis)
    with pytest.raises(ValueError, match="basis is"):
        fastrbf.forward(*net, basis=basis)
