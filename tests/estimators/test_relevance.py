"""The features' starting weights."""

import tracemalloc

import numpy as np
import pytest

from fastrbf._estimators.inputs import Task, training_data
from fastrbf._training.start.relevance import feature_weights


def weights_for(X, y):
    data = training_data(None, Task("softmax" if y.ndim == 1 else "squared"), None, X, y, None)
    return feature_weights(data)[0]


@pytest.fixture
def X():
    return np.random.default_rng(0).normal(size=(1000, 50))


@pytest.mark.parametrize("sign", [1, -1])
def test_only_the_telling_features_keep_their_size(X, sign):
    X[:, 1] = sign * np.minimum(X[:, 1], -1.3)  # nine rows in ten are tied at one end
    weights = weights_for(X, ((X[:, 0] > 0) & (np.abs(X[:, 1]) == 1.3)).astype(int))
    assert weights[:2].tolist() == [1, 1]
    assert np.median(weights) < 0.3


def test_many_weak_features_keep_their_size(X):
    y = 4 * X[:, 0] + 0.6 * X[:, 1:].sum(axis=1) > 0
    assert weights_for(X, y.astype(int)).min() == 1


@pytest.mark.parametrize("kind", ["skewed", "correlated", "rare class", "constant"])
def test_chance_is_not_evidence(X, kind):
    rng = np.random.default_rng(1)
    y = {
        "skewed": rng.lognormal(0, 2, (1000, 1)),
        "correlated": rng.normal(size=(1000, 1)) + rng.normal(0, 0.1, (1000, 12)),
        "rare class": np.r_[2, 2, 2, rng.integers(2, size=997)],
        "constant": np.ones((1000, 1)),
    }[kind]
    assert weights_for(X, y).min() == weights_for(1.0 * (X > 2.3), y).min() == 1


def test_memory_does_not_grow_with_the_classes():
    X = np.random.default_rng(0).normal(size=(12_000, 4))
    tracemalloc.start()
    weights_for(X, np.arange(12_000) % 3000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6
