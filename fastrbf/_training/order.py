"""The order in which an epoch visits the rows."""

from collections.abc import Iterator

import numpy as np

from .._arrays import Array

WINDOW_ROWS = 1 << 16
_RUN_ROWS = 32


def windows(
    n_rows: int, batch_size: int, rng: np.random.Generator | None, most_rows: int = WINDOW_ROWS
) -> Iterator[Array]:
    """Every row number once, in arrays of whole batches but for the last; shuffled given `rng`.

    Rows picked from all over a large array each wait for memory, or for the disk. So short runs of
    rows are dealt to windows at random, and then each window is shuffled.
    """
    batches = -(-n_rows // batch_size)
    count = min(-(-n_rows // most_rows), batches)
    runs = None
    if rng is not None and count > 1:
        runs = np.append(rng.permutation(n_rows // _RUN_ROWS), n_rows // _RUN_ROWS)
    for number in range(count):
        start, stop = (batches * i // count * batch_size for i in (number, number + 1))
        rows = np.arange(start, min(stop, n_rows))
        if runs is not None:
            rows = runs[rows // _RUN_ROWS] * _RUN_ROWS + rows % _RUN_ROWS
        if rng is not None:
            rng.shuffle(rows)
        yield rows
