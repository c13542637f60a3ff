"""The negative log marginal likelihood, with its gradient and curvature.

The parameters are log(beta), and then log(g) for each group of outputs, where g is their noise over
their variance. With K = basis matrix + g * diag(noise) + jitter, an output's loss is

    (dof * log(variance) + log det K + log(1' K^-1 1) + y' P y / variance) / 2,

the restricted likelihood of Patterson and Thompson; `KrigingSystem` defines P. The variance takes
its best value, y' P y / dof, unless a known noise ties it to g. The curvature is the average
information of Gilmour, Thompson and Cullis, (dK_a P y)' P (dK_b P y) / (2 * variance). It costs
little beside the gradient, and with it a few Newton steps do the work of a long search.

In an exact fit all the noise is 0, so g has no effect.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..._arrays import Array
from ..._core import engines
from ..._models.gaussian_process import KrigingSystem
from .newton import Quadratic
from .observations import Observations

_NOTHING = np.zeros((0, 0))


class Block(NamedTuple):
    """Points that are taken to be independent of other blocks'."""

    features: Array  # (features, points), at a scale of about 1
    targets: Array  # (outputs, points)
    noise: Array

    def take(self, points: Array) -> Block:
        features = np.ascontiguousarray(self.features[:, points])
        return Block(features, self.targets[:, points], self.noise[points])


class _Terms(NamedTuple):
    """Of one group of outputs. Blocks add their numbers, and join their arrays' last axes."""

    dof: float
    log_determinant: float
    residuals: Array  # (outputs, points): e, such that e' e = y' P y
    weights: Array  # (outputs, points): P y
    traces: Array = _NOTHING  # trace(P dK), for each beta and for g
    vectors: Array = _NOTHING  # the residuals of dK P y for each of those, and last of P y

    @staticmethod
    def joined(parts: list[_Terms]) -> _Terms:
        if len(parts) == 1:
            return parts[0]
        dof, log_determinant, residuals, weights, traces, vectors = zip(*parts, strict=True)
        return _Terms(
            sum(dof), sum(log_determinant), np.hstack(residuals), np.hstack(weights),
            np.sum(traces, axis=0), np.concatenate(vectors, axis=-1),
        )  # fmt: skip


