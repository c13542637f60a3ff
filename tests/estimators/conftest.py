import numpy as np
import pytest
from sklearn.datasets import load_digits, load_iris


@pytest.fixture
def iris():
    return load_iris(return_X_y=True)


@pytest.fixture
def digits():
    return load_digits(return_X_y=True)


@pytest.fixture
def wave():
    """A smooth function of two features, away from the origin and from unit scale."""
    X = np.random.default_rng(0).uniform(-2, 2, size=(300, 2))
    return X * [1, 10] + [5, -30], 100 + 7 * (np.sin(X[:, 0]) + np.cos(X[:, 1]))
