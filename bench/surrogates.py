"""GPRegressor against SMT's KRG and scikit-learn's Gaussian process, on standard test functions.

Errors are root mean squares at 2,000 new points, in deviations of the function. Each design is a
Latin hypercube. KRG has its defaults. scikit-learn's model has a Gaussian kernel with a length for
each feature, standardised features and targets, and no restarts. KRG needs up to minutes for 300
runs, so without --all-kriging it fits those only for functions of at most four inputs.
"""

import argparse
import runpy
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import fmean

import harness
import numpy as np
from harness import OURS, Row, Table
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from smt.surrogate_models import KRG
from surrogate_functions import FUNCTIONS, Function

from fastrbf import GPRegressor, RBFRegressor

type Predict = Callable[[np.ndarray], np.ndarray]
NOISES = 0.0, 0.05, 0.2  # in deviations of the function
COVERAGE_SEEDS = 5


def fit_ours(X: np.ndarray, y: np.ndarray) -> Predict:
    return GPRegressor().fit(X, y).predict


def fit_kriging(X: np.ndarray, y: np.ndarray) -> Predict:
    model = KRG(print_global=False)
    model.set_training_values(X, y)
    model.train()
    return lambda rows: model.predict_values(rows)[:, 0]


def fit_scikit_learn(X: np.ndarray, y: np.ndarray) -> Predict:
    kernel = kernels.ConstantKernel() * kernels.RBF(np.ones(X.shape[1]))
    process = GaussianProcessRegressor(kernel, normalize_y=True)
    return make_pipeline(StandardScaler(), process).fit(X, y).predict


def new_points(function: Function) -> tuple[np.ndarray, np.ndarray]:
    rows = function.design(2000, seed=999)
    return rows, function.evaluate(rows)


def compare(name: str, runs: int, args: argparse.Namespace) -> Row:
    function = FUNCTIONS[name]
    X, (rows, truth) = function.design(runs, args.seed), new_points(function)
    y, fits = function.evaluate(X), {OURS: fit_ours, "sklearn": fit_scikit_learn}
    row: Row = {"function": name, "runs": runs, "basis": GPRegressor().fit(X, y).basis_}

    def score(who: str, predict: Predict) -> None:
        row[f"{who}_error"] = float(np.sqrt(np.mean((predict(rows) - truth) ** 2)) / truth.std())

    calls = {who: partial(fit, X, y) for who, fit in fits.items()}
    times = harness.race(calls, args, inspect=score)
    if args.all_kriging or runs < 300 or X.shape[1] <= 4:
        times["KRG"], predict = harness.timed(partial(fit_kriging, X, y))
        score("KRG", predict)
    return row | {f"{who}_s": seconds for who, seconds in times.items()}


def accuracy(args: argparse.Namespace) -> Row:
    table = Table(
        "Errors, and times to fit", function=11, runs=4, basis=8, fastrbf_error=9, KRG_error=9,
        sklearn_error=9, fastrbf_s=9, KRG_s=9, sklearn_s=9,
    )  # fmt: skip
    for runs in args.runs:
        for name in args.functions:
            table.add(**compare(name, runs, args))

    def ratio(rows: list[Row], top: str, bottom: str) -> float | None:
        both = [row for row in rows if top in row and bottom in row]
        return harness.geomean(row[top] / row[bottom] for row in both)

    means = Table(
        "Geometric means. The targets are an error of 0.6 of KRG's, and 50 and 5 times the speeds",
        runs=4, error_over_KRG=5, error_over_sklearn=5, speed_over_KRG=5, speed_over_sklearn=5,
    )  # fmt: skip
    for runs in *args.runs, "all":
        rows = [row for row in table.rows if runs in (row["runs"], "all")]
        means.add(
            runs=runs,
            error_over_KRG=ratio(rows, "fastrbf_error", "KRG_error"),
            error_over_sklearn=ratio(rows, "fastrbf_error", "sklearn_error"),
            speed_over_KRG=ratio(rows, "KRG_s", "fastrbf_s"),
            speed_over_sklearn=ratio(rows, "sklearn_s", "fastrbf_s"),
        )
    return {"fits": table.rows, "means": means.rows}


