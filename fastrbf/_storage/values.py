"""Python values to JSON and back. What JSON lacks becomes an object of one key, its tag."""

import math
from typing import Any

import numpy as np

from .._arrays import Array
from .version1 import TAGS as VERSION1_TAGS

_NOT_FINITE = {"inf": math.inf, "-inf": -math.inf, "nan": math.nan}
_BIT_GENERATORS = {
    name: getattr(np.random, name) for name in ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")
}
_TYPES = {"float32": np.float32, "float64": np.float64}


def encode(value: Any, place: str, arrays: dict[str, Array]) -> Any:
    """The JSON for `value`. Its arrays are added to `arrays`, named after their `place`."""

    def each(items: Any) -> list[Any]:
        return [encode(item, f"{place}.{i}", arrays) for i, item in enumerate(items)]

    if value is None or type(value) in (bool, int, str):
        return value
    if type(value) is float:
        return value if math.isfinite(value) else {"float": repr(value)}
    if isinstance(value, dict) and isinstance(value.get("kind"), str) and place.startswith("model"):
        return {"record": {k: encode(v, f"{place}.{k}", arrays) for k, v in value.items()}}
    if isinstance(value, list):
        return each(value)
    if isinstance(value, tuple | range):
        return {"tuple": each(value)}
    if isinstance(value, dict):
        return {"dict": each(map(list, value.items()))}
    if isinstance(value, np.dtype) and value.name in _TYPES:
        return {"dtype": value.name}
    if isinstance(value, type):
        if value in _TYPES.values():
            return {"type": value.__name__}
    elif isinstance(value, np.random.RandomState | np.random.Generator):
        legacy = isinstance(value, np.random.RandomState)
        state = value.get_state(legacy=False) if legacy else value.bit_generator.state  # type: ignore[union-attr]
        if state["bit_generator"] in _BIT_GENERATORS:
            return {"random_state" if legacy else "generator": encode(state, place, arrays)}
    elif hasattr(value, "__array__"):
        array = np.asarray(value)
        if array.dtype.kind == "O":
            return {"objects": {"shape": array.shape, "items": each(array.flat)}}
        if array.dtype.kind in "biufSUMm":
            arrays[f"{place}.npy"] = array
            return {"scalar" if isinstance(value, np.generic) else "array": f"{place}.npy"}
    raise TypeError(f"{value!r} is not plain data")


def decode(item: Any, arrays: dict[str, Array]) -> Any:
    """The inverse of `encode`. Each array is taken out of `arrays`, so it serves just once."""
    if isinstance(item, list):
        return [decode(part, arrays) for part in item]
    if not isinstance(item, dict):
        return item
    ((tag, body),) = item.items()
    if tag == "record" or tag in VERSION1_TAGS:
        fields = {name: decode(part, arrays) for name, part in body.items()}
        return VERSION1_TAGS.get(tag, dict)(**fields)
    match tag:
        case "float":
            return _NOT_FINITE[body]
        case "tuple":
            return tuple(decode(body, arrays))
        case "dict":
            return dict(decode(body, arrays))
        case "dtype":
            return np.dtype(_TYPES[body])
        case "type":
            return _TYPES[body]
        case "array" | "scalar":
            if body not in arrays:
                raise ValueError(f"the array {body!r} is missing")
            return arrays.pop(body) if tag == "array" else arrays.pop(body).reshape(())[()]
        case "objects":
            return np.fromiter(decode(body["items"], arrays), object).reshape(body["shape"])
        case "random_state" | "generator":
            return _random_source(decode(body, arrays), legacy=tag == "random_state")
    raise ValueError(f"{tag!r} is not a kind of value")


def _random_source(state: dict[str, Any], *, legacy: bool) -> Any:
    bits = _BIT_GENERATORS[state["bit_generator"]](0)
    # NumPy would read its buffer at these positions unchecked.
    if not (0 <= state["state"].get("pos", 0) <= 624 and 0 <= state.get("buffer_pos", 0) <= 4):
        raise ValueError("the position of random_state is out of range")
    if not legacy:
        bits.state = state
        return np.random.Generator(bits)
    source = np.random.RandomState(bits)
    source.set_state(state)
    return source
