"""The direct solve: the core builds one symmetric system, and LAPACK factorises it."""

from scipy.linalg import lapack, solve_triangular

from .._core import interpolation_loops
from .._training.resources import require_memory
from .kernel import Floats
from .problem import Problem
from .surface import Surface

_PANEL = 2048  # rows factorised between two chances for Ctrl-C


def solve_directly(problem: Problem, allowed: Floats) -> tuple[Surface, float]:
    """The surface, and its largest residual as a multiple of the `allowed` one."""
    kernel, points, values, smoothing = problem
    if len(points) > _PANEL:
        require_memory(
            len(points), len(points), 1,
            "use `neighbors`, or the default `degree` and no negative `smoothing`",
        )  # fmt: skip
    weights, polynomial, frame, miss = interpolation_loops().solve_dense(
        *kernel, points, values, smoothing, allowed, (_solve_definite, _solve_indefinite)
    )
    return Surface(kernel.beta, points, weights, polynomial, frame), miss


def _solve_definite(matrix: Floats, sides: Floats) -> bool:
    """By Cholesky's factorisation. LAPACK sees the transposes, so its triangle is the lower."""
    for start in range(0, len(matrix), _PANEL):
        stop = start + _PANEL
        if start:
            matrix[start:stop, start:] -= matrix[:start, start:stop].T @ matrix[:start, start:]
        block = matrix[start:stop, start:stop].T
        factor, failure = lapack.dpotrf(block, lower=True, overwrite_a=True, clean=False)
        if failure:
            return False
        block[:] = factor
        if stop < len(matrix):
            rest = matrix[start:stop, stop:]
            rest[:] = solve_triangular(factor, rest, lower=True, check_finite=False)
    sides[:] = lapack.dpotrs(matrix.T, sides.T, lower=True)[0].T
    return True


def _solve_indefinite(matrix: Floats, sides: Floats) -> bool:
    """By Bunch and Kaufman's factorisation."""
    room = int(lapack.dsysv_lwork(len(matrix), lower=True)[0])
    _, _, solution, failure = lapack.dsysv(
        matrix.T, sides.T, lwork=room, lower=True, overwrite_a=True
    )
    sides[:] = solution.T
    return not failure
