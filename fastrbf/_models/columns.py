"""The columns of X that a model was fitted to, and how they become the network's features.

A table is first *read* into a matrix with a column for each of its own: a number as it is, a date
in days since 1970, and a category as its place in `levels`, or -1 if it is not there. A gap is NaN,
but in a category it is the level None. The encodings then make features of that matrix.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._arrays import Array
from .encodings import Encoding, Numbers
from .record import Model, require, require_count, require_kind, require_numbers

KINDS = ("number", "category", "date", "ignored")
type Levels = list[str | None]


@dataclass(frozen=True, eq=False)
class Columns(Model):
    count: int
    names: Array | None = None
    kinds: tuple[str, ...] | None = None  # None: all are numbers
    levels: tuple[Levels, ...] | None = None  # empty but for the categories
    date_orders: tuple[str, ...] | None = None  # of the parts of a date in text, such as "dmy"
    encodings: tuple[Encoding, ...] = ()  # none: the numbers are the features
    # For each column, the codes of some typical levels, or else -1. A row with a new level gets
    # the mean of the predictions with these in its place.
    stand_ins: Array | None = None
    kept: Array | None = None  # the only columns used, of a very wide sparse matrix

    @cached_property
    def n_encoded(self) -> int:
        """How many features the network gets."""
        if self.kept is not None:
            return len(self.kept)
        return sum(encoding.width for encoding in self.encodings) or self.count

    @property
    def all_kinds(self) -> tuple[str, ...]:
        if self.kept is not None:
            return tuple(
                np.where(self.by_column(np.ones(len(self.kept))), "number", "ignored").tolist()
            )
        return self.kinds or ("number",) * self.count

    @cached_property
    def codes(self) -> list[dict[str | None, int]]:
        """For each column, the place of each level."""
        return [{level: i for i, level in enumerate(levels)} for levels in self.levels or ()]

    def name(self, column: int) -> str:
        return f"column {column if self.names is None else repr(self.names[column])}"

    def check(self) -> None:
        require_count("n_features_in_", self.count, least=1)
        require(
            self.names is None
            or (
                isinstance(self.names, np.ndarray)
                and self.names.shape == (self.count,)
                and all(isinstance(name, str) for name in self.names)
            ),
            f"feature_names_in_ must be an array of {self.count} names",
        )
        if self.kinds is not None or self.levels is not None:
            require(
                len(self.kinds or ()) == len(self.levels or ()) == self.count
                and set(self.kinds or ()) <= set(KINDS)
                and all(isinstance(level, str | None) for codes in self.codes for level in codes)
                and len(self.date_orders or ()) == self.count
                and set(self.date_orders or ()) <= {"ymd", "dmy", "mdy", "hms"}
                and self.encodings,
                "each column must have a kind, a list of levels, and an encoding",
            )
        if self.stand_ins is not None:
            require_numbers("the stand-in levels", self.stand_ins, (self.count, None))
        if self.kept is not None:
            Encoding(self.kept).check(self.count)
        for encoding in self.encodings:
            require_kind("an encoding", encoding, Encoding)
            encoding.check(self.count)

    def encode(self, matrix: Array) -> Array:
        if not self.encodings:
            return matrix
        return np.vstack([encoding.encode(matrix) for encoding in self.encodings]).T

    def by_numbers(self, slopes: Array) -> Array:
        """From slopes by the features, in the last axis, to those by the columns of numbers."""
        if not self.encodings:
            return self.by_column(slopes)
        out, first = np.zeros((*slopes.shape[:-1], self.count)), self.encodings[0]
        if isinstance(first, Numbers):
            out[..., first.columns] = slopes[..., : first.width]
        return np.where([kind == "number" for kind in self.all_kinds], out, 0)

    def by_column(self, values: Array) -> Array:
        """From a value for each feature, in the last axis, to their sum for each column."""
        if not self.encodings and self.kept is None:
            return values
        sums = np.zeros((*values.shape[:-1], self.count))
        if self.kept is not None:
            sums[..., self.kept] = values
        sources = (columns for encoding in self.encodings for columns in encoding.sources())
        for feature, columns in enumerate(sources):
            sums[..., columns] += values[..., feature, None] / len(columns)
        return sums
