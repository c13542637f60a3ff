"""Predictions that skip a sparse matrix's zeros equal those on its dense rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fastrbf import RBFClassifier, RBFEnsembleRegressor, RBFRegressor, _arrays
from fastrbf._estimators import rows
from fastrbf._tables.sparse import SparseRows


@pytest.fixture(autouse=True)
def stay_sparse(monkeypatch):
    monkeypatch.setattr(rows, "_MOST_DENSIFIED", 0)


@pytest.fixture
def never_dense(monkeypatch):
    monkeypatch.delattr(SparseRows, "__getitem__")


def awkward(n_rows, n_columns, seed):
    """Beside thin columns: a full one far from 0, an empty one, and one over many decades."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns)) * (rng.random((n_rows, n_columns)) < 0.02)
    X[:, 0], X[:, 1] = 1e6 + rng.normal(size=n_rows), 0
    X[:, 2] = rng.lognormal(0, 5, n_rows) * (rng.random(n_rows) < 0.6)
    return X, X[:, 0] - 1e6 + np.log1p(X[:, 2]) / 3 + X[:, 3:].sum(axis=1)


@pytest.mark.parametrize("n_columns", [60, 200])
def test_awkward_columns(n_columns, isa, dtype, never_dense, monkeypatch):
    X, y = awkward(400, n_columns, 0)
    model = RBFRegressor(16, max_iter=5, dtype=dtype, random_state=0).fit(X, y)
    assert model._model.network.input_map.splines is not None
    new = awkward(700, n_columns, 1)[0]
    new[:150], new[200, 1], new[201, 5], new[202, 6] = 0, 3, 1e30, -1e300
    monkeypatch.setattr(_arrays, "_BLOCK_ENTRIES", 8000)  # so that a whole block is empty
    atol = 1e-4 if dtype == np.float32 else 1e-12
    assert_allclose(model.predict(sparse.csr_array(new)), model.predict(new), rtol=0, atol=atol)


@pytest.mark.parametrize("kind", [bool, np.uint8, np.int64, np.float32])
@pytest.mark.parametrize("layout", [sparse.csc_matrix, sparse.coo_array, sparse.csr_array])
def test_any_dtype_and_layout(kind, layout, never_dense):
    X = (np.random.default_rng(0).poisson(0.03, (300, 50)) * 3).astype(kind)
    model = RBFClassifier(8, max_iter=3, random_state=0).fit(X, X[:, :20].any(axis=1))
    assert_allclose(model.predict_proba(layout(X)), model.predict_proba(X), rtol=0, atol=1e-5)


def test_repeated_entries_add_up_and_are_left_as_they_were(never_dense):
    X, y = awkward(300, 60, 0)
    model = RBFEnsembleRegressor(2, random_state=0).fit(X, y)
    values, columns = np.array([1e6, 0.5, 0.0, 1.0]), np.array([0, 7, 4, 7])
    row = sparse.csr_array((values.copy(), columns.copy(), [0, 4, 4]), (2, 60))
    assert_allclose(model.predict(row), model.predict(row.toarray()), rtol=0, atol=1e-4)
    assert_array_equal(row.data, values)
    assert_array_equal(row.indices, columns)
