"""The attributes that each fitted estimator has, and how they must fit together."""

from numbers import Integral
from typing import Any

import numpy as np

from .._estimators.base import option_names
from .._estimators.features import RBFFeatures
from .._estimators.memory_based import GRNNRegressor, PNNClassifier
from .._estimators.mlp import MLPClassifier, MLPRegressor
from .._estimators.rbf import RBFClassifier, RBFRegressor
from .._kernels.arguments import FLOAT32, FLOAT64, Array
from .._training.input_map import InputMap
from .._training.monitor import AdamState
from .._training.rbf import beta_shapes
from .._training.stream import Stream

ESTIMATORS: dict[str, Any] = {
    estimator.__name__: estimator
    for estimator in (
        RBFClassifier, RBFRegressor, MLPClassifier, MLPRegressor, RBFFeatures, PNNClassifier,
        GRNNRegressor,
    )
}  # fmt: skip

Shape = tuple[int | None, ...]  # None: any length but 0


class _Unread(dict[str, Any]):
    """Each check takes out the attribute that it reads, so what is left over is unknown."""

    def take(self, name: str) -> Any:
        _require(name in self, f"the attribute {name} is missing")
        return self.pop(name)

    def numbers(self, name: str, *shapes: Shape, positive: bool = False) -> Array:
        return _numbers(name, self.take(name), *shapes, positive=positive)

    def count(self, name: str) -> int:
        return _count(name, self.take(name), least=1)

    def choice(self, name: str, *choices: Any) -> Any:
        value = self.take(name)
        known = any(isinstance(value, type(choice)) and value == choice for choice in choices)
        _require(known, f"{name} must be one of {choices}")
        return value


def check_attributes(kind: str, attributes: dict[str, Any]) -> None:
    """Raise a ValueError unless these make a whole estimator of this kind."""
    state = _Unread(attributes)
    for name in option_names(ESTIMATORS[kind]):
        state.take(name)  # their values are checked by the next fit, as always
    _require(isinstance(state.pop("_sklearn_output_config", {}), dict), "set_output is malformed")
    dtype = state.choice("_dtype", FLOAT32, FLOAT64)
    features = state.count("n_features_in_")
    if "feature_names_in_" in state:
        names = state.take("feature_names_in_")
        _require(
            isinstance(names, np.ndarray)
            and names.shape == (features,)
            and all(isinstance(name, str) for name in names),
            f"feature_names_in_ must be an array of {features} names",
        )
    mapped = _input_map(state.take("_input_map"), features)
    if kind == "RBFFeatures":
        _units(state, features, mapped)
    else:
        outputs, labels = _classes(state, kind) if "Classifier" in kind else (_targets(state), 0)
        if kind.startswith("MLP"):
            _require(attributes["_input_map"].mix is None, "an MLP has no learned input map")
            _dense_layers(state, features, outputs)
        else:
            units = _units(state, features, mapped)
            single = outputs == 1
            state.numbers("weights_", (units, outputs), *[(units,)] * single)
            state.numbers("bias_", (outputs,), *[()] * single)
        if kind.startswith(("PNN", "GRNN")):
            _require(dtype == FLOAT64, "_dtype must be float64")
            _memory(state, units)
        else:
            _training(state, features, outputs, labels)
            learned = attributes["_input_map"].mix is not None
            state.choice("_map_kind", *(["learned"] if learned else ["standard", None]))
        if kind.startswith("RBF"):
            state.numbers("_fitted_centers", (None, features + mapped))
    _require(not state, f"a {kind} has no attributes {sorted(state)}")


def _require(condition: Any, complaint: str) -> None:
    if not condition:
        raise ValueError(complaint)


def _count(name: str, value: Any, least: int = 0) -> int:
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    _require(whole and least <= value < 2**62, f"{name} must be an integer of at least {least}")
    return int(value)


def _numbers(name: str, value: Any, *shapes: Shape, positive: bool = False) -> Array:
    array = np.asarray(value)
    if array.dtype.kind not in "biuf" or array.itemsize > 8 or not array.dtype.isnative:
        raise ValueError(f"{name} has dtype {array.dtype}; it must hold real numbers")
    if not any(_fits(array.shape, shape) for shape in shapes):
        wanted = " or ".join(map(str, shapes)).replace("None", "any")
        raise ValueError(f"{name} has shape {array.shape}; it must be {wanted}")
    _require(np.isfinite(array).all(), f"{name} has NaN or infinite entries")
    _require(not positive or (array > 0).all(), f"{name} must be positive")
    return array


def _fits(shape: tuple[int, ...], pattern: Shape) -> bool:
    return len(shape) == len(pattern) and all(
        length > 0 if wanted is None else length == wanted
        for length, wanted in zip(shape, pattern, strict=True)
    )


