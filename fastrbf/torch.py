"""Gaussian radial units for PyTorch.

On the CPU, in float32 and float64, values and gradients come from the compiled core, which reads
the tensors where they lie. Other devices and precisions, second derivatives, forward-mode
derivatives and `torch.func` use plain tensor operations, which store all differences ``x - c``.
"""

import math
from collections.abc import Sequence
from functools import reduce
from typing import Any, Literal, Self

import numpy as np

try:
    import torch
    from torch import Tensor, nn
    from torch.autograd.forward_ad import unpack_dual
except ModuleNotFoundError as error:
    raise ImportError("fastrbf.torch needs PyTorch: install fastrbf's extra [torch]") from error

from ._core import engines
from ._kernels import functions
from ._kernels.arguments import Array, check_beta_shape, real_array

__all__ = ["RBF", "activations", "forward"]

_KMEANS_ROWS = 10_000


def activations(X: Tensor, centers: Tensor, beta: Tensor | float) -> Tensor:
    """The Gaussian units' values, differentiable in every argument.

    Parameters
    ----------
    X : Tensor of shape (..., d)
    centers : Tensor of shape (m, d)
    beta : float or Tensor
        ``(m,)`` is a width per unit, ``(1, d)`` per feature, ``(m, d)`` per unit and feature.

    Returns
    -------
    Tensor of shape (..., m)
        ``exp(-sum(beta[j] * (x - centers[j]) ** 2))``, in the dtype that the tensors promote to.
    """
    return _apply(X, centers, beta, None)


def forward(
    X: Tensor,
    centers: Tensor,
    beta: Tensor | float,
    weights: Tensor,
    bias: Tensor | float | None = None,
) -> Tensor:
    """``activations(X, centers, beta) @ weights + bias``, without storing the activations.

    Parameters
    ----------
    X, centers, beta
        As for `activations`.
    weights : Tensor of shape (m,) or (m, k)
    bias : float or Tensor of shape (k,), optional

    Returns
    -------
    Tensor of shape (...,) or (..., k)
    """
    _check_tensors(weights=weights)
    if isinstance(bias, Tensor) and bias.ndim and bias.shape != weights.shape[1:]:
        raise ValueError(
            f"bias has shape {tuple(bias.shape)}; it must be a scalar or "
            f"{tuple(weights.shape[1:])}, one row of the output"
        )
    outputs = _apply(X, centers, beta, weights)
    return outputs if bias is None else outputs + bias


