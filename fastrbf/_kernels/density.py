"""SciPy's kernel density estimate, evaluated on the core."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from .._core import engines
from .arguments import FLOAT64, Array, real_array

_SMALLEST_WEIGHT = np.finfo(FLOAT64).tiny


class gaussian_kde(stats.gaussian_kde):
    """A Gaussian kernel density estimate. Replaces `scipy.stats.gaussian_kde`, and subclasses it.

    `evaluate`, `pdf`, `logpdf` and a call run on the compiled core. Everything else is SciPy's, and
    so is any evaluation in long double, or at points that are malformed or not finite.

    Parameters
    ----------
    dataset : array-like of shape (d, n) or (n,)
        A column for each point.
    bw_method : {"scott", "silverman"}, float or callable, optional
        The factor by which the kernel is narrower than the data; Scott's rule by default.
    weights : array-like of shape (n,), optional

    Examples
    --------
    >>> gaussian_kde([-1.0, 0.0, 1.0], bw_method=1).logpdf([0, 1000]).round(2).tolist()
    [-1.22, -499002.52]
    """

    def evaluate(self, points: ArrayLike) -> Array:
        """The density at `points`, which are shaped (d, m), or (d,) for one."""
        log_density = self._log_density(points)
        return super().evaluate(points) if log_density is None else np.exp(log_density)

    __call__ = evaluate

    def logpdf(self, x: ArrayLike) -> Array:
        """The logarithm of the density at `x`; finite even where the density underflows."""
        log_density = self._log_density(x)
        return super().logpdf(x) if log_density is None else log_density

    def marginal(self, dimensions: ArrayLike) -> gaussian_kde:
        """The estimate for the given `dimensions` alone."""
        kde = super().marginal(dimensions)
        return gaussian_kde(kde.dataset, kde.factor, kde.weights)

    def _log_density(self, points: ArrayLike) -> Array | None:
        """None if the call is one for SciPy."""
        points = np.atleast_2d(np.asarray(points))
        if points.shape == (1, self.d):
            points = points.T
        if points.ndim != 2 or len(points) != self.d:
            return None
        if not _is_double(points, self.dataset, self.covariance):
            return None
        data, weights = real_array(self.dataset, "dataset").T, real_array(self.weights, "weights")
        if weights.min() < _SMALLEST_WEIGHT:
            kept = weights >= _SMALLEST_WEIGHT
            data, weights = data[kept], weights[kept]

        # With the kernel's covariance L L', the exponent is |inv(L) (x - c)|**2 / 2; the core
        # takes it in base 2. Subtracting one of the data first keeps the digits of points that lie
        # far from the origin.
        engine, origin = engines[64], data[weights.argmax()].astype(FLOAT64)
        factor = np.divide(self.cho_cov, math.sqrt(0.5 / math.log(2)), order="C")
        X = engine.whiten(real_array(points, "points").T, origin, factor)
        centers = engine.whiten(data, origin, factor)
        if X is None or centers is None:
            return None
        result = engine.log_sum_exp(X, centers, np.ascontiguousarray(weights, FLOAT64))
        result -= np.log(self.cho_cov.diagonal()).sum() + self.d / 2 * math.log(2 * math.pi)
        return result


def _is_double(*arrays: Array) -> bool:
    """Whether SciPy would compute in float64."""
    return all(array.dtype.kind in "iuf" and array.dtype.char != "g" for array in arrays)
