"""From a table to the matrix that `Columns` describes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from .._arrays import Array
from .._models.columns import Columns, Levels
from .sources import Source
from .text import days_of, kind_of, level_of, number_of

type CategoricalFeatures = str | Sequence[str | int | bool] | Array | None


def with_kinds(columns: Columns, table: list[Source], categorical: CategoricalFeatures) -> Columns:
    """With each column's kind as its dtype or its values say, and no levels yet."""
    declared, found = _mask(categorical, columns), []
    for column, source in enumerate(table):
        kind, name = "category" if declared[column] else source.declared, columns.name(column)
        found.append(
            (kind, "ymd")
            if kind
            else kind_of(_factorized(source, name)[0], len(source.native), name)
        )
    kinds, orders = zip(*found, strict=True)
    return replace(columns, kinds=kinds, date_orders=orders, levels=tuple([] for _ in kinds))


def with_common_kinds(chunks: list[Columns]) -> Columns:
    """For chunks of one table. A column seems to be numbers in a chunk where it has only gaps."""
    if not (tables := [chunk for chunk in chunks if chunk.kinds and chunk.date_orders]):
        return chunks[0]
    kinds = zip(*(chunk.kinds for chunk in tables), strict=True)
    orders = zip(*(chunk.date_orders for chunk in tables), strict=True)
    return replace(
        tables[0],
        kinds=tuple(min(each, key=["category", "date", "number"].index) for each in kinds),
        date_orders=tuple(min(each, key=["hms", "dmy", "mdy", "ymd"].index) for each in orders),
        levels=tuple([] for _ in range(tables[0].count)),
    )


def _mask(categorical: CategoricalFeatures, columns: Columns) -> Array:
    mask = np.zeros(columns.count, bool)
    if categorical is None or isinstance(categorical, str):
        return mask
    items, names = list(categorical), [] if columns.names is None else columns.names.tolist()
    if items and all(isinstance(item, bool | np.bool_) for item in items):
        if len(items) != columns.count:
            raise ValueError(
                f"categorical_features is a mask of {len(items)}, but X has {columns.count} columns"
            )
        return np.array(items)
    for item in items:
        is_position = isinstance(item, int | np.integer) and 0 <= item < columns.count
        if not is_position and item not in names:
            raise ValueError(
                f"categorical_features has {item!r}, which is neither the name of a column of X "
                f"nor a position from 0 to {columns.count - 1}"
            )
        mask[int(item) if is_position else names.index(item)] = True
    return mask


def _factorized(source: Source, name: str) -> tuple[list[object], Array]:
    try:
        return source.factorized
    except TypeError:
        raise TypeError(
            f"{name} holds a container; each argument must be a string, a date or a number"
        ) from None


def new_levels(columns: Columns, table: list[Source], weights: ArrayLike | None) -> list[Levels]:
    """For each column, the levels that `columns` lacks and that rows of some weight have."""
    found: list[Levels] = []
    for column, (source, kind) in enumerate(zip(table, columns.kinds or (), strict=False)):
        levels: Levels = []
        if kind == "category":
            values, places = _factorized(source, columns.name(column))
            unknown = np.flatnonzero(_codes(values, columns, column) < 0)
            if np.shape(weights if weights is not None else 0) == places.shape:
                places = places[np.asarray(weights) != 0]
            occurs = np.bincount(places % len(values), minlength=len(values)) > 0
            levels = [level_of(values[place]) for place in unknown[occurs[unknown]]]
        found.append(levels)
    return found


def with_levels(columns: Columns, chunks: list[list[Levels]]) -> Columns:
    """With the new levels of some chunks appended, sorted so that the rows' order is no matter."""
    if columns.levels is None or not any(map(any, (map(len, chunk) for chunk in chunks))):
        return columns
    levels = tuple(
        known + sorted(set().union(*new), key=lambda level: level or "")
        for known, *new in zip(columns.levels, *chunks, strict=True)
    )
    return replace(columns, levels=levels)


def _codes(values: list[object], columns: Columns, column: int) -> Array:
    """A reader may have taken "007" for the number 7, so a number also matches a level's value."""
    codes = columns.codes[column]
    found = [codes.get(level_of(value), -1) for value in values]
    unmatched = [
        i for i, code in enumerate(found) if code < 0 and not isinstance(values[i], str | None)
    ]
    if unmatched:
        # Plain digits would have matched as text.
        odd = (level for level in codes if level and (level[0] == "0" or not level.isdecimal()))
        by_number = {number_of(level): codes[level] for level in odd}
        for i in unmatched:
            if (number := number_of(values[i])) is not None and abs(number) < 2**53:
                found[i] = by_number.get(number, codes.get(level_of(number), -1))
    return np.array(found, np.float64)


def read(columns: Columns, table: list[Source], n_rows: int) -> Array:
    """Whatever its dtypes, each column is read as the kind that it had in training."""
    matrix = np.zeros((n_rows, columns.count), order="F")
    for column, (source, kind) in enumerate(zip(table, columns.all_kinds, strict=True)):
        if kind == "number" and (numbers := source.plain_numbers()) is not None:
            matrix[:, column] = numbers
        elif kind == "category":
            values, places = _factorized(source, columns.name(column))
            matrix[:, column] = _codes(values, columns, column)[places]
        elif kind == source.declared:
            matrix[:, column] = source.numbers()
        elif kind != "ignored":
            order = columns.date_orders[column] if columns.date_orders else "ymd"
            convert = number_of if kind == "number" else partial(days_of, order=order)
            matrix[:, column] = _converted(source, convert, columns.name(column), kind)
    if (infinite := np.isinf(matrix)).any():
        name = columns.name(int(infinite.any(axis=0).argmax()))
        raise ValueError(f"{name} contains infinity; replace it by a number or by a gap")
    return matrix


def _converted(
    source: Source, convert: Callable[[object], float | None], name: str, kind: str
) -> Array:
    values, places = _factorized(source, name)
    converted = list(map(convert, values))
    if None in converted:
        value = values[converted.index(None)]
        what = "the string " if isinstance(value, str) else ""
        raise ValueError(
            f"{name} held {kind}s in training, but has "
            f"{what}{value!r}; convert it, or make it a gap. If the column is a category, "
            "name it in categorical_features and fit afresh."
        )
    return np.array(converted, np.float64)[places]
