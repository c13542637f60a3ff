"""Time MLPClassifier.fit beside scikit-learn, PyTorch and JAX.

All train the same ReLU network in float32 with Adam at rate 0.001, no penalty, and equal batches
and epochs, on standardised data. JAX's epoch is jitted, and its compilation is not counted.
"""

import itertools
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import harness
import numpy as np
from harness import OURS, Table, geomean
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import scale

import fastrbf

type Predict = Callable[[np.ndarray], np.ndarray]
type Fit = Callable[[np.ndarray, np.ndarray], Predict]
RATE = 1e-3
TEST_ROWS = 4000


class Shape(NamedTuple):
    rows: int  # A multiple of the batch, so that JAX can scan over equal batches.
    widths: tuple[int, ...]  # Features, hidden layers, classes.
    batch: int
    epochs: int


SHAPES = {
    "tiny": Shape(512, (8, 16, 3), 32, 60),
    "default": Shape(10_000, (20, 100, 5), 200, 20),
    "deep": Shape(12_800, (64, 128, 64, 10), 128, 8),
    "wide": Shape(12_800, (784, 256, 10), 256, 4),
}


def estimator_fit(estimator: type, shape: Shape, **options: Any) -> Fit:
    model = estimator(
        shape.widths[1:-1], alpha=0, batch_size=shape.batch, learning_rate_init=RATE,
        max_iter=shape.epochs, n_iter_no_change=shape.epochs, tol=0, random_state=0, **options,
    )  # fmt: skip
    return lambda X, y: model.fit(X, y).predict


def initial_layers(shape: Shape) -> list[tuple[np.ndarray, np.ndarray]]:
    """Glorot's start, as in scikit-learn, so that accuracies compare."""
    rng = np.random.default_rng(0)
    return [
        tuple(
            (rng.uniform(-1, 1, size) * (6 / (a + b)) ** 0.5).astype("f4") for size in [(a, b), b]
        )
        for a, b in itertools.pairwise(shape.widths)
    ]


def logits(layers: Any, X: Any, affine: Callable[..., Any], relu: Callable[..., Any]) -> Any:
    for weights, bias in layers[:-1]:
        X = relu(affine(bias, X, weights))
    return affine(layers[-1][1], X, layers[-1][0])


def torch_fit(shape: Shape) -> Fit:
    import torch

    torch.set_num_threads(fastrbf.build_info()["threads"])
    forward = partial(logits, affine=torch.addmm, relu=torch.relu_)

    def fit(X: np.ndarray, y: np.ndarray) -> Predict:
        torch.manual_seed(0)
        layers = [[torch.tensor(a, requires_grad=True) for a in b] for b in initial_layers(shape)]
        adam = torch.optim.Adam(itertools.chain(*layers), RATE, fused=True)
        inputs, labels = torch.from_numpy(X), torch.from_numpy(y)
        for _ in range(shape.epochs):
            for batch in torch.randperm(len(X)).split(shape.batch):
                adam.zero_grad()
                outputs = forward(layers, inputs.index_select(0, batch))
                torch.nn.functional.cross_entropy(outputs, labels[batch]).backward()
                adam.step()
        return lambda X: forward(layers, torch.from_numpy(X)).argmax(1).numpy()

    return fit


def jax_fit(shape: Shape) -> Fit:
    import jax
    import jax.numpy as jnp

    forward = partial(logits, affine=lambda bias, X, weights: X @ weights + bias, relu=jax.nn.relu)

    def loss(layers: Any, X: Any, y: Any) -> Any:
        return -jnp.take_along_axis(jax.nn.log_softmax(forward(layers, X)), y[:, None], 1).mean()

    @jax.jit
    def epoch(state: tuple, X: Any, y: Any, batches: Any) -> tuple:
        def step(state: tuple, batch: Any) -> tuple:
            layers, mean, square, t = state
            gradient = jax.grad(loss)(layers, X[batch], y[batch])
            mean = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, mean, gradient)
            square = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, square, gradient)
            rate = RATE * jnp.sqrt(1 - 0.999**t) / (1 - 0.9**t)
            layers = jax.tree.map(
                lambda w, m, v: w - rate * m / (jnp.sqrt(v) + 1e-8), layers, mean, square
            )
            return (layers, mean, square, t + 1), None

        return jax.lax.scan(step, state, batches)[0]

    def fit(X: np.ndarray, y: np.ndarray) -> Predict:
        rng, layers = np.random.default_rng(0), initial_layers(shape)
        zeros = jax.tree.map(np.zeros_like, layers)
        state, X, y = jax.device_put(((layers, zeros, zeros, np.float32(1)), X, y))
        for _ in range(shape.epochs):
            state = epoch(state, X, y, rng.permutation(len(X)).reshape(-1, shape.batch))
        trained = jax.block_until_ready(state)[0]
        return lambda X: np.asarray(forward(trained, X).argmax(1))

    return fit


PEERS = {"sklearn": partial(estimator_fit, MLPClassifier), "torch": torch_fit, "jax": jax_fit}


def compare(shape: Shape, args: Any) -> tuple[dict[str, float], dict[str, float]]:
    d, k = shape.widths[0], shape.widths[-1]
    X, y = make_classification(
        shape.rows + TEST_ROWS, d, n_informative=min(d - 2, 30), n_redundant=max(d // 2 - 30, 0),
        n_classes=k, random_state=0,
    )  # fmt: skip
    (X, X_test), (y, y_test) = (np.split(a, [shape.rows]) for a in (scale(X).astype("f4"), y))
    fits = {OURS: estimator_fit(fastrbf.MLPClassifier, shape, dtype="float32", input_map=None)}
    fits |= {name: PEERS[name](shape) for name in args.peers}
    # This untimed fit also takes JAX's compilation and PyTorch's late imports.
    accuracies = {name: np.mean(fit(X, y)(X_test) == y_test) for name, fit in fits.items()}
    return harness.race({name: partial(fit, X, y) for name, fit in fits.items()}, args), accuracies


def main() -> None:
    options = harness.parser(__doc__, budget=1.0)
    harness.add_filter(options, "--shapes", SHAPES)
    harness.add_filter(options, "--peers", PEERS)
    args = options.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    table = Table("MLP fits", shape=7, widths=17, library=7, fit_s=9, over_ours=6, accuracy=6)
    speedups: dict[str, list[float]] = {}
    for name in args.shapes:
        times, accuracies = compare(SHAPES[name], args)
        for library, seconds in times.items():
            table.add(shape=name, **SHAPES[name]._asdict(), library=library, fit_s=seconds,
                      over_ours=seconds / times[OURS], accuracy=accuracies[library])  # fmt: skip
        if {"torch", "jax"} <= set(times):
            times["faster of torch and jax"] = min(times["torch"], times["jax"])
        for peer in list(times)[1:]:
            speedups.setdefault(peer, []).append(times[peer] / times[OURS])
    summary = Table("Geometric means", peer=23, speedup=7)
    for peer, ratios in speedups.items():
        summary.add(peer=peer, speedup=geomean(ratios))
    harness.save(args.output, "mlp", fits=table.rows, summary=summary.rows)


if __name__ == "__main__":
    main()
