"""How far each kernel is from the limit that binds it, on the main shapes.

The arithmetic limit is the kernel's multiplications, the exponential's included, at the rate of
NumPy's large matrix product. Subtractions count as free. The memory limit is the time that all the
threads take to read the arguments once, and to allocate and fill the result. The distance is how
much longer the kernel takes than the greater limit. The system clears a fresh result's pages on the
same cores that compute, so for `sqdist` and `activations` the limits' sum is the fairer floor.
The tiny shape is bound by neither, but by the microseconds that a call from Python takes.
"""

import argparse
import itertools
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import harness
import numpy as np
from harness import OURS, Call, Table, race
from kernel_peers import Problem
from kernels import MAIN_SHAPES, Shape, flops, make_problem, our_call

import fastrbf

KERNELS = ["sqdist", "activations", "forward", "loss_and_grad"]
# Multiplications in exp(-beta * q), counted in simd.h. AVX-512 looks up part of it in a table.
EXP_PRODUCTS = {"float32": 11, "float64": 16}
EXP_PRODUCTS_AVX512 = {"float32": 9, "float64": 12}
SIDE = 1200  # Of the square matrices whose product sets the rate of arithmetic.
SHARED_BYTES = 1e6  # Less is moved by one thread before a second has woken.


def products(kernel: str, shape: Shape, dtype: str) -> float:
    wide = fastrbf.build_info()["isa"] == "avx512"
    per_pair = 0 if kernel == "sqdist" else (EXP_PRODUCTS_AVX512 if wide else EXP_PRODUCTS)[dtype]
    if kernel == "loss_and_grad":
        per_pair += 3  # by h, by q for beta's gradient, and by beta
    return flops(kernel, shape) / 2 + per_pair * shape[0] * shape[2]


def traffic(kernel: str, p: Problem, pool: ThreadPoolExecutor, threads: int) -> Call:
    """Reads the arguments and fills a fresh result, with no arithmetic."""
    n = len(p.X)
    columns = {"forward": len(p.bias), "loss_and_grad": 0}.get(kernel, len(p.centers))
    parts = threads if p.X.nbytes + n * columns * p.X.itemsize > SHARED_BYTES else 1

    def move() -> np.ndarray:
        out = np.empty((n, columns), p.X.dtype)

        def move_part(part: int) -> None:
            rows = slice(part * n // parts, (part + 1) * n // parts)
            p.X[rows].max()
            out[rows].view(np.uint8).fill(1)

        list((map if parts == 1 else pool.map)(move_part, range(parts)))
        return out

    return move


def time_limits(args: argparse.Namespace, pool: ThreadPoolExecutor, threads: int) -> Table:
    table = Table(
        "Distance from the limits", kernel=13, size=19, dtype=7, ours_s=9, arithmetic_s=9,
        memory_s=9, binding=10, distance=8, from_sum=8,
    )  # fmt: skip
    for kernel, name, dtype in itertools.product(args.kernels, args.shapes, EXP_PRODUCTS):
        shape = MAIN_SHAPES[name]
        p = make_problem(shape, dtype)
        # The product takes turns with the kernel, because the machine's speed drifts.
        left, right, out = np.random.default_rng(0).random((3, SIDE, SIDE), dtype)
        calls = {OURS: our_call(kernel, p), "memory": traffic(kernel, p, pool, threads)}
        times = race(calls | {"product": partial(np.matmul, left, right, out=out)}, args)
        limits = {"arithmetic": products(kernel, shape, dtype) * times["product"] / SIDE**3}
        if name != "tiny":  # There NumPy's calls cost more than the bytes that they move.
            limits["memory"] = times["memory"]
        binding = max(limits, key=limits.__getitem__)
        row = {f"{limit}_s": seconds for limit, seconds in limits.items()}
        if kernel in ("sqdist", "activations"):
            row["from_sum"] = f"{times[OURS] / sum(limits.values()) - 1:.0%}"
        table.add(
            kernel=kernel, size=",".join(map(str, shape)), dtype=dtype, ours_s=times[OURS],
            binding=binding, distance=f"{times[OURS] / limits[binding] - 1:.0%}", **row,
        )  # fmt: skip
    return table


def main() -> None:
    options = harness.parser(__doc__, budget=0.5)
    harness.add_filter(options, "--kernels", KERNELS)
    harness.add_filter(options, "--shapes", MAIN_SHAPES)
    options.set_defaults(rounds=5)
    args = options.parse_args()
    threads = fastrbf.build_info()["threads"]
    with ThreadPoolExecutor(threads) as pool:
        harness.save(args.output, "limits", cells=time_limits(args, pool, threads).rows)


if __name__ == "__main__":
    main()
