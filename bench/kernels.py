"""Time the kernels beside NumPy, SciPy, scikit-learn, Faiss, PyTorch, JAX, Numba, NumKong, KeOps.

Each side allocates its own result. Speed-up is the fastest peer's time over ours. Results are
checked against float64: an inexact peer is named but still counts, and if ours is inexact the
run fails. To compare on AVX2 alone:

    FASTRBF_ISA=avx2 OPENBLAS_CORETYPE=Haswell NPY_DISABLE_CPU_FEATURES="X86_V4 AVX512_ICL \\
    AVX512_SPR" python bench/kernels.py --peers numpy numpy-chunked numpy-folded
"""

import argparse
import itertools
import sys
from functools import partial
from typing import Any

import charts
import harness
import numpy as np
from harness import OURS, Call, Row, Table, fastest_peer, geomean, race
from kernel_peers import PEERS, Problem, numpy_chunked
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

import fastrbf

type Shape = tuple[int, int, int, int]  # Rows, features, units, outputs.

MAIN_SHAPES = {
    "tiny": (48, 2, 64, 2),
    "small": (2016, 8, 64, 3),
    "d2": (96000, 2, 256, 2),
    "d16": (48000, 16, 512, 10),
    "d64": (19200, 64, 1024, 10),
    "d784": (9600, 784, 512, 10),
}
OTHER_SHAPES = {
    "one-row": (1, 16, 100_000, 3),
    "one-center": (100_000, 16, 1, 3),
    "many-centers": (500, 32, 10_000, 10),
    "clustered": (8000, 16, 512, 10),
}
RAGGED_RANGES = {
    "ragged-narrow": ((500, 1, 20, 2), (9000, 40, 500, 12)),
    "ragged-wide": ((500, 256, 100, 2), (4000, 600, 700, 30)),
}
TARGETS = {"sqdist": 3, "activations": 3.3, "forward": 3, "loss_and_grad": 4.5, "gaussian": 2}
TOLERANCES = {"float32": 1e-3, "float64": 1e-9}  # Relative to an array's largest entry.
CHECKED_ROWS = 32


def make_problem(shape: Shape, dtype: str, *, clustered: bool = False) -> Problem:
    n, d, m, k = shape
    rng = np.random.default_rng(0)
    spread = 0.01 if clustered else 1.0
    points = spread * rng.standard_normal((n + m, d))
    if clustered:
        points += rng.standard_normal((16, d))[rng.integers(16, size=n + m)]
    beta = rng.uniform(0.5, 1.5, m) / (d * spread**2)
    arrays = points[:n], points[n:], beta, rng.normal(0, m**-0.5, (m, k)), rng.normal(size=k)
    return Problem(*(array.astype(dtype) for array in arrays), y=rng.integers(k, size=n))


def our_call(kernel: str, p: Problem) -> Call:
    arguments = {
        "sqdist": (p.X, p.centers),
        "gaussian": (p.sq_distances, p.beta),
        "activations": (p.X, p.centers, p.beta),
        "forward": (p.X, p.centers, p.beta, p.weights, p.bias),
        "loss_and_grad": (p.X, p.y, p.centers, p.beta, p.weights, p.bias),
    }
    return partial(getattr(fastrbf, kernel), *arguments[kernel])


def flops(kernel: str, shape: Shape) -> int:
    n, d, m, k = shape
    per_pair = {"gaussian": 0, "forward": d + k, "loss_and_grad": 2 * d + 3 * k}
    return 2 * n * m * per_pair.get(kernel, d)


def expected_arrays(kernel: str, p: Problem, rows: np.ndarray) -> tuple:
    if kernel == "loss_and_grad":
        return numpy_chunked(kernel, Problem(*(a.astype(float) for a in p[:5]), p.y))()
    distances = cdist(p.X[rows], p.centers, "sqeuclidean")
    if kernel == "sqdist":
        return (distances,)
    hidden = np.exp(-p.beta * (p.sq_distances[rows] if kernel == "gaussian" else distances))
    return (hidden @ p.weights + p.bias if kernel == "forward" else hidden,)


