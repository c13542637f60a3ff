"""A plain float64 NumPy twin of each kernel, and the means to compare a kernel with its twin."""

from collections import namedtuple

import numpy as np

Gradients = namedtuple("Gradients", "inputs centers beta weights bias")
Network = namedtuple("Network", "X centers beta weights bias")

BETA_FORMS = ["scalar", "(m,)", "(m,1)", "(1,d)", "(m,d)"]
LABEL_FORMS = [
    ("softmax", "indices"),
    ("softmax", "one-hot"),
    ("softmax", "soft"),
    ("logistic", "one-hot"),
    ("logistic", "soft"),
    ("squared", "real"),
]


def _matern(q, twice_nu):
    s = np.sqrt(twice_nu * q)
    return s, np.exp(-s)


def _matern32(q):
    s, decay = _matern(q, 3)
    return (1 + s) * decay, -3 * decay / 2


def _matern52(q):
    s, decay = _matern(q, 5)
    return (1 + s + s**2 / 3) * decay, -5 * (1 + s) * decay / 6


def _off_center(q):
    return np.where(q == 0, 1, q)


# Each gives the value and the derivative by q. One that is infinite at 0 counts as 0 there.
BASES = {
    "gaussian": lambda q: (np.exp(-q), -np.exp(-q)),
    "matern12": lambda q: (
        np.exp(-np.sqrt(q)),
        (q != 0) * np.exp(-np.sqrt(q)) / np.sqrt(_off_center(q)) / -2,
    ),
    "matern32": _matern32,
    "matern52": _matern52,
    "inverse_quadratic": lambda q: (1 / (1 + q), -1 / (1 + q) ** 2),
    "inverse_multiquadric": lambda q: (1 / np.sqrt(1 + q), -0.5 / (1 + q) ** 1.5),
    "multiquadric": lambda q: (-np.sqrt(1 + q), -0.5 / np.sqrt(1 + q)),
    "linear": lambda q: (-np.sqrt(q), (q != 0) / np.sqrt(_off_center(q)) / -2),
    "thin_plate_spline": lambda q: (
        q * np.log(_off_center(q)) / 2,
        (q != 0) * (np.log(_off_center(q)) + 1) / 2,
    ),
    "cubic": lambda q: (q**1.5, 1.5 * np.sqrt(q)),
    "quintic": lambda q: (-(q**2.5), -2.5 * q**1.5),
}


def _double(*arrays):
    return [np.asarray(array, np.float64) for array in arrays]


def _as_matrix(beta):
    return beta if beta.ndim == 2 else beta.reshape(-1, 1)


def _exponents(X, centers, beta):
    X, centers, beta = _double(X, centers, beta)
    rows = [(_as_matrix(beta) * (x - centers) ** 2).sum(axis=1) for x in X]
    return np.reshape(rows, (len(X), len(centers)))


def sqdist(X, centers):
    return _exponents(X, centers, 1)


def gaussian(sq_distances, beta):
    sq_distances, beta = _double(sq_distances, beta)
    return np.exp(-beta * sq_distances)


def activations(X, centers, beta, basis="gaussian"):
    return BASES[basis](_exponents(X, centers, beta))[0]


def forward(X, centers, beta, weights, bias=None, basis="gaussian"):
    weights, bias = _double(weights, 0 if bias is None else bias)
    return activations(X, centers, beta, basis) @ weights + bias


def backward(X, centers, beta, weights, grad_output, term=np.positive, basis="gaussian"):
    """With ``term=np.abs``, sum the terms' sizes: the scale of each gradient's rounding error."""
    X, centers, beta, weights, G = _double(X, centers, beta, weights, grad_output)
    (H, slope), B, G = BASES[basis](_exponents(X, centers, beta)), _as_matrix(beta), term(G)
    pull = -slope * (_as_matrix(G) @ _as_matrix(term(weights)).T)
    d_inputs, d_centers, d_beta = np.zeros(X.shape), *np.zeros((2, *centers.shape))
    for i, x in enumerate(X):
        shift = 2 * pull[i, :, None] * B * (x - centers)
        d_inputs[i] = term(-shift).sum(axis=0)
        d_centers += term(shift)
        d_beta += term(-pull[i, :, None] * (x - centers) ** 2)
    shared = tuple(axis for axis in (0, 1) if B.shape[axis] == 1)
    d_beta = d_beta.sum(axis=shared).reshape(beta.shape)
    return Gradients(d_inputs, d_centers, d_beta, term(H).T @ G, G.sum(axis=0))


