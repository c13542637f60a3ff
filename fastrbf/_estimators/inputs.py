"""From what a user passes to `fit`, to checked training data."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import check_array
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from .._arrays import Array
from .._kernels.arguments import real_array
from .._models.columns import Columns
from .._models.fitted import FittedModel
from .._models.network import Network
from .._models.targets import ROBUST_LOSSES, Classes, Targets, Values
from .._tables.sources import is_missing
from .._training.data import Data
from .._training.summary import ColumnSummary, outlying_distance
from .._training.tables.design import DESIGN_ROWS, design
from .._training.tables.mean_targets import encoded
from .rows import Reader, fitted_rows, is_plain, refuse_masked, training_rows


@dataclass(frozen=True)
class Task:
    """What an estimator makes of `y`."""

    loss: str  # under "logistic", more than two classes still get the softmax
    standardize: bool = True
    class_weight: dict[object, float] | str | None = None
    quantile: float = 0.5

    @property
    def classifies(self) -> bool:
        return self.loss in ("softmax", "logistic")


class Labels(NamedTuple):
    """The labels that rows of some weight have, and the total weight of each."""

    values: Array
    totals: Array


def training_data(
    estimator: BaseEstimator,
    task: Task,
    earlier: FittedModel[Network] | None,
    X: ArrayLike,
    y: ArrayLike,
    sample_weight: ArrayLike | None,
    classes: Array | None = None,
    stream: bool = False,
) -> Data:
    """Going on from an `earlier` model, the columns and the targets keep their meaning."""
    rows, columns = training_rows(estimator, earlier, X, sample_weight)
    y = read_targets(y, task, len(rows))
    weights = checked_weights(sample_weight, len(rows))
    surveys = [survey(y, weights, task)]
    targets = settled_targets(
        task, surveys, y.shape[1:], earlier.targets if earlier else None, classes
    )
    data = labelled(rows, y, weights, columns, targets, class_factors(task, targets, surveys))
    if columns.kinds is None:
        return data
    if not columns.encodings:
        sample = data.sample(DESIGN_ROWS, np.random.default_rng(0))
        data = replace(data, columns=design(sample, data.n_rows, stream))
    return encoded(data, adds=stream)


def validation_data(
    estimator: BaseEstimator,
    task: Task,
    data: Data,
    X: ArrayLike | None,
    y: ArrayLike | None,
    sample_weight: ArrayLike | None,
) -> Data | None:
    """The user's own held-out rows, encoded as a model of `data` will encode them."""
    if X is None and y is None and sample_weight is None:
        return None
    if X is None or y is None:
        raise ValueError("X_val and y_val must be given together, with any sample_weight_val")
    try:
        reader = Reader.like(estimator, data.columns)
        rows = fitted_rows(reader, data.columns, X, lambda: data.summary.mean)[:]
        y = read_targets(y, task, len(rows))
        weights = checked_weights(sample_weight, len(rows))
        surveys = [survey(y, weights, task)]
        targets = settled_targets(task, surveys, y.shape[1:], data.targets)
    except ValueError as error:
        raise ValueError(f"In X_val, y_val or sample_weight_val: {error}") from None
    return labelled(rows, y, weights, data.columns, targets, class_factors(task, targets, surveys))


