"""For type checkers alone: interpolator.pyx is built under names such as `avx2_interpolator`."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

type _Floats = NDArray[np.float64]
type _Indices = NDArray[np.intp]
type _Members = NDArray[np.int32]

class _Level(Protocol):
    spans: _Indices
    centers: _Floats
    half_side: float
    leaves: _Indices

class Interpolator:
    """What each of those modules holds."""

    BAND_ROWS: int

    def cap_threads(self, cap: int | None) -> None: ...
    def all_finite(self, values: _Floats) -> bool: ...
    def longest_side(self, points: _Floats) -> float: ...
    def allowed_errors(self, values: _Floats, tol: float) -> _Floats: ...
    def first_occurrences(self, points: _Floats) -> _Indices | None: ...
    def evaluate(
        self,
        basis: str,
        beta: float,
        powers: _Indices,
        centers: _Floats,
        weights: _Floats,
        polynomial: _Floats,
        frame: _Floats,
        points: _Floats,
        gradient: bool,
    ) -> _Floats: ...
    def add_near_field(
        self,
        basis: str,
        beta: float,
        centers: _Floats,
        weights: _Floats,
        points: _Floats,
        pieces: _Indices,
        runs: _Indices,
        pairs: float,
        gradient: bool,
        out: _Floats,
    ) -> None: ...
    def polynomial_frame(
        self, basis: str, beta: float, powers: _Indices, points: _Floats, smoothing: _Floats
    ) -> _Floats: ...
    def solve_dense(
        self,
        basis: str,
        beta: float,
        powers: _Indices,
        points: _Floats,
        values: _Floats,
        smoothing: _Floats,
        allowed: _Floats,
        solvers: Sequence[Callable[[_Floats, _Floats], bool]],
    ) -> tuple[_Floats, _Floats, _Floats, float]: ...
    def interpolate_locally(
        self,
        basis: str,
        beta: float,
        powers: _Indices,
        centers: _Floats,
        values: _Floats,
        smoothing: _Floats,
        allowed: _Floats,
        members: _Members,
        points: _Floats,
        gradient: bool,
    ) -> tuple[_Floats, float]: ...
    def stencils(
        self,
        basis: str,
        beta: float,
        powers: _Indices,
        points: _Floats,
        smoothing: _Floats,
        members: _Members,
    ) -> _Floats: ...
    def earlier_neighbors(
        self, points: _Floats, precisions: _Floats, wanted: int, spare: int
    ) -> _Members: ...
    def split_boxes(
        self, points: _Floats, order: _Indices, spans: _Indices, centers: _Floats
    ) -> _Indices: ...
    def set_moments(
        self,
        points: _Floats,
        level: _Level,
        degree: int,
        places: _Indices,
        weights: _Floats,
        moments: _Floats,
    ) -> None: ...
    def add_far_field(
        self,
        points: _Floats,
        level: _Level,
        degree: int,
        places: _Indices,
        expansions: _Floats,
        gradient: bool,
        out: _Floats,
    ) -> None: ...
    def extend_operator(
        self, partial: _Floats, addition: _Floats, exponents: _Indices, parents: _Indices
    ) -> _Floats: ...
    def interact(
        self,
        bands: _Floats,
        tails: _Floats,
        places: _Indices,
        signs: _Floats,
        pairs: _Indices,
        source: _Floats,
        negligible: _Floats,
        target: _Floats,
    ) -> None: ...
    def shift(
        self,
        starts: _Indices,
        columns: _Indices,
        entries: _Floats,
        places: _Indices,
        signs: _Floats,
        pairs: _Indices,
        source: _Floats,
        target: _Floats,
    ) -> None: ...
