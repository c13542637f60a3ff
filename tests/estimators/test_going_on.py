"""Training that goes on from a fitted model must not undo it."""

import numpy as np
import pytest
from sklearn import neural_network
from sklearn.exceptions import ConvergenceWarning

from fastrbf import MLPRegressor, RBFRegressor

X = np.random.default_rng(0).normal(size=(120, 3))
y = np.sin(X[:, 0]) + X[:, 1]


def test_short_warm_fits_keep_and_build_a_model():
    whole = RBFRegressor(random_state=0, warm_start=True).fit(X, y).set_params(max_iter=1)
    whole.loss_curve_ = []
    assert min(whole.fit(X, y).score(X, y) for _ in range(3)) > 0.99
    stepwise = RBFRegressor(random_state=0, warm_start=True, max_iter=1)
    for _ in range(60):
        stepwise.fit(X, y)
    assert stepwise.score(X, y) > 0.99


@pytest.mark.parametrize(
    "options",
    [{"n_centers": 20, "solver": "lstsq"}, {"centers": "all", "solver": "lstsq", "alpha": 0}],
    ids=str,
)
def test_adam_goes_on_gently_from_least_squares(options):
    model = RBFRegressor(random_state=0, **options).fit(X, y).set_params(solver="adam")
    assert min(model.partial_fit(X, y).score(X, y) for _ in range(5)) > 0.95


@pytest.mark.parametrize(
    ("first", "then"), [({"n_centers": 8}, {"n_centers": 30}), ({"centers": "all"}, {})], ids=str
)
def test_a_warm_fit_cannot_change_the_number_of_centres(first, then):
    model = RBFRegressor(solver="lstsq", warm_start=True, **first).fit(X[:50], y[:50])
    with pytest.raises(ValueError, match=r"centers.*warm_start"):
        model.set_params(**then).fit(X, y)


def test_a_young_stream_keeps_assigned_centres():
    model = RBFRegressor(4, learn_centers=False, random_state=0).partial_fit(X[:10], y[:10])
    model.centers_ = X[-4:].copy()
    np.testing.assert_array_equal(model.partial_fit(X, y).centers_, X[-4:])


def test_a_short_last_batch_is_penalised_as_in_scikit_learn():
    options = {"alpha": 1.0, "batch_size": 50, "shuffle": False, "max_iter": 5, "warm_start": True}
    options |= {"random_state": 0, "epsilon": 1e-14}  # scikit-learn adds it at another place
    ours = MLPRegressor((6,), input_map=None, dtype="float64", **options).fit(X, y)
    theirs = neural_network.MLPRegressor(hidden_layer_sizes=(6,), **options)
    with pytest.warns(ConvergenceWarning):
        theirs.fit(X, y)
        ours.coefs_ = [weights.copy() for weights in theirs.coefs_]
        ours.intercepts_ = [bias.copy() for bias in theirs.intercepts_]
        theirs.fit(X, y)
    np.testing.assert_allclose(ours.fit(X, y).coefs_[0], theirs.coefs_[0], atol=1e-6)