def read_targets(y: Any, task: Task, n_rows: int) -> Array:
    """A vector of labels, a matrix of 0/1 labels, or numbers."""
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None")
    if not is_plain(y):
        refuse_masked(y, "y")
        y = np.asarray(y.toarray() if hasattr(y, "toarray") else y)
        if y.dtype.kind == "O" and any(map(is_missing, y.flat)):
            what = "labels" if task.classifies else "values"
            raise ValueError(f"y has missing {what} (None or NaN); drop those rows")
        if y.dtype.kind == "O" and not any(isinstance(item, str) for item in y.flat):
            y = np.array(y.tolist())  # numbers or booleans
        if not task.classifies and y.dtype.kind in "OUS":
            raise ValueError(f"y has dtype {y.dtype}; a regressor needs numbers")
        dtype = None if task.classifies else "numeric"
        y = check_array(y, ensure_2d=False, dtype=dtype, input_name="y")
    if len(y) != n_rows:
        raise ValueError(
            f"y has {len(y)} rows, but X has {n_rows}: inconsistent numbers of samples"
        )
    if not task.classifies:
        if task.loss == "poisson" and y.min() < 0:
            raise ValueError(
                f"y has the value {y.min()}; under loss='poisson' none may be negative"
            )
        return real_array(y, "y")
    if y.ndim == 2 and y.shape[1] > 1:
        return _several_labels(y, task)
    y = column_or_1d(y, warn=True) if y.ndim == 2 else y
    if y.dtype.kind not in "biuU":
        check_classification_targets(y)
    return np.asarray(y)


def _several_labels(y: Array, task: Task) -> Array:
    binary = y.dtype.kind in "biuf" and bool(((y == 0) | (y == 1)).all())
    if binary and task.loss == "logistic":
        return y.astype(np.uint8)
    if task.loss == "logistic":
        raise ValueError(f"y has shape {y.shape}; with several columns it must hold 0 and 1 only")
    remedy = "For several targets, wrap the estimator in sklearn.multioutput.MultiOutputClassifier."
    if binary and (y.sum(axis=1) == 1).all():
        remedy = "For one-hot labels, pass y.argmax(axis=1)."
    elif binary:
        remedy = "For several labels a row, use MLPClassifier or MultiOutputClassifier."
    raise ValueError(f"y has shape {y.shape}; it must be one column of class labels. {remedy}")


def checked_weights(sample_weight: ArrayLike | None, n_rows: int) -> Array | None:
    if sample_weight is None:
        return None
    weights = real_array(sample_weight, "sample_weight").astype(np.float64, copy=False)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}; it must be ({n_rows},)")
    if not 0 <= weights.min() <= weights.max() < np.inf:
        raise ValueError("sample_weight has negative, NaN or infinite entries")
    if not weights.any():
        raise ValueError("sample_weight is zero throughout; some weight must be non-zero")
    return weights


type Survey = Labels | ColumnSummary | None


def survey(y: Array, weights: Array | None, task: Task) -> Survey:
    """What `settled_targets` needs to know of one chunk of `y`."""
    if not task.classifies:
        y = y.reshape(len(y), -1)
        return ColumnSummary.of(
            _winsorized(y, weights) if task.loss in ROBUST_LOSSES else y, weights
        )
    if y.ndim == 2:
        return None
    if weights is None:
        return Labels(*np.unique(y, return_counts=True))
    labels = np.unique(y[weights > 0])
    places = np.minimum(np.searchsorted(labels, y), len(labels) - 1)
    return Labels(labels, np.bincount(places, weights))


def _winsorized(y: Array, weights: Array | None) -> Array:
    """With the outliers pulled in: they must not set the scale of a loss that ignores them."""
    columns = (y if weights is None else y[weights > 0]).T.astype(np.float64)
    median = np.median(columns, axis=1)
    limit = outlying_distance(columns - median[:, None])
    return np.asarray(np.clip(y, median - limit, median + limit))


