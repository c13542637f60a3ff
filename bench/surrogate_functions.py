"""Standard test functions for surrogate models. Each takes a row per run, in its usual units."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.stats import qmc


class Function(NamedTuple):
    evaluate: Callable[[np.ndarray], np.ndarray]
    bounds: list[tuple[float, float]]

    def design(self, runs: int, seed: int) -> np.ndarray:
        """A Latin hypercube."""
        cube = qmc.LatinHypercube(len(self.bounds), seed=seed).random(runs)
        return qmc.scale(cube, *np.transpose(self.bounds))


def branin(X):
    a, b = X.T
    valley = b - 5.1 * a**2 / (4 * np.pi**2) + 5 * a / np.pi - 6
    return valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(a) + 10


def hartmann6(X):
    rates = np.array([
        [10, 3, 17, 3.5, 1.7, 8], [0.05, 10, 17, 0.1, 8, 14],
        [3, 3.5, 1.7, 10, 17, 8], [17, 8, 0.05, 10, 0.1, 14],
    ])  # fmt: skip
    wells = 1e-4 * np.array([
        [1312, 1696, 5569, 124, 8283, 5886], [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650], [4047, 8828, 8732, 5743, 1091, 381],
    ])  # fmt: skip
    return -np.exp(-(rates * (X[:, None] - wells) ** 2).sum(axis=2)) @ [1, 1.2, 3, 3.2]


def borehole(X):
    radius, reach, upper, upper_head, lower, lower_head, length, conductivity = X.T
    log_ratio = np.log(reach / radius)
    resistance = 1 + 2 * length * upper / (log_ratio * radius**2 * conductivity) + upper / lower
    return 2 * np.pi * upper * (upper_head - lower_head) / (log_ratio * resistance)


def wing_weight(X):
    area, fuel, aspect, sweep, pressure, taper, thickness, load, gross, paint = X.T
    cosine = np.cos(np.radians(sweep))
    shape = (aspect / cosine**2) ** 0.6 * taper**0.04 * (100 * thickness / cosine) ** -0.3
    loads = fuel**0.0035 * pressure**0.006 * (load * gross) ** 0.49
    return 0.036 * area**0.758 * shape * loads + area * paint


def ishigami(X):
    return np.sin(X[:, 0]) * (1 + 0.1 * X[:, 2] ** 4) + 7 * np.sin(X[:, 1]) ** 2


def sobol_g(X):
    """It has a kink in the middle of each input."""
    damping = np.array([0, 1, 4.5, 9, 99])
    return np.prod((np.abs(4 * X - 2) + damping) / (1 + damping), axis=1)


def friedman(X):
    """Inputs after the fifth are idle."""
    a, b, c, d, e = X.T[:5]
    return 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e


def cone(X):
    """A kink at one point; the third input is idle."""
    return np.hypot(X[:, 0] - 0.4, X[:, 1] - 0.6)


def piston(X):
    mass, area, volume, spring, pressure, ambient, gas = X.T
    force = pressure * area + 19.62 * mass - spring * volume / area
    energy = pressure * volume * ambient / gas
    swept = area / (2 * spring) * (np.sqrt(force**2 + 4 * spring * energy) - force)
    return 2 * np.pi * np.sqrt(mass / (spring + area**2 * energy / swept**2))


def otl_circuit(X):
    b1, b2, feedback, c1, c2, gain = X.T
    load = gain * (c2 + 9)
    base = 12 * b2 / (b1 + b2) + 0.74
    return (base * load + 11.35 * feedback + 0.74 * feedback * load / c1) / (load + feedback)


def franke(X):
    a, b = 9 * X.T
    return (
        0.75 * np.exp(-((a - 2) ** 2 + (b - 2) ** 2) / 4)
        + 0.75 * np.exp(-((a + 1) ** 2) / 49 - (b + 1) / 10)
        + 0.5 * np.exp(-((a - 7) ** 2 + (b - 3) ** 2) / 4)
        - 0.2 * np.exp(-((a - 4) ** 2) - (b - 7) ** 2)
    )


def genz_continuous(X):
    """Genz's peak, with a kink in each input."""
    return np.exp(-np.abs(X - [0.3, 0.5, 0.6, 0.8]) @ [3, 2, 1, 0.5])


FUNCTIONS = {
    "branin": Function(branin, [(-5, 10), (0, 15)]),
    "hartmann6": Function(hartmann6, [(0, 1)] * 6),
    "borehole": Function(borehole, [
        (0.05, 0.15), (100, 50_000), (63_070, 115_600), (990, 1110), (63.1, 116), (700, 820),
        (1120, 1680), (9855, 12_045),
    ]),
    "wing-weight": Function(wing_weight, [
        (150, 200), (220, 300), (6, 10), (-10, 10), (16, 45), (0.5, 1), (0.08, 0.18), (2.5, 6),
        (1700, 2500), (0.025, 0.08),
    ]),
    "ishigami": Function(ishigami, [(-np.pi, np.pi)] * 3),
    "sobol-g": Function(sobol_g, [(0, 1)] * 5),
    "friedman": Function(friedman, [(0, 1)] * 8),
    "cone": Function(cone, [(0, 1)] * 3),
    "piston": Function(piston, [
        (30, 60), (0.005, 0.02), (0.002, 0.01), (1000, 5000), (90_000, 110_000), (290, 296),
        (340, 360),
    ]),
    "otl-circuit": Function(otl_circuit, [
        (50, 150), (25, 70), (0.5, 3), (1.2, 2.5), (0.25, 1.2), (50, 300),
    ]),
    "franke": Function(franke, [(0, 1)] * 2),
    "genz": Function(genz_continuous, [(0, 1)] * 4),
}  # fmt: skip
