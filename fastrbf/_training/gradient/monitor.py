"""What happens after each iteration of any solver."""

import math
from collections.abc import Callable

from ..._arrays import Array
from ..._models.history import AdamState
from ..config import SolverConfig
from ..data import Dataset
from .parameters import TrainableParameters

_RUNAWAY = 1e8  # times the first loss


class Monitor:
    """Records the loss, shows progress, and decides when to stop. A context manager."""

    def __init__(
        self,
        parameters: TrainableParameters,
        config: SolverConfig,
        held_out: Dataset | None = None,
        callback: Callable[[Monitor], bool] | None = None,
    ) -> None:
        self.parameters, self.config = parameters, config
        self.held_out, self.callback = held_out, callback
        self.losses: list[float] = []
        self.held_out_losses: list[float] = []
        self.first_loss: float | None = None
        self.best, self.stalled = math.inf, 0
        self.best_flat: Array | None = None
        self.adam: AdamState | None = None  # training goes on changing its arrays
        self.bar = None

    def __enter__(self) -> Monitor:
        if self.config.verbose:
            from tqdm.auto import tqdm

            self.bar = tqdm(total=self.config.max_iter, desc=self.config.name)
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if self.bar is not None:
            self.bar.close()
        if failure is None:
            if self.best_flat is not None:
                self.parameters.assign(self.best_flat)
            if not self.parameters.are_finite():
                raise self._divergence("the parameters overflowed")

    def _divergence(self, sign: str) -> ValueError:
        config, remedies = self.config, ["use input_map='standard', or dtype='float64'"]
        if config.name in ("adam", "gd"):
            remedies.insert(0, f"lower learning_rate_init (now {config.learning_rate:g})")
        # Decay multiplies a weight by 1 - rate * alpha at each step, which must stay above -1.
        alpha = config.l2 if config.name == "gd" else config.decay * (config.name == "adam")
        if alpha * config.learning_rate > 1 and config.adaptive_decay is None:
            remedies.insert(0, f"lower alpha (now {alpha:g})")
        return ValueError(
            f"Training diverged at iteration {len(self.losses)}: {sign}. "
            f"Try to {', or '.join(remedies)}."
        )

    def should_stop(self, loss: float, *, watch_loss: bool = True) -> bool:
        self.losses.append(loss)
        if self.first_loss is None:
            self.first_loss = loss
        if not math.isfinite(loss) or loss > _RUNAWAY * max(self.first_loss, 1):
            raise self._divergence(f"the loss is {loss:g}")
        if self.bar is not None:
            self.bar.set_postfix(loss=f"{loss:.5g}", refresh=False)
            self.bar.update()
        if self.held_out is not None:
            loss = self.held_out.mean_loss(self.parameters)
            self.held_out_losses.append(loss)
            if loss < self.best:
                self.best_flat = self.parameters.flat.copy()
        if self.config.tol is not None and (watch_loss or self.held_out is not None):
            self.stalled = 0 if loss < self.best - self.config.tol else self.stalled + 1
        self.best = min(self.best, loss)
        if self.callback is not None and self.callback(self):
            return True
        return self.stalled > self.config.patience
