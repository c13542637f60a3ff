"""Interpolation from the nearest points."""

import numpy as np
import pytest
import scipy.interpolate
from numpy.linalg import LinAlgError
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import LinAlgWarning

import interpolation_twins as twin
from fastrbf import RBFInterpolator
from twins import BASES

pytestmark = pytest.mark.usefixtures("isa")


@pytest.mark.parametrize(("ndim", "neighbors"), [(1, 5), (2, 17), (3, 30), (4, 70)])
@pytest.mark.parametrize("kernel", BASES)
def test_each_query_gets_the_interpolant_of_its_neighbors(kernel, ndim, neighbors):
    rng = np.random.default_rng(0)
    y, d, x = twin.spread(150, ndim), rng.normal(size=(150, 2)), rng.random((5, ndim))
    smoothing, options = rng.uniform(0, 0.1, 150), {"kernel": kernel, "epsilon": 150 ** (1 / ndim)}
    surface = RBFInterpolator(y, d, neighbors, smoothing, **options)
    for point, value, gradient in zip(x[:, None], surface(x), surface.gradient(x), strict=True):
        near = np.argsort(((y - point) ** 2).sum(axis=1))[:neighbors]
        expected = twin.interpolator(y[near], d[near], smoothing[near], **options)
        assert_allclose(value, expected(point)[0], atol=1e-9)
        assert_allclose(gradient, twin.finite_differences(expected, point, 1e-6)[0], atol=1e-4)


@pytest.mark.parametrize(
    "options",
    [{"neighbors": 14}, {"neighbors": 14, "degree": -1}, {"neighbors": 1, "kernel": "linear"}],
    ids=str,
)
def test_ties_on_a_grid_are_broken_as_in_scipy(options, threads):
    y, x = twin.layout("grid", 64, 2), twin.layout("grid", 48**2, 2)
    d = np.random.default_rng(0).normal(size=len(y))
    surface = RBFInterpolator(y, d, **options)
    with threads(1):
        alone = surface(x)
    with threads(2):
        assert_array_equal(surface(x), alone)
    expected = scipy.interpolate.RBFInterpolator(y, d, **options)(x)
    assert_allclose(alone, expected, atol=1e-9)


def test_neighbors_on_one_line_are_refused():
    y = twin.layout("slanted lines and spots", 6000, 2)[50:]
    with pytest.raises(LinAlgError, match=r"full column rank.*raise `neighbors`"):
        RBFInterpolator(y, twin.waves(y), neighbors=5)(y[:100] + 1e-4)


def test_a_miss_is_reported():
    y, d = twin.spread(300, 2), np.random.default_rng(0).normal(size=300)
    surface = RBFInterpolator(y, d, neighbors=60, kernel="gaussian", epsilon=0.5)
    with pytest.warns(LinAlgWarning, match="misses its data") as caught:
        surface(y[:3])
    assert caught[0].filename == __file__