def compare(kernel: str, p: Problem, args: argparse.Namespace) -> Row:
    calls = {OURS: our_call(kernel, p)}
    calls |= {name: call for name in args.peers if (call := PEERS[name](kernel, p))}
    rows = np.unique(np.linspace(0, len(p.X) - 1, CHECKED_ROWS).astype(int))
    expected = expected_arrays(kernel, p, rows)
    errors = {}

    def check(name: str, result: Any) -> None:
        if kernel != "loss_and_grad":
            result = (np.asarray(result)[rows],)
        elif name == OURS:
            result = (result[0], *result[1][1:])
        pairs = zip(result, expected, strict=True)
        errors[name] = float(
            np.max([abs(np.asarray(a) - b).max() / abs(b).max() for a, b in pairs])
        )

    times = race(calls, args, inspect=check, drop_slow_peers=True)
    peer = fastest_peer(times)
    inexact = [name for name, error in errors.items() if not error <= TOLERANCES[p.X.dtype.name]]
    row = {"times": times, "errors": errors, "inexact": " ".join(inexact), "ours_s": times[OURS]}
    if peer:
        row |= {"peer": peer, "theirs_s": times[peer], "speedup": times[peer] / times[OURS]}
    if "memory" not in args.skip:
        row["scratch_MB"] = harness.scratch_mb(calls[OURS])
        row["peer_MB"] = harness.scratch_mb(calls[peer]) if peer else None
    if "threads" not in args.skip:
        with threadpool_limits(1):
            row["thread_gain"] = race({OURS: calls[OURS]}, brief(args))[OURS] / times[OURS]
    return row


def brief(args: argparse.Namespace) -> argparse.Namespace:
    return argparse.Namespace(budget=args.budget / 4, rounds=1)


def matmul_gflops(dtype: str, args: argparse.Namespace) -> float:
    """The best rate of a large matrix product in the libraries of this run."""
    size = 2048
    square = np.random.default_rng(0).random((size, size), dtype)
    operands = {"numpy": square}
    if "torch" in args.peers:
        operands["torch"] = sys.modules["torch"].from_numpy(square)
    if "jax" in args.peers:
        operands["jax"] = sys.modules["jax"].device_put(square)
    calls = {name: lambda a=a: np.asarray(a @ a) for name, a in operands.items()}
    calls["numpy"] = partial(np.matmul, square, square.copy(), out=np.empty_like(square))
    return 2e-9 * size**3 / min(race(calls, args).values())


def time_cells(shapes: dict[str, Shape], peaks: dict[str, float], args: argparse.Namespace) -> list:
    table = Table(
        "Kernels", kernel=13, shape=13, size=19, dtype=7, ours_s=9, peer=13, theirs_s=9, speedup=7,
        GFLOPS=6, of_matmul=8, thread_gain=6, scratch_MB=8, peer_MB=8, inexact=7,
    )  # fmt: skip
    for name, dtype in itertools.product(args.shapes, args.dtypes):
        shape = shapes[name]
        p = make_problem(shape, dtype, clustered=name == "clustered")
        for kernel in args.kernels:
            if kernel == "gaussian":
                p = p._replace(sq_distances=PEERS["numpy-folded"]("sqdist", p)())
            row = compare(kernel, p, args)
            if rate := 1e-9 * flops(kernel, shape) / row["ours_s"]:
                row |= {"GFLOPS": rate, "of_matmul": rate / peaks[dtype]}
            size = ",".join(map(str, shape))
            table.add(kernel=kernel, shape=name, size=size, d=shape[1], dtype=dtype, **row)
    return table.rows


def against_cdist(args: argparse.Namespace) -> float:
    p = make_problem((8, 8, 8, 2), "float64")
    calls = {OURS: our_call("sqdist", p), "scipy": partial(cdist, p.X, p.centers, "sqeuclidean")}
    times = race(calls, args)
    return times["scipy"] / times[OURS]


def per_feature_costs(shapes: dict[str, Shape], args: argparse.Namespace) -> list[Row]:
    table = Table("Time with per-feature beta over per-unit", kernel=13, shape=6, dtype=7, cost=6)
    kernels = [kernel for kernel in args.kernels if kernel not in ("sqdist", "gaussian")]
    names = [name for name in args.shapes if name in MAIN_SHAPES]
    for name, dtype in itertools.product(names, args.dtypes):
        p = make_problem(shapes[name], dtype)
        factors = np.random.default_rng(0).uniform(0.5, 1.5, p.centers.shape).astype(dtype)
        wide = p._replace(beta=p.beta[:, None] * factors)
        for kernel in kernels:
            calls = {"unit": our_call(kernel, p), "feature": our_call(kernel, wide)}
            times = race(calls, brief(args))
            table.add(kernel=kernel, shape=name, dtype=dtype, cost=times["feature"] / times["unit"])
    return table.rows


def alternation_cost(args: argparse.Namespace) -> float:
    """Our threads and BLAS's each spin after their work, and so can hold up the other's."""
    kernel = our_call("forward", make_problem((4000, 16, 512, 10), "float32"))
    left, right = np.random.default_rng(0).random((2, 512, 512), "float32")
    product = partial(np.matmul, left, right)
    times = race({OURS: kernel, "numpy": product, "both": lambda: (kernel(), product())}, args)
    return times["both"] / (times[OURS] + times["numpy"])


