"""RBFInterpolator beside SciPy's and ferreus_rbf's, with the thin-plate spline.

The points are uniform in the unit cube, and the values are smooth waves with a little noise.
Accuracy is in standard deviations of the values: "miss" is the largest error at the data, and
"difference" the largest between the two libraries at the queries. Memory is a fit's peak.
"""

import argparse
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy.interpolate
from harness import OURS, Row, Table, add_filter, parser, race, save, scratch_mb, timed

import fastrbf

LIBRARIES = {OURS: fastrbf.RBFInterpolator, "scipy": scipy.interpolate.RBFInterpolator}
QUERIES = 100_000
CHECKED = 20_000  # data points at which a large fit's miss is measured
EVALUATIONS = [(1000, 2, 1000), (1000, 2, QUERIES), (1000, 3, QUERIES), (5000, 2, QUERIES)]
LARGE = {
    "2d-20k": (2, 20_000),
    "2d-100k": (2, 100_000),
    "2d-1m": (2, 1_000_000),
    "3d-20k": (3, 20_000),
    "3d-200k": (3, 200_000),
}


def sample(count: int, ndim: int, noise: float) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(count)
    y = rng.random((count, ndim))
    d = np.sin(7 * y).sum(axis=1) + np.cos(11 * y.prod(axis=1))
    return y, d / d.std() + noise * rng.normal(size=count)


def scattered(count: int, ndim: int) -> np.ndarray:
    return np.random.default_rng(0).random((count, ndim))


def pixels(side: int) -> np.ndarray:
    return np.indices((side, side)).reshape(2, -1).T / side


def fits(args: argparse.Namespace) -> list[Row]:
    table = Table(
        "Fitting in 2-D", points=6, fastrbf_s=9, scipy_s=9, quicker_by=6, miss=9, scipy_miss=9,
        MB=6, scipy_MB=6,
    )  # fmt: skip
    for count in (10, 30, 100, 200, 1000, 5000):
        y, d = sample(count, 2, args.noise)
        calls = {name: partial(library, y, d) for name, library in LIBRARIES.items()}
        fitted: dict[str, Any] = {}
        times = race(calls, args, inspect=fitted.__setitem__)
        table.add(
            points=count,
            fastrbf_s=times[OURS],
            scipy_s=times["scipy"],
            quicker_by=times["scipy"] / times[OURS],
            miss=abs(fitted[OURS](y) - d).max(),
            scipy_miss=abs(fitted["scipy"](y) - d).max(),
            MB=scratch_mb(calls[OURS]),
            scipy_MB=scratch_mb(calls["scipy"]),
        )
    return table.rows


def evaluations(args: argparse.Namespace) -> list[Row]:
    table = Table("Evaluating", job=46, fastrbf_s=9, scipy_s=9, quicker_by=6, difference=9)
    landmarks = sample(30, 2, 0)[0]
    moved = landmarks + np.random.default_rng(0).normal(0, 0.02, landmarks.shape)
    jobs = [
        (
            f"{count:,} points in {ndim}-D, {queries:,} queries",
            sample(count, ndim, args.noise),
            scattered(queries, ndim),
        )
        for count, ndim, queries in EVALUATIONS
    ]
    jobs.append(("warp from 30 landmarks, 1024 x 1024 pixels", (landmarks, moved), pixels(1024)))
    for job, data, x in jobs:
        calls = {name: partial(library(*data), x) for name, library in LIBRARIES.items()}
        add_evaluation(table, job, calls, data[1].std(), args)
    return table.rows


def neighbors(args: argparse.Namespace) -> list[Row]:
    table = Table(
        "neighbors=30: fitting and evaluating", job=46, fastrbf_s=9, scipy_s=9, quicker_by=6,
        difference=9,
    )  # fmt: skip

    def run(library: Any, y: np.ndarray, d: np.ndarray, x: np.ndarray) -> np.ndarray:
        return library(y, d, neighbors=30)(x)

    for job, count, x in [
        ("100,000 points in 2-D, 100,000 queries", 100_000, scattered(QUERIES, 2)),
        ("100,000 points in 3-D, 100,000 queries", 100_000, scattered(QUERIES, 3)),
        ("2,000 points in 2-D, 400 x 400 pixels", 2000, pixels(400)),
    ]:
        y, d = sample(count, x.shape[1], args.noise)
        calls = {name: partial(run, library, y, d, x) for name, library in LIBRARIES.items()}
        add_evaluation(table, job, calls, 1.0, args)
    return table.rows


def add_evaluation(
    table: Table, job: str, calls: dict[str, Any], deviation: float, args: argparse.Namespace
) -> None:
    results: dict[str, Any] = {}
    times = race(calls, args, inspect=results.__setitem__)
    table.add(
        job=job,
        fastrbf_s=times[OURS],
        scipy_s=times["scipy"],
        quicker_by=times["scipy"] / times[OURS],
        difference=abs(results[OURS] - results["scipy"]).max() / deviation,
    )


def ferreus(y: np.ndarray, d: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    from ferreus_rbf import RBFInterpolator
    from ferreus_rbf.interpolant_config import InterpolantSettings, RBFKernelType

    settings = InterpolantSettings(RBFKernelType.ThinPlateSpline)
    return RBFInterpolator(y, d[:, None], settings).evaluate


def measure(library: Any, y: np.ndarray, d: np.ndarray) -> Row:
    """One fit gives both its time and its memory, since the largest take a while."""
    outcome = []
    memory = scratch_mb(lambda: outcome.extend(timed(partial(library, y, d))))
    seconds, surface = outcome
    evaluation = timed(partial(surface, scattered(QUERIES, y.shape[1])))[0]
    miss = abs(surface(y[:CHECKED]).ravel() - d[:CHECKED]).max()
    return {"fit_s": seconds, "evaluation_s": evaluation, "miss": miss, "MB": memory}


def large(args: argparse.Namespace) -> list[Row]:
    table = Table(
        "Large fits, and evaluating them at 100,000 queries", size=7, library=7, fit_s=9,
        fit_quicker_by=6, evaluation_s=9, evaluation_quicker_by=6, miss=9, MB=6,
    )  # fmt: skip
    for size in args.sizes:
        ndim, count = LARGE[size]
        y, d = sample(count, ndim, args.noise)
        ours = measure(fastrbf.RBFInterpolator, y, d)
        if not args.without_ferreus:
            peer = measure(ferreus, y, d)
            table.add(size=size, library="ferreus", **peer)
            for job in ("fit", "evaluation"):
                ours[f"{job}_quicker_by"] = peer[f"{job}_s"] / ours[f"{job}_s"]
        table.add(size=size, library=OURS, **ours)
    return table.rows


TABLES = {"fit": fits, "evaluate": evaluations, "neighbors": neighbors, "large": large}


def main() -> None:
    options = parser(__doc__, budget=0.6)
    add_filter(options, "--tables", TABLES)
    add_filter(options, "--sizes", LARGE)
    options.add_argument("--noise", type=float, default=0.001, help="in deviations of the values")
    options.add_argument("--without-ferreus", action="store_true")
    args = options.parse_args()
    save(args.output, "interpolation", **{name: TABLES[name](args) for name in args.tables})


if __name__ == "__main__":
    main()
