"""The direct solve and direct sums, against the plain equations."""

import numpy as np
import pytest
import scipy.interpolate
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import LinAlgWarning

import interpolation_twins as twin
from fastrbf import RBFInterpolator
from fastrbf._interpolation import dense
from twins import BASES

pytestmark = pytest.mark.usefixtures("isa")
X = np.random.default_rng(1).uniform(-0.1, 1.1, (37, 2))


@pytest.mark.parametrize("count", [11, 200], ids=["core", "lapack"])
@pytest.mark.parametrize("kernel", BASES)
def test_values_and_gradients(kernel, count):
    y = twin.spread(count, 2)
    d, options = twin.waves(y), {"kernel": kernel, "epsilon": count**0.5}
    surface, expected = RBFInterpolator(y, d, **options), twin.interpolator(y, d, **options)
    assert_allclose(surface(X), expected(X), atol=1e-8)
    assert_allclose(surface(y), d, atol=1e-9)
    assert_allclose(surface.gradient(X), twin.finite_differences(expected, X), atol=1e-4)
    assert np.isfinite(surface.gradient(y)).all()


@settings(
    max_examples=40,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
@given(
    count=st.integers(25, 190),
    ndim=st.integers(1, 5),
    columns=st.integers(1, 7),
    kernel=st.sampled_from(sorted(BASES)),
    extra_degree=st.booleans(),
    seed=st.integers(0, 1000),
)
def test_any_shape(count, ndim, columns, kernel, extra_degree, seed):
    rng = np.random.default_rng(seed)
    y, d = twin.spread(count, ndim, seed), rng.normal(size=(count, columns))
    degree = min(2, twin.LEAST_DEGREE.get(kernel, 0) + extra_degree)
    options = {"kernel": kernel, "epsilon": 2.0, "degree": degree}
    options["smoothing"] = rng.uniform(0.01, 1, count)
    surface, expected = RBFInterpolator(y, d, **options), twin.interpolator(y, d, **options)
    x = rng.random((seed % 19, ndim))
    assert_allclose(surface(x), expected(x), atol=1e-8)
    assert_allclose(surface.gradient(x), twin.finite_differences(expected, x, 1e-6), atol=1e-3)


@pytest.mark.parametrize("count", [20, 200], ids=["core", "lapack"])
@pytest.mark.parametrize("options", [{"degree": -1}, {"smoothing": -0.3}], ids=str)
def test_indefinite_systems(options, count):
    y = twin.spread(count, 2)
    d = np.column_stack([twin.waves(y), y[:, 0] ** 2])
    expected = twin.interpolator(y, d, **options)(X)
    assert_allclose(RBFInterpolator(y, d, **options)(X), expected, atol=1e-8)


def test_factorising_in_panels(monkeypatch):
    monkeypatch.setattr(dense, "_PANEL", 64)
    monkeypatch.delattr(dense.lapack, "dsysv")
    y = twin.spread(200, 2)
    d = twin.waves(y)
    assert_allclose(RBFInterpolator(y, d)(X), twin.interpolator(y, d)(X), atol=1e-10)


def test_complex_and_many_dimensional_values():
    y = twin.spread(30, 2)
    parts = np.random.default_rng(0).normal(size=(2, 30, 3, 4))
    surface, plain = RBFInterpolator(y, parts[0] + 1j * parts[1]), RBFInterpolator(y, parts[1])
    assert surface(X).shape == (len(X), 3, 4)
    assert surface.gradient(X).shape == (len(X), 3, 4, 2)
    assert surface.gradient(X[:0]).shape == (0, 3, 4, 2)
    assert_allclose(surface(X).imag, plain(X), atol=1e-10)
    assert_allclose(surface.gradient(X), twin.finite_differences(surface, X, 1e-6), atol=1e-5)


@pytest.mark.parametrize("neighbors", [None, 12, np.inf])
def test_the_attributes_are_scipys(neighbors):
    y = twin.spread(30, 3)
    arguments = (y, np.exp(1j * y), neighbors, 0.5, "Cubic", 3, 2)
    ours, theirs = RBFInterpolator(*arguments), scipy.interpolate.RBFInterpolator(*arguments)
    for name in "y d d_shape neighbors smoothing kernel epsilon powers".split():  # noqa: SIM905
        assert_array_equal(getattr(ours, name), getattr(theirs, name), name)
    assert np.dtype(ours.d_dtype) == theirs.d_dtype
    assert_allclose(ours(y + 0.01), theirs(y + 0.01), atol=1e-10)


@pytest.mark.parametrize("neighbors", [None, 15])
def test_repeated_points_get_their_mean(neighbors):
    y = twin.spread(40, 2)
    y[0, 0] = 0.0
    d, twins = twin.waves(y), y[:10].copy()
    twins[0, 0] = -0.0
    d_repeated = np.r_[d[:10] - 1, d[10:], d[:10] + 3, d[:10] - 2]
    surface = RBFInterpolator(np.vstack([y, twins, twins]), d_repeated, neighbors)
    assert_allclose(surface(X), RBFInterpolator(y, d, neighbors)(X), atol=1e-10)
    assert len(surface.y) == len(surface.d) == len(surface.smoothing) == 60


@pytest.mark.parametrize("neighbors", [None, 15])
def test_smoothed_repeats_give_scipys_surface(neighbors):
    rng = np.random.default_rng(0)
    y, d = np.tile(twin.spread(20, 2), (3, 1)), rng.normal(size=60)
    smoothing = rng.uniform(0.001, 0.1, 60) * (np.arange(60) >= 7)
    expected = scipy.interpolate.RBFInterpolator(y, d, neighbors, smoothing)(X)
    assert_allclose(RBFInterpolator(y, d, neighbors, smoothing)(X), expected, atol=1e-10)


def test_a_huge_smoothing_removes_its_point():
    y = np.vstack([[[-1, -1], [2, -1], [0, 2]], twin.spread(30, 2)])
    d, smoothing = twin.waves(y), np.r_[np.full(3, 1e30), np.zeros(30)]
    expected = RBFInterpolator(y[3:], d[3:])(X)
    assert_allclose(RBFInterpolator(y, d, smoothing=smoothing)(X), expected, atol=1e-10)


@pytest.mark.parametrize(("offset", "scale"), [(1e9, 1), (0, 1e-200), (0, 1e200), (3, 0)])
def test_values_of_any_size(offset, scale):
    y = twin.spread(50, 2)
    expected = offset + scale * RBFInterpolator(y, twin.waves(y))(X)
    assert_allclose(RBFInterpolator(y, offset + scale * twin.waves(y))(X), expected, rtol=1e-10)


@pytest.mark.parametrize("count", [100, 300], ids=["core", "lapack"])
def test_a_miss_is_reported_with_its_size(count):
    y, d = twin.spread(count, 2), np.random.default_rng(0).normal(size=count)
    with pytest.warns(LinAlgWarning, match="misses its data.*`smoothing`.*`epsilon`") as caught:
        surface = RBFInterpolator(y, d, kernel="gaussian", epsilon=0.5)
    reported = float(str(caught[0].message).split("up to ")[1].split()[0])
    assert 0.2 < reported / (abs(surface(y) - d).max() / d.std()) < 5
    assert caught[0].filename == __file__


def test_a_query_depends_on_neither_threads_nor_other_queries(threads):
    y, x = twin.spread(300, 2), twin.spread(3001, 2)
    surface = RBFInterpolator(y, twin.waves(y))
    with threads(1):
        expected = surface(x)
    with threads(2):
        assert_array_equal(surface(x), expected)
    assert_array_equal(surface(x[5:6]), expected[5:6])