@dataclass(frozen=True)
class Likelihood:
    data: Observations
    blocks: list[Block]
    groups: list[Array]  # outputs that share a g, and so a matrix
    n_widths: int  # 1, or one for each feature
    jitter: float
    weight_limit: float  # on the length of an output's weights, which rounding errors grow with

    def evaluate(self, basis: str, parameters: Array, derivatives: bool = True) -> Quadratic:
        """The loss with the prior. It is infinite where rounding leaves K indefinite."""
        d, values = self.n_widths, np.exp(parameters)
        loss, gradient = _prior(values)
        roots = []
        for place, outputs in enumerate(self.groups, d):
            try:
                terms = self._terms(basis, values[:d], values[place], outputs, derivatives)
            except np.linalg.LinAlgError:
                return Quadratic(math.inf, gradient, _NOTHING)
            for member, output in enumerate(outputs):
                part = self._output(terms, member, self.data.variance_at(output, values[place]))
                loss += part.loss
                if derivatives:
                    gradient[:d] += part.gradient[:d]
                    gradient[place] += part.gradient[d]
                    root = np.zeros((len(parameters), part.root.shape[1]))
                    root[:d], root[place] = part.root[:d], part.root[d]
                    roots.append(root)
        return Quadratic(loss, gradient, np.concatenate(roots, axis=1) if roots else _NOTHING)

    @property
    def log_known_noises(self) -> Array | None:
        """For each group, the log(g) at which its variance is 1, if a known noise ties them."""
        factors = self.data.known_factors
        return None if factors is None else np.log(factors[[group[0] for group in self.groups]])

    def longest_weights(self, basis: str, parameters: Array) -> float:
        d, values = self.n_widths, np.exp(parameters)
        return max(
            np.linalg.norm(self._terms(basis, values[:d], g, outputs, False).weights, axis=1).max()
            for g, outputs in zip(values[d:], self.groups, strict=True)
        )

    def _terms(self, basis: str, beta: Array, g: float, outputs: Array, slopes: bool) -> _Terms:
        scales = np.sqrt(beta)[:, None]
        parts = [
            self._block_terms(basis, Block(features * scales, targets[outputs], g * noise), slopes)
            for features, targets, noise in self.blocks
        ]
        if self.data.spare_rows:
            parts.append(self._scatter_terms(g, outputs, slopes))
        return _Terms.joined(parts)

    def _block_terms(self, basis: str, block: Block, slopes: bool) -> _Terms:
        (features, targets, noise), d = block, self.n_widths
        system = KrigingSystem(features.T, basis, noise + self.jitter)
        residuals = system.residuals(targets)
        weights = system.weights(residuals)
        values = len(noise) - 1, system.log_determinant(), residuals, weights
        if not slopes:
            return _Terms(*values)
        precision = system.precision()
        products = engines[64].width_derivatives(features, precision, weights, basis)
        if d < len(features):
            products = products.sum(axis=1, keepdims=True)
        traces, vectors = np.empty(d + 1), np.empty((len(targets), d + 2, len(noise)))
        traces[:d], traces[d] = 2 * products[0].sum(axis=1), precision.diagonal() @ noise
        vectors[:, :d], vectors[:, d], vectors[:, -1] = products[1:], noise * weights, weights
        vectors = system.residuals(vectors.reshape(-1, len(noise))).reshape(vectors.shape)
        return _Terms(*values, traces, vectors)

    def _scatter_terms(self, g: float, outputs: Array, slopes: bool) -> _Terms:
        """The differences between repeated rows are a block of pure noise, with K = g I."""
        d, dof = self.n_widths, self.data.spare_rows
        residuals = np.sqrt(self.data.scatter[outputs, None] / g)
        values = dof, dof * math.log(g), residuals, np.zeros_like(residuals)
        if not slopes:
            return _Terms(*values)
        traces, vectors = np.zeros(d + 1), np.zeros((len(outputs), d + 2, 1))
        traces[d], vectors[:, d] = dof, residuals
        return _Terms(*values, traces, vectors)

    def _output(self, terms: _Terms, member: int, tied_variance: float | None) -> Quadratic:
        """One output's share, by log(beta) and its own log(g)."""
        dof, residuals, weights = terms.dof, terms.residuals[member], terms.weights[member]
        square = float(residuals @ residuals) + 1e-100
        variance = tied_variance or square / dof
        loss = (dof * math.log(variance) + terms.log_determinant + square / variance) / 2
        # Weights that are e**excess times too long cost dof * excess**2 / 2.
        squared_length = float(weights @ weights)
        excess = math.log(max(squared_length / self.weight_limit**2, 1)) / 2
        loss += dof * excess**2 / 2
        if not terms.traces.size:
            return Quadratic(loss, _NOTHING, _NOTHING)
        changes = terms.vectors[member, :-1]
        along = changes @ residuals
        gradient = (terms.traces - along / variance) / 2
        if tied_variance:  # raising log(g) lowers log(variance) as much
            gradient[-1] -= (dof - square / variance) / 2
            root = changes.copy()
            root[-1] -= residuals
        else:  # the variance follows the parameters, and takes up what it can
            root = changes - (along / square)[:, None] * residuals
        root *= math.sqrt(0.5 / variance)
        if excess:
            slope = -(changes @ terms.vectors[member, -1]) / squared_length
            gradient += dof * excess * slope
            root = np.column_stack([root, math.sqrt(dof) * slope])
        return Quadratic(loss, gradient, root)


def _prior(values: Array) -> tuple[float, Array]:
    """``log(1 + sqrt(value))`` for each beta and each g; with the gradient.

    It is too weak to matter where the rows decide. Where they don't, it keeps the fit off the two
    plateaus on which it would predict the mean: units that reach no other row, and all noise.
    """
    roots = np.sqrt(values)
    return float(np.log1p(roots).sum()), roots / (2 + 2 * roots)
