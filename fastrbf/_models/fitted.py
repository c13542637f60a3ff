"""The whole of what `fit` learns."""

from dataclasses import dataclass, field
from typing import Generic, TypeVar

from .._arrays import Array
from .columns import Columns
from .history import History
from .network import Network
from .record import Model, require_kind, require_numbers
from .targets import NO_TARGETS, Classes, Targets, Values

N = TypeVar("N", bound=Network, covariant=True)


@dataclass(frozen=True, eq=False)
class FittedModel(Model, Generic[N]):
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
