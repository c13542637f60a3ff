"""Sorts centres and points into boxes, and decides how each pair of boxes interacts.

Both trees halve the same cube, level by level. Two boxes that touch are either summed term by term
or both split. Two that don't may interact through expansions. So boxes only ever meet boxes of
their own size, however unevenly the points lie.
"""

import math
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from ..._core import interpolation_loops
from ..kernel import Floats, Indices
from .symmetry import REACH, offset_table

# By the number of dimensions: no translation is quicker than a direct sum of so few terms.
_LEAST_TRANSLATION_COST = {1: 30, 2: 100, 3: 300}
# Boxes that touch are split if their direct sum has more terms than this.
_SPLIT_ABOVE = {1: 2000, 2: 4000, 3: 60000}
_BOX_POINTS = {1: 25, 2: 28, 3: 100}  # the quickest count for the smallest boxes
_TOO_FEW_TO_SPLIT = 8
_PIECE_POINTS = 128
_SIDE_BITS = 6


@dataclass
class Level:
    """The boxes of one size that hold points."""

    spans: Indices  # each box's range of the sorted points
    centers: Floats
    half_side: float
    parents: Indices
    orthants: Indices  # each box's place in its parent
    leaves: Indices  # the boxes that are not split

    @property
    def counts(self) -> Indices:
        return self.spans[:, 1] - self.spans[:, 0]


class Tree:
    """Points in the order of their boxes; `order` has their original indices."""

    def __init__(self, points: Floats, center: Floats, half_side: float) -> None:
        self.points, self.order = points.copy(), np.arange(len(points))
        root = np.zeros(1, np.intp)
        spans = np.array([[0, len(points)]])
        self.levels = [Level(spans, center[None], half_side, root, root, root)]

    def split(self, boxes: Indices) -> Indices:
        """Add a level below some boxes; return each box's child in each orthant, or -1."""
        level, ndim = self.levels[-1], self.points.shape[1]
        chosen = np.bincount(boxes, minlength=len(level.spans)) > 0
        boxes, level.leaves = np.flatnonzero(chosen), np.flatnonzero(~chosen)
        counts = interpolation_loops().split_boxes(
            self.points, self.order, level.spans[boxes], level.centers[boxes]
        )
        rows, orthants = np.nonzero(counts)
        parents, half_side = boxes[rows], level.half_side / 2
        stops = level.spans[parents, 0] + counts.cumsum(axis=1)[rows, orthants]
        spans = np.column_stack([stops - counts[rows, orthants], stops])
        centers = level.centers[parents] + half_side * (2 * _corners(ndim)[orthants] - 1)
        numbers = np.arange(len(spans))
        self.levels.append(Level(spans, centers, half_side, parents, orthants, numbers))
        children = np.full((len(level.spans), 2**ndim), -1)
        children[parents, orthants] = numbers
        return children


class NearField(NamedTuple):
    """One level's direct sums, as the core's `addnear_field` takes them."""

    pieces: Indices
    runs: Indices
    terms: float


class FarPairs(NamedTuple):
    """The boxes of one level that lie at offsets of one shape."""

    depth: int
    shape: Indices
    pairs: Indices  # rows of target, source and symmetry, sorted by target
    terms: Indices  # of each pair's direct sum


class Interactions(NamedTuple):
    sources: Tree
    targets: Tree
    near: list[NearField]
    far: list[FarPairs]


def _corners(ndim: int) -> Indices:
    return np.array(list(product((0, 1), repeat=ndim)))


def _enclosing_cube(centers: Floats, points: Floats) -> tuple[Floats, float]:
    """A centre and half side with so few bits that the centres of all boxes are exact."""
    axes = list(zip(centers.T, points.T, strict=True))
    low = np.array([min(a.min(), b.min()) for a, b in axes])
    high = np.array([max(a.max(), b.max()) for a, b in axes])
    side = (high - low).max()
    # Halving changes a box's count up to eightfold, so widen the cube to make the counts come out.
    ndim = len(axes)
    across = (math.sqrt(len(centers) * len(points)) / _BOX_POINTS[ndim]) ** (1 / ndim)
    unit = math.ldexp(1, math.frexp(side)[1] - _SIDE_BITS - 1)
    low = np.floor(low / unit) * unit
    side = (high - low).max() * 2 ** (-math.log2(across) % 1)
    half_side = max(1, math.ceil(side / (2 * unit))) * unit
    return low + half_side, half_side