def _input_map(input_map: Any, features: int) -> int:
    """Returns the number of mapped features."""
    _require(isinstance(input_map, InputMap), "_input_map is not an input map")
    for name in ("offset", "scale"):
        values = getattr(input_map, name)
        _numbers(f"the input map's {name}", values, (features,))
        _require(getattr(values, "dtype", "") == "f8", f"the input map's {name} must be float64")
    if all(part is None for part in input_map[2:]):
        return features
    heights = input_map.warp_heights
    ramps = _numbers("warp_heights", heights, (features, None), (features, 0)).shape[1]
    _numbers("warp_shapes", input_map.warp_shapes, (features, 3 + 2 * ramps))
    return int(_numbers("mix", input_map.mix, (features, None)).shape[1])


def _classes(state: _Unread, kind: str) -> tuple[int, int]:
    """Returns the number of outputs, and that of classes if each row has just one."""
    classes = state.take("classes_")
    _require(
        isinstance(classes, np.ndarray) and classes.ndim == 1 and len(classes) > 1,
        "classes_ must be an array of at least two labels",
    )
    _require(len(set(classes.tolist())) == len(classes), "classes_ has a label twice")
    _require(classes.dtype.kind != "f" or np.isfinite(classes).all(), "classes_ is not finite")
    count = len(classes)
    if kind != "MLPClassifier":
        return count, count
    if "_multilabel" in state and state.choice("_multilabel", True, False):
        return count, 0
    return 1 if count == 2 else count, count


def _targets(state: _Unread) -> int:
    """Returns the number of outputs."""
    offset = state.numbers("target_offset_", (), (None,))
    state.numbers("target_scale_", offset.shape, positive=True)
    return offset.size


def _units(state: _Unread, features: int, mapped: int) -> int:
    """Returns how many there are."""
    units = len(state.numbers("centers_", (None, features)))
    state.numbers("mapped_centers_", (units, mapped))
    state.numbers("beta_", *beta_shapes(units, mapped), positive=True)
    state.choice("_normalized", True, False)
    return units


def _dense_layers(state: _Unread, features: int, outputs: int) -> None:
    state.choice("_activation", "relu", "logistic", "tanh", "identity")
    coefs, intercepts = state.take("coefs_"), state.take("intercepts_")
    _require(
        0 < len(coefs) == len(intercepts) == state.count("n_layers_") - 1,
        "coefs_, intercepts_ and n_layers_ disagree on the number of layers",
    )
    width = features
    for depth, (weights, bias) in enumerate(zip(coefs, intercepts, strict=True)):
        width = _numbers(f"coefs_[{depth}]", weights, (width, None)).shape[1]
        _numbers(f"intercepts_[{depth}]", bias, (width,))
    _require(
        width == state.count("n_outputs_") == outputs,
        f"the last layer and n_outputs_ must have the {outputs} outputs of the classes or targets",
    )


def _memory(state: _Unread, units: int) -> None:
    state.numbers("spread_", (), positive=True)
    state.numbers("_extent", (), positive=True)
    if (shares := state.take("_unit_shares")) is not None:
        shares = _numbers("_unit_shares", shares, (units,), positive=True)
        _require(shares.max() <= 1, "_unit_shares must be at most 1")


def _training(state: _Unread, features: int, outputs: int, labels: int) -> None:
    _require(isinstance(state.get("loss_curve_", []), list), "loss_curve_ must be a list")
    state.numbers("loss_curve_", (None,))
    state.numbers("loss_", ())
    state.count("n_iter_")
    if (curve := state.take("validation_loss_curve_")) is not None:
        _numbers("validation_loss_curve_", curve, (None,))
    if (adam := state.take("_adam")) is not None:
        _require(isinstance(adam, AdamState), "_adam is not Adam's state")
        mean = _numbers("Adam's mean", adam.mean, (None,))
        square = _numbers("Adam's square", adam.square, mean.shape)
        _require(square.min() >= 0, "Adam's square is negative")
        _count("Adam's steps", adam.steps)
    if (stream := state.take("_stream")) is not None:
        _stream(stream, features, outputs, labels)


def _stream(stream: Any, features: int, outputs: int, labels: int) -> None:
    _require(
        isinstance(stream, Stream) and all(isinstance(part, np.ndarray) for part in stream[:3]),
        "_stream is not a stream",
    )
    rows = len(_numbers("the stream's X", stream.X, (None, features)))
    y = _numbers("the stream's y", stream.y, (rows,) if labels else (rows, outputs))
    _require(
        not labels or (y.dtype.kind in "iu" and 0 <= y.min() <= y.max() < labels),
        "the stream's y must hold indices into classes_",
    )
    _numbers("the stream's weights", stream.weights, (rows,), positive=True)
    _count("the stream's seen", stream.seen)
    _count("the stream's used", stream.used)
    _count("the stream's checksum", stream.checksum)