def covered(function: Function, runs: int, noise: float, seed: int) -> float:
    X, (rows, truth) = function.design(runs, seed), new_points(function)
    draw = partial(np.random.default_rng([seed, 1]).normal, scale=noise * truth.std())
    mean, std = GPRegressor().fit(X, draw(function.evaluate(X))).predict(rows, return_std=True)
    return float(np.mean(np.abs(draw(truth) - mean) <= 1.96 * std))


def coverage(args: argparse.Namespace) -> list[Row]:
    table = Table(
        "New observations inside the 95% interval, by the noise in deviations of the function. "
        "The targets are 0.88 without noise, and 0.92 to 0.98 with it",
        runs=4, **{f"noise_{noise}": 6 for noise in NOISES},
    )  # fmt: skip
    seeds = range(args.seed, args.seed + COVERAGE_SEEDS)
    cases = [(FUNCTIONS[name], seed) for name in args.functions for seed in seeds]
    for runs in args.runs:
        table.add(runs=runs, **{
            f"noise_{noise}": fmean(covered(f, runs, noise, seed) for f, seed in cases)
            for noise in NOISES
        })  # fmt: skip
    keys = [f"noise_{noise}" for noise in NOISES]
    table.add(runs="all", **{key: fmean(row[key] for row in table.rows) for key in keys})
    return table.rows


def optimisation(args: argparse.Namespace) -> list[Row]:
    example = runpy.run_path(str(Path(__file__).parents[1] / "examples/bayesian_optimization.py"))
    table = Table(
        "The example on Branin. The target is a gap under 0.01 within 40 runs, for 9 seeds of 10",
        seed=4, gap=10, runs_needed=4,
    )  # fmt: skip
    for seed in range(args.seed, args.seed + 10):
        gaps = example["minimize"](example["branin"], [-5, 0], [10, 15], seed=seed)[1] - 0.39788735
        needed = int(np.argmax(gaps < 0.01)) + 1 if gaps.min() < 0.01 else None
        table.add(seed=seed, gap=float(gaps.min()), runs_needed=needed)
    return table.rows


def all_rows(args: argparse.Namespace) -> list[Row]:
    table = Table(
        'RBFRegressor(centers="all", solver="lstsq") on 2,000 points. The target is under 1 s for '
        'alpha="auto"', function=11, noise=5, alpha=4, basis=8, error=9, fit_s=9,
    )  # fmt: skip
    for name in args.functions[:4]:
        function = FUNCTIONS[name]
        X, (rows, truth) = function.design(2000, args.seed), new_points(function)
        for noise, alpha in (0.1, "auto"), (0.0, "auto"), (0.0, 0):
            y = np.random.default_rng(1).normal(function.evaluate(X), noise * truth.std())
            model = RBFRegressor(centers="all", solver="lstsq", alpha=alpha, random_state=0)
            seconds = harness.race({OURS: partial(model.fit, X, y)}, args)[OURS]
            error = float(np.std(model.predict(rows) - truth) / truth.std())
            table.add(
                function=name, noise=noise, alpha=alpha, basis=model.basis_, error=error,
                fit_s=seconds,
            )  # fmt: skip
    return table.rows


PARTS = {
    "accuracy": accuracy, "coverage": coverage, "optimisation": optimisation, "all-rows": all_rows,
}  # fmt: skip


def main() -> None:
    options = harness.parser(__doc__, budget=0.2)
    harness.add_filter(options, "--parts", PARTS)
    harness.add_filter(options, "--functions", FUNCTIONS)
    options.add_argument("--runs", nargs="+", type=int, default=[30, 100, 300])
    options.add_argument("--seed", type=int, default=0, help="of the designs")
    options.add_argument("--all-kriging", action="store_true", help="fit KRG in every case")
    args = options.parse_args()
    warnings.filterwarnings("ignore", module="sklearn|smt")
    harness.save(args.output, "surrogates", **{part: PARTS[part](args) for part in args.parts})


if __name__ == "__main__":
    main()
