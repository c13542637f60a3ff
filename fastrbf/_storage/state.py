"""The state that files and pickles both carry, and its migration from older format versions."""

from collections.abc import Callable
from typing import Any

from .._models.record import Model, from_record
from . import version1

type State = dict[str, Any]

FORMAT_VERSION = 2
# Each takes the state of the version that it stands under, and returns that of the next one.
_MIGRATIONS: dict[int, Callable[[State], State]] = {1: version1.migrated}


def packed(parameters: dict[str, object], model: Model | None) -> State:
    record = None if model is None else model.to_record()
    return {"format_version": FORMAT_VERSION, "parameters": parameters, "model": record}


def migrated(state: State) -> State:
    if (version := state["format_version"]) > FORMAT_VERSION:
        raise ValueError(
            f"this model has format version {version}, newer than the {FORMAT_VERSION} that this "
            "fastrbf reads; upgrade fastrbf"
        )
    for older in range(version, FORMAT_VERSION):
        state = _MIGRATIONS[older](state)
    return state


def unpacked(state: State) -> tuple[dict[str, object], Any]:
    """The parameters, and the model or None."""
    state = migrated(state)
    return state["parameters"], from_record(state["model"])