class RBF(nn.Module):
    """A layer of Gaussian units, alone or fused with a linear layer.

    The first centres and widths suit standardised inputs; `init_from` fits them to data.

    Parameters
    ----------
    in_features, n_centers : int
    out_features : int, optional
        The size of the linear output. Without it the layer returns the activations.
    widths : {"unit", "feature", "shared"}
        A width for each unit, for each unit and feature, or one for all.
    device, dtype : optional
        Those of the parameters.

    Attributes
    ----------
    centers : Parameter of shape (n_centers, in_features)
    log_beta : Parameter
        Trained in place of `beta`, which therefore stays positive.
    weights : Parameter of shape (n_centers, out_features), or None
    bias : Parameter of shape (out_features,), or None
    """

    def __init__(
        self,
        in_features: int,
        n_centers: int,
        out_features: int | None = None,
        widths: Literal["unit", "feature", "shared"] = "unit",
        *,
        device: torch.device | str | None = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        super().__init__()
        _check_counts(in_features=in_features, n_centers=n_centers)
        if out_features is not None:
            _check_counts(out_features=out_features)
        shapes = {"unit": (n_centers,), "feature": (n_centers, in_features), "shared": ()}
        if not isinstance(widths, str) or widths not in shapes:
            raise ValueError(f"widths is {widths!r}; it must be 'unit', 'feature' or 'shared'")
        self.in_features, self.n_centers = in_features, n_centers
        self.out_features, self.widths = out_features, widths

        def parameter(*shape: int) -> nn.Parameter:
            return nn.Parameter(torch.empty(shape, device=device, dtype=dtype))

        self.centers = parameter(n_centers, in_features)
        self.log_beta = parameter(*shapes[widths])
        self.weights = parameter(n_centers, out_features) if out_features else None
        self.bias = parameter(out_features) if out_features else None
        self.reset_parameters()

    @property
    def beta(self) -> Tensor:
        """The widths, as the functions of this module take them."""
        return self.log_beta.exp()

    def reset_parameters(self) -> None:
        """Draw standard normal centres, and small weights."""
        nn.init.normal_(self.centers)
        nn.init.constant_(self.log_beta, -math.log(self.in_features))
        if self.weights is not None and self.bias is not None:
            nn.init.uniform_(self.weights, -(self.n_centers**-0.5), self.n_centers**-0.5)
            nn.init.zeros_(self.bias)

    @torch.no_grad()
    def init_from(self, X: Tensor | Array) -> Self:
        """Place the centres by k-means, and choose widths at which neighbouring units overlap.

        The seed comes from PyTorch's generator. With ``widths="feature"``, distances are measured
        in each feature's deviations.

        Parameters
        ----------
        X : Tensor or array of shape (..., in_features)
            Finite, with at least `n_centers` rows.

        Returns
        -------
        The layer itself.
        """
        from sklearn.cluster import KMeans

        rows = _as_rows(X if isinstance(X, Tensor) else torch.tensor(np.array(X)), self.centers)
        if len(rows) < self.n_centers:
            raise ValueError(f"X has {len(rows)} rows; {self.n_centers} centres need as many")
        if not rows.isfinite().all():
            raise ValueError("X has NaN or infinity; it must be finite")
        chosen = torch.randperm(len(rows))[: max(_KMEANS_ROWS, 10 * self.n_centers)]
        sample = rows[chosen].cpu().double().numpy()
        varying = np.ptp(sample, axis=0) > 0
        scale = np.where(varying & (self.widths == "feature"), sample.std(axis=0), 1)
        sample = sample / scale
        seed = int(torch.randint(2**31, ()))
        kmeans = KMeans(self.n_centers, n_init=1, max_iter=20, random_state=seed).fit(sample)
        # A Gaussian's deviation is the distance from a typical row to its second-nearest centre.
        distances = functions.sqdist(sample, np.unique(kmeans.cluster_centers_, axis=0))
        rank = min(1, distances.shape[1] - 1)
        variance = np.partition(distances, rank)[:, rank].mean() if varying.any() else 1.0
        log_beta = torch.from_numpy(-np.log(2 * variance * scale**2))
        self.centers.copy_(torch.from_numpy(kmeans.cluster_centers_ * scale))
        self.log_beta.copy_(log_beta if self.widths == "feature" else log_beta[0])
        return self

    def forward(self, X: Tensor) -> Tensor:
        """Map (..., in_features) to (..., out_features), or without those to (..., n_centers)."""
        if self.weights is None:
            return activations(X, self.centers, self.beta)
        return forward(X, self.centers, self.beta, self.weights, self.bias)

    def extra_repr(self) -> str:
        return (
            f"in_features={self.in_features}, n_centers={self.n_centers}, "
            f"out_features={self.out_features}, widths={self.widths!r}"
        )


def _check_counts(**counts: int) -> None:
    for name, count in counts.items():
        if isinstance(count, bool) or not isinstance(count, int | np.integer) or count < 1:
            raise ValueError(f"{name} is {count!r}; it must be a positive integer")


def _check_tensors(**tensors: Tensor) -> None:
    for name, tensor in tensors.items():
        if not isinstance(tensor, Tensor):
            raise TypeError(f"{name} is a {type(tensor).__name__}; it must be a tensor")
        if tensor.is_complex() or tensor.layout != torch.strided:
            raise TypeError(f"{name} is complex or sparse; it must be a dense, real tensor")


def _as_rows(X: Tensor, centers: Tensor) -> Tensor:
    """`X` as a matrix."""
    _check_tensors(X=X, centers=centers)
    if X.ndim == 0 or centers.ndim != 2 or X.shape[-1] != centers.shape[1]:
        raise ValueError(
            f"X has shape {tuple(X.shape)} and centers has shape {tuple(centers.shape)}; they "
            "must be (..., d) and (m, d), with the same number of features d"
        )
    return X if X.ndim == 2 else X.reshape(math.prod(X.shape[:-1]), X.shape[-1])


def _apply(X: Tensor, centers: Tensor, beta: Tensor | float, weights: Tensor | None) -> Tensor:
    """The activations, or their product with `weights`, by whichever route suits the tensors."""
    rows = _as_rows(X, centers)
    m, d = centers.shape
    if weights is not None and (not 1 <= weights.ndim <= 2 or len(weights) != m):
        raise ValueError(
            f"weights has shape {tuple(weights.shape)}; it must be ({m},) or ({m}, k): "
            "a row per centre"
        )
    given = [t for t in (rows, centers, beta, weights) if isinstance(t, Tensor) and t.ndim]
    dtype = reduce(torch.promote_types, [tensor.dtype for tensor in given])
    if not dtype.is_floating_point and not dtype.is_complex:
        dtype = torch.get_default_dtype()
    if not isinstance(beta, Tensor):
        number = beta if isinstance(beta, int | float) else real_array(beta, "beta")
        beta = torch.tensor(number, dtype=dtype, device=X.device)
    _check_tensors(beta=beta)
    check_beta_shape(tuple(beta.shape), m, d)
    tensors = [rows, centers, beta] if weights is None else [rows, centers, beta, weights]
    tensors = [tensor if tensor.dtype == dtype else tensor.to(dtype) for tensor in tensors]
    if _suits_core(tensors):
        result: Tensor = _OnCore.apply(*tensors[:3], None if weights is None else tensors[3])
    else:
        result = _with_tensor_operations(*tensors)
    return result if X.ndim == 2 else result.reshape(X.shape[:-1] + result.shape[1:])


def _suits_core(tensors: Sequence[Tensor]) -> bool:
    return (
        tensors[0].dtype in (torch.float32, torch.float64)
        and not torch._C._are_functorch_transforms_active()
        and all(tensor.is_cpu and unpack_dual(tensor).tangent is None for tensor in tensors)
    )


def _with_tensor_operations(
    X: Tensor, centers: Tensor, beta: Tensor, weights: Tensor | None = None
) -> Tensor:
    gaps = X[:, None] - centers
    # In this order, a distant row's gradient is (0 * gap) * gap, never 0 times an infinite square.
    exponents = ((beta[:, None] if beta.ndim == 1 else beta) * gaps * gaps).sum(-1)
    return torch.exp(-exponents) if weights is None else torch.exp(-exponents) @ weights


# The core's two steps are registered as operators, so that `torch.compile` can put them in a graph.
_ARGUMENTS = "Tensor X, Tensor centers, Tensor beta, Tensor? weights"
torch.library.define("fastrbf::forward", f"({_ARGUMENTS}) -> Tensor")
torch.library.define(
    "fastrbf::backward",
    f"({_ARGUMENTS}, Tensor grad, bool by_inputs) -> (Tensor, Tensor, Tensor, Tensor)",
)


def _arrays(*tensors: Tensor) -> list[Array]:
    return [tensor.numpy(force=True) for tensor in tensors]


@torch.library.register_kernel("fastrbf::forward", "cpu")
def _forward(X: Tensor, centers: Tensor, beta: Tensor, weights: Tensor | None) -> Tensor:
    if weights is None:
        return torch.from_numpy(functions.activations(*_arrays(X, centers, beta)))
    return torch.from_numpy(functions.forward(*_arrays(X, centers, beta, weights)))


@torch.library.register_fake("fastrbf::forward")
def _forward_shape(X: Tensor, centers: Tensor, beta: Tensor, weights: Tensor | None) -> Tensor:
    return X.new_empty(X.shape[:1] + (centers.shape[:1] if weights is None else weights.shape[1:]))


@torch.library.register_kernel("fastrbf::backward", "cpu")
def _backward(
    X: Tensor, centers: Tensor, beta: Tensor, weights: Tensor | None, grad: Tensor, by_inputs: bool
) -> tuple[Tensor, ...]:
    """The gradients by X, centers, beta and weights; an empty tensor for one that isn't wanted."""
    engine = engines[8 * X.itemsize]
    rows, means, widths, grad_output = _arrays(X, centers, beta, grad)
    readout = bias = None
    if weights is not None:
        readout, bias = weights.numpy(force=True), np.zeros(weights.shape[1:])
    targets = engine.Targets(grad_output, "linear")
    _, found = functions.differentiate(
        engine, rows, means, widths, readout, bias, "gaussian", targets, by_inputs
    )
    return tuple(X.new_empty(0) if part is None else torch.from_numpy(part) for part in found[:4])


@torch.library.register_fake("fastrbf::backward")
def _backward_shapes(
    X: Tensor, centers: Tensor, beta: Tensor, weights: Tensor | None, grad: Tensor, by_inputs: bool
) -> tuple[Tensor, ...]:
    wanted = (X if by_inputs else None, centers, beta, weights)
    return tuple(X.new_empty(0 if tensor is None else tensor.shape) for tensor in wanted)


class _OnCore(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, X: Tensor, centers: Tensor, beta: Tensor, weights: Tensor | None
    ) -> Tensor:
        ctx.save_for_backward(X, centers, beta, weights)
        result: Tensor = torch.ops.fastrbf.forward.default(X, centers, beta, weights)
        return result

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        saved, needed = ctx.saved_tensors, ctx.needs_input_grad
        if torch.is_grad_enabled():  # the gradient is to be differentiated in its turn
            primals = [tensor for tensor in saved if tensor is not None]
            found = (*torch.func.vjp(_with_tensor_operations, *primals)[1](grad), None)
        else:
            found = torch.ops.fastrbf.backward.default(*saved, grad, needed[0])
        return tuple(found[i] if wanted else None for i, wanted in enumerate(needed))
