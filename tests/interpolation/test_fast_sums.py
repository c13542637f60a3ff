"""The multipole method keeps to the error that it is allowed."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import interpolation_twins as twin
from fastrbf import RBFInterpolator
from fastrbf._interpolation import surface as surface_module
from fastrbf._interpolation.kernel import Kernel, monomial_powers
from fastrbf._interpolation.multipole.fast_sum import FastSum
from twins import BASES

MANY_USES = 10**4  # so that building an operator always pays


def check(basis, beta, centers, x, allowed, gradient=False, columns=1):
    weights = np.random.default_rng(0).normal(size=(len(centers), columns))
    kernel = Kernel(basis, beta, monomial_powers(x.shape[1], -1))
    fast_sum = FastSum(kernel, centers, x, MANY_USES)
    rows = np.linspace(0, len(x) - 1, 60).astype(int)
    expected = twin.sums(basis, beta, centers, weights, x[rows], gradient).reshape(len(rows), -1)
    for error in allowed:
        result = fast_sum(weights, np.full(columns, error), gradient)
        assert abs(result[rows] - expected).max() < error * (300 if gradient else 1)
    assert any(group.operator for group in fast_sum.groups)


@pytest.mark.parametrize(
    ("ndim", "allowed"), [(1, (1e-4, 1e-10)), (2, (1e-4, 1e-9, 1e-2)), (3, (1e-3,))]
)
@pytest.mark.parametrize("gradient", [False, True], ids=["values", "gradients"])
def test_each_dimension(ndim, allowed, gradient, isa):
    centers, x = twin.layout("uniform", 3000, ndim), twin.spread(4001, ndim)
    check("thin_plate_spline", 1.0, centers, x, allowed, gradient, columns=2)


@pytest.mark.parametrize("beta", [1.0, 100.0])
@pytest.mark.parametrize("basis", BASES)
def test_each_basis(basis, beta):
    points = twin.layout("uniform", 2000, 2)
    check(basis, beta, points, points, [1e-8 * beta**1.5])


@pytest.mark.parametrize("name", twin.LAYOUTS)
def test_each_layout_in_map_coordinates(name):
    centers, x = twin.layout(name, 3000, 2), 3 * twin.layout("graded", 3000, 2)
    origin = np.array([5e5, -6e6])
    check("thin_plate_spline", 1e-4, 100 * centers + origin, 100 * x + origin, [1e-8])


def test_many_equal_queries():
    x = np.repeat([[0.25, 0.5], [0.7, 0.1]], 2000, axis=0)
    check("cubic", 1.0, twin.layout("uniform", 3000, 2), x, [1e-8])


def test_threads_change_no_bit(threads, isa):
    points = twin.layout("clusters", 8000, 2)
    kernel = Kernel("linear", 1.0, monomial_powers(2, -1))
    results = []
    for count in (1, 2):
        with threads(count):
            results.append(FastSum(kernel, points, points, MANY_USES)(points, np.full(2, 1e-8)))
    assert_array_equal(*results)


@pytest.mark.parametrize(("count", "error"), [(1500, 1e-10), (2500, 3e-7)])
def test_evaluation_keeps_within_tol(count, error, monkeypatch):
    y = twin.spread(count, 2, seed=1)
    d = np.random.default_rng(0).normal(size=(count, 2)) * [1, 1e-8]
    x = np.vstack([twin.spread(5000, 2), [[np.nan, 0], [0, np.inf], [1e30, 0]]])
    surface = RBFInterpolator(y, d)
    values, gradients = surface(x), surface.gradient(x)
    monkeypatch.setitem(surface_module._FAST_SUM_COST, 2, (0, 1))
    assert not np.array_equal(surface(x)[:-3], values[:-3])
    deviations = d.std(axis=0)
    assert_allclose(surface(x) / deviations, values / deviations, rtol=0, atol=error)
    # In deviations for each spacing of the points.
    scale = deviations[:, None] * len(y) ** 0.5
    assert_allclose(surface.gradient(x) / scale, gradients / scale, rtol=0, atol=3 * error)
