"""What a network's outputs stand for, and so the loss that trains them."""

from dataclasses import dataclass, replace

import numpy as np

from .._arrays import Array
from .record import Model, require, require_choice, require_numbers

ROBUST_LOSSES = ("absolute", "quantile")


@dataclass(frozen=True, eq=False)
class Classes(Model):
    """The outputs are logits: one for each class, or under the logistic loss one for two."""

    classes: Array
    loss: str = "softmax"
    multilabel: bool = False  # each class is a label of its own, with a logistic output

    @property
    def n_outputs(self) -> int:
        return len(self.classes) if self.loss == "softmax" or self.multilabel else 1

    def check(self) -> None:
        classes = self.classes
        require(
            isinstance(classes, np.ndarray) and classes.ndim == 1 and len(classes) > 1,
            "classes_ must be an array of at least two labels",
        )
        require(len(set(classes.tolist())) == len(classes), "classes_ has a label twice")
        require(classes.dtype.kind != "f" or np.isfinite(classes).all(), "classes_ is not finite")
        require_choice("multilabel", self.multilabel, True, False)
        losses = ["softmax"] * (not self.multilabel)
        losses += ["logistic"] * (self.multilabel or len(classes) == 2)
        require_choice("the loss", self.loss, *losses)

    def indices(self, labels: Array) -> Array:
        """Each label's place in `classes`, which a user may have renamed in any order."""
        order = np.argsort(self.classes).astype(np.min_scalar_type(len(self.classes)))
        places = np.searchsorted(self.classes[order], labels)
        return order.take(places, mode="clip")


@dataclass(frozen=True, eq=False)
class Values(Model):
    """A prediction is ``output * scale + offset``. Both are shaped like one row of `y`.

    Under the Poisson loss the output is put through the exponential first, and the offset is 0.
    """

    offset: Array
    scale: Array
    loss: str = "squared"
    quantile: float = 0.5  # under the quantile loss

    @property
    def n_outputs(self) -> int:
        return np.size(self.offset)

    def check(self) -> None:
        offset = require_numbers("target_offset_", self.offset, (), (None,))
        require_numbers("target_scale_", self.scale, offset.shape, positive=True)
        require_choice("the loss", self.loss, "squared", "absolute", "quantile", "poisson")
        require(0 < require_numbers("quantile", self.quantile, ()) < 1, "quantile is out of range")

    def scaled_to(self, mean: Array, deviation: Array) -> Values:
        if self.loss == "poisson":
            mean, deviation = np.zeros_like(mean), mean
        shape, scale = np.shape(self.offset), np.where(deviation > 0, deviation, 1.0)
        return replace(self, offset=mean.reshape(shape)[()], scale=scale.reshape(shape)[()])

    def predictions(self, outputs: Array) -> Array:
        """May overwrite `outputs`."""
        out = outputs.astype(np.float64, copy=False)
        if self.loss == "poisson":
            np.exp(out, out=out)
        out *= self.scale
        out += self.offset
        return out if isinstance(self.offset, np.ndarray) else out.ravel()


type Targets = Classes | Values
NO_TARGETS = Values(np.zeros(0), np.ones(0))  # those of a transformer
