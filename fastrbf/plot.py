"""Pictures of fitted estimators. Needs Matplotlib: ``pip install fastrbf[plot]``."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import is_classifier
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d

try:
    import matplotlib.pyplot as plt
    from matplotlib.axes import Axes
    from matplotlib.ticker import LogLocator, MaxNLocator
except ModuleNotFoundError as error:
    raise ImportError("fastrbf.plot needs Matplotlib: install fastrbf's extra [plot]") from error

from ._arrays import Array
from ._models.targets import Classes

__all__ = ["decision_regions", "feature_importances", "loss_curve"]

_PIXELS = 400
_MARGIN = 0.1


def loss_curve(est: Any, ax: Axes | None = None) -> Axes:
    """Plot the loss after each iteration, and the held-out loss under early stopping.

    Parameters
    ----------
    est : fitted estimator with a ``loss_curve_``
    ax : matplotlib.axes.Axes, optional
        By default, those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    check_is_fitted(est)
    if not hasattr(est, "loss_curve_"):
        raise ValueError(f"{type(est).__name__} is not trained in steps; it has no loss_curve_")
    ax = ax or plt.subplots(layout="constrained")[1]
    curves = {"training": est.loss_curve_, "held out": getattr(est, "validation_loss_curve_", None)}
    for label, losses in curves.items():
        if losses:
            # After a warm start, the held-out curve covers only the last fit.
            steps = np.arange(1, len(est.loss_curve_) + 1)[-len(losses) :]
            ax.plot(steps, losses, marker="." if len(losses) <= 30 else "", label=label)
    if curves["held out"]:
        ax.legend()
    if 0 < 20 * min(est.loss_curve_) < max(est.loss_curve_):
        ax.set_yscale("log")
        ax.minorticks_off()
        narrow = max(est.loss_curve_) < 1e3 * min(est.loss_curve_)
        ax.yaxis.set_major_locator(LogLocator(subs=(1, 3) if narrow else (1,)))
        ax.yaxis.set_major_formatter("{x:g}")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set(xlabel="iteration", ylabel="loss")
    return ax


def feature_importances(est: Any, most: int = 20, ax: Axes | None = None) -> Axes:
    """Plot how much each column matters to a model, the most important at the top.

    Parameters
    ----------
    est : fitted estimator with ``feature_importances_``
    most : int, default 20
        How many columns to show.
    ax : matplotlib.axes.Axes, optional
        By default, those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    check_is_fitted(est)
    if not hasattr(est, "feature_importances_"):
        raise ValueError(f"{type(est).__name__} has no feature_importances_")
    shares = est.feature_importances_
    names = getattr(est, "feature_names_in_", [f"feature {i}" for i in range(len(shares))])
    shown = np.argsort(-shares, kind="stable")[:most][::-1]
    ax = ax or plt.subplots(layout="constrained")[1]
    ax.barh(range(len(shown)), shares[shown])
    ax.set_yticks(range(len(shown)), [names[i] for i in shown], parse_math=False)
    ax.set(xlabel="share of the predictions' variation")
    return ax


def decision_regions(
    est: Any, X: ArrayLike, y: ArrayLike | None = None, ax: Axes | None = None
) -> Axes:
    """Plot what a model of two features predicts around `X`, with the rows and the centres.

    Parameters
    ----------
    est : fitted classifier, or regressor of one output
    X : array-like of shape (n_samples, 2)
    y : array-like of shape (n_samples,), optional
        Colours the rows.
    ax : matplotlib.axes.Axes, optional
        By default, those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    check_is_fitted(est)
    rows = check_array(X, dtype=np.float64, input_name="X")
    if (est.n_features_in_, rows.shape[1]) != (2, 2):
        raise ValueError(
            f"the model has {est.n_features_in_} features and X has {rows.shape[1]}; "
            "decision_regions needs two"
        )
    names = list(
        getattr(est, "feature_names_in_", getattr(X, "columns", ("feature 0", "feature 1")))
    )
    if list(getattr(X, "columns", names)) != names:
        raise ValueError(
            f"X has the columns {list(getattr(X, 'columns', ()))}; the model has {names}"
        )
    y = None if y is None else column_or_1d(y)
    if y is not None and is_classifier(est) and (others := set(y.tolist()) - set(est.classes_)):
        raise ValueError(f"y has labels that are not in classes_: {sorted(others)}")
    margin = _MARGIN * np.where(np.ptp(rows, axis=0) > 0, np.ptp(rows, axis=0), 1)
    low, high = rows.min(axis=0) - margin, rows.max(axis=0) + margin
    predicted = _predict_grid(est, low, high)

    ax = ax or plt.subplots(layout="constrained")[1]
    picture: dict[str, Any] = {
        "extent": (low[0], high[0], low[1], high[1]),
        "origin": "lower",
        "aspect": "auto",
        "interpolation": "nearest",
    }
    dots: dict[str, Any] = {"s": 22, "edgecolors": "white", "linewidths": 0.5}
    if is_classifier(est):
        colors = _class_colors(len(est.classes_))
        indices = Classes(est.classes_).indices(predicted)
        pale = (colors * [255, 255, 255, 0.3 * 255]).astype(np.uint8)
        ax.imshow(pale[indices], **picture)
        for label, color in zip(est.classes_, colors, strict=True) if y is not None else ():
            ax.scatter(*rows[y == label].T, color=color, label=str(label), **dots)
    else:
        image = ax.imshow(predicted, **picture)
        ax.figure.colorbar(image, ax=ax, label="prediction")
        if y is not None:
            ax.scatter(
                rows[:, 0], rows[:, 1], c=y, vmin=predicted.min(), vmax=predicted.max(), **dots
            )
    if y is None:
        ax.scatter(*rows.T, color="dimgray", **dots)
    if hasattr(est, "centers_"):
        across, up = est.centers_.T[:2]
        color = "black" if is_classifier(est) else "red"
        # Beneath the rows, which they would hide wherever a centre is a row.
        ax.scatter(across, up, 30, color, marker="+", linewidths=0.7, label="centres", zorder=0.9)
    if ax.get_legend_handles_labels()[0]:
        ax.legend(loc="upper right", fontsize="small")
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), xlabel=names[0], ylabel=names[1])
    return ax


def _predict_grid(est: Any, low: Array, high: Array) -> Array:
    """The prediction at the middle of each pixel."""
    middles = low + (np.arange(_PIXELS)[:, None] + 0.5) / _PIXELS * (high - low)
    grid = np.stack(np.meshgrid(*middles.T), axis=-1).reshape(-1, 2)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        predicted: Array = est.predict(grid)
    if predicted.size != len(grid):
        raise ValueError(f"the model has {predicted.shape[1]} outputs; decision_regions needs one")
    return predicted.reshape(_PIXELS, _PIXELS)


def _class_colors(count: int) -> Array:
    if count <= 10:
        return np.asarray(plt.get_cmap("tab10")(np.arange(count)))
    return np.asarray(plt.get_cmap("turbo")(np.linspace(0, 1, count)))
