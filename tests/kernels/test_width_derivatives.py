"""Products with a basis matrix's derivatives, which the marginal likelihood's gradient needs."""

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import twins
from fastrbf._core import engine_for


@settings(
    max_examples=25,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
@given(
    n=st.integers(1, 70) | st.just(300),
    d=st.integers(1, 11),
    count=st.integers(1, 3),
    basis=st.sampled_from(["gaussian", "matern12", "matern32", "matern52"]),
)
def test_width_derivatives_match_their_twin(isa, dtype, n, d, count, basis):
    rng = np.random.default_rng(n)
    points, vectors = rng.random((d, n), dtype), rng.normal(size=(count, n)).astype(dtype)
    points[:, -1] = points[:, 0]
    triangle = np.triu(rng.normal(size=(n, n))).astype(dtype)
    squares = (points[:, :, None].astype(float) - points[:, None]) ** 2
    derivatives = twins.BASES[basis](squares.sum(axis=0))[1] * squares
    expected = np.array([(derivatives * triangle).sum(axis=1), *(derivatives @ v for v in vectors)])
    actual = engine_for(points.dtype).width_derivatives(points, triangle, vectors, basis)
    twins.assert_close(actual, expected, dtype)


@pytest.mark.parametrize("shapes", [((2, 3), (3, 4), (1, 3)), ((2, 3), (3, 3), (1, 2))])
def test_shapes_that_do_not_fit_are_refused(shapes):
    with pytest.raises(ValueError, match="don't fit"):
        engine_for(np.dtype(float)).width_derivatives(*map(np.zeros, shapes), "gaussian")