def loss_and_grad(
    X,
    y,
    centers,
    beta,
    weights,
    bias=None,
    *,
    loss="softmax",
    sample_weight=None,
    term=np.positive,
    basis="gaussian",
):
    outputs = forward(X, centers, beta, weights, bias, basis)
    y, share = _double(y, np.ones(len(outputs)) if sample_weight is None else sample_weight)
    z, share = _as_matrix(outputs), share[:, None] / share.sum()
    y = np.eye(z.shape[1])[y.astype(int)] if loss == "softmax" and y.ndim == 1 else _as_matrix(y)
    if loss == "softmax":
        log_p = z - np.logaddexp.reduce(z, axis=1, keepdims=True)
        losses, slope = -y * log_p, np.exp(log_p) * y.sum(axis=1, keepdims=True) - y
    elif loss == "logistic":
        losses, slope = np.logaddexp(0, z) - y * z, np.exp(-np.logaddexp(0, -z)) - y
    else:
        losses, slope = (z - y) ** 2 / 2, z - y
    gradients = backward(
        X, centers, beta, weights, (share * slope).reshape(outputs.shape), term, basis
    )
    return float((share * losses).sum()), gradients._replace(inputs=None)


def grid_centers(X, n_centers):
    (X,) = _double(X)
    return X.min(0) + np.arange(n_centers)[:, None] * (X.max(0) - X.min(0)) / n_centers


def numeric_gradient(f, array, step=1e-5):
    """Central differences of the scalar ``f(array)`` for each entry of `array`."""
    array = np.array(array, np.float64)
    gradient = np.empty_like(array)
    for index in np.ndindex(array.shape):
        nudge = np.zeros_like(array)
        nudge[index] = step
        gradient[index] = (f(array + nudge) - f(array - nudge)) / (2 * step)
    return gradient


# Problems


def network(n, d, m, k, dtype=np.float64, beta="(m,)", seed=0):
    """Random arguments for `forward`, with exponents and outputs of order 1 at every size."""
    rng = np.random.default_rng(seed)
    shape = dict(zip(BETA_FORMS, [(), (m,), (m, 1), (1, d), (m, d)], strict=True))[beta]
    arrays = (
        rng.normal(size=(n, d)),
        rng.normal(size=(m, d)),
        rng.uniform(0.2, 0.8, shape) / max(d, 1),
        rng.normal(size=(m, k)) / max(m, 1) ** 0.5,
        rng.normal(size=k),
    )
    return Network(*(np.asarray(array, dtype) for array in arrays))


def labels(form, n, k, dtype=np.float64):
    rng = np.random.default_rng(1)
    if form == "indices":
        return rng.integers(k, size=n)
    if form == "one-hot":
        return np.eye(k, dtype=dtype)[rng.integers(k, size=n)]
    if form == "soft":
        return rng.dirichlet(np.ones(k), n).astype(dtype)
    return rng.normal(size=(n, k)).astype(dtype)


# Comparisons, at the promised accuracy


def tolerance(dtype):
    return 1e-4 if dtype == np.float32 else 1e-12


def assert_close(actual, expected, dtype, scale=1.0, relative=False):
    """Check dtype, shape and values; NaN and infinity must be in the same places."""
    assert np.asarray(actual).dtype == dtype
    assert np.shape(actual) == np.shape(expected)
    rtol, atol = (tolerance(dtype), 0) if relative else (0, tolerance(dtype) * scale)
    np.testing.assert_allclose(actual, expected, rtol=rtol, atol=atol)


def _largest(array):
    return np.max(array, initial=0, where=np.isfinite(array))


def assert_forward(actual, net, dtype, basis="gaussian"):
    # Each activation's error reaches the output through its weight.
    scale = np.abs(net.weights).sum(axis=0) + np.abs(0 if net.bias is None else net.bias)
    if basis != "gaussian":
        scale = scale * max(_largest(np.abs(activations(*net[:3], basis))), 1)
    assert_close(actual, forward(*net, basis), dtype, _largest(scale))


def assert_gradients(actual, expected, sizes, dtype):
    assert actual._fields == Gradients._fields
    for got, wanted, size in zip(actual, expected, sizes, strict=True):
        if wanted is None:
            assert got is None
        else:
            assert_close(got, wanted, dtype, _largest(size))


def assert_backward(actual, net, grad_output, dtype, basis="gaussian"):
    arguments = (*net[:4], grad_output)
    expected, sizes = (backward(*arguments, term, basis) for term in (np.positive, np.abs))
    assert_gradients(actual, expected, sizes, dtype)


def loss_and_grad_check(net, y, dtype, **options):
    """A function that asserts a result to be right. The twin runs once for all its calls."""
    value, expected = loss_and_grad(net.X, y, *net[1:], **options)
    _, sizes = loss_and_grad(net.X, y, *net[1:], **options, term=np.abs)

    def check(actual):
        assert isinstance(actual[0], float)
        np.testing.assert_allclose(actual[0], value, rtol=tolerance(dtype), atol=tolerance(dtype))
        assert_gradients(actual[1], expected, sizes, dtype)

    return check


def assert_loss_and_grad(actual, net, y, dtype, **options):
    loss_and_grad_check(net, y, dtype, **options)(actual)
