"""`save` and `load`."""

import inspect
import os
from typing import Any

import fastrbf

from .._arrays import Array
from .._models.record import require
from .archive import read_archive, write_archive
from .state import FORMAT_VERSION, State, migrated
from .values import decode, encode

# The state of each is that of `state.packed`, and its `_check_model` raises a ValueError.
STORED_CLASSES = (
    "RBFClassifier", "RBFRegressor", "MLPClassifier", "MLPRegressor", "RBFFeatures",
    "RBFEnsembleClassifier", "RBFEnsembleRegressor",
    "PNNClassifier", "GRNNRegressor", "GPRegressor", "RBFInterpolator",
)  # fmt: skip
_OUTPUT_CONFIG = "_sklearn_output_config"  # what `set_output` chose


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator to a file of arrays and JSON.

    The file appears whole or not at all: after a failure, an older one is as it was.

    Parameters
    ----------
    model : fitted fastrbf estimator
        Its ``callback`` is code, and is saved as None.
    path : str or path-like
        Used as it is; no suffix is added.

    Raises
    ------
    TypeError
        If `model` is not one of fastrbf's estimators, or holds a value that is not plain data.
    ValueError
        If it is not fitted, or its attributes contradict each other.
    """
    kind = type(model).__name__
    if kind not in STORED_CLASSES or getattr(fastrbf, kind) is not type(model):
        raise TypeError(
            f"model is a {type(model).__module__}.{kind}; it must be one of fastrbf's "
            f"{', '.join(STORED_CLASSES)}. Use pickle for pipelines and subclasses."
        )
    state = model.__getstate__()
    # Other private attributes are scikit-learn's own objects, in no stable format.
    parameters = {
        name: None if name == "callback" else value
        for name, value in state["parameters"].items()
        if name == _OUTPUT_CONFIG or not name.startswith("_")
    }
    try:
        _check_names(type(model), parameters)
        model._check_model()
    except ValueError as error:
        if state["model"] is None:
            raise  # it is not fitted
        raise ValueError(f"cannot save an inconsistent {kind}: {error}") from None
    arrays: dict[str, Array] = {}
    document = {"estimator": kind, "format_version": FORMAT_VERSION, "parameters": {}}
    for name, value in parameters.items():
        try:
            document["parameters"][name] = encode(value, name, arrays)  # type: ignore[index]
        except TypeError as error:
            raise TypeError(f"cannot save the {name} of this {kind}: {error}") from None
    document["model"] = encode(state["model"], "model", arrays)
    write_archive(path, document | {"attributes": _public_arrays(model, arrays)}, arrays)


def _public_arrays(model: object, arrays: dict[str, Array]) -> dict[str, dict[str, str]]:
    """The entry of each public array, so that other programs need not know the model's layout."""
    entries = {id(array): entry for entry, array in arrays.items()}
    names = ("centers_", "mapped_centers_", "beta_", "weights_", "bias_", "classes_")
    found = {name: entries.get(id(getattr(model, name, None))) for name in names}
    return {name: {"array": entry} for name, entry in found.items() if entry}


def _check_names(kind: type, parameters: dict[str, object]) -> None:
    """The parameters' values are checked by the next fit, as always."""
    unknown = parameters.keys() - inspect.signature(kind).parameters.keys() - {_OUTPUT_CONFIG}
    require(not unknown, f"a {kind.__name__} has no attributes {sorted(unknown)}")
    require(isinstance(parameters.get(_OUTPUT_CONFIG, {}), dict), "set_output is malformed")


def load(path: str | os.PathLike[str]) -> Any:
    """Read an estimator that `save` wrote. No code from the file is run.

    Parameters
    ----------
    path : str or path-like

    Returns
    -------
    estimator
        It predicts, and goes on training, exactly as the saved one would.

    Raises
    ------
    ValueError
        If the file is not a model, or is truncated, damaged, inconsistent, newer than this
        fastrbf, or claims an absurd size. The message says which.
    """
    try:
        document, arrays = read_archive(path, FORMAT_VERSION)
    except ValueError as error:
        raise ValueError(f"{os.fspath(path)!r} {error}") from None
    try:
        name = document["estimator"]
        require(name in STORED_CLASSES, f"{name!r} is not one of fastrbf's estimators")
        kind, state = getattr(fastrbf, name), migrated(_decoded(document, arrays))
        _check_names(kind, state["parameters"])
        model = object.__new__(kind)
        model.__setstate__(state)
        model._check_model()
    except ValueError as error:
        raise ValueError(f"{os.fspath(path)!r} is inconsistent: {error}") from None
    except (TypeError, LookupError, AttributeError, OverflowError, RecursionError) as error:
        raise ValueError(
            f"{os.fspath(path)!r} is inconsistent: an entry is missing or malformed ({error!r})"
        ) from None
    return model


def _decoded(document: dict[str, Any], arrays: dict[str, Array]) -> State:
    version = document["format_version"]
    named = "attributes" if version == 1 else "parameters"
    state = {
        "format_version": version,
        named: {name: decode(item, arrays) for name, item in document[named].items()},
        "model": decode(document.get("model"), arrays),
    }
    require(not arrays, f"nothing refers to the arrays {sorted(arrays)}")
    return state
