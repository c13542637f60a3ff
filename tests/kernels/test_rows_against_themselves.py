"""Where only half of the pairs are computed, the bits are those of the whole computation."""

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_limits

import fastrbf
import twins

pytestmark = pytest.mark.usefixtures("isa")


def check(X):
    copy, d = X.copy(), X.shape[1]
    out = np.full((len(X), len(X)), np.nan, fastrbf.sqdist(X[:1], X[:1]).dtype)
    assert_array_equal(fastrbf.sqdist(X, X, out=out), fastrbf.sqdist(X, copy))
    for beta in (1 / d, np.linspace(0.5, 1, d)[None] / d, np.linspace(0.5, 1, len(X)) / d):
        assert_array_equal(fastrbf.activations(X, X, beta), fastrbf.activations(X, copy, beta))
    upper = np.triu_indices(len(X), 1)
    for metric in ("euclidean", "sqeuclidean"):
        condensed = fastrbf.pdist(X, metric, out=np.full(len(upper[0]), np.nan))
        assert_array_equal(condensed, fastrbf.cdist(X, copy, metric)[upper])


@settings(
    max_examples=15,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
@given(n=st.integers(1, 300), d=st.integers(1, 80), order=st.sampled_from("CF"))
def test_any_shape(dtype, n, d, order):
    check(np.asarray(twins.network(n, d, 1, 1, dtype).X, order=order))


@pytest.mark.parametrize("threads", [1, 3])
def test_many_features_with_repeated_rows(threads, dtype):
    X = twins.network(290, 1900, 1, 1, dtype).X  # too many for one sweep of panels in float64
    X[[7, 200, 289]] = X[100]
    with threadpool_limits(threads, "openmp"):
        assert_array_equal(fastrbf.sqdist(X, X), fastrbf.sqdist(X, X.copy()))
        assert_array_equal(fastrbf.pdist(X), fastrbf.cdist(X, X.copy())[np.triu_indices(290, 1)])


def test_views_that_only_start_together_are_not_taken_for_equal():
    square = twins.network(120, 120, 1, 1).X
    for A, B in [(square, square.T), (square[:60], square[::2]), (square, square[:70])]:
        twins.assert_close(fastrbf.sqdist(A, B), twins.sqdist(A, B), np.float64, relative=True)
