"""What each constructor parameter may be."""

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

type Seed = int | np.random.RandomState | np.random.Generator | None


class Rule(NamedTuple):
    description: str
    accepts: Callable[[Any], bool]

    def __or__(self, other: Rule) -> Rule:
        return Rule(
            f"{self.description}, or {other.description}",
            lambda value: self.accepts(value) or other.accepts(value),
        )


def one_of(*choices: str | None) -> Rule:
    return Rule(
        ", ".join(map(repr, choices)),
        lambda value: isinstance(value, str | None) and value in choices,
    )


def _number(description: str, kind: type, within: Callable[[Any], bool]) -> Rule:
    return Rule(
        description,
        lambda value: isinstance(value, kind) and not isinstance(value, bool) and within(value),
    )


AUTO = one_of("auto")
NONE = one_of(None)
FLAG = Rule("True or False", lambda value: isinstance(value, bool | np.bool_))
COUNT = _number("a positive integer", Integral, lambda value: value >= 1)
POSITIVE = _number("a positive number", Real, lambda value: 0 < value < math.inf)
NON_NEGATIVE = _number("a number of at least 0", Real, lambda value: 0 <= value < math.inf)
SPREAD = _number("a number in [1e-150, 1e150]", Real, lambda value: 1e-150 <= value <= 1e150)
FRACTION = _number("a number in [0, 1)", Real, lambda value: 0 <= value < 1)
ARRAY = Rule(
    "an array", lambda value: hasattr(value, "__array__") or isinstance(value, list | tuple)
)
DTYPE = Rule(
    "'auto', 'float32' or 'float64'",
    lambda value: (
        isinstance(value, str | type | np.dtype)
        and value in ("auto", "float32", "float64", np.float32, np.float64)
    ),
)
SEED = (
    NONE
    | _number("an integer of at least 0", Integral, lambda value: value >= 0)
    | Rule(
        "a NumPy RandomState or Generator",
        lambda value: isinstance(value, np.random.RandomState | np.random.Generator),
    )
)
CLASS_WEIGHT = one_of(None, "balanced") | Rule("a dict", lambda value: isinstance(value, dict))

TRAINING = {
    "batch_size": AUTO | COUNT,
    "callback": NONE | Rule("a callable", callable),
    "dtype": DTYPE,
    "early_stopping": FLAG,
    "n_iter_no_change": COUNT | _number("infinity", Real, lambda value: value == math.inf),
    "random_state": SEED,
    "validation_fraction": FRACTION,
    "verbose": FLAG | _number("an integer", Integral, lambda value: True),
    "warm_start": FLAG,
}


def check_parameters(owner: str, parameters: dict[str, Any], rules: dict[str, Rule]) -> None:
    for name, rule in rules.items():
        if name in parameters and not rule.accepts(parameters[name]):
            raise ValueError(
                f"The {name!r} parameter of {owner} must be {rule.description}. "
                f"Got {parameters[name]!r} instead."
            )


def generator(random_state: Seed) -> np.random.Generator:
    """A generator from `random_state`; None draws from NumPy's global state, like scikit-learn."""
    if random_state is None or isinstance(random_state, np.random.RandomState):
        random_state = (random_state or np.random).randint(2**31)
    return np.random.default_rng(random_state)


def unless_auto(value: Any) -> Any:
    """None for "auto"."""
    return None if isinstance(value, str) and value == "auto" else value