def summarize(cells: list[Row], shapes: dict[str, Shape], args: argparse.Namespace) -> Row:
    costs = [] if "per-feature" in args.skip else per_feature_costs(shapes, args)
    table = Table("Targets", measure=66, value=7, target=7, met=3)

    def report(measure: str, value: float | None, sign: str, bound: float) -> None:
        if value is not None:
            met = value >= bound if sign == ">=" else value <= bound
            table.add(measure=measure, value=value, target=f"{sign} {bound}", met=met)

    def report_worst(measure: str, rows: list[Row], key: str, sign: str, bound: float) -> None:
        if rows := [row for row in rows if row.get(key) is not None]:
            worst = (min if sign == ">=" else max)(rows, key=lambda row: row[key])
            where = f"{worst['kernel']} {worst['shape']} {worst['dtype']}"
            report(f"{measure}: {where}", worst[key], sign, bound)

    for kernel in args.kernels:
        rows = [row for row in cells if row["kernel"] == kernel and row["shape"] in MAIN_SHAPES]
        if kernel == "gaussian":
            ratios = (r["times"]["numpy"] / r["ours_s"] for r in rows if "numpy" in r["times"])
            report("gaussian over in-place NumPy", geomean(ratios), ">=", TARGETS[kernel])
            continue
        speedup = geomean(row.get("speedup") for row in rows)
        report(f"{kernel} over the fastest peer, main shapes", speedup, ">=", TARGETS[kernel])
        rates = (row["of_matmul"] for row in cells if row["kernel"] == kernel and row["d"] >= 256)
        report(f"{kernel} share of the matrix product's rate, d >= 256", geomean(rates), ">=", 0.85)
    report_worst("least speed-up", cells, "speedup", ">=", 1)
    report_worst("most scratch MB", cells, "scratch_MB", "<=", 16)
    report("per-feature cost", geomean(row["cost"] for row in costs), "<=", 2.2)
    report_worst("greatest per-feature cost", costs, "cost", "<=", 2.2)
    if "cdist" not in args.skip:
        report("8 x 8 sqdist over SciPy's cdist", against_cdist(args), ">=", 2)
    if "alternation" not in args.skip:
        report("alternating with matrix products, over apart", alternation_cost(args), "<=", 1.5)
    print("\nThe memory target also allows a few copies of the parameters per thread.")
    return {"targets": table.rows, "per_feature": costs}


def main() -> None:
    options = harness.parser(__doc__, budget=1.0)
    options.set_defaults(rounds=5)
    harness.add_filter(options, "--kernels", TARGETS)
    harness.add_filter(options, "--shapes", [*MAIN_SHAPES, *RAGGED_RANGES, *OTHER_SHAPES])
    harness.add_filter(options, "--dtypes", TOLERANCES)
    harness.add_filter(options, "--peers", PEERS)
    extras = ["memory", "threads", "per-feature", "cdist", "alternation", "chart"]
    options.add_argument("--skip", nargs="+", choices=extras, default=[])
    options.add_argument("--quick", dest="skip", action="store_const", const=extras,
                         help="skip all of those")  # fmt: skip
    options.add_argument("--seed", type=int, help="of the ragged shapes; by default a fresh one")
    args = options.parse_args()

    seed = np.random.default_rng().integers(10**6).item() if args.seed is None else args.seed
    rng = np.random.default_rng(seed)
    ragged = {name: tuple(rng.integers(*ends).tolist()) for name, ends in RAGGED_RANGES.items()}
    shapes = MAIN_SHAPES | ragged | OTHER_SHAPES
    # A library's first call of all sets it up, and must not get it dropped as slow.
    for peer in args.peers:
        if call := PEERS[peer]("forward", make_problem((256, 8, 256, 2), "float32")):
            call()
    peaks = {dtype: matmul_gflops(dtype, args) for dtype in args.dtypes}
    rates = ", ".join(f"{dtype} {rate:.0f}" for dtype, rate in peaks.items())
    print(f"Seed {seed}. GFLOP/s of the best matrix product: {rates}")

    cells = time_cells(shapes, peaks, args)
    summary = summarize(cells, shapes, args)
    harness.save(args.output, "kernels", seed=seed, matmul_gflops=peaks, cells=cells, **summary)
    charted = [row for row in cells if row["shape"] in MAIN_SHAPES and "speedup" in row]
    if charted and "chart" not in args.skip:
        charts.speedups(charted, args.output / "kernels")
    if any(OURS in row["inexact"].split() for row in cells):
        sys.exit("fastrbf disagrees with the float64 reference: see the column 'inexact'.")


if __name__ == "__main__":
    main()
