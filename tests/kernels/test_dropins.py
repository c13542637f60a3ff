"""The drop-ins against SciPy's and scikit-learn's originals."""

import inspect

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial import distance
from sklearn.metrics import pairwise

import fastrbf
import twins

PAIRED = {"cdist": distance, "euclidean_distances": pairwise, "rbf_kernel": pairwise}
HOMES = PAIRED | {"pdist": distance}
each_dropin = pytest.mark.parametrize("name", PAIRED)

A, B, *_ = twins.network(9, 3, 5, 1)
LONG = np.ones((30_000, 3))

COVERED = {
    "float64": np.array,
    "float32": np.float32,
    "float16": np.float16,
    "integer": lambda a: (3 * a).astype(np.int8),
    "boolean": lambda a: a > 0,
    "swapped": lambda a: a.astype(np.dtype("f4").newbyteorder()),
    "fortran": np.asfortranarray,
    "reversed": lambda a: a[::-1, ::-1],
    "list": lambda a: a.tolist(),
    "frame": pd.DataFrame,
    "float32 frame": lambda a: pd.DataFrame(a, dtype=np.float32),
    "mixed frame": lambda a: pd.DataFrame(a).astype({0: int, 1: np.float32}),
}
OTHERS = {
    "long double": np.longdouble,
    "object": lambda a: a.astype(object),
    "nullable frame": lambda a: pd.DataFrame(a, dtype="Float64"),
    "missing value": lambda a: pd.DataFrame(a, dtype="Float64").mask(a > 1),
    "complex": lambda a: a + 1j,
    "text": lambda a: np.full(a.shape, "x"),
    "matrix": lambda a: a.view(np.matrix),
    "masked": lambda a: np.ma.masked_less(a, 0),
    "sparse": sparse.csr_array,
    "nan": lambda a: np.r_[a, [[0, np.nan, 0]]],
    "infinity": lambda a: np.r_[a, [[0, np.inf, 0]]],
    "no rows": lambda a: a[:0],
    "no columns": lambda a: a[:, :0],
    "narrow": lambda a: a[:, :2],
    "vector": lambda a: a[0],
    "cube": lambda a: a[None],
    "scalar": lambda a: 1.0,
    "none": lambda a: None,
    "ragged": lambda a: [[1, 2, 3], [4]],
}


def assert_same(name, *args, **kwargs):
    ours, original = getattr(fastrbf, name), getattr(HOMES[name], name)
    try:
        expected = original(*args, **kwargs)
    except Exception as error:
        with pytest.raises(type(error)):
            ours(*args, **kwargs)
    else:
        actual = ours(*args, **kwargs)
        assert type(actual) is type(expected)
        if name == "euclidean_distances" and not kwargs.get("squared"):
            # Near 0 the root magnifies the original's own rounding error.
            actual, expected = actual**2, expected**2
        scale = np.max(expected, initial=1, where=np.isfinite(expected))
        twins.assert_close(actual, expected, expected.dtype, scale)


@pytest.mark.parametrize("name", HOMES)
def test_signature(name):
    def parameters(home):
        found = inspect.signature(getattr(home, name)).parameters.values()
        return [(p.name, p.kind, p.default) for p in found]

    assert parameters(fastrbf) == parameters(HOMES[name])


@each_dropin
@pytest.mark.parametrize("form", [*COVERED, *OTHERS])
@pytest.mark.filterwarnings("ignore")
def test_same_result_or_error(name, form):
    convert = (COVERED | OTHERS)[form]
    assert_same(name, convert(A), convert(B))
    assert_same(name, convert(A), B.astype(np.float32))
    assert_same(name, A, convert(B))
    assert_same(name, convert(A))


@each_dropin
def test_covered_input_never_reaches_the_original(name, monkeypatch):
    monkeypatch.delattr(HOMES[name], name)
    for convert in COVERED.values():
        getattr(fastrbf, name)(convert(A), convert(B))


