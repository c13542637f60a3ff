"""Time PNN and GRNN predictions beside chunked NumPy, and newrb beside refitting at each step.

Both sides work in float64. The difference shown is the largest between their predictions.
"""

import argparse
from functools import partial

import harness
import numpy as np
from harness import OURS, Row, Table
from kernel_peers import Problem, numpy_chunked

import fastrbf
from fastrbf.matlab import newrb

SPREAD = 1.0
BETA = np.log(2) / SPREAD**2


def surface(rows: int, features: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    X = np.random.default_rng(seed).standard_normal((rows, features))
    return X, np.sin(2 * X[:, 0]) + X[:, 1] * np.cos(X[:, 2])


def kernel_average(queries: np.ndarray, X: np.ndarray, targets: np.ndarray) -> np.ndarray:
    weights = np.column_stack([targets, np.ones(len(X))])
    sums = numpy_chunked("forward", Problem(queries, X, BETA, weights, 0.0, None))()
    return sums[:, :-1] / sums[:, -1:]


def time_predictions(args: argparse.Namespace, *, classify: bool) -> Row:
    (X, y), (queries, _) = surface(args.rows, 8, 0), surface(args.rows, 8, 1)
    if classify:
        labels = np.digitize(y, [-0.5, 0.5])
        model = fastrbf.PNNClassifier(spread=SPREAD, input_map=None).fit(X, labels)
        ours, targets = partial(model.predict_proba, queries), np.eye(3)[labels]
    else:
        model = fastrbf.GRNNRegressor(spread=SPREAD, input_map=None).fit(X, y)
        ours, targets = partial(model.predict, queries), y
    scratch = harness.scratch_mb(ours)
    results: Row = {}
    calls = {OURS: ours, "numpy": partial(kernel_average, queries, X, targets)}
    times = harness.race(calls, args, inspect=results.__setitem__)
    difference = abs(results[OURS].ravel() - results["numpy"].ravel()).max()
    return {"times": times, "scratch_MB": scratch, "difference": difference}


def newrb_by_refitting(X: np.ndarray, y: np.ndarray, units: int) -> np.ndarray:
    """Fitted values of greedy selection that solves the output layer afresh for each unit."""
    candidates = numpy_chunked("activations", Problem(X, X, BETA, None, None, None))()
    sq_norms = np.einsum("ij,ij->j", candidates, candidates)
    design, basis = np.ones((len(X), 1)), np.empty((len(X), 0))
    fitted = np.full_like(y, y.mean())
    for _ in range(units):
        # Only the newest direction is projected out, in one pass over the candidates.
        direction = design[:, -1] - basis @ (design[:, -1] @ basis)
        basis = np.column_stack([basis, direction / np.linalg.norm(direction)])
        overlap, match = np.stack([basis[:, -1], y - fitted]) @ candidates
        sq_norms -= overlap**2
        best = np.argmax(match**2 / np.maximum(sq_norms, 1e-10))
        design = np.column_stack([design, candidates[:, best]])
        fitted = design @ np.linalg.lstsq(design, y)[0]
    return fitted


def time_newrb(args: argparse.Namespace) -> Row:
    X, y = surface(args.samples, 4, 0)
    calls = {
        OURS: lambda: newrb(X.T, y[None], 0, SPREAD, args.units)(X.T),
        "numpy": partial(newrb_by_refitting, X, y, args.units),
    }
    scratch = harness.scratch_mb(calls[OURS])
    results: Row = {}
    times = harness.race(calls, args, inspect=results.__setitem__)
    errors = {name: np.mean((np.ravel(fitted) - y) ** 2) for name, fitted in results.items()}
    return {
        "times": times,
        "scratch_MB": scratch,
        "difference": abs(np.ravel(results[OURS]) - results["numpy"]).max(),
        "mse_ratio": errors[OURS] / errors["numpy"],
    }


CASES = {
    "pnn": partial(time_predictions, classify=True),
    "grnn": partial(time_predictions, classify=False),
    "newrb": time_newrb,
}


def main() -> None:
    options = harness.parser(__doc__, budget=1.0)
    harness.add_filter(options, "--cases", CASES)
    options.add_argument("--rows", type=int, default=50_000, help="of PNN and GRNN")
    options.add_argument("--samples", type=int, default=5000, help="of newrb")
    options.add_argument("--units", type=int, default=200, help="of newrb")
    args = options.parse_args()
    table = Table(
        "Radial classics",
        case=5, ours_s=9, numpy_s=9, speedup=7, scratch_MB=8, difference=9, mse_ratio=6,
    )  # fmt: skip
    for name in args.cases:
        row = CASES[name](args)
        ours, theirs = row.pop("times").values()
        table.add(case=name, ours_s=ours, numpy_s=theirs, speedup=theirs / ours, **row)
    harness.save(args.output, "classics", cases=table.rows)


if __name__ == "__main__":
    main()
