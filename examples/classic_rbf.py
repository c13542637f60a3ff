"""The textbook RBF classifier: fixed centres, a trained width for each, full-batch descent."""

import numpy as np

from fastrbf import RBFClassifier, forward

# Two clouds of 20 points, around (5, 0) and (6, 1).
y = np.repeat([0, 1], 20)
X = np.random.default_rng(0).normal(np.array([[5, 0], [6, 1]])[y], 0.2)

model = RBFClassifier(
    n_centers=20,
    centers="grid",
    learn_centers=False,
    widths="unit",
    beta=1.0,
    input_map=None,
    solver="gd",
    learning_rate_init=0.2,
    max_iter=20,
    alpha=0,
    callback=lambda model: print(f"step {model.n_iter_:2}: loss {model.loss_:.6f}"),
).fit(X, y)

print("logits:")
print(forward(X, model.centers_, model.beta_, model.weights_, model.bias_).round(3))
print(f"accuracy: {model.score(X, y):.3f}")
