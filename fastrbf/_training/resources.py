"""What training asks of the machine: memory, and quiet from BLAS."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from threadpoolctl import ThreadpoolController

# A container's limit, as cgroup v2 and v1 name it.
_LIMIT_FILES = (
    Path("/sys/fs/cgroup/memory.max"),
    Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"),
)


@cache
def _memory() -> int:
    sizes = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    for path in _LIMIT_FILES:
        with suppress(OSError, ValueError):  # no such file, or "max"
            sizes.append(int(path.read_text()))
    return min(sizes)


def require_memory(rows: int, columns: int, copies: int, alternative: str) -> None:
    """Refuse at once a job whose float64 matrices cannot fit in this machine's memory."""
    needed, present = 8 * rows * columns * copies, _memory()
    if needed > present:
        raise MemoryError(
            f"this needs {needed / 1e9:,.1f} GB for a {rows} x {columns} matrix, and the machine "
            f"has {present / 1e9:,.1f} GB; {alternative}"
        )


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


_lock = threading.Lock()
_holders = 0
_limit: Any = None


@contextmanager
def serial_blas(wanted: bool = True) -> Iterator[None]:
    """Hold BLAS to one thread: its idle ones would spin against the core's.

    The limit is the whole process's, so the last of several overlapping fits lifts it.
    """
    global _holders, _limit
    if not wanted:
        yield
        return
    with _lock:
        if not _holders:
            _limit = _blas().limit(limits=1)
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limit.restore_original_limits()
