"""Passes over the training rows: their order, and the statistics of their columns."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from fastrbf import MLPClassifier, MLPRegressor, RBFRegressor
from fastrbf._arrays import distinct_rows
from fastrbf._training.order import windows
from fastrbf._training.summary import ColumnSummary


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(1, 300_000), st.integers(1, 200_000))
def test_an_epoch_visits_each_row_once_in_whole_batches(rows, batch):
    *full, last = windows(rows, batch, np.random.default_rng(0))
    assert all(len(window) and len(window) % batch == 0 for window in full)
    assert_array_equal(np.sort(np.concatenate([*full, last])), np.arange(rows))
    assert_array_equal(np.concatenate(list(windows(rows, batch, None))), np.arange(rows))


def test_each_batch_draws_from_all_over_a_large_array():
    order = np.concatenate(list(windows(1_024_000, 512, np.random.default_rng(0))))
    in_first_half = (order < 512_000).reshape(-1, 512).mean(axis=1)
    assert np.abs(in_first_half - 0.5).max() < 0.12


def test_many_rows_that_are_sorted_by_class_and_partly_weightless():
    rng = np.random.default_rng(0)
    y = np.arange(4).repeat(50_000)
    X = 6 * np.eye(4)[y] + rng.normal(size=(len(y), 4))
    weights = rng.uniform(size=len(y)) < 0.9
    model = MLPClassifier(8, max_iter=1, learning_rate_init=0.01, random_state=0)
    model.fit(np.where(weights[:, None], X, 1e30), y, weights)
    assert model.score(X, y) > 0.999


@pytest.mark.usefixtures("isa")
@pytest.mark.parametrize("shape", [(1, 1), (3, 70), (57, 33), (1000, 5)], ids=str)
@pytest.mark.parametrize("kind", ["f4", "f8", "i2", "?"])
@pytest.mark.parametrize("order", "CF")
def test_column_statistics_are_numpys(shape, kind, order):
    rng = np.random.default_rng(0)
    values = (100 * rng.normal(size=shape)).astype(kind, order=order)
    weights = np.append(1, rng.integers(3, size=shape[0] - 1)).astype(float)
    for given_weights, rows in [(None, values), (weights, values.repeat(weights.astype(int), 0))]:
        rows = rows.astype(float)
        summary = ColumnSummary.of(values, given_weights)
        assert_array_equal([summary.low, summary.high], [rows.min(axis=0), rows.max(axis=0)])
        assert_allclose([summary.mean, summary.deviation], [rows.mean(0), rows.std(0)], atol=1e-11)


@pytest.mark.parametrize(("offset", "scale"), [(1e15, 1), (0, 1e-200), (0, 1e200), (7, 0)])
def test_moments_at_any_offset_and_scale(offset, scale):
    values = offset + scale * np.array([[-1.0], [3.0], [np.nan], [1.0]])
    _, mean, deviation, *_ = ColumnSummary.of(values, np.array([1.0, 1, 0, 2]))
    assert_allclose([mean[0], deviation[0]], [offset + scale, scale * 2**0.5], rtol=1e-15)


def test_a_negative_zero_is_no_distinct_row():
    rows = np.array([[0.0, 1], [2, 1], [-0.0, 1]], order="F")
    firsts, groups, counts = distinct_rows(rows)
    assert_array_equal(firsts[groups], [0, 1, 0])
    assert_array_equal(counts[groups], [2, 1, 2])


def test_a_far_row_of_negligible_weight_costs_the_mean_no_digits():
    mean = ColumnSummary.of(np.array([[-1e20], [1.0], [2.0]]), np.array([1e-60, 1, 1])).mean
    assert_allclose(mean, 1.5)


@pytest.mark.parametrize("kind", [MLPRegressor, RBFRegressor])
def test_a_batch_that_spans_several_slabs_is_one_step(kind):
    """Each row comes 400 times, so the mean gradient is that of the rows themselves."""
    X = np.random.default_rng(0).normal(size=(200, 30))
    options = {"hidden_layer_sizes": (300, 300)} if kind is MLPRegressor else {}
    options |= {"alpha": 0, "dtype": "float64", "input_map": None, "learning_rate_init": 1e-3}
    if kind is RBFRegressor:
        options |= {"centers": np.tile(X, (5, 1)), "beta": 0.02}
    few, many = (
        kind(batch_size=len(rows), max_iter=2, random_state=0, **options).fit(rows, rows[:, 0])
        for rows in (X, np.tile(X, (400, 1)))
    )
    assert_allclose(many.loss_curve_, few.loss_curve_, rtol=1e-9)
    assert_allclose(many.predict(X), few.predict(X), atol=1e-8)
