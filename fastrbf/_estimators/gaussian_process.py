"""GPRegressor."""

from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from .._arrays import Array
from .._kernels.arguments import real_array
from .._models.gaussian_process import BASES, GaussianProcess
from .._training.gaussian_process.process import fit_process
from .._training.resources import require_memory
from . import rules as rule
from .base import fitted
from .inputs import Task, training_data
from .regressor import Regressor


class GPRegressor(Regressor):
    """A Gaussian process: an RBF network with a unit on every row, and with error bars.

    The basis, a width for each feature, and the noise are chosen by the marginal likelihood, so
    neither the features nor the targets need scaling. Outputs share the basis and the widths.
    Memory is quadratic in the distinct rows, and time cubic.

    Parameters
    ----------
    basis : {"auto", "gaussian", "matern52", "matern32", "matern12"}
        From the smoothest to the roughest.
    noise : "auto", float, or array-like of shape (n_samples,)
        The variance of the noise, in the units of ``y``: for all rows, or for each. The surface
        passes through rows whose noise is 0. "auto" estimates one variance for each output.
    random_state : int, RandomState or Generator, optional
        Draws the subsets that choose the widths, above 1,000 distinct rows. It has no other use.

    Attributes
    ----------
    basis_ : str
    beta_ : ndarray of shape (1, n_features)
        In the space of `map_inputs`, where each feature has a deviation of 1. It is near 0 for a
        feature that has no effect.
    noise_ : float or ndarray
        `noise` if that was given, and otherwise the estimate, shaped like one row of ``y``.
    loo_predictions_ : ndarray, shaped like ``y``
        Each row's prediction from the rows at all other points, with the same widths and noise.
    centers_, mapped_centers_ : ndarray of shape (m, n_features)
        The distinct rows in the units of ``X``, and in the space of `map_inputs`.
    weights_ : ndarray of shape (m,) or (m, n_outputs)
    bias_ : float, or ndarray of shape (n_outputs,)
    target_offset_, target_scale_ : float, or ndarray of shape (n_outputs,)
        A prediction is the network's output times the scale, plus the offset.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only if ``X`` had column names.
    """

    __module__ = "fastrbf"
    _rules: ClassVar[dict[str, rule.Rule]] = {
        "basis": rule.one_of("auto", *BASES),
        "noise": rule.AUTO | rule.NON_NEGATIVE | rule.ARRAY,
        "random_state": rule.SEED,
    }
    _network_kind = GaussianProcess

    basis_: str = fitted("network.basis")
    beta_: Array = fitted("network.beta")
    noise_: Array = fitted("network.noise")
    loo_predictions_: Array = fitted("network.loo_predictions")
    centers_: Array = fitted("network.centers")
    mapped_centers_: Array = fitted("network.mapped_centers")
    weights_: Array = fitted("network.weights")
    bias_: Array = fitted("network.bias")
    _process: GaussianProcess = fitted("network")

    def __init__(
        self, basis: str = "auto", noise: str | ArrayLike = "auto", random_state: rule.Seed = None
    ) -> None:
        self._keep_parameters(locals())

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the model. If that fails or is interrupted, the earlier fit stays whole.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows may repeat.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)

        Returns
        -------
        self

        Raises
        ------
        MemoryError
            At once, if a matrix of the distinct rows cannot fit in memory.
        ValueError
            If the surface cannot pass through the rows whose noise is 0.
        """
        self._check_parameters()
        data = training_data(self, Task("squared"), None, X, y, None)
        bases = BASES if self.basis == "auto" else (self.basis,)
        noise = _checked_noise(rule.unless_auto(self.noise), len(data.X))
        self._model = fit_process(data, bases, noise, rule.generator(self.random_state))
        return self

    def predict(  # type: ignore[override]
        self, X: ArrayLike, return_std: bool = False, return_cov: bool = False
    ) -> Array | tuple[Array, Array]:
        """Predict the targets, and if asked, the uncertainty of a new observation of them.

        That includes the noise; if it was given row by row, a new observation has its mean.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        return_std, return_cov : bool, default False
            At most one of them.

        Returns
        -------
        mean : ndarray of shape (n_samples,) or (n_samples, n_outputs), like the training ``y``
        std : ndarray, shaped like `mean`
            With `return_std`.
        cov : ndarray of shape (n_samples, n_samples) or (n_samples, n_samples, n_outputs)
            With `return_cov`.
        """
        if return_std and return_cov:
            raise ValueError("return_std and return_cov are both set; ask for at most one of them")
        if not (return_std or return_cov):
            return super().predict(X)
        rows, values = self._rows(X), self._values
        mean = values.predictions(self._process.outputs(rows))
        if return_std:
            return mean, (np.sqrt(self._process.variances(rows)) * values.scale).reshape(mean.shape)
        covariances = self._covariances(rows) * np.square(values.scale)
        return mean, covariances.reshape(len(rows), *mean.shape)

    def sample_y(self, X: ArrayLike, n_samples: int = 1, random_state: rule.Seed = 0) -> Array:
        """Draw sets of new observations, from the distribution that `predict` describes.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
        n_samples : int, default 1
        random_state : int, RandomState, Generator or None, default 0

        Returns
        -------
        ndarray of shape (n_rows, n_samples) or (n_rows, n_outputs, n_samples)
        """
        arguments = {"n_samples": n_samples, "random_state": random_state}
        rule.check_parameters("sample_y", arguments, self._rules | {"n_samples": rule.COUNT})
        rows, values, rng = self._rows(X), self._values, rule.generator(random_state)
        # Not Cholesky's factor, which a covariance of close rows is too near to singular to have.
        variances, axes = np.linalg.eigh(self._covariances(rows).transpose(2, 0, 1))
        draws = rng.standard_normal((*variances.shape, n_samples))
        draws = axes @ (np.sqrt(np.maximum(variances, 0))[..., None] * draws)
        draws = draws.transpose(1, 0, 2) * np.reshape(values.scale, (-1, 1))
        mean = values.predictions(self._process.outputs(rows))
        return np.asarray(mean[..., None] + draws.reshape(*mean.shape, n_samples))

    def _covariances(self, rows: Array) -> Array:
        copies = 3 + 2 * self._values.n_outputs
        require_memory(len(rows), len(rows), copies, "ask for fewer rows, or for return_std")
        return self._process.covariances(rows)


def _checked_noise(noise: ArrayLike | None, n_rows: int) -> Array | None:
    if noise is None:
        return None
    variances = real_array(noise, "noise").astype(np.float64)
    if variances.shape not in ((), (n_rows,)):
        raise ValueError(
            f"noise has shape {variances.shape}; it must be one variance, or one for each of the "
            f"{n_rows} rows"
        )
    if not 0 <= variances.min() <= variances.max() < np.inf:
        raise ValueError("noise has negative, NaN or infinite entries")
    return variances if variances.ndim else variances[()]