@each_dropin
@pytest.mark.parametrize("value", [1, np.nan, np.inf, -np.inf])
def test_the_last_entry_of_a_long_input(name, value):
    assert_same(name, np.r_[LONG, [[1, 1, value]]], B)


@pytest.mark.parametrize(
    "metric",
    ["euclidean", "Euclid", "eu", "e", "SQEUCLIDEAN", "sqeuclid", "sqe", "cosine", "abacus", None],
)
def test_cdist_metrics(metric, isa):
    assert_same("cdist", A, B, metric)
    assert_same("pdist", A, metric)


def test_cdist_passes_on_options_and_callables():
    assert_same("cdist", A, B, w=[1, 2, 3])
    assert_same("cdist", A, B, "minkowski", p=3)
    assert_same("cdist", A, B, distance.chebyshev)
    assert_same("cdist", A, B, unknown=1)


def test_cdist_computes_float32_input_in_float64(isa):
    X, Y = np.float32(A), np.float32(B)
    twins.assert_close(fastrbf.cdist(X, Y), distance.cdist(X, Y), np.float64, relative=True)


@pytest.mark.parametrize("form", [*COVERED, *OTHERS])
@pytest.mark.filterwarnings("ignore")
def test_pdist_gives_the_same_result_or_error(form, monkeypatch):
    X = (COVERED | OTHERS)[form](A)
    assert_same("pdist", X)
    if form in COVERED:
        monkeypatch.delattr(distance, "pdist")
        fastrbf.pdist(X)


def test_pdist_options_and_out():
    assert_same("pdist", A[:1])
    assert_same("pdist", A, w=[1, 2, 3])
    out = np.empty(36)
    assert fastrbf.pdist(A, out=out) is out
    for bad in (out[:-1], np.empty(72)[::2], out.astype(np.float32), out.reshape(6, 6)):
        assert_same("pdist", A, out=bad)


def test_cdist_out():
    out = np.empty((9, 5))
    assert fastrbf.cdist(A, B, out=out) is out
    twins.assert_close(out, distance.cdist(A, B), np.float64, relative=True)
    read_only = np.broadcast_to(out, out.shape)
    for bad in (out.T, out.T.copy().T, out.astype(np.float32), out.tolist(), read_only):
        assert_same("cdist", A, B, out=bad)


@pytest.mark.parametrize(
    "options",
    [
        *({"squared": value} for value in (True, False, np.True_, 1, None)),
        {"X_norm_squared": (A**2).sum(axis=1) + 1},
        {"Y_norm_squared": (B**2).sum(axis=1) + 1},
        {"Y_norm_squared": [1.0]},
    ],
)
def test_euclidean_distances_options(options, dtype):
    assert_same("euclidean_distances", dtype(A), dtype(B), **options)


@pytest.mark.parametrize(
    "gamma", [None, 0, 2, 0.3, np.float32(0.3), np.int64(2), -1, np.nan, np.inf, "scale", B[:, 0]]
)
def test_rbf_kernel_gamma(gamma, dtype):
    assert_same("rbf_kernel", dtype(A), dtype(B), gamma)


def test_dropins_stay_exact_far_from_the_origin(isa, dtype):
    X = dtype(A + (1e4 if dtype == np.float32 else 1e9))
    D = twins.sqdist(X, X)
    twins.assert_close(fastrbf.euclidean_distances(X, X.copy()), D**0.5, dtype, relative=True)
    twins.assert_close(fastrbf.rbf_kernel(X), np.exp(-D / 3), dtype)


def test_kernels_take_data_frames_and_refuse_sparse_input():
    actual = fastrbf.sqdist(pd.DataFrame(A), pd.DataFrame(B))
    twins.assert_close(actual, twins.sqdist(A, B), np.float64, relative=True)
    with pytest.raises((TypeError, ValueError), match=r"\bX\b"):
        fastrbf.sqdist(sparse.csr_array(A), B)
