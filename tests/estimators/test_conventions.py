"""scikit-learn's own checks, and its tools."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

from fastrbf import (
    GRNNRegressor,
    MLPClassifier,
    MLPRegressor,
    PNNClassifier,
    RBFClassifier,
    RBFEnsembleClassifier,
    RBFEnsembleRegressor,
    RBFFeatures,
    RBFRegressor,
)

SEVEN = [
    RBFClassifier(16, max_iter=40),
    RBFRegressor(16, max_iter=40),
    MLPClassifier((16,), max_iter=40, learning_rate_init=0.03),
    MLPRegressor((16,), max_iter=40, learning_rate_init=0.03),
    RBFFeatures(),
    PNNClassifier(),
    GRNNRegressor(),
]
VARIANTS = [
    RBFEnsembleClassifier(2),
    RBFEnsembleRegressor(2),
    RBFClassifier(16, solver="lbfgs", max_iter=10),
    RBFClassifier(16, solver="gd", max_iter=40, learning_rate_init=0.5, normalize=True),
    RBFClassifier(16, solver="lstsq", centers="greedy"),
    RBFRegressor(16, solver="cg", max_iter=10),
    RBFRegressor(32, solver="lstsq"),
    RBFRegressor(solver="lstsq", centers="all", alpha=0),
    MLPClassifier((8,), solver="cg", max_iter=10),
    MLPRegressor((8,), solver="lbfgs", max_iter=20),
]


def stochastic_failures(estimator):
    stochastic = getattr(estimator, "solver", None) == "adam" or hasattr(estimator, "centers")
    reason = "random centres and mini-batches differ between weighted and repeated rows"
    checks = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
    return dict.fromkeys(checks if stochastic or hasattr(estimator, "n_estimators") else [], reason)


@estimator_checks.parametrize_with_checks(
    SEVEN + VARIANTS, expected_failed_checks=stochastic_failures
)
def test_scikit_learn_check(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", SEVEN, ids=lambda estimator: type(estimator).__name__)
def test_column_names(estimator):
    estimator_checks.check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_get_feature_names_out_error,
        estimator_checks.check_set_output_transform,
    ],
)
def test_transformer_names(check):
    check("RBFFeatures", RBFFeatures(5))


def test_features_feed_a_linear_model():
    X, y = load_iris(return_X_y=True)
    pipeline = make_pipeline(RBFFeatures(20, random_state=0), LogisticRegression(alpha=0.1))
    assert pipeline.fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9


def test_parallel_grid_search_matches_the_serial_one():
    X, y = load_iris(return_X_y=True)
    pipeline = make_pipeline(StandardScaler(), RBFClassifier(max_iter=50, random_state=0))
    grid = {"rbfclassifier__n_centers": [8, 16], "rbfclassifier__solver": ["adam", "lstsq"]}
    serial, parallel = (
        GridSearchCV(pipeline, grid, cv=3, n_jobs=jobs, error_score="raise").fit(X, y)
        for jobs in (1, 2)
    )
    assert parallel.best_score_ > 0.9
    np.testing.assert_array_equal(
        serial.cv_results_["mean_test_score"], parallel.cv_results_["mean_test_score"]
    )


def test_a_subclass_may_pass_on_only_some_options():
    class Brief(RBFClassifier):
        def __init__(self, n_centers=5):
            super().__init__(n_centers, max_iter=3)

    model = clone(Brief(7)).fit(*load_iris(return_X_y=True))
    assert (len(model.centers_), model.n_iter_) == (7, 3)
