"""smoothing="auto"."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import interpolation_twins as twin
from fastrbf import RBFInterpolator


def noisy(count, noise, ndim=2):
    y = twin.layout("uniform", count, ndim)
    return y, twin.waves(y) + noise * np.random.default_rng(1).normal(size=count)


@pytest.mark.parametrize(
    ("count", "noise", "ndim", "options"),
    [
        (200, 0.1, 1, {}),
        (300, 0.1, 2, {"kernel": "gaussian", "epsilon": 3.0}),
        (400, 0.2, 3, {"kernel": "cubic", "epsilon": 7.0}),
        (1100, 0.01, 2, {}),
        (2500, 0.3, 2, {}),
        (1500, 0.1, 2, {"neighbors": 25}),
    ],
    ids=str,
)
def test_the_choice_is_about_the_best(count, noise, ndim, options):
    (y, d), x = noisy(count, noise, ndim), twin.spread(500, ndim)
    surface = RBFInterpolator(y, d, smoothing="auto", **options)
    errors = [
        np.std(RBFInterpolator(y, d, smoothing=k * surface.smoothing, **options)(x) - twin.waves(x))
        for k in (1, 0.01, 0.1, 0.3, 3, 10, 100)
    ]
    assert errors[0] < 1.15 * min(errors)
    assert_array_equal(surface(x), RBFInterpolator(y, d, smoothing=surface.smoothing, **options)(x))


@pytest.mark.parametrize(("count", "neighbors"), [(300, None), (1200, None), (600, 25)])
@pytest.mark.parametrize("rounding", [np.float32, np.float64])
def test_a_survey_that_comes_twice_is_still_smoothed(count, neighbors, rounding):
    (y, d), x = noisy(count, 0.2), twin.spread(500, 2)
    twice = np.vstack([y, y.astype(rounding)]), np.append(d, d.astype(rounding))
    once = RBFInterpolator(y, d, neighbors, "auto")
    again = RBFInterpolator(*twice, neighbors and 2 * neighbors, "auto")
    assert np.std(again(x) - twin.waves(x)) < 1.15 * np.std(once(x) - twin.waves(x))


def test_a_small_problem_minimises_the_leave_one_out_error():
    y, d = noisy(40, 0.2)

    def error(smoothing):
        fits = (
            twin.interpolator(np.delete(y, i, 0), np.delete(d, i), smoothing) for i in range(40)
        )
        return sum((fit(y[[i]])[0] - d[i]) ** 2 for i, fit in enumerate(fits))

    chosen = RBFInterpolator(y, d, smoothing="auto").smoothing[0]
    assert error(chosen) < min(error(chosen / 2), error(chosen * 2))


@pytest.mark.parametrize("count", [200, 1100])
def test_exact_data_stay_nearly_exact(count):
    y, d = noisy(count, 0)
    assert_allclose(RBFInterpolator(y, d, smoothing="auto")(y), d, atol=1e-3)


@pytest.mark.parametrize("neighbors", [None, 20])
def test_units_and_repeats(neighbors):
    y = np.repeat(twin.spread(100, 2), 3, axis=0)
    d = twin.waves(y) + 0.3 * np.random.default_rng(0).normal(size=300)
    plain = RBFInterpolator(y, d, neighbors, "auto")
    scaled = RBFInterpolator(1024 * y, 1e-9 * d, neighbors, "auto")
    assert_allclose(scaled.smoothing, 1024**2 * plain.smoothing, rtol=1e-6)
    assert np.std(plain(y) - twin.waves(y)) < 0.9 * 0.3 / 3**0.5  # better than the means


@pytest.mark.parametrize("neighbors", [None, 4])
@pytest.mark.parametrize("count", [3, 4, 5, 1100])
def test_data_that_leave_nothing_to_choose(count, neighbors):
    y = twin.spread(count, 2)
    for d in (np.zeros(count), y @ [1.0, 2.0]):
        assert_allclose(RBFInterpolator(y, d, neighbors, "auto")(y), d, atol=1e-9)
