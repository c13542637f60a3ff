"""Stand in for a costly function with 200 of its values, and minimise that by its gradient."""

import numpy as np
from scipy.optimize import minimize

from fastrbf import GPRegressor


def branin(X):
    """Its least value is 0.3979."""
    a, b = np.transpose(X)
    valley = b - 5.1 * a**2 / (4 * np.pi**2) + 5 * a / np.pi - 6
    return valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(a) + 10


low, high = [-5, 0], [10, 15]
X = np.random.default_rng(0).uniform(low, high, size=(200, 2))
y = branin(X)

model = GPRegressor().fit(X, y)

best = minimize(
    lambda x: model.predict([x])[0],
    X[y.argmin()],
    jac=lambda x: model.predict_gradient([x])[0],
    bounds=list(zip(low, high, strict=True)),
)
print(f"least of the samples: {y.min():.4f}")
print(f"the surrogate's minimum: {best.fun:.4f} at {best.x.round(3)}")
print(f"true value there: {branin(best.x):.3f}")
