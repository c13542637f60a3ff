"""The marginal likelihood against its textbook form and finite differences, and its minimiser."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import twins
from fastrbf._models.gaussian_process import BASES
from fastrbf._training.gaussian_process.likelihood import Block, Likelihood
from fastrbf._training.gaussian_process.newton import Quadratic, minimize
from fastrbf._training.gaussian_process.observations import Observations

RNG = np.random.default_rng(0)
X = RNG.normal(size=(23, 3))[np.r_[:23, 0, 0, 5]]
Y = np.sin(X[:, :2] * 2) + RNG.normal(0, 0.1, (len(X), 2))
WEIGHTS = RNG.uniform(0.5, 2, len(X))
NOISES = {"auto": None, "known": RNG.uniform(0.01, 0.1, len(X)), "none": np.zeros(len(X))}


def likelihood(noise, groups=([0], [1]), n_widths=3, parts=1, limit=np.inf, weights=WEIGHTS):
    data = Observations.of(X, Y, weights, noise, np.ones(2))
    whole = Block(data.points.T, data.targets, data.noise)
    blocks = [whole.take(part) for part in np.array_split(np.arange(23), parts)]
    return Likelihood(data, blocks, list(map(np.array, groups)), n_widths, 1e-14, limit)


def textbook_loss(parameters, basis, noise):
    """Over all the rows, with none merged."""
    values = np.exp(parameters)
    total, dof = np.log1p(np.sqrt(values)).sum(), len(X) - 1
    for y, g in zip(Y.T, values[3:], strict=True):
        shape = WEIGHTS.mean() / WEIGHTS if noise is None else noise
        K = twins.activations(X, X, values[None, :3], basis) + np.diag(g * shape)
        inverse = np.linalg.inv(K)
        centred = y - inverse.sum(axis=0) @ y / inverse.sum()
        square = centred @ inverse @ centred
        variance = square / dof if noise is None else 1 / g
        determinants = np.linalg.slogdet(K)[1] + np.log(inverse.sum())
        total += (dof * np.log(variance) + determinants + square / variance) / 2
    return total - np.log1p(np.sqrt(values[3:])).sum()


@pytest.mark.parametrize("basis", BASES)
@pytest.mark.parametrize("noise", ["auto", "known"])
def test_the_loss_is_the_textbook_one_up_to_a_constant(isa, basis, noise):
    noise = NOISES[noise]
    ours = likelihood(noise, weights=WEIGHTS if noise is None else np.ones(len(X)))
    factor = 1 if noise is None else ours.data.known_factors[0]
    gaps = [
        ours.evaluate(basis, point).loss
        - np.log1p(np.exp(point[3:] / 2)).sum()
        - textbook_loss(point - np.log([1, 1, 1, factor, factor]), basis, noise)
        for point in np.random.default_rng(1).normal(-1, 1, (3, 5))
    ]
    assert_allclose(gaps, gaps[0], atol=1e-8)


@pytest.mark.parametrize("basis", BASES)
@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize(
    "options", [{}, {"groups": [[0, 1]], "n_widths": 1}, {"parts": 2, "limit": 0.5}], ids=str
)
def test_the_gradient_matches_finite_differences(isa, basis, noise, options):
    ours = likelihood(NOISES[noise], **options)
    point = np.random.default_rng(2).normal(-0.5, 0.5, ours.n_widths + len(ours.groups))
    expected = twins.numeric_gradient(lambda at: ours.evaluate(basis, at, False).loss, point)
    assert_allclose(ours.evaluate(basis, point).gradient, expected, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("n_rows", [3, 40], ids=["fewer rows than parameters", "more"])
def test_newton_finds_quantities_that_start_far_from_their_best(n_rows):
    matrix = np.random.default_rng(0).random((n_rows, 5)) * 1000
    wanted = matrix @ [1, 2, 0, 0.5, 3]

    def loss(point):
        residuals, root = matrix @ np.exp(point) - wanted, (matrix * np.exp(point)).T
        return Quadratic(residuals @ residuals / 2, root @ residuals, root)

    start, bound = np.array([-8.0, 0, 0, 3, 0]), np.full(5, 30.0)
    assert loss(start).loss > 1e6
    assert minimize(loss, start, -bound, bound, np.inf).loss < 1
