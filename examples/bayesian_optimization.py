"""Minimise a costly function in 40 runs, each placed where it is expected to improve most."""

import numpy as np
from scipy.special import ndtr
from scipy.stats import qmc

from fastrbf import GPRegressor


def branin(X):
    """Its least value is 0.3979."""
    a, b = np.transpose(X)
    valley = b - 5.1 * a**2 / (4 * np.pi**2) + 5 * a / np.pi - 6
    return valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(a) + 10


def expected_improvement(model, X, least):
    """The mean of max(least - y, 0), as in the method of Jones, Schonlau and Welch."""
    mean, std = model.predict(X, return_std=True)
    z = (least - mean) / std
    return std * (z * ndtr(z) + np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi))


def minimize(function, low, high, runs=40, first_runs=10, seed=0):
    """All the points that were tried, and their values."""
    rng, span = np.random.default_rng(seed), np.subtract(high, low)
    X = qmc.scale(qmc.LatinHypercube(len(low), seed=rng).random(first_runs), low, high)
    y = function(X)
    while len(X) < runs:
        model = GPRegressor(noise=0).fit(X, y)
        # Candidates lie everywhere, and at all distances from the best point so far.
        everywhere = rng.uniform(low, high, (2000, len(low)))
        steps = rng.normal(size=(500, len(low))) * np.geomspace(1e-4, 0.1, 500)[:, None]
        candidates = np.vstack([everywhere, np.clip(X[y.argmin()] + steps * span, low, high)])
        chosen = candidates[[expected_improvement(model, candidates, y.min()).argmax()]]
        X, y = np.vstack([X, chosen]), np.append(y, function(chosen))
    return X, y


if __name__ == "__main__":
    X, y = minimize(branin, [-5, 0], [10, 15])
    print(f"least of {len(y)} runs: {y.min():.4f} at {X[y.argmin()].round(3)}")
