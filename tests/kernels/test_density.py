"""`gaussian_kde` against SciPy's, and against a sum in long double."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import fastrbf
from fastrbf import _core

rng = np.random.default_rng(0)


def exact_logpdf(kde, points):
    gaps = points[:, :, None].astype(np.longdouble) - kde.dataset[:, None]
    whitened = np.einsum("ij,jkl->ikl", np.linalg.inv(kde.cho_cov).astype(np.longdouble), gaps)
    with np.errstate(divide="ignore"):
        terms = np.log(kde.weights.astype(np.longdouble)) - (whitened**2).sum(axis=0) / 2
    return (np.logaddexp.reduce(terms, axis=1) - kde.log_det / 2).astype(np.float64)


@pytest.mark.parametrize(("d", "n", "m"), [(1, 2, 1), (1, 1100, 70), (2, 50, 33), (9, 200, 15)])
@pytest.mark.parametrize("weighted", [False, True])
def test_matches_scipy_without_calling_it(d, n, m, weighted, isa, monkeypatch):
    data = rng.normal(size=(d, d)) @ rng.normal(size=(d, n))
    points, weights = data[:, :1] + rng.normal(size=(d, m)), rng.random(n) if weighted else None
    theirs = stats.gaussian_kde(data, "silverman", weights)
    density, log_density = theirs(points), theirs.logpdf(points)
    for name in ("evaluate", "logpdf", "__call__"):
        monkeypatch.delattr(stats.gaussian_kde, name)
    ours = fastrbf.gaussian_kde(data, "silverman", weights)
    for method in (ours, ours.pdf, ours.evaluate):
        assert_allclose(method(points), density, rtol=1e-10, atol=1e-300)
    assert_allclose(ours.logpdf(points), log_density, rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize("offset", [0, 1e9])
def test_logpdf_is_right_at_every_distance(offset, isa):
    weights = np.r_[0, 1e-250, rng.random(38)]
    data = rng.normal(size=(2, 40))
    data[:, :2] = [[40, -40], [0, 0]]  # so the nearest point can have no weight, or hardly any
    kde = fastrbf.gaussian_kde(data + offset, weights=weights)
    line = np.r_[np.linspace(-60, 60, 200), np.geomspace(100, 1e100, 20)]
    line = np.r_[rng.permutation(line), line, np.linspace(-1e4, -500, 70), line]  # mixed, and runs
    points = np.array([line, 0 * line]) + offset
    log_density = kde.logpdf(points)
    assert_allclose(log_density, exact_logpdf(kde, points), rtol=1e-13)
    assert_array_equal(log_density, [kde.logpdf(point)[0] for point in points.T])
    assert kde.logpdf([1e200, 0]) == -np.inf
    assert kde([1e200, 0]) == 0


def test_the_exponential_in_base_two(isa, dtype):
    engine, x = _core.engine_for(np.dtype(dtype)), np.arange(2048, dtype=dtype)[:, None] / 1024
    logs = engine.log_sum_exp(x, np.zeros((1, 1), dtype), np.ones(1, dtype))
    eps = np.finfo(dtype).eps
    assert_allclose(logs, -np.log(2) * np.float64(x[:, 0]) ** 2, rtol=2 * eps, atol=2 * eps)


@pytest.mark.parametrize(
    "points",
    [
        [0.5, 1],
        [[0.5], [1]],
        np.ones((2, 3), np.float32),
        np.ones((2, 3), np.float16),
        np.ones((2, 3), np.longdouble),
        np.ones((2, 3), ">f8"),
        np.ones((2, 3), np.uint8),
        np.ones((2, 3), bool),
        np.ones((2, 3), complex),
        np.ones((2, 0)),
        np.ones((3, 2)),
        np.ones((2, 2, 2)),
        np.ma.masked_equal([[1.0, 2], [3, 4]], 2),
        pd.DataFrame([[1.0, 2], [3, 4]]),
        [[np.nan, 0], [0, 0]],
        [[np.inf, 0], [0, 0]],
        ["a", "b"],
        None,
    ],
    ids=lambda points: " ".join(repr(points).split())[:60],
)
@pytest.mark.parametrize("method", ["evaluate", "logpdf"])
@pytest.mark.filterwarnings("ignore")
def test_same_result_or_error(points, method):
    data = np.float32([[0, 1, 2, 4], [1, 0, 3, 3]])
    ours, theirs = (getattr(home.gaussian_kde(data), method) for home in (fastrbf, stats))
    try:
        expected = theirs(points)
    except Exception as error:
        with pytest.raises(type(error)):
            ours(points)
    else:
        assert_allclose(ours(points), expected, rtol=1e-12, strict=True)


def test_marginals_pickles_and_new_bandwidths_stay_on_the_core():
    data, x = rng.normal(size=(3, 30)), np.linspace(-2, 2, 5)
    ours, theirs = fastrbf.gaussian_kde(data), stats.gaussian_kde(data)
    assert_array_equal(pickle.loads(pickle.dumps(ours))(data), ours(data))
    for kde in (ours, theirs):
        kde.set_bandwidth(0.2)
    assert type(ours.marginal(1)) is fastrbf.gaussian_kde
    assert_allclose(ours.marginal(1)(x), theirs.marginal(1)(x), rtol=1e-12)
