"""Time `gaussian_kde`, `pdist`, rows against themselves and `fastrbf.torch` beside the originals.

Each side allocates its own result, and the run fails if the two disagree. PyTorch's cases take a
forward and a backward step, for the parameters and, in the groups named `-inputs`, also for X.
"""

import argparse
import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import harness
import numpy as np
from harness import OURS, Call, Table, geomean, race
from kernels import MAIN_SHAPES, make_problem
from scipy import stats
from scipy.spatial import distance
from sklearn.metrics import pairwise

import fastrbf

type Case = tuple[str, Call, Call]  # Its size, our call and theirs.


def density(method: str, far: bool = False) -> Iterator[Case]:
    rng = np.random.default_rng(0)
    for d, n, m in [(1, 10_000, 1000), (2, 2000, 4096), (3, 5000, 2000), (8, 2000, 2000)]:
        data, points = rng.normal(size=(d, n)), rng.normal(100 * far, size=(d, m))
        ours, theirs = (getattr(home.gaussian_kde(data), method) for home in (fastrbf, stats))
        yield f"{n} data, {m} points, {d}-D", partial(ours, points), partial(theirs, points)


def condensed() -> Iterator[Case]:
    rng = np.random.default_rng(0)
    for n, d in [(100, 3), (5000, 3), (3000, 16), (2000, 64), (1500, 256), (1000, 784)]:
        X = rng.normal(size=(n, d))
        yield f"{n},{d}", partial(fastrbf.pdist, X), partial(distance.pdist, X)


def against_themselves() -> Iterator[Case]:
    rng = np.random.default_rng(0)
    sizes, names = [(3000, 256), (2000, 784)], ["euclidean_distances", "rbf_kernel"]
    for size, dtype, name in itertools.product(sizes, ["float32", "float64"], names):
        X = rng.normal(size=size).astype(dtype)
        ours, theirs = (partial(getattr(home, name), X) for home in (fastrbf, pairwise))
        yield f"{name} {size[0]},{size[1]} {dtype}", ours, theirs


def torch_steps(fused: bool, with_inputs: bool) -> Iterator[Case]:
    import torch

    import fastrbf.torch

    torch.set_num_threads(fastrbf.build_info()["threads"])

    def plain(X: Any, centers: Any, beta: Any, weights: Any = None, bias: Any = None) -> Any:
        hidden = torch.exp(-beta * torch.cdist(X, centers).square())
        return torch.addmm(bias, hidden, weights) if fused else hidden

    def step(function: Callable[..., Any], tensors: list[Any], grad: Any) -> Any:
        wanted = tensors if with_inputs else tensors[1:]
        return torch.autograd.grad(function(*tensors), wanted, grad)[0]

    # The first operator that runs imports PyTorch's compiler, as the first optimiser would.
    fastrbf.torch.activations(torch.ones(1, 1), torch.ones(1, 1), 1.0)
    ours = fastrbf.torch.forward if fused else fastrbf.torch.activations
    for n, d, m, k in MAIN_SHAPES.values():
        problem = make_problem((n, d, m, k), "float32")
        tensors = [
            torch.tensor(array, requires_grad=True) for array in problem[: 5 if fused else 3]
        ]
        tensors[0].requires_grad_(with_inputs)
        grad = torch.randn(n, k if fused else m, generator=torch.Generator().manual_seed(0))
        yield f"{n},{d},{m},{k}", *(partial(step, f, tensors, grad) for f in (ours, plain))


# The cases, and the speed-up that they should reach.
GROUPS: dict[str, tuple[Callable[[], Iterator[Case]], float]] = {
    "pdf": (partial(density, "pdf"), 20),
    "logpdf": (partial(density, "logpdf"), 40),
    "logpdf-far": (partial(density, "logpdf", far=True), 40),
    "pdist": (condensed, 8),
    "themselves": (against_themselves, 1.8),
    "torch-forward": (partial(torch_steps, True, False), 4),
    "torch-forward-inputs": (partial(torch_steps, True, True), 4),
    "torch-activations": (partial(torch_steps, False, False), 2),
    "torch-activations-inputs": (partial(torch_steps, False, True), 2),
}


def time_case(ours: Call, theirs: Call, args: argparse.Namespace) -> dict[str, float]:
    results: dict[str, Any] = {}
    times = race({OURS: ours, "theirs": theirs}, args, inspect=results.__setitem__)
    got, wanted = np.asarray(results[OURS]), np.asarray(results["theirs"])
    tolerance = 1e-2 if wanted.dtype == np.float32 else 1e-9  # The originals' expansion is inexact.
    assert abs(got - wanted).max() <= tolerance * abs(wanted).max(), "the results disagree"
    return {
        "ours_s": times[OURS],
        "theirs_s": times["theirs"],
        "speedup": times["theirs"] / times[OURS],
    }


def main() -> None:
    options = harness.parser(__doc__, budget=0.5)
    harness.add_filter(options, "--groups", GROUPS)
    args = options.parse_args()
    cells = Table("Beside the originals", group=24, size=38, ours_s=9, theirs_s=9, speedup=7)
    for group in args.groups:
        for size, ours, theirs in GROUPS[group][0]():
            cells.add(group=group, size=size, **time_case(ours, theirs, args))
    targets = Table("Geometric means", group=24, speedup=7, least=7, target=6, met=5)
    for group in args.groups:
        speedups = [row["speedup"] for row in cells.rows if row["group"] == group]
        mean, target = geomean(speedups), GROUPS[group][1]
        targets.add(
            group=group, speedup=mean, least=min(speedups), target=target, met=mean >= target
        )
    harness.save(args.output, "dropins", cells=cells.rows, targets=targets.rows)


if __name__ == "__main__":
    main()
