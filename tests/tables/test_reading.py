"""A table gives the same model, whichever library holds it and however it was written."""

import datetime
import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fastrbf import MLPRegressor, RBFClassifier, RBFRegressor
from fastrbf._estimators import rows
from fastrbf._tables.text import days_of

KINDS = ["number", "number", "category", "category", "date", "number", "ignored"]


def quick(kind=RBFRegressor, **options):
    return kind(16, max_iter=5, random_state=0, **options)


def written_and_read(X):
    return pd.read_csv(io.StringIO(X.to_csv(index=False)))


FORMS = {
    "csv": written_and_read,
    "nullable": lambda X: X.convert_dtypes(),
    "arrow-backed": lambda X: X.convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda X: X.astype(object),
    "categorical": lambda X: X.astype(
        {"colour": pd.CategoricalDtype(["red", "x", "blue", "green"])}
    ),
    "datetime": lambda X: X.assign(day=pd.to_datetime(X["day"])),
    "zoned": lambda X: X.assign(day=pd.to_datetime(X["day"], utc=True).dt.tz_convert("Asia/Tokyo")),
    "date objects": lambda X: X.assign(day=pd.to_datetime(X["day"]).dt.date),
    "day first": lambda X: X.assign(day=pd.to_datetime(X["day"]).dt.strftime("%d.%m.%Y")),
    "month first": lambda X: X.assign(day=pd.to_datetime(X["day"]).dt.strftime("%m/%d/%y")),
    "padded": lambda X: X.assign(colour=" " + X["colour"]),
    "polars": pl.from_pandas,
    "polars types": lambda X: pl.from_pandas(X).with_columns(
        pl.col("day").str.to_date(), pl.col("shop").cast(pl.Categorical)
    ),
    "pyarrow": pa.Table.from_pandas,
    "array": lambda X: X.to_numpy(),
    "lists": lambda X: X.to_numpy().tolist(),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_model(table, form):
    X, y = table[0][:500], table[1][:500]
    same = FORMS[form](X)
    model = quick().fit(same, y)
    assert model.column_kinds_ == KINDS
    assert_array_equal(model.predict(same), quick().fit(X, y).predict(X))


def test_one_row_gives_what_it_does_in_a_batch():
    X = pd.DataFrame({
        "code": ["007", "7a", "12", None] * 20,
        "answer": ["True", "False", "maybe", "no"] * 20,
        "when": ["2020-01-01", None, "2021-03-04 05:06", "2019-01-01"] * 20,
        "size": [1.0, None, 2.5, 3] * 20,
        "flag": [True, None, False, True] * 20,
    })  # fmt: skip
    model = quick().fit(X, np.arange(80) % 4)
    batch = model.predict(X[:4])
    assert len(set(batch)) == 4
    for i in range(4):
        text = X[i : i + 1].to_csv(index=False)
        for row in pd.read_csv(io.StringIO(text)), pl.read_csv(io.StringIO(text)):
            assert_array_equal(model.predict(row), batch[i : i + 1])


def test_text_that_differs_stays_apart():
    X = pd.DataFrame({"code": ["1", "01", "001"] * 30})
    assert RBFClassifier(random_state=0).fit(X, np.arange(90) % 3).score(X, np.arange(90) % 3) == 1


@pytest.mark.parametrize(
    ("values", "shown"),
    [
        (["1.5", "2.5", "?"], "'?'"),
        (["0", "1", "n/a"], "'n/a'"),
        (["1,5", "2,25", "3"], "'1,5'"),
        (["$4", "$5", "$6"], r"'\$4'"),
        (["1", "2", "3", "4", "5", "six"], "'six'"),
        (["1.5", "2.5", "3"], "'1.5'"),
        (["2020-01-01", "2020-01-02", "-"], "'-'"),
        (["01/02/2024", "03/04/2024"], "'01/02/2024'"),
        *[
            ([form.format(n / 4 + 1) for n in range(30)], form.format(1.0).replace("$", "."))
            for form in ("USD {}", "R$ {}", "{}°C", "{} km/h", "{} sq ft", "{} m2")
        ],
        ([f"₹{n}" for n in range(30)], "'₹0'"),
        ([f"Tue Apr  2 10:{n:02}:00 CEST 2024" for n in range(30)], "'Tue Apr"),
        ([f"59:{n:02}" for n in range(30)] + ["1:02:10"], "'59:00'"),
    ],
)
def test_numbers_and_dates_in_disguise_are_named(values, shown):
    X = pd.DataFrame({"odd": values * 10})
    with pytest.raises(ValueError, match=f"'odd'.*{shown}.*categorical_features"):
        quick().fit(X, np.arange(len(X)))
    declared = quick(categorical_features=["odd"]).fit(X, np.arange(len(X)))
    assert declared.column_kinds_ == ["category"]


@pytest.mark.parametrize("form", ["shop {}", "A{}", "{0}-{0}", "fe80::{}a"])
def test_names_with_numbers_are_categories(form):
    X = pd.DataFrame({"name": [form.format(n % 40) for n in range(400)]})
    assert quick().fit(X, np.arange(400)).column_kinds_ == ["category"]


@pytest.mark.parametrize(
    "written",
    [
        lambda moments: moments.strftime("%H:%M:%S"),
        lambda moments: moments.strftime("%I:%M %p"),
        lambda moments: moments.time,
        lambda moments: ((moments - moments[20]) * 100).astype(str),
    ],
)
def test_times_and_durations_are_in_order(written):
    moments = pd.date_range("2024-01-01 00:01", periods=200, freq="7min")
    X = pd.DataFrame({"at": written(moments)})
    assert (np.diff([days_of(value, "hms") for value in X["at"]]) > 0).all()
    model = RBFRegressor(random_state=0).fit(X[::2], np.arange(0, 200, 2))
    assert model.column_kinds_ == ["date"]
    assert model.score(X[1::2], np.arange(1, 200, 2)) > 0.99


def test_gaps_in_a_dictionary_of_numbers(wave):
    X, y = wave
    model = quick().fit(pa.table({"x": X[:, 0]}), y)
    plain = pa.array([4.0, None, 6.0])
    coded = pa.table({"x": plain.dictionary_encode()})
    assert_array_equal(model.predict(coded), model.predict(pa.table({"x": plain})))


def test_errors_name_the_remedy(table):
    X, y = table
    model = quick().fit(X, y)
    for row in X.iloc[0], X.iloc[0].to_dict(), [X.iloc[0].to_dict()]:
        with pytest.raises(ValueError, match=r"DataFrame\(\[row\]\)"):
            model.predict(row)
    with pytest.raises(ValueError, match="'colour' has the string"):
        MLPRegressor().fit(X[["colour"]], y)
    with pytest.raises(ValueError, match="several columns named 'colour'"):
        quick().fit(X[["colour", "colour"]], y)


@pytest.mark.parametrize("choice", [["b"], [1], [False, True], np.array([1])], ids=str)
def test_numbers_can_be_declared_categories(choice):
    X = pd.DataFrame({"a": np.arange(60.0), "b": np.arange(60) % 4})
    model = quick(categorical_features=choice).fit(X, X["b"])
    assert model.column_kinds_ == ["number", "category"]
    assert_array_equal(model.predict(X.astype(float)), model.predict(X))


@pytest.mark.parametrize("choice", [["c"], [2], [True], "all"], ids=str)
def test_bad_categorical_features(choice):
    with pytest.raises(ValueError, match="categorical_features"):
        quick(categorical_features=choice).fit(pd.DataFrame({"a": [1, 2], "b": [3, 4]}), [0, 1])


def test_what_a_fitted_model_cannot_read(table):
    X, y = table
    model = quick().fit(X, y)
    for spoiled, message in [
        (X.assign(size="big"), "'size' held numbers.*'big'"),
        (X.assign(day="soon"), "'day' held dates.*'soon'"),
        (X.assign(size=np.inf), "'size' contains infinity"),
        (X[X.columns[::-1]], "feature names"),
        (X[:0], "at least 1 sample"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.predict(spoiled)


def test_masked_entries_are_gaps(wave):
    X, y = wave
    gaps = np.random.default_rng(0).random(X.shape) < 0.1
    masked, blank = np.ma.array(np.where(gaps, -9999, X), mask=gaps), np.where(gaps, np.nan, X)
    assert_array_equal(quick().fit(masked, y).predict(masked), quick().fit(blank, y).predict(blank))
    with pytest.raises(ValueError, match="X has masked"):
        MLPRegressor().fit(masked, y)
    with pytest.raises(ValueError, match="y has masked"):
        quick().fit(X, np.ma.array(y, mask=gaps[:, 0]))


@pytest.mark.parametrize("solver", ["auto", "lbfgs", "lstsq"])
@pytest.mark.parametrize("layout", [sparse.csr_matrix, sparse.coo_array])
def test_sparse_rows_give_the_dense_model(solver, layout, monkeypatch):
    monkeypatch.setattr(rows, "_MOST_DENSIFIED", 0)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 8)) * (rng.random((300, 8)) < 0.3)
    y, weights = X[:, 0] > 0, rng.integers(3, size=300)
    dense, thin = (quick(RBFClassifier, solver=solver).fit(A, y, weights) for A in (X, layout(X)))
    assert_allclose(thin.predict_proba(layout(X)), dense.predict_proba(X), atol=1e-6)
    assert_allclose(thin.activations(layout(X)), dense.activations(X), atol=1e-6)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.datetimes(datetime.datetime(1000, 1, 1), datetime.datetime(9000, 1, 1)))
def test_a_date_is_read_in_any_writing(moment):
    moment = moment.replace(microsecond=0)
    expected = (moment - datetime.datetime(1970, 1, 1)) / datetime.timedelta(days=1)
    for pattern, order in [
        ("%Y-%m-%dT%H:%M:%SZ", "ymd"), ("%d/%m/%Y %H:%M:%S", "dmy"), ("%d %b %Y %H:%M:%S", "ymd"),
        ("%m/%d/%Y %I:%M:%S %p", "mdy"), ("%B %d, %Y %H:%M:%S", "dmy"),
        ("%Y-%m-%d %H:%M:%S UTC", "ymd"), ("%Y-%m-%d %H:%M:%S +0000", "ymd"),
        ("%a, %d %b %Y %H:%M:%S GMT", "ymd"), ("%A, %B %d, %Y, %I:%M:%S %p", "ymd"),
    ]:  # fmt: skip
        assert days_of(moment.strftime(pattern), order) == pytest.approx(expected, abs=1e-7)
