"""Input that is easy to misread."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

from fastrbf import RBFClassifier, RBFFeatures, RBFRegressor
from fastrbf.matlab import newpnn, newrb

X, labels = load_iris(return_X_y=True)


@pytest.mark.parametrize("kind", [RBFRegressor, RBFFeatures])
def test_named_centres_must_have_the_columns_of_x(kind):
    frame = pd.DataFrame(X, columns=list("abcd"))
    with pytest.raises(ValueError, match="centers has the columns"):
        kind(centers=frame[list("dcba")][:4]).fit(frame, labels)


def test_weights_that_sum_to_one_leave_probabilities_sharp():
    model = RBFClassifier(solver="lstsq", random_state=0).fit(X, labels, np.full(150, 1 / 150))
    assert model.predict_proba(X).max(axis=1).mean() > 0.9


def test_a_row_of_no_weight_wakes_no_constant_column():
    rows = np.random.default_rng(0).normal(size=(9000, 2)) * [1, 0]
    rows[0, 1], weights = 5, np.arange(9000) > 0
    model = RBFRegressor(8, max_iter=1, random_state=0).fit(rows, rows[:, 0], weights)
    assert model.predict([[0.5, 0]]) == model.predict([[0.5, 3]])


def test_float32_features_lose_nothing_to_an_offset():
    far = (X + 1e6).astype(np.float32)
    features = RBFFeatures(10, input_map=None, random_state=0).fit(far)
    exact = features.transform(far.astype(np.float64))
    np.testing.assert_allclose(features.transform(far), exact, atol=1e-4)


def test_labels():
    assert len(RBFClassifier().partial_fit(X, labels, classes={0, 1, 2}).classes_) == 3
    with pytest.raises(ValueError, match="missing labels"):
        RBFClassifier().fit(X[:3], np.array(["a", None, "b"], object))
    with pytest.raises(ValueError, match="T has samples of only one class"):
        newpnn([[1, 2, 3]], [[1, 1, 1], [0, 0, 0]])


@pytest.mark.parametrize(("most", "units"), [(1.0, 1), (np.inf, 2)])
def test_newrb_takes_matlabs_doubles_as_counts(most, units):
    assert len(newrb([1, 2, 3], [2, 4.1, 5.9], 1e-9, 1, most).estimator.centers_) == units
