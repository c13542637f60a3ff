"""Format version 1, in which the state was the estimator's ``__dict__``."""

import sys
from collections import namedtuple
from typing import Any

import numpy as np

from .._models.record import Record, require, require_count, require_numbers

# Pickles name these three, in modules that are gone. This module answers for those.
InputMap = namedtuple("InputMap", "offset scale warp_shapes warp_heights mix")
AdamState = namedtuple("AdamState", "mean square steps")
Stream = namedtuple("Stream", "X y weights seen used checksum")
for _name in ("input_map", "monitor", "stream"):
    sys.modules[f"fastrbf._training.{_name}"] = sys.modules[__name__]

TAGS = {"input_map": InputMap, "adam": AdamState, "stream": Stream}  # as files name them
_LARGEST_ADAM_WEIGHT = 30


def migrated(state: dict[str, Any]) -> dict[str, Any]:
    """What the model doesn't take of the attributes is left as the parameters."""
    rest = dict(state["attributes"].items())
    model = _model(rest) if "_input_map" in rest else None
    return {"format_version": 2, "parameters": rest, "model": model}


def _model(old: dict[str, Any]) -> Record:
    names = old.pop("feature_names_in_", None)
    columns = {"kind": "Columns", "count": old.pop("n_features_in_"), "names": names}
    input_map = {"kind": "InputMap", **old.pop("_input_map")._asdict()}
    trained = "solver" in old
    input_map["name"] = old.pop("_map_kind") if trained else old["input_map"]
    network = {"input_map": input_map, "dtype": old.pop("_dtype")}
    model = {"kind": "FittedModel", "columns": columns, "network": network}
    if "classes_" in old or "target_offset_" in old:
        model["targets"] = _targets(old)
    network |= _dense_layers(old) if "coefs_" in old else _units(old, model)
    if trained:
        model["history"] = _history(old, network, columns["count"])
    return model


def _targets(old: dict[str, Any]) -> Record:
    if "classes_" not in old:
        offset, scale = old.pop("target_offset_"), old.pop("target_scale_")
        return {"kind": "Values", "offset": offset, "scale": scale}
    classes, multilabel = old.pop("classes_"), old.pop("_multilabel", False)
    logistic = multilabel or ("coefs_" in old and np.size(old["intercepts_"][-1]) == 1)
    loss = "logistic" if logistic else "softmax"
    return {"kind": "Classes", "classes": classes, "loss": loss, "multilabel": multilabel}


def _dense_layers(old: dict[str, Any]) -> Record:
    for name in ("n_layers_", "n_outputs_"):
        require_count(name, old.pop(name))
    layers = {name: list(map(np.asarray, old.pop(f"{name}_"))) for name in ("coefs", "intercepts")}
    return {"kind": "MLPNetwork", "activation": old.pop("_activation"), **layers}


def _units(old: dict[str, Any], model: Record) -> Record:
    names = ["centers", "mapped_centers", "beta"] + ["weights", "bias"] * ("targets" in model)
    units = {name: np.asarray(old.pop(f"{name}_"))[()] for name in names}
    no_outputs = {"weights": np.zeros((len(units["centers"]), 0)), "bias": np.zeros(0)}
    network = {"kind": "RBFNetwork", "normalize": old.pop("_normalized"), **no_outputs, **units}
    if "spread_" not in old:
        return network
    require_numbers("_extent", old.pop("_extent"), (), positive=True)
    return network | {
        "kind": "KernelSmoother",
        "spread": old.pop("spread_"),
        "shares": old.pop("_unit_shares"),
        "logarithmic": model["targets"]["kind"] == "Classes",
    }


def _history(old: dict[str, Any], network: Record, n_features: int) -> Record:
    require_numbers("loss_", old.pop("loss_"), ())
    require_count("n_iter_", old.pop("n_iter_"))
    # The first rows of a stream are not carried over: no model keeps any.
    if (stream := old.pop("_stream")) is not None:
        require(isinstance(stream, Stream), "_stream is not a stream")
        rows = len(require_numbers("the stream's X", stream.X, (None, n_features)))
        require_numbers("the stream's y", stream.y, (rows,), (rows, None))
        require_numbers("the stream's weights", stream.weights, (rows,))
    adam = old.pop("_adam")
    history = {
        "kind": "History",
        "losses": old.pop("loss_curve_"),
        "held_out_losses": old.pop("validation_loss_curve_"),
        "adam": None if adam is None else {"kind": "AdamState", **adam._asdict()},
    }
    if "weights" in network:
        large = np.abs(network["weights"]).max() > _LARGEST_ADAM_WEIGHT
        history["delicate"] = bool(adam is None or large)
        history["trained_centers"] = old.pop("_fitted_centers")
    return history
