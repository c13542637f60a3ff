"""The kernels as loops for Numba. The inner ones run across the centres, so that they vectorise."""

import numpy as np
from numba import njit, prange

ROWS_PER_TASK = 64


@njit(fastmath=True, inline="always")
def _fill_row(out, x, by_feature, beta):
    out[:] = 0
    for f in range(len(x)):
        for j in range(len(out)):
            gap = x[f] - by_feature[f, j]
            out[j] += gap * gap
    if beta is not None:
        for j in range(len(out)):
            out[j] = np.exp(-beta[j] * out[j])


@njit(fastmath=True, parallel=True, cache=True)
def _fill_matrix(out, X, by_feature, beta):
    for i in prange(len(X)):
        _fill_row(out[i], X[i], by_feature, beta)


def matrix(X, centers, beta):
    out = np.empty((len(X), len(centers)), X.dtype)  # NumPy asks for huge pages, and Numba doesn't
    _fill_matrix(out, X, np.ascontiguousarray(centers.T), beta)
    return out


@njit(fastmath=True, parallel=True, cache=True)
def forward(X, centers, beta, weights, bias):
    by_feature, by_output = np.ascontiguousarray(centers.T), np.ascontiguousarray(weights.T)
    out = np.empty((len(X), len(bias)), X.dtype)
    for task in prange(-(-len(X) // ROWS_PER_TASK)):
        hidden = np.empty(len(centers), X.dtype)
        for i in range(task * ROWS_PER_TASK, min((task + 1) * ROWS_PER_TASK, len(X))):
            _fill_row(hidden, X[i], by_feature, beta)
            for o in range(len(bias)):
                total = bias[o]
                for j in range(len(hidden)):
                    total += hidden[j] * by_output[o, j]
                out[i, o] = total
    return out
