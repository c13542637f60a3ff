"""Shapes and values that Hypothesis draws, the same on every run."""

import numpy as np
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import fastrbf
import twins

quick = settings(
    max_examples=25,
    derandomize=True,
    deadline=None,
    database=None,
    # The fixtures hold nothing that an example could change.
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
shapes = st.tuples(st.integers(1, 140), st.integers(1, 40), st.integers(1, 140), st.integers(2, 9))
# Sizes at which no squared difference underflows or overflows in float32.
coordinates = st.floats(-(2.0**50), 2.0**50, width=32).map(lambda x: x if abs(x) > 1e-9 else 0.0)


@quick
@given(data=st.data(), d=st.integers(1, 20))
def test_sqdist_is_accurate_wherever_the_data_lie(isa, dtype, data, d):
    matrices = arrays(dtype, st.tuples(st.integers(0, 20), st.just(d)), elements=coordinates)
    X, centers = data.draw(matrices), data.draw(matrices)
    D = fastrbf.sqdist(X, centers)
    twins.assert_close(D, twins.sqdist(X, centers), dtype, relative=True)
    assert np.array_equal(D, fastrbf.sqdist(centers, X).T)


@quick
@given(
    shape=shapes, form=st.sampled_from(twins.BETA_FORMS), kind=st.sampled_from(twins.LABEL_FORMS)
)
def test_any_network_matches_its_twin(isa, dtype, shape, form, kind):
    net, (loss, labels) = twins.network(*shape, dtype, form), kind
    y = twins.labels(labels, shape[0], shape[3], dtype)
    twins.assert_forward(fastrbf.forward(*net), net, dtype)
    actual = fastrbf.loss_and_grad(net.X, y, *net[1:], loss=loss)
    twins.assert_loss_and_grad(actual, net, y, dtype, loss=loss)
