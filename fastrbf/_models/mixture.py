"""A weighted mean of RBF networks."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from .._arrays import Array
from .._core import engines
from .history import History
from .network import Network, through
from .rbf import RBFNetwork
from .record import require, require_choice, require_kind, require_numbers

if TYPE_CHECKING:
    from .._core.engine import Engine


@dataclass(frozen=True, eq=False)
class Mixture(Network):
    """The mean is that of the predictions: of probabilities, not of logits.

    Each member has its own input map; this one's only says what stands in for a gap.
    """

    members: tuple[RBFNetwork, ...]
    histories: tuple[History, ...]
    weights: Array
    loss: str

    def check(self, n_inputs: int, n_outputs: int) -> None:
        super().check(n_inputs, n_outputs)
        weights = require_numbers("estimator_weights_", self.weights, (len(self.members),))
        require(weights.min() >= 0 and np.isclose(weights.sum(), 1), "the weights must sum to 1")
        require_choice(
            "the loss", self.loss, "softmax", "squared", "absolute", "quantile", "poisson"
        )
        for member, history in zip(self.members, self.histories, strict=True):
            require_kind("a member", member, RBFNetwork)
            require_kind("a member's history", history, History)
            member.check(n_inputs, n_outputs)
            history.check(n_inputs, member.n_mapped, 0)

    def outputs(self, rows: Array, *head: Engine.Layer) -> Array:
        total = np.zeros(())
        for weight, member in zip(self.weights, self.members, strict=True):
            total = total + weight * predictions(member.outputs(rows), self.loss)
        return through(head, outputs_for(total, self.loss))

    def jacobian(self, rows: Array, n_outputs: int) -> Array:
        """Under a logarithm, each member counts by its share of the prediction."""
        total, whole = np.zeros(()), np.zeros(())
        for weight, member in zip(self.weights, self.members, strict=True):
            if self.loss == "poisson":
                weight = weight * predictions(member.outputs(rows), self.loss)[..., None]
            total, whole = total + weight * member.jacobian(rows, n_outputs), whole + weight
        return total / whole


def predictions(outputs: Array, loss: str) -> Array:
    """What is averaged, in float64."""
    if loss == "softmax":
        return through((engines[64].Softmax(outputs.shape[1]),), outputs)
    return np.exp(outputs, dtype=np.float64) if loss == "poisson" else outputs.astype(np.float64)


def outputs_for(predicted: Array, loss: str) -> Array:
    """The inverse of `predictions`."""
    logarithmic = loss in ("softmax", "poisson")
    return np.log(np.maximum(predicted, np.finfo(np.float64).tiny)) if logarithmic else predicted
