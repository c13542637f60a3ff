"""Tables, targets and ways of going on with training that an encoder can get silently wrong."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from fastrbf import RBFClassifier, RBFRegressor


def levels_and_effects(rows, count=30):
    rng = np.random.default_rng(0)
    codes, x = rng.integers(count, size=rows), rng.normal(size=rows)
    X = pd.DataFrame({"level": [f"l{code}" for code in codes], "x": x})
    return X, codes, rng.normal(size=count)[codes]


def test_durations_mean_the_same_in_polars_and_pandas():
    days = np.random.default_rng(0).integers(20, size=300)
    X = pl.DataFrame({"wait": [datetime.timedelta(int(day)) for day in days]})
    assert RBFRegressor(random_state=0).fit(X, days).score(X.to_pandas(), days) > 0.99


def test_many_classes_from_one_category():
    X, codes, _ = levels_and_effects(3000, 40)
    model = RBFClassifier(random_state=0).fit(X[:2000], codes[:2000])
    assert model.score(X[2000:], codes[2000:]) > 0.95


def test_a_warm_fit_on_few_rows_keeps_the_other_levels():
    X, _, effects = levels_and_effects(3000)
    y = effects + X["x"]
    model = RBFRegressor(warm_start=True, random_state=0).fit(X, y)
    assert model.fit(X[:40], y[:40]).score(X, y) > 0.9


def test_outliers_do_not_reach_a_median_through_the_mean_targets():
    X, _, effects = levels_and_effects(2000, 40)
    y = effects + 100 * (np.random.default_rng(1).random(2000) < 0.03)
    assert RBFRegressor(loss="absolute_error", random_state=0).fit(X, y).score(X, effects) > 0.9


def test_a_quantile_follows_the_spread_of_each_level():
    X, _, effects = levels_and_effects(8000, 40)
    y = np.exp(effects) * np.random.default_rng(1).normal(size=8000)
    model = RBFRegressor(loss="quantile", quantile=0.9, random_state=0).fit(X[:4000], y[:4000])
    below, effects = y[4000:] < model.predict(X[4000:]), effects[4000:]
    assert_allclose([below[effects < -0.5].mean(), below[effects > 0.5].mean()], 0.9, atol=0.035)


def test_a_new_level_gets_the_share_of_each_class():
    rng = np.random.default_rng(0)
    y = rng.random(1500) < 0.3
    X = pd.DataFrame({"level": np.where(y, "a", "b"), "x": rng.normal(size=1500)})
    model = RBFClassifier(random_state=0).fit(X, y)
    assert model.predict_proba(X[:1].assign(level="new"))[0, 1] == pytest.approx(0.3, abs=0.15)


def test_an_exact_curve_holds_its_values_beyond_the_edges():
    x = np.linspace(0, 1000, 50)[:, None]
    model = RBFRegressor(random_state=0).fit(x, np.sqrt(x[:, 0]))
    assert_allclose(model.predict([[-1e4], [-50], [1050], [1e4]]), [0, 0, 31.6, 31.6], atol=4)


def test_a_gap_in_a_large_sparse_matrix_is_named():
    X = sparse.csr_array(([np.nan, 1], ([0, 1], [0, 1])), (2000, 5000))
    with pytest.raises(ValueError, match="large sparse matrix"):
        RBFRegressor().fit(X, np.arange(2000))
