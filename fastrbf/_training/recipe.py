"""The default model's constants, and how they follow the size of the data.

They were tuned on public tabular data sets; docs/benchmarks.md gives the method.
"""

import math
from typing import NamedTuple

from .config import AdaptiveDecay, Pace, WarpStyle

MOST_MAPPED_FEATURES = 128
STREAM_ROWS = 10_000  # how long a stream is taken to be
_USUAL_ROWS, _USUAL_FEATURES = 4500, 16  # the size at which the constants below apply as they are


class Recipe(NamedTuple):
    units: int
    visits: float  # rows times epochs
    rate: float
    decay: float
    decay_falloff: float  # the power of the rows that divides it
    reach: float  # a unit starts wide enough to reach this share of the centres
    warp: WarpStyle
    adaptive_decay: AdaptiveDecay
    label_smoothing: float
    paces: dict[str, Pace]


class Variant(NamedTuple):
    """Factors on the recipe, for one of a search's candidates."""

    name: str
    units: float = 1.0
    decay: float = 1.0
    epochs: float = 1.0
    ranks: bool = False  # whether every feature that is at all uneven gets a spline
    output_scale: float = 1.0  # trains the output layer as if the targets were this much smaller


SMALL = Variant("small", units=1 / 12)
MEDIUM = Variant("medium", units=1 / 4)
LARGE = Variant("large")
ENSEMBLE = (  # from the quickest
    SMALL,
    Variant("small, on ranks", units=1 / 8, ranks=True),
    Variant("medium", units=1 / 4, epochs=1.5),
    Variant("large, on ranks", ranks=True),
    Variant("large, loose", decay=0.4),
    Variant("large, long", decay=1.5, epochs=1.6),
)

CLASSIFICATION = Recipe(
    units=350,
    visits=100_000,
    rate=0.08,
    decay=0.07,
    decay_falloff=0.5,
    reach=0.04,
    warp=WarpStyle(ramps=16, tail=3.5, floor=0.23),
    adaptive_decay=AdaptiveDecay(power=0.9, until=0.3),
    label_smoothing=0.013,
    paces={
        "warp": Pace(0.09, 1.2),
        "mix": Pace(0.7, 1.4),
        "scales": Pace(0.7, 0),
        "centers": Pace(0.77, 0),
        "anisotropy": Pace(1.0, 1.75),
        "widths": Pace(0.63, 0),
        "weights": Pace(4.2, 1.5),
        "bias": Pace(4.2, 0),
    },
)

# Fast-moving per-feature widths let a unit ignore most features, much as a tree's leaf does.
REGRESSION = Recipe(
    units=330,
    visits=138_000,
    rate=0.06,
    decay=0.08,
    decay_falloff=0.28,
    reach=0.1,
    warp=WarpStyle(ramps=16, tail=6.5, floor=0.16),
    adaptive_decay=AdaptiveDecay(power=1.4, until=0.35),
    label_smoothing=0.0,
    paces={
        "warp": Pace(0.038, 0.65),
        "mix": Pace(0.43, 0.4),
        "scales": Pace(0.8, 0),
        "centers": Pace(0.95, 0),
        "anisotropy": Pace(9.0, 1.5),
        "widths": Pace(0.6, 0),
        "weights": Pace(0.35, 1.0),
        "bias": Pace(0.35, 0),
    },
)


def recipe_for(rows: int, features: int, n_classes: int, normalize: bool) -> Recipe:
    """The recipe at this size; `n_classes` is 0 for regression."""
    base = CLASSIFICATION if n_classes else REGRESSION
    size = rows / _USUAL_ROWS
    breadth = min(features, MOST_MAPPED_FEATURES) / _USUAL_FEATURES
    # The units level off, so that an epoch's time stays in proportion to its rows.
    units = base.units * (2.8 * size / (size + 1.8)) ** 0.3 * breadth**-0.1
    if n_classes:
        units = max(units * (n_classes / 4) ** 0.25, 2 * n_classes)
    # A projection takes longer to learn; the decay adds up to the same over the longer run.
    longer = min(max(features / MOST_MAPPED_FEATURES, 1) ** 0.5, 3)
    paces = dict(base.paces)
    mix, anisotropy, weights = paces["mix"], paces["anisotropy"], paces["weights"]
    paces["mix"] = Pace(mix.rate / math.sqrt(features), mix.decay)
    # One feature has no shape to learn; a normalised unit that widens fast swamps the others.
    rate = min(anisotropy.rate, 1) if normalize else anisotropy.rate
    paces["anisotropy"] = Pace(rate * (1 - 1 / features), anisotropy.decay)
    if normalize and not n_classes:
        # The output is a mean of the weights, not a sum, so each must grow to the targets' size.
        paces["weights"] = Pace(4 * weights.rate, weights.decay / 16)
    return base._replace(
        units=16 * math.ceil(units / 16),
        visits=base.visits * size**0.65 * breadth**-0.35 * longer,
        decay=base.decay * max(size, 0.05) ** -base.decay_falloff / longer,
        label_smoothing=base.label_smoothing / max(size, 1) ** 0.5,
        paces=paces,
    )


def varied(recipe: Recipe, variant: Variant, n_classes: int) -> Recipe:
    scale = variant.output_scale
    outputs = {name: recipe.paces[name] for name in ("weights", "bias")}
    paces = {name: Pace(pace.rate * scale, pace.decay / scale) for name, pace in outputs.items()}
    return recipe._replace(
        paces=recipe.paces | paces,
        units=max(int(recipe.units * variant.units) // 8 * 8, 8, 2 * n_classes),
        decay=recipe.decay * variant.decay,
        visits=recipe.visits * variant.epochs,
        warp=recipe.warp._replace(crowding=1.0) if variant.ranks else recipe.warp,
    )


def paces_for(recipe: Recipe, units: int) -> dict[str, Pace]:
    """Adam holds a weight below 1 / decay, and fewer units need larger weights."""
    weights = recipe.paces["weights"]
    return recipe.paces | {"weights": Pace(weights.rate, weights.decay * min(units / 32, 1))}


def batch_size_for(rows: int) -> int:
    """A power of two, which fills the core's tiles."""
    return int(2 ** max(round(7 + 0.2 * math.log2(rows / _USUAL_ROWS)), 6))


def epochs_for(recipe: Recipe, rows: int, batch_size: int) -> int:
    """Enough for the recipe's visits, and for 300 steps."""
    return max(round(recipe.visits / rows), math.ceil(300 / math.ceil(rows / batch_size)), 3)


def sample_size(n_centers: int, n_features: int) -> int:
    """How many rows the starting point is taken from."""
    return max(min(6000, max(4_000_000 // n_features, 1000)), 2 * n_centers)


def stream_factor(rows: int, steps: int) -> float:
    """On the rate of one `partial_fit`: it falls as the stream goes on, but not to 0."""
    settled = max(math.sqrt(100 / (100 + steps)), 0.15)
    return 0.35 * settled * math.sqrt(min(rows / 128, 1))


def stream_passes(rows: int) -> int:
    """Over a batch while a stream settles. Repeating a small batch would only overfit it."""
    return min(max(rows // 8, 1), 8)


def resuming_factor(steps: int) -> float:
    """On the rate of a warm fit: a short one has no time to recover from the peak rate."""
    return math.sqrt(min(max(steps / 300, 0.1), 1))
