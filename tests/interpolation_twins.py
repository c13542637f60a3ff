"""RBFInterpolator's equations in plain NumPy, and layouts of points to try it on."""

from itertools import product

import numpy as np

from twins import BASES

LEAST_DEGREE = {"thin_plate_spline": 1, "cubic": 1, "quintic": 2}
LAYOUTS = ["uniform", "grid", "graded", "clusters", "lines", "slanted lines and spots", "sheet"]


def sums(basis, beta, centers, weights, x, gradient=False):
    differences = x[:, None] - centers
    value, slope = BASES[basis](beta * (differences**2).sum(axis=2))
    if gradient:
        return np.einsum("qj,qjd,j...->q...d", 2 * beta * slope, differences, weights)
    return value @ weights


def interpolator(y, d, smoothing=0.0, kernel="thin_plate_spline", epsilon=1.0, degree=None):
    """Solves the whole saddle-point system as it stands."""
    degree = LEAST_DEGREE.get(kernel, 0) if degree is None else degree
    powers = [p for p in product(range(degree + 1), repeat=y.shape[1]) if sum(p) <= degree]
    powers = np.reshape(powers, (-1, y.shape[1]))

    def design(x):
        basis = BASES[kernel](epsilon**2 * ((x[:, None] - y) ** 2).sum(axis=2))[0]
        return np.hstack([basis, ((x - y.mean(axis=0))[:, None] ** powers).prod(axis=2)])

    top = design(y)
    top[range(len(y)), range(len(y))] += smoothing
    matrix = np.vstack([top, np.pad(top[:, len(y) :].T, ((0, 0), (0, len(powers))))])
    solution = np.linalg.solve(matrix, np.concatenate([d, np.zeros((len(powers), *d.shape[1:]))]))
    return lambda x: design(x) @ solution


def finite_differences(function, x, step=1e-5):
    steps = step * np.eye(x.shape[1])
    return np.stack([(function(x + h) - function(x - h)) / (2 * step) for h in steps], axis=-1)


def waves(y):
    return np.sin(5 * y + np.arange(y.shape[1])).sum(axis=1)


def spread(count, ndim, seed=0):
    """Scattered points in the unit cube, no two of them close."""
    rng, side = np.random.default_rng(seed), int(np.ceil(count ** (1 / ndim)))
    cells = np.column_stack(np.unravel_index(rng.permutation(side**ndim)[:count], (side,) * ndim))
    return (cells + rng.uniform(0.2, 0.8, cells.shape)) / side


def layout(name, count, ndim):
    rng = np.random.default_rng(0)
    uniform, normal = rng.random((count, ndim)), rng.normal(size=(count, ndim))
    lines = rng.random((12, ndim))[np.arange(count) % 12]
    lines[:, 0] = np.arange(count) / count
    match name:
        case "uniform":
            return uniform
        case "grid":
            side = int(np.ceil(count ** (1 / ndim)))
            return np.indices((side,) * ndim).reshape(ndim, -1).T.copy() / side
        case "graded":
            return normal / np.linalg.norm(normal, axis=1)[:, None] * 100 ** -uniform[:, :1]
        case "clusters":
            return uniform[rng.integers(8, size=count)] + 0.02 * normal
        case "lines":
            return lines
        case "slanted lines and spots":
            return np.vstack([uniform[:50], lines[50:]]) @ np.linalg.qr(normal[:ndim])[0]
        case "sheet":
            return uniform * np.r_[np.ones(ndim - 1), 1e-3]
    raise ValueError(name)
