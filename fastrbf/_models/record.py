"""The base of every fitted value, its plain record, and the checks that values share."""

from dataclasses import dataclass, fields
from numbers import Integral
from typing import Any, ClassVar

import numpy as np

from .._arrays import Array, aligned

type Record = dict[str, Any]  # "kind" is the class's name; the other keys are its fields
type Shape = tuple[int | None, ...]  # None stands for any length but 0


@dataclass(frozen=True, eq=False)
class Model:
    """A subclass is a frozen dataclass of arrays, plain Python values and other models.

    Its name and its fields' names are the file format. A new field needs a default that means the
    behaviour of the models stored without it.
    """

    _kinds: ClassVar[dict[str, type[Model]]] = {}

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        Model._kinds[cls.__name__] = cls

    def __setstate__(self, state: dict[str, object]) -> None:
        self.__dict__.update((name, aligned(value)) for name, value in state.items())

    def to_record(self) -> Record:
        parts = {field.name: _plain(getattr(self, field.name)) for field in fields(self)}
        return {"kind": type(self).__name__, **parts}


def _plain(value: object) -> object:
    if isinstance(value, tuple):
        return tuple(map(_plain, value))
    return value.to_record() if isinstance(value, Model) else value


def from_record(value: Any) -> Any:
    """The inverse of `Model.to_record`. It checks the names; the model's `check` does the rest."""
    if isinstance(value, tuple):
        return tuple(map(from_record, value))
    if not isinstance(value, dict):
        return aligned(value)
    parts = {name: from_record(part) for name, part in value.items() if name != "kind"}
    require(value["kind"] in Model._kinds, f"{value['kind']!r} is not a kind of model")
    return Model._kinds[value["kind"]](**parts)


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise ValueError(complaint)


def require_kind(name: str, value: object, *kinds: type) -> None:
    wanted = " or ".join(kind.__name__ for kind in kinds)
    require(isinstance(value, kinds), f"{name} must be of type {wanted}")


def require_choice(name: str, value: object, *choices: object) -> None:
    known = any(isinstance(value, type(choice)) and value == choice for choice in choices)
    require(known, f"{name} must be one of {choices}")


def require_count(name: str, value: object, least: int = 0) -> None:
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    require(whole and least <= value < 2**62, f"{name} must be an integer of at least {least}")  # type: ignore[operator]


def require_numbers(name: str, value: object, *shapes: Shape, positive: bool = False) -> Array:
    """`value` as an array, if it is finite and has one of the `shapes`."""
    array = np.asarray(value)
    if array.dtype.kind not in "biuf" or array.itemsize > 8 or not array.dtype.isnative:
        raise ValueError(f"{name} has dtype {array.dtype}; it must hold real numbers")
    if array.shape not in shapes and not any(_fits(array.shape, shape) for shape in shapes):
        wanted = " or ".join(map(str, shapes)).replace("None", "any")
        raise ValueError(f"{name} has shape {array.shape}; it must be {wanted}")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} has NaN or infinite entries")
    if positive and not (array > 0).all():
        raise ValueError(f"{name} must be positive")
    return array


def _fits(shape: tuple[int, ...], pattern: Shape) -> bool:
    return len(shape) == len(pattern) and all(
        length > 0 if wanted is None else length == wanted
        for length, wanted in zip(shape, pattern, strict=True)
    )
