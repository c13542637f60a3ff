"""The kernels as one would write them, with care, in other libraries.

A peer turns a kernel's name and a problem into a call, or None if it has no competitive form.
Conversion to the library's array type and compilation are not timed. Libraries are imported on
first use, so that a run needs only those it names.
"""

import os
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from harness import Call

import fastrbf

MAX_TEMPORARY_BYTES = 1e9
CACHE_BYTES = 2**20


class Problem(NamedTuple):
    X: Any
    centers: Any
    beta: Any
    weights: Any
    bias: Any
    y: Any
    sq_distances: Any = None


# Given centres and widths, makes a function of (rows, out): activations, or without widths the
# squared distances.
type Layer = Callable[[Any, Any], Callable[..., Any]]


def _sq_norms(rows: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", rows, rows)


def _gaussian(xp: Any, sq_distances: Any, beta: Any, out: Any = None) -> Any:
    out = xp.multiply(sq_distances, -beta, out=out)
    return xp.exp(out, out=out)


def _numpy_layer(centers: np.ndarray, beta: np.ndarray | None) -> Callable[..., Any]:
    scaled, norms = -2 * centers.T, _sq_norms(centers)

    def layer(X: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        out = np.matmul(X, scaled, out=out)
        out += norms
        out += _sq_norms(X)[:, None]
        return np.maximum(out, 0, out=out) if beta is None else _gaussian(np, out, beta, out)

    return layer


def _folded_layer(centers: np.ndarray, beta: np.ndarray | None) -> Callable[..., Any]:
    """Norms and widths ride in the matrix product as two more features, saving three passes."""
    right = np.column_stack([-2 * centers, np.ones_like(centers[:, 0]), _sq_norms(centers)])
    if beta is not None:
        right *= -beta[:, None]

    def layer(X: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        out = np.matmul(np.column_stack([X, _sq_norms(X), np.ones_like(X[:, 0])]), right.T, out=out)
        return np.maximum(out, 0, out=out) if beta is None else np.exp(out, out=out)

    return layer


def _loss_and_grad(xp: Any, p: Problem, layer: Callable[..., Any], blocks: list[slice]) -> tuple:
    """Softmax loss and its gradients for centres, widths, weights and bias, by matrix products."""
    loss = totals = moments = sq_moments = d_weights = d_bias = 0
    for block in blocks:
        X, y = p.X[block], p.y[block]
        hidden = layer(X)
        logits = hidden @ p.weights + p.bias
        logits -= xp.amax(logits, 1)[:, None]
        error = xp.exp(logits)
        sums = error.sum(1)
        labelled = xp.arange(len(y)), y
        loss += (xp.log(sums) - logits[labelled]).sum()
        error /= sums[:, None]
        error[labelled] -= 1
        error /= len(p.X)
        d_weights += hidden.T @ error
        d_bias += error.sum(0)
        hidden *= error @ p.weights.T
        totals += hidden.sum(0)
        moments += hidden.T @ X
        sq_moments += (X * X).sum(1) @ hidden
    pull = moments - totals[:, None] * p.centers
    d_beta = ((moments + pull) * p.centers).sum(1) - sq_moments
    return loss / len(p.X), 2 * p.beta[:, None] * pull, d_beta, d_weights, d_bias


def _array_peer(xp: Any, make: Layer, block_bytes: int | None, kernel: str, p: Problem) -> Call:
    n, m = len(p.X), len(p.centers)
    # Blocks much shorter than the rows are long would starve the matrix product.
    step = max(block_bytes // (m * p.X.itemsize), 32, p.X.shape[1]) if block_bytes else n
    blocks = [slice(start, start + step) for start in range(0, n, step)]
    beta = None if kernel == "sqdist" else p.beta

    def matrix() -> Any:
        if kernel == "gaussian":
            source, layer = p.sq_distances, lambda rows, out=None: _gaussian(xp, rows, beta, out)
        else:
            source, layer = p.X, make(p.centers, beta)
        if step >= n:
            return layer(source)
        out = xp.empty((n, m), dtype=p.X.dtype)
        for block in blocks:
            layer(source[block], out[block])
        return out

    def forward() -> Any:
        layer = make(p.centers, beta)
        if step >= n:
            return layer(p.X) @ p.weights + p.bias
        return xp.concatenate([layer(p.X[block]) @ p.weights for block in blocks]) + p.bias

    if kernel == "loss_and_grad":
        return lambda: _loss_and_grad(xp, p, make(p.centers, beta), blocks)
    return forward if kernel == "forward" else matrix


def _matrix_fits(p: Problem) -> bool:
    return len(p.X) * len(p.centers) * p.X.itemsize <= MAX_TEMPORARY_BYTES


def numpy_in_place(kernel: str, p: Problem) -> Call | None:
    return _array_peer(np, _numpy_layer, None, kernel, p) if _matrix_fits(p) else None


def numpy_chunked(kernel: str, p: Problem) -> Call:
    return _array_peer(np, _numpy_layer, CACHE_BYTES, kernel, p)


def numpy_folded(kernel: str, p: Problem) -> Call | None:
    return None if kernel == "gaussian" else _array_peer(np, _folded_layer, CACHE_BYTES, kernel, p)


def _from_distances(distances: Callable[..., Any], kernel: str, p: Problem) -> Call | None:
    """For libraries that offer only distances: NumPy does the rest, in place."""
    if not _matrix_fits(p):
        return None

    def activations() -> np.ndarray:
        out = distances(p.X, p.centers)
        return _gaussian(np, out, p.beta, out)

    return {
        "sqdist": partial(distances, p.X, p.centers),
        "activations": activations,
        "forward": lambda: activations() @ p.weights + p.bias,
    }.get(kernel)


def scipy_peer(kernel: str, p: Problem) -> Call | None:
    from scipy.spatial.distance import cdist

    if p.X.shape[1] >= 64 and p.X.size * len(p.centers) > 5e8:
        return None  # One scalar thread takes seconds here, and can't catch a matrix product.
    return _from_distances(partial(cdist, metric="sqeuclidean"), kernel, p)


def sklearn_peer(kernel: str, p: Problem) -> Call | None:
    from sklearn.metrics.pairwise import euclidean_distances

    return _from_distances(partial(euclidean_distances, squared=True), kernel, p)


def faiss_peer(kernel: str, p: Problem) -> Call | None:
    import faiss

    return _from_distances(faiss.pairwise_distances, kernel, p) if p.X.dtype == "f4" else None


def torch_peer(kernel: str, p: Problem) -> Call:
    import torch

    torch.set_num_threads(fastrbf.build_info()["threads"])

    def make(centers: Any, beta: Any) -> Callable[..., Any]:
        norms = (centers * centers).sum(1)

        def layer(X: Any, out: Any = None) -> Any:
            out = torch.addmm(norms, X, centers.T, alpha=-2, out=out)
            out += (X * X).sum(1, keepdim=True)
            return out.clamp_min_(0) if beta is None else _gaussian(torch, out, beta, out)

        return layer

    tensors = Problem(*(None if array is None else torch.from_numpy(array) for array in p))
    return _array_peer(torch, make, 4 * CACHE_BYTES, kernel, tensors)


def jax_peer(kernel: str, p: Problem, *, direct: bool = False) -> Call | None:
    """With `direct`, differences are summed feature by feature, which XLA fuses into one loop."""
    import jax
    import jax.numpy as jnp

    if not _matrix_fits(p) or (direct and (p.X.shape[1] > 16 or kernel == "gaussian")):
        return None
    jax.config.update("jax_enable_x64", True)

    def sqdist(p: Problem) -> Any:
        if direct:
            return sum((x[:, None] - c) ** 2 for x, c in zip(p.X.T, p.centers.T, strict=True))
        norms = (p.X**2).sum(1)[:, None] + (p.centers**2).sum(1)
        return jnp.maximum(norms - 2 * (p.X @ p.centers.T), 0)

    def activations(p: Problem) -> Any:
        return jnp.exp(-p.beta * sqdist(p))

    def forward(p: Problem) -> Any:
        return activations(p) @ p.weights + p.bias

    def loss(parameters: tuple, p: Problem) -> Any:
        log_proba = jax.nn.log_softmax(forward(Problem(p.X, *parameters, p.y)))
        return -jnp.take_along_axis(log_proba, p.y[:, None], 1).mean()

    def loss_and_grad(p: Problem) -> tuple:
        value, gradients = jax.value_and_grad(loss)((p.centers, p.beta, p.weights, p.bias), p)
        return value, *gradients

    function = {
        "sqdist": sqdist,
        "gaussian": lambda p: jnp.exp(-p.beta * p.sq_distances),
        "activations": activations,
        "forward": forward,
        "loss_and_grad": loss_and_grad,
    }[kernel]
    on_device = jax.device_put(p)
    compiled = jax.jit(function).lower(on_device).compile()
    if kernel == "loss_and_grad":
        return lambda: jax.block_until_ready(compiled(on_device))
    return lambda: compiled(on_device).block_until_ready()


def numba_peer(kernel: str, p: Problem) -> Call | None:
    os.environ.setdefault("NUMBA_NUM_THREADS", str(fastrbf.build_info()["threads"]))
    import numba_loops

    if kernel in ("sqdist", "activations") and _matrix_fits(p):
        beta = None if kernel == "sqdist" else p.beta
        call = partial(numba_loops.matrix, p.X, p.centers, beta)
    elif kernel == "forward":
        call = partial(numba_loops.forward, p.X, p.centers, p.beta, p.weights, p.bias)
    else:
        return None
    call.func(p.X[:1], *call.args[1:])  # compiles
    return call


def numkong_peer(kernel: str, p: Problem) -> Call | None:
    """Its packed form is several times quicker than its `cdist`, but gives roots, in float64."""
    import numkong

    threads = fastrbf.build_info()["threads"]

    def distances(X: np.ndarray, centers: np.ndarray) -> np.ndarray:
        roots = numkong.euclideans_packed(X, numkong.dots_pack(centers), threads=threads)
        return np.square(np.asarray(roots), dtype=X.dtype)

    return _from_distances(distances, kernel, p)


def keops_peer(kernel: str, p: Problem) -> Call | None:
    """KeOps has only reductions. It compiles each size of formula, and keeps that on disk."""
    if kernel != "forward":
        return None
    os.environ.setdefault("KEOPS_VERBOSE", "0")
    os.environ.setdefault("PYKEOPS_VERBOSE", "0")
    from pykeops.numpy import Genred

    d, k = p.X.shape[1], len(p.bias)
    variables = [f"x = Vi({d})", f"c = Vj({d})", "b = Vj(1)", f"w = Vj({k})"]
    total = Genred("Exp(-b * SqDist(x, c)) * w", variables, axis=1)

    def forward(X: np.ndarray) -> np.ndarray:
        return total(X, p.centers, p.beta[:, None], p.weights, backend="CPU") + p.bias

    forward(p.X[:1])  # compiles
    return partial(forward, p.X)


PEERS: dict[str, Callable[[str, Problem], Call | None]] = {
    "numpy": numpy_in_place,
    "numpy-chunked": numpy_chunked,
    "numpy-folded": numpy_folded,
    "scipy": scipy_peer,
    "sklearn": sklearn_peer,
    "faiss": faiss_peer,
    "torch": torch_peer,
    "jax": jax_peer,
    "jax-direct": partial(jax_peer, direct=True),
    "numba": numba_peer,
    "numkong": numkong_peer,
    "keops": keops_peer,
}
