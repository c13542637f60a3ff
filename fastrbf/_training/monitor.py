"""What happens after each iteration of any solver."""

import math
from collections.abc import Callable
from typing import NamedTuple

from .._kernels.arguments import Array
from .data import Data
from .net import Net
from .plan import Plan

_RUNAWAY = 1e8  # times the first loss


class AdamState(NamedTuple):
    mean: Array
    square: Array
    steps: int


class Monitor:
    """Records the loss, shows progress, and decides when to stop. A context manager."""

    def __init__(
        self, net: Net, held_out: Data | None, callback: Callable[["Monitor"], bool] | None
    ) -> None:
        self.net, self.held_out, self.callback = net, held_out, callback
        self.plan: Plan = net.plan
        self.losses: list[float] = []
        self.held_out_losses: list[float] = []
        self.first_loss: float | None = None
        self.best, self.stalled = math.inf, 0
        self.best_flat: Array | None = None
        self.adam: AdamState | None = None  # its arrays are live
        self.bar = None

    def __enter__(self) -> "Monitor":
        if self.plan.verbose:
            from tqdm.auto import tqdm

            self.bar = tqdm(total=self.plan.max_iter, desc=self.plan.solver)
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if self.bar is not None:
            self.bar.close()
        if failure is None:
            if self.best_flat is not None:
                self.net.assign(self.best_flat)
            if not self.net.is_sound():
                raise self._divergence("the parameters overflowed")

    def _divergence(self, sign: str) -> ValueError:
        advice = "use input_map='standard', or dtype='float64'"
        if self.plan.solver in ("adam", "gd"):
            advice = f"lower learning_rate_init (now {self.plan.learning_rate:g}), or {advice}"
        return ValueError(
            f"Training diverged at iteration {len(self.losses)}: {sign}. Try to {advice}."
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
            loss = self.held_out.mean_loss(self.net)
            self.held_out_losses.append(loss)
            if loss < self.best:
                self.best_flat = self.net.flat.copy()
        if self.plan.tol is not None and (watch_loss or self.held_out is not None):
            self.stalled = 0 if loss < self.best - self.plan.tol else self.stalled + 1
        self.best = min(self.best, loss)
        if self.callback is not None and self.callback(self):
            return True
        return self.stalled > self.plan.patience