def settled_targets(
    task: Task,
    surveys: list[Any],
    row_shape: tuple[int, ...],
    known: Targets | None,
    classes: Array | None = None,
) -> Targets:
    """`row_shape` is that of one row of `y`, and `classes` those that a stream has declared."""
    if not task.classifies:
        if known and known.n_outputs != (outputs := int(np.prod(row_shape))):
            raise ValueError(f"y has {outputs} outputs, but the model has {known.n_outputs}")
        if isinstance(known, Values):
            if (known.loss == "poisson") != (task.loss == "poisson"):
                raise ValueError(
                    "loss contradicts warm_start or partial_fit: 'poisson' has a link of its own"
                )
            return replace(known, loss=task.loss, quantile=task.quantile)
        return scaled_values(task, ColumnSummary.merged(surveys), row_shape)
    if isinstance(known, Classes):
        if row_shape != ((len(known.classes),) if known.multilabel else ()):
            raise ValueError(f"y has rows of shape {row_shape}, unlike the y of the fitted model")
    elif row_shape:
        known = Classes(np.arange(row_shape[0]), "logistic", multilabel=True)
    if row_shape:
        return known  # type: ignore[return-value]
    present = np.unique(np.concatenate([labels.values for labels in surveys]))
    if not isinstance(known, Classes):
        classes = present if classes is None else classes
        known = Classes(classes, task.loss if len(classes) == 2 else "softmax")
    names = known.classes.tolist()
    if unknown := set(present.tolist()) - set(names):
        raise ValueError(f"y has labels that are not in classes_ {names}: {sorted(unknown)}")
    if len(names) < 2:
        raise ValueError(f"y has only one class, {names}; it needs at least two")
    return known


def scaled_values(task: Task, summary: ColumnSummary, row_shape: tuple[int, ...]) -> Values:
    unscaled = Values(np.zeros(row_shape)[()], np.ones(row_shape)[()], task.loss, task.quantile)
    return unscaled.scaled_to(summary.mean, summary.deviation) if task.standardize else unscaled


def class_factors(task: Task, targets: Targets, surveys: list[Any]) -> Array | None:
    """What `class_weight` multiplies each class's rows by."""
    choice = task.class_weight
    if choice is None or not isinstance(targets, Classes):
        return None
    totals, classes = np.zeros(len(targets.classes)), targets.classes.tolist()
    for labels in surveys:
        totals[targets.indices(labels.values)] += labels.totals
    if isinstance(choice, str):
        return np.asarray(totals.sum() / np.count_nonzero(totals) / np.where(totals, totals, 1))
    if choice.keys() - set(classes) and set(classes) - choice.keys():
        raise ValueError(f"class_weight has the keys {list(choice)}; the classes are {classes}")
    factors = np.array([choice.get(label, 1.0) for label in classes], np.float64)
    if not (factors.min() >= 0 and 0 < factors @ totals < np.inf):
        raise ValueError(
            f"class_weight={choice!r} must be finite and not negative, and leave some row a weight"
        )
    return factors


def labelled(
    rows: Array,
    y: Array,
    weights: Array | None,
    columns: Columns,
    targets: Targets,
    factors: Array | None,
) -> Data:
    if not isinstance(targets, Classes):
        y = y.reshape(len(y), -1)
    elif not targets.multilabel:
        y = targets.indices(y)
    if factors is not None:
        weights = factors[y] * (1 if weights is None else weights)
    return Data(rows, y, weights, columns, targets)


def declared_classes(
    classes: Any, task: Task, earlier: FittedModel[Network] | None
) -> Array | None:
    """The labels of a stream, from the argument of `partial_fit`."""
    if task.class_weight == "balanced":
        raise ValueError(
            "class_weight='balanced' needs all of y at once; for partial_fit, pass a dict "
            "made with sklearn.utils.compute_class_weight"
        )
    if classes is None:
        if earlier is None:
            raise ValueError("classes must be passed on the first call to partial_fit.")
        return None
    declared = np.unique(list(classes) if isinstance(classes, set | frozenset) else classes)
    known = earlier and earlier.targets
    if isinstance(known, Classes) and not np.array_equal(declared, np.sort(known.classes)):
        raise ValueError(
            f"classes={classes!r} is not the same as on the last call: {known.classes!r}"
        )
    return declared


def has_no_weight(sample_weight: ArrayLike | None) -> bool:
    return sample_weight is not None and not real_array(sample_weight, "sample_weight").any()
