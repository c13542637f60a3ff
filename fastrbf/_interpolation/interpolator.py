"""SciPy's RBFInterpolator, on the core."""

from functools import cached_property
from types import GenericAlias
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core import interpolation_loops
from .._models.record import require_kind
from .._storage.state import State, packed, unpacked
from . import arguments
from .interpolant import Interpolant
from .kernel import Floats, Indices, monomial_powers
from .local import Neighborhoods
from .problem import Problem, merge_repeats, scaled_kernel
from .progress import progress
from .smoothing import choose_local_smoothing, choose_smoothing, without_copies
from .solve import SMALL, arranged, solve, warn_of_miss

_SUM_ERROR = 0.3  # the share of `tol` that a fast sum may add in evaluation
_SMALL_SUM_ERROR = 1e-4  # the same for a small problem, which keeps the accuracy of its solve
_PIECE_POINTS = 1 << 20  # evaluated at a time, which bounds a fast sum's memory
_BAR_DELAY = 1.0  # seconds


class RBFInterpolator:
    """Interpolate or smooth scattered data with radial basis functions.

    A drop-in for ``scipy.interpolate.RBFInterpolator``. The surface is
    ``f(x) = sum(w[j] * kernel(epsilon * |x - y[j]|)) + p(x)`` for a polynomial ``p``. It meets
    ``f(y[i]) + smoothing[i] * w[i] = d[i]``, with ``w`` orthogonal to all such polynomials.

    Small problems are solved directly, and large ones by preconditioned conjugate gradients. In up
    to three dimensions, time and memory then grow about in step with the number of points.

    Parameters
    ----------
    y : array of shape (points, ndim)
        Where the data lie. A repeated point gets the mean of its values.
    d : array of shape (points, ...)
        The values, real or complex.
    neighbors : int, optional
        Answer each query from this many of the nearest points. The surface then has jumps.
    smoothing : float, array of shape (points,) or "auto", default=0.0
        With 0 the surface passes through the data. "auto" chooses by cross-validation.
    kernel : str, default="thin_plate_spline"
        "linear", "thin_plate_spline", "cubic" or "quintic", which need no `epsilon`; or
        "multiquadric", "inverse_multiquadric", "inverse_quadratic", "gaussian", "matern12",
        "matern32" or "matern52".
    epsilon : float, optional
        Multiplies distances.
    degree : int, optional
        Of the polynomial; -1 for none. The default is the least that `kernel` needs, or 0.
    tol : float, default=1e-6
        What iteration and fast sums may add to the error, in standard deviations of each column
        of `d`.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    y, d, d_shape, d_dtype, neighbors, smoothing, kernel, epsilon, powers
        As in SciPy, and read-only. ``smoothing`` has a number for each point, also after "auto".

    Warns
    -----
    scipy.linalg.LinAlgWarning
        If the surface misses its equations by more than `tol`.

    Raises
    ------
    numpy.linalg.LinAlgError
        If the points don't determine the polynomial, or the equations are singular.
    """

    __class_getitem__ = classmethod(GenericAlias)  # type: ignore[var-annotated]

    def __init__(
        self,
        y: ArrayLike,
        d: ArrayLike,
        neighbors: float | None = None,
        smoothing: ArrayLike | Literal["auto"] = 0.0,
        kernel: str = "thin_plate_spline",
        epsilon: float | None = None,
        degree: int | None = None,
        *,
        tol: float = 1e-6,
        verbose: bool = False,
    ) -> None:
        points = arguments.as_points(y)
        count, ndim = points.shape
        values, shape, is_complex = arguments.as_values(d, count)
        given = arguments.as_smoothing(smoothing, count)
        basis = arguments.as_basis(kernel)
        epsilon = arguments.as_epsilon(epsilon, basis)
        degree = arguments.as_degree(degree, basis, for_auto=given is None)
        neighbors = arguments.as_neighbors(neighbors, count)
        arguments.require_enough_points(neighbors or count, ndim, degree)
        tol = arguments.as_tolerance(tol)

        scaled, factor = scaled_kernel(basis, epsilon, degree, points)
        is_local = neighbors is not None and neighbors < count
        if given is None:
            equally_noisy = without_copies(Problem(scaled, points, values, np.ones(count)))
            if neighbors is not None and is_local:
                chosen = choose_local_smoothing(equally_noisy, neighbors, verbose)
            else:
                chosen = choose_smoothing(arranged(equally_noisy), verbose)
            given = np.full(count, chosen / factor)
        surface = None
        if not is_local:
            problem = arranged(Problem(scaled, points, values, factor * given))
            with progress(verbose, "solving") as report:
                surface, miss = solve(
                    problem, interpolation_loops().allowed_errors(values, tol), report
                )
            if not miss <= 1:
                warn_of_miss(miss, tol, basis, stacklevel=2)
        self.verbose = verbose
        self._model: Interpolant = Interpolant(
            points,
            values,
            shape,
            is_complex,
            neighbors,
            given,
            basis,
            epsilon,
            degree,
            tol,
            surface,
        )

    def __call__(self, x: ArrayLike) -> NDArray[Any]:
        """Evaluate the surface.

        Parameters
        ----------
        x : array of shape (queries, ndim)
            A row with NaN gives NaN.

        Returns
        -------
        array of shape (queries, ...)
            With the trailing axes of `d`.
        """
        result = self._evaluate(x, gradient=False)
        return result.view(self.d_dtype).reshape(len(result), *self.d_shape)

    def gradient(self, x: ArrayLike) -> NDArray[Any]:
        """Evaluate the derivative of the surface along each axis.

        Parameters
        ----------
        x : array of shape (queries, ndim)
            At a data point, the cone of "linear" or "matern12" on that point adds no slope.

        Returns
        -------
        array of shape (queries, ..., ndim)
            With the trailing axes of `d` in the middle.
        """
        result: NDArray[Any] = self._evaluate(x, gradient=True)
        ndim = self.y.shape[1]
        if self._model.is_complex:
            parts = result.reshape(len(result), self.d.shape[1] // 2, 2, ndim)
            result = parts[:, :, 0] + 1j * parts[:, :, 1]
        return result.reshape(len(result), *self.d_shape, ndim)

    def _evaluate(self, x: ArrayLike, gradient: bool) -> Floats:
        model = self._model
        queries = arguments.as_queries(x, model.y.shape[1])
        length = max(_PIECE_POINTS, len(model.y)) if model.surface else self._neighborhoods.piece
        if len(queries) <= length:
            result, miss = self._evaluate_piece(queries, gradient)
        else:
            columns = model.d.shape[1] * (model.y.shape[1] if gradient else 1)
            result, miss = np.empty((len(queries), columns)), 0.0
            with progress(self.verbose, "evaluating", _BAR_DELAY) as report:
                for start in range(0, len(queries), length):
                    rows = slice(start, start + length)
                    result[rows], piece_miss = self._evaluate_piece(queries[rows], gradient)
                    miss = max(miss, piece_miss)
                    report(min(1, rows.stop / len(queries)))
        if miss > 1:
            warn_of_miss(miss, model.tol, model.kernel, stacklevel=3)
        return result

    def _evaluate_piece(self, x: Floats, gradient: bool) -> tuple[Floats, float]:
        surface = self._model.surface
        if surface is None:
            return self._neighborhoods(x, gradient, self._allowed)
        share = _SMALL_SUM_ERROR if len(surface.centers) <= SMALL else _SUM_ERROR
        return surface.within(self.kernel, self.powers, x, gradient, share * self._allowed), 0

    def __getstate__(self) -> State:
        caches = ("_model", "_allowed", "_neighborhoods")
        return packed({k: v for k, v in vars(self).items() if k not in caches}, self._model)

    def __setstate__(self, state: State) -> None:
        parameters, self._model = unpacked(state)
        vars(self).update({"verbose": False} | parameters)

    def _check_model(self) -> None:
        require_kind("the model", self._model, Interpolant)
        self._model.check()

    @cached_property
    def _allowed(self) -> Floats:
        return interpolation_loops().allowed_errors(self.d, self._model.tol)

    @cached_property
    def _neighborhoods(self) -> Neighborhoods:
        scaled, factor = scaled_kernel(self.kernel, self.epsilon, self._model.degree, self.y)
        problem = Problem(scaled, self.y, self.d, factor * self.smoothing)
        # Smoothed repeats stay apart, since each counts as a neighbour in SciPy.
        return Neighborhoods(merge_repeats(problem, exact_only=True), self.neighbors or len(self.y))

    @property
    def y(self) -> Floats:
        return self._model.y

    @property
    def d(self) -> Floats:
        return self._model.d

    @property
    def d_shape(self) -> tuple[int, ...]:
        return self._model.d_shape

    @property
    def d_dtype(self) -> type[np.complex128] | type[np.float64]:
        return np.complex128 if self._model.is_complex else np.float64

    @property
    def neighbors(self) -> int | None:
        return self._model.neighbors

    @property
    def smoothing(self) -> Floats:
        return self._model.smoothing

    @property
    def kernel(self) -> str:
        return self._model.kernel

    @property
    def epsilon(self) -> float:
        return self._model.epsilon

    @property
    def powers(self) -> Indices:
        return monomial_powers(self.y.shape[1], self._model.degree)
