"""Saving and loading fitted estimators."""

import os
from typing import Any

from sklearn.utils.validation import check_is_fitted

from .._estimators.base import FORMAT_VERSION
from .._kernels.arguments import Array
from .archive import read_archive, write_archive
from .schema import ESTIMATORS, check_attributes
from .values import decode, encode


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
    if ESTIMATORS.get(kind) is not type(model):
        raise TypeError(
            f"model is a {type(model).__module__}.{kind}; it must be one of fastrbf's "
            f"{', '.join(ESTIMATORS)}. Use pickle for pipelines and subclasses."
        )
    check_is_fitted(model)
    state = model.__getstate__()
    attributes = state["attributes"]
    attributes.pop("_metadata_request", None)  # scikit-learn's own object, in no stable format
    if "callback" in attributes:
        attributes["callback"] = None
    arrays: dict[str, Array] = {}
    encoded = {}
    for name, value in attributes.items():
        try:
            encoded[name] = encode(value, name, arrays)
        except TypeError as error:
            raise TypeError(f"cannot save the {name} of this {kind}: {error}") from None
    try:
        check_attributes(kind, attributes)
    except ValueError as error:
        raise ValueError(f"cannot save an inconsistent {kind}: {error}") from None
    write_archive(path, {"estimator": kind, **state, "attributes": encoded}, arrays)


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
        kind = document["estimator"]
        if kind not in ESTIMATORS:
            raise ValueError(f"{kind!r} is not one of fastrbf's estimators")
        attributes = {name: decode(item, arrays) for name, item in document["attributes"].items()}
        if arrays:
            raise ValueError(f"nothing refers to the arrays {sorted(arrays)}")
        check_attributes(kind, attributes)
    except ValueError as error:
        raise ValueError(f"{os.fspath(path)!r} is inconsistent: {error}") from None
    except (TypeError, LookupError, AttributeError, OverflowError, RecursionError) as error:
        raise ValueError(
            f"{os.fspath(path)!r} is inconsistent: an entry is missing or malformed ({error!r})"
        ) from None
    model = ESTIMATORS[kind]()
    model.__setstate__({"format_version": document["format_version"], "attributes": attributes})
    return model