def near_field(targets: Level, sources: Level, t: Indices, s: Indices) -> NearField:
    """For pairs of boxes sorted by target and source. Ranges of centres that meet become one."""
    starts, stops = sources.spans[s].T
    first = np.flatnonzero(np.r_[True, (t[1:] != t[:-1]) | (starts[1:] != stops[:-1])])
    runs = np.column_stack([starts[first], stops[np.r_[first[1:], len(s)] - 1]])
    run_counts = np.bincount(t[first], minlength=len(targets.spans))
    run_stops = run_counts.cumsum()
    piece_counts = -(-targets.counts // _PIECE_POINTS) * (run_counts > 0)
    box = np.repeat(np.arange(len(piece_counts)), piece_counts)
    within = np.arange(len(box)) - (piece_counts.cumsum() - piece_counts)[box]
    begin = targets.spans[box, 0] + _PIECE_POINTS * within
    end = np.minimum(begin + _PIECE_POINTS, targets.spans[box, 1])
    pieces = np.column_stack([begin, end, (run_stops - run_counts)[box], run_stops[box]])
    return NearField(pieces, runs, float((targets.counts[t] * (stops - starts)).sum()))


def plan_interactions(centers: Floats, points: Floats) -> Interactions:
    ndim = centers.shape[1]
    center, half_side = _enclosing_cube(centers, points)
    smallest = 2.0 ** (_SIDE_BITS + 3) * np.spacing(np.abs(center).max() + half_side)
    sources, targets = Tree(centers, center, half_side), Tree(points, center, half_side)
    plan = Interactions(sources, targets, [], [])
    table = offset_table(ndim)
    # An offset between boxes is one number, with a digit from -REACH to REACH for each axis.
    corners = _corners(ndim) @ (2 * REACH + 1) ** np.arange(ndim)[::-1]
    middle = len(table.shape_of) // 2
    t = s = offsets = np.zeros(1, np.intp)
    while True:
        above, below = targets.levels[-1], sources.levels[-1]
        target_counts, source_counts = above.counts[t], below.counts[s]
        terms, shapes = target_counts * source_counts, table.shape_of[offsets + middle]
        far = (shapes >= 0) & (terms > _LEAST_TRANSLATION_COST[ndim])
        split = (shapes < 0) & (terms > _SPLIT_ABOVE[ndim]) & (above.half_side > smallest)
        split &= np.minimum(target_counts, source_counts) > _TOO_FEW_TO_SPLIT
        near = ~(far | split)
        if near.any():
            plan.near.append(near_field(above, below, t[near], s[near]))
        pairs = np.column_stack([t[far], s[far], table.symmetry_of[offsets[far] + middle]])
        shapes, terms, depth = shapes[far], terms[far], len(targets.levels) - 1
        for shape in np.flatnonzero(np.bincount(shapes)):
            rows = np.flatnonzero(shapes == shape)
            plan.far.append(FarPairs(depth, table.shapes[shape], pairs[rows], terms[rows]))
        if not split.any():
            break
        t, s, offsets = t[split], s[split], offsets[split]
        t, s = np.broadcast_arrays(targets.split(t)[t, :, None], sources.split(s)[s, None, :])
        offsets = 2 * offsets[:, None, None] + (corners[:, None] - corners)
        exist = (t >= 0) & (s >= 0)
        t, s, offsets = t[exist], s[exist], offsets[exist]
        order = np.argsort(t, kind="stable")
        t, s, offsets = t[order], s[order], offsets[order]
    # Below the last pairs that are apart, no expansions are needed.
    deepest = plan.far[-1].depth if plan.far else 0
    for tree in (sources, targets):
        del tree.levels[deepest + 1 :]
        tree.levels[-1].leaves = np.arange(len(tree.levels[-1].spans))
    return plan
