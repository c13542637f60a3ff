"""On Dask's in-process schedulers."""

import copy

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError

import fastrbf
from fastrbf import MLPClassifier, MLPRegressor, PNNClassifier, RBFClassifier, RBFRegressor
from fastrbf._training.recipe import sample_size

N = 3 * sample_size(0, 4) // 2  # with no more rows than the sample, the fit would be a local one
rng = np.random.default_rng(0)
X = rng.normal(size=(N, 4))
X = X[np.argsort(X[:, 0])] * [1, 10, 0.1, 0] + [0, 1000, 0, 5]
VALUES = 50 + np.sin(2 * X[:, 0]) + 10 * X[:, 2] * X[:, 0]
LABELS = np.digitize(X[:, 0], [X[1, 0], -0.8, 0.5])  # sorted, and one class has a single row
WEIGHTS = np.where(np.arange(N) // 100 == 1, 0, rng.integers(3, size=N)) + (np.arange(N) == 0)
SIZES = (100, 100, 0, 1, N - 2201, 2000)  # with a chunk of no weight, and one of no rows
CHUNKED = da.from_array(X, (SIZES, 3))


def outputs(model, rows=X[::50]):
    return model.predict_proba(rows) if is_classifier(model) else model.predict(rows)


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize(
    ("model", "y"),
    [
        (RBFClassifier(12, solver="gd", max_iter=5, class_weight="balanced"), LABELS),
        (RBFClassifier(12, solver="lbfgs", max_iter=5, class_weight={1: 3}), LABELS),
        (RBFClassifier(12, solver="lstsq", alpha=0.1), LABELS),
        (RBFRegressor(12, solver="lstsq", centers="random"), VALUES),
        (RBFRegressor(12, solver="cg", max_iter=5, centers="grid"), VALUES),
        (RBFRegressor(12, solver="gd", max_iter=5, input_map="learned"), X[:, :2]),
        (RBFRegressor(12, max_iter=5, batch_size=N, dtype="float64", input_map=None), VALUES),
        (MLPClassifier(5, solver="lbfgs", max_iter=5), LABELS > 1),
        (MLPClassifier(5, solver="gd", max_iter=5), X[:, [0, 2]] > 0),
        (MLPRegressor(5, solver="cg", max_iter=5, alpha=10), VALUES[:, None]),
    ],
)
def test_full_batches_match_a_local_fit(model, y, weights):
    local = clone(model).set_params(random_state=0)
    remote = clone(local)
    assert fastrbf.dask.fit(remote, CHUNKED, da.from_array(y, 777), weights) is remote
    local.fit(X, y, weights)
    assert vars(remote).keys() == vars(local).keys()
    assert_allclose(remote.loss_curve_, local.loss_curve_, rtol=1e-8)
    assert outputs(remote).shape == outputs(local).shape
    assert_allclose(outputs(remote), outputs(local), rtol=0, atol=1e-8)


@pytest.mark.parametrize("kind", [RBFClassifier, RBFRegressor, MLPClassifier, MLPRegressor])
def test_adam_is_as_good_as_a_local_fit_on_sorted_chunks(kind):
    rng = np.random.default_rng(0)
    modes, which = rng.normal(size=(60, 5)), rng.integers(60, size=50_000)
    rows = modes[which] + 0.35 * rng.normal(size=(len(which), 5))
    local = kind(random_state=0, **({"max_iter": 20} if "MLP" in kind.__name__ else {}))
    y = which % 6
    if not is_classifier(local):
        y = np.sin(2 * rows[:, 0]) * rows[:, 1] + 0.1 * rng.normal(size=len(rows))
    train = np.argsort(y[:30_000])

    def error(model):
        predicted, truth = model.predict(rows[30_000:]), y[30_000:]
        return np.mean(predicted != truth) if is_classifier(model) else np.std(predicted - truth)

    remote = fastrbf.dask.fit(clone(local), da.from_array(rows[train], (2500, -1)), y[train])
    assert error(remote) <= 1.1 * error(local.fit(rows[train], y[train]))


@pytest.mark.parametrize("scheduler", ["synchronous", "threads"])
@pytest.mark.parametrize("labels_as", ["series", "repartitioned", "array", "numpy"])
def test_frames_with_text_labels(scheduler, labels_as, tmp_path):
    frame = pd.DataFrame(X, columns=list("abcd")).astype({"d": int})
    names = np.array(["w", "x", "y", "z"], object)[LABELS]
    table = dd.from_pandas(frame.assign(label=names, weight=WEIGHTS), npartitions=4)
    y = {
        "series": table.label,
        "repartitioned": table.label.repartition(npartitions=3),
        "array": da.from_array(names, 1000),
        "numpy": names,
    }[labels_as]
    local = RBFClassifier(8, solver="gd", max_iter=3, random_state=0)
    with dask.config.set(scheduler=scheduler):
        remote = fastrbf.dask.fit(clone(local), table[list("abcd")], y, table.weight)
        predicted = fastrbf.dask.predict(remote, table[list("abcd")]).compute()
    local.fit(frame, names, WEIGHTS)
    assert_array_equal(remote.feature_names_in_, local.feature_names_in_, strict=True)
    assert_array_equal(predicted, local.predict(frame), strict=True)
    fastrbf.save(remote, tmp_path / "model")
    assert_allclose(fastrbf.load(tmp_path / "model").weights_, local.weights_, atol=1e-10)
    with pytest.raises(ValueError, match="feature names"):
        fastrbf.dask.predict(remote, table[list("bacd")])


def test_chunks_of_unknown_size():
    kept = CHUNKED[:, 2] > -0.2
    local = RBFRegressor(8, solver="gd", max_iter=3, random_state=0)
    remote = fastrbf.dask.fit(clone(local), CHUNKED[kept], da.from_array(VALUES, (SIZES,))[kept])
    local.fit(X[kept.compute()], VALUES[kept.compute()])
    predicted = fastrbf.dask.predict(remote, CHUNKED[kept]).compute()
    assert_allclose(predicted, local.predict(X[kept.compute()]), rtol=1e-10)


def test_few_rows_give_the_local_fit():
    local = RBFClassifier(max_iter=5, random_state=0)
    remote = fastrbf.dask.fit(clone(local), CHUNKED[::20], LABELS[::20])
    assert_array_equal(outputs(remote), outputs(local.fit(X[::20], LABELS[::20])))


def test_statistics_keep_their_digits_at_a_large_offset():
    model = RBFRegressor(8, solver="gd", max_iter=1)
    fastrbf.dask.fit(model, CHUNKED + 1e9, VALUES + 1e9)
    assert_allclose(model.map_inputs(X + 1e9).std(axis=0), [1, 1, 1, 0], rtol=1e-5)
    assert_allclose(model.target_scale_, VALUES.std(), rtol=1e-6)


def test_a_feature_that_the_sample_misses_is_scaled_as_in_a_local_fit():
    rare = np.hstack([X, 7 * np.eye(N, 12)])
    local = RBFRegressor(8, solver="gd", max_iter=1, input_map="learned", random_state=0)
    remote = fastrbf.dask.fit(clone(local), da.from_array(rare, 2000), VALUES)
    assert_allclose(remote.map_inputs(rare), local.fit(rare, VALUES).map_inputs(rare), atol=1e-10)


def test_warm_start_and_partial_fit_go_on():
    local = RBFRegressor(8, solver="gd", max_iter=3, warm_start=True).fit(X[::9], VALUES[::9])
    remote = fastrbf.dask.fit(copy.deepcopy(local), CHUNKED, VALUES)
    assert_allclose(remote.loss_curve_, local.fit(X, VALUES).loss_curve_, rtol=1e-10)
    assert remote.set_params(solver="adam").partial_fit(X, VALUES).n_iter_ == 7


@pytest.mark.parametrize("shuffle", [True, False])
def test_early_stopping_callbacks_and_repeatability(shuffle):
    model = MLPClassifier(
        5, early_stopping=True, shuffle=shuffle, random_state=0, callback=lambda m: m.n_iter_ == 3
    )
    first, second = (fastrbf.dask.fit(clone(model), CHUNKED, LABELS, WEIGHTS) for _ in range(2))
    assert len(first.validation_loss_curve_) == 3
    assert np.all(np.diff(first.validation_loss_curve_) < 0)
    assert_array_equal(outputs(first), outputs(second))


def test_predictions_are_lazy_and_keep_their_model():
    model = PNNClassifier(0.5).fit(X[::50], LABELS[::50])
    expected, lazy = model.predict_proba(X), fastrbf.dask.predict_proba(model, CHUNKED)
    model.weights_[:] = 0
    assert lazy.chunks == (SIZES, (4,))
    assert_array_equal(lazy.compute(), expected, strict=True)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((X, LABELS), TypeError, "Dask array or DataFrame"),
        ((CHUNKED[:, 0], LABELS), ValueError, "1 dimensions"),
        ((CHUNKED, None), ValueError, "y is None"),
        ((CHUNKED, LABELS[1:]), ValueError, f"y has {N - 1} rows"),
        ((CHUNKED, VALUES), ValueError, "continuous"),
        ((CHUNKED, np.eye(4)[LABELS]), ValueError, "argmax"),
        ((CHUNKED, 0 * LABELS), ValueError, "one class"),
        ((da.where(X[-1, 0] == CHUNKED, np.inf, CHUNKED), LABELS), ValueError, "infinity"),
        ((CHUNKED, LABELS, -WEIGHTS), ValueError, "negative"),
        ((CHUNKED, LABELS, 0 * WEIGHTS), ValueError, "zero"),
        ((CHUNKED[:0], LABELS[:0]), ValueError, "no rows"),
    ],
)
def test_a_failed_fit_leaves_the_old_model(arguments, error, message):
    model = RBFClassifier(4, max_iter=1).fit(X[::50], LABELS[::50] > 1)
    before = outputs(model)
    with pytest.raises(error, match=message):
        fastrbf.dask.fit(model, *arguments)
    assert_array_equal(outputs(model), before)


def test_estimators_that_cannot_work():
    with pytest.raises(ValueError, match="centers='all'"):
        fastrbf.dask.fit(RBFRegressor(centers="all"), CHUNKED, VALUES)
    with pytest.raises(TypeError, match="PNNClassifier; it must be"):
        fastrbf.dask.fit(PNNClassifier(), CHUNKED, LABELS)
    with pytest.raises(TypeError, match="predict_proba"):
        fastrbf.dask.predict_proba(RBFRegressor(), CHUNKED)
    with pytest.raises(NotFittedError):
        fastrbf.dask.predict(RBFRegressor(), CHUNKED)
