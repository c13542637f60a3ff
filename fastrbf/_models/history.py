"""What training leaves behind, so that it can go on."""

from dataclasses import dataclass, field

from .._arrays import Array
from .record import Model, require, require_count, require_kind, require_numbers


@dataclass(frozen=True, eq=False)
class AdamState(Model):
    """The moving averages of the gradient and of its square, over the flat parameter vector."""

    mean: Array
    square: Array
    steps: int

    def check(self) -> None:
        mean = require_numbers("Adam's mean", self.mean, (None,))
        square = require_numbers("Adam's square", self.square, mean.shape)
        require(square.min() >= 0, "Adam's square is negative")
        require_count("Adam's steps", self.steps)


@dataclass(frozen=True, eq=False)
class StreamState(Model):
    """Running statistics of a stream.

    `sketch` has a row of sorted, recent values for each feature and then each target. They are
    drawn for each column apart, so they tell its distribution and nothing of any row.
    """

    sketch: Array
    rows: int  # that the sketch stands for
    settling: bool  # whether the scales still follow the sketch
    settled: Array | None = None  # a few quantiles of each column, from when they last did

    def check(self, n_columns: int) -> None:
        require_numbers("the stream's sketch", self.sketch, (n_columns, None))
        require_count("the stream's rows", self.rows, least=1)
        if self.settled is not None:
            require_numbers("the stream's quantiles", self.settled, (4, n_columns))
        require_kind("settling", self.settling, bool)


@dataclass(frozen=True, eq=False)
class History(Model):
    losses: list[float] = field(default_factory=list)
    held_out_losses: list[float] | None = None
    adam: AdamState | None = None
    stream: StreamState | None = None
    # Not Adam alone has trained it, so it may have large weights that cancel.
    delicate: bool = False
    # The held-out loss and the rows, of a search that found no more to learn than this model has.
    exhausted: tuple[float, int] | None = None
    # An RBF network's centres beside its mapped centres, as training left them. Users may edit
    # single rows of either in place, which no setter sees.
    trained_centers: Array | None = None

    def check(self, n_inputs: int, n_mapped: int, n_values: int) -> None:
        require_kind("loss_curve_", self.losses, list)
        require_kind("delicate", self.delicate, bool)
        require_numbers("loss_curve_", self.losses, (len(self.losses),))
        if self.exhausted is not None:
            require_numbers("exhausted", self.exhausted, (2,))
        if self.held_out_losses is not None:
            require_numbers("validation_loss_curve_", self.held_out_losses, (None,))
        if self.adam is not None:
            require_kind("adam", self.adam, AdamState)
            self.adam.check()
        if self.stream is not None:
            require_kind("stream", self.stream, StreamState)
            self.stream.check(n_inputs + n_values)
        if self.trained_centers is not None:
            require_numbers("trained_centers", self.trained_centers, (None, n_inputs + n_mapped))
