"""What a model makes of categories, dates and gaps, and how that goes on with training."""

import pickle
import tracemalloc

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import fastrbf
from fastrbf import RBFClassifier, RBFEnsembleClassifier, RBFEnsembleRegressor, RBFRegressor


def held_out_score(model, X, y):
    return model.set_params(random_state=0).fit(X[:2000], y[:2000]).score(X[2000:], y[2000:])


def test_every_kind_of_column_is_learned(table):
    X, y = table
    model = RBFRegressor()
    assert held_out_score(model, X, y) > 0.96
    shares = model.feature_importances_
    assert shares.sum() == pytest.approx(1)
    assert shares[:5].min() > 10 * shares[5] >= shares[6] == 0
    classes = np.digitize(y, np.quantile(y, [1 / 3, 2 / 3]))
    assert held_out_score(RBFClassifier(), X, classes) > 0.85


@pytest.mark.parametrize("levels", [3, 40])
def test_a_new_level_and_a_new_gap_are_neutral(levels):
    rng = np.random.default_rng(0)
    codes, size = np.arange(2000) % levels, rng.normal(size=2000)
    X, y = (
        pd.DataFrame({"kind": [f"k{code}" for code in codes], "size": size}),
        codes / levels + size,
    )
    model = RBFRegressor(random_state=0).fit(X, y)
    new = pd.DataFrame({"kind": ["other", None, "k1"], "size": [0, 0, np.nan]})
    assert_allclose(model.predict(new), [y.mean(), y.mean(), 1 / levels], atol=0.15)
    plain = RBFRegressor(16, random_state=0).fit(size[:, None], size)
    assert plain.predict([[np.nan]]) == pytest.approx(0, abs=0.15)


@pytest.mark.parametrize("copies", [1, 3])
def test_a_category_of_many_levels_does_not_learn_its_own_target(copies):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=2400), "who": rng.integers(1500, size=2400).astype(str)})
    y = X["x"].to_numpy() + rng.normal(size=2400)
    rows = np.repeat(np.arange(1200), copies)
    model = RBFRegressor(random_state=0).fit(X.iloc[rows], y[rows])
    assert model.score(X[1200:], y[1200:]) > 0.43


def test_codes_and_pairs_that_stand_out_are_found():
    rng = np.random.default_rng(0)
    code, a, b = rng.integers(100, size=3000), *rng.integers(12, size=(2, 3000))
    X = pd.DataFrame({"code": code, "a": [f"a{i}" for i in a], "b": [f"b{i}" for i in b]})
    y = rng.normal(size=100)[code] + rng.normal(size=(12, 12))[a, b]
    assert held_out_score(RBFRegressor(), X, y) > 0.9


def test_a_forecast_keeps_the_level_and_the_week():
    rng = np.random.default_rng(0)
    days = np.arange(600).repeat(4)
    y = np.minimum(days, 300) / 100 + (days % 7 == 2) + 0.2 * rng.normal(size=len(days))
    X = pd.DataFrame({"day": np.datetime64("2021-01-01") + days.astype("timedelta64[D]")})
    model = RBFRegressor(random_state=0).fit(X[:2000], y[:2000])
    assert np.sqrt(np.mean((model.predict(X[2000:]) - y[2000:]) ** 2)) < 0.3


def test_the_gradient_is_by_the_numbers(table):
    X, y = table
    model = RBFRegressor(16, max_iter=10, dtype="float64", random_state=0).fit(X, y)
    rows = X.dropna()[:20]
    up, down = (model.predict(rows.assign(size=rows["size"] + h)) for h in (1e-6, -1e-6))
    gradient = model.predict_gradient(rows)
    assert_allclose(gradient[:, 0], (up - down) / 2e-6, atol=1e-6)
    assert not gradient[:, [2, 3, 4, 6]].any()


@pytest.mark.parametrize("model", [RBFRegressor(16, max_iter=5), RBFEnsembleRegressor(2)], ids=repr)
def test_a_saved_model_keeps_its_encoder(table, model, tmp_path):
    X, y = table[0][:400], table[1][:400]
    fastrbf.save(model.fit(X, y), tmp_path / "model")
    for copy in fastrbf.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert_array_equal(copy.predict(table[0]), model.predict(table[0]))
        assert_array_equal(copy.feature_importances_, model.feature_importances_)
    assert b"row 17" not in (tmp_path / "model").read_bytes()  # identifiers are not kept


def test_a_warm_fit_learns_new_levels(table):
    X, y = table
    early = X["shop"] < "shop 4"
    model = RBFRegressor(32, alpha=0.05, warm_start=True, random_state=0).fit(X[early], y[early])
    assert model.score(X, y) < 0.9
    assert model.fit(X[:2000], y[:2000]).score(X[2000:], y[2000:]) > 0.95


@pytest.mark.parametrize("first", [8, 250])
def test_a_stream_of_tables(table, first):
    X, y = table
    model = RBFRegressor(32, random_state=0).partial_fit(X[:first], y[:first])
    for _ in range(8):
        for start in range(0, 2000, 250):
            model.partial_fit(X[start : start + 250], y[start : start + 250])
    assert model.score(X[2000:], y[2000:]) > 0.9


def test_on_dask_with_chunks_that_differ(table):
    X, y = table
    X = pd.concat([X[:2000]] * 4, ignore_index=True).assign(
        id=lambda t: "row " + t.index.astype(str)
    )
    X = X.assign(y=np.tile(y[:2000], 4)).sort_values("shop").reset_index(drop=True)
    chunks = dd.from_pandas(X, npartitions=4)
    model = fastrbf.dask.fit(
        RBFRegressor(32, random_state=0), chunks.drop(columns="y"), chunks["y"]
    )
    assert model.column_kinds_ == RBFRegressor(4, max_iter=1).fit(*table).column_kinds_
    predicted = fastrbf.dask.predict(
        model, dd.from_pandas(table[0][2000:], npartitions=2)
    ).compute()
    assert_array_equal(predicted, model.predict(table[0][2000:]))
    assert model.score(table[0][2000:], y[2000:]) > 0.95


@pytest.mark.parametrize("kind", [RBFEnsembleClassifier, RBFEnsembleRegressor])
def test_an_ensemble_is_the_weighted_mean_of_its_networks(table, kind):
    X, y = table
    method, y = ("predict", y) if kind is RBFEnsembleRegressor else ("predict_proba", y > 2)
    model = kind(3, random_state=0).fit(X[:800], y[:800])
    assert model.score(X[2000:], y[2000:]) > 0.88
    answers = [getattr(member, method)(X) for member in model.estimators_]
    assert len(answers) == 3
    assert_allclose(getattr(model, method)(X), np.average(answers, 0, model.estimator_weights_))


def test_a_very_wide_sparse_matrix_takes_little_memory():
    rng = np.random.default_rng(0)
    words = rng.choice(2**20, 20, replace=False)[np.arange(800) % 20]
    X = sparse.csr_array((np.ones(800), (np.arange(800), words)), (800, 2**20))
    tracemalloc.start()
    model = RBFClassifier(random_state=0).fit(X, np.arange(800) % 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert model.score(X, np.arange(800) % 2) == 1 and peak < 200e6
    assert model.feature_importances_[words[:20]].sum() == pytest.approx(1)
