"""The whole of what `fit` learns."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from .._arrays import Array, row_blocks
from .columns import Columns
from .history import History
from .mixture import outputs_for, predictions
from .network import Network, through
from .record import Model, require_kind, require_numbers
from .targets import NO_TARGETS, Classes, Targets, Values

if TYPE_CHECKING:
    from .._core.engine import Engine


@dataclass(frozen=True, eq=False)
class FittedModel[N: Network](Model):
    """A table goes through `columns` to rows of numbers, and through `network` to `targets`."""

    columns: Columns
    network: N
    targets: Targets = NO_TARGETS
    history: History = field(default_factory=History)
    importances: Array | None = None  # of the columns, as the training rows showed them

    def check(self) -> None:
        require_kind("columns", self.columns, Columns)
        require_kind("network", self.network, Network)
        require_kind("targets", self.targets, Classes, Values)
        require_kind("history", self.history, History)
        self.columns.check()
        n_inputs, n_outputs = self.columns.n_encoded, self.targets.n_outputs
        if n_outputs:
            self.targets.check()
        self.network.check(n_inputs, n_outputs)
        if self.importances is not None:
            require_numbers("feature_importances_", self.importances, (self.columns.count,))
        n_values = n_outputs if isinstance(self.targets, Values) else 0
        self.history.check(n_inputs, self.network.input_map.n_mapped, n_values)

    def table_outputs(self, matrix: Array, *head: Engine.Layer) -> Array:
        """`Network.outputs` for a table as it was read, with new levels averaged out."""
        columns, network, loss = self.columns, self.network, self.targets.loss
        stand_ins = columns.stand_ins
        new = stand_ins is not None and (matrix == -1) & (stand_ins[:, 0] >= 0)
        if stand_ins is None or not np.any(new):
            return network.outputs(columns.encode(matrix), *head)
        out, rows = network.outputs(columns.encode(matrix)), np.flatnonzero(np.any(new, axis=1))
        for block in row_blocks(len(rows), stand_ins.size):
            some = rows[block]
            tried = np.where(np.asarray(new)[some, None], stand_ins.T, matrix[some, None])
            each = network.outputs(columns.encode(tried.reshape(-1, columns.count)))
            mean = predictions(each, loss).reshape(*tried.shape[:2], -1).mean(axis=1)
            out[some] = outputs_for(mean, loss)
        return through(head, out, network.dtype)
