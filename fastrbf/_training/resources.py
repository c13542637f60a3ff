"""What training asks of the machine: memory, and quiet from BLAS."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import psutil
from threadpoolctl import ThreadpoolController

from .._core.threads import cgroup_limits


@cache
def _memory() -> int:
    limits = [*cgroup_limits("", "memory.max"), *cgroup_limits("memory", "memory.limit_in_bytes")]
    return min([int(psutil.virtual_memory().total), *(limit[0] for limit in limits)])


def require_memory(rows: int, columns: int, copies: int, alternative: str) -> None:
    """Refuse at once a job whose float64 matrices cannot fit in this machine's memory."""
    needed, present = 8 * rows * columns * copies, _memory()
    if needed > present:
        raise MemoryError(
            f"this needs {needed / 1e9:,.1f} GB for a {rows} x {columns} matrix, and the machine "
            f"has {present / 1e9:,.1f} GB; {alternative}"
        )


@cache
def _blas() -> ThreadpoolController:
    """Not a BLAS that runs on OpenMP: its limit would be the core's limit too."""
    controller = ThreadpoolController().select(user_api="blas")
    own_pools = [pool for pool in controller.info() if pool.get("threading_layer") != "openmp"]
    return controller.select(filepath=[pool["filepath"] for pool in own_pools])


_limit_holder = threading.Lock()


@contextmanager
def serial_blas(wanted: bool = True) -> Iterator[None]:
    """Hold BLAS to one thread: its idle ones would spin against the core's.

    The limit is the whole process's, and only the thread that set it can lift it. So of several
    overlapping fits the first sets it, and the others leave it alone.
    """
    with ExitStack() as stack:
        if wanted and _limit_holder.acquire(blocking=False):
            stack.callback(_limit_holder.release)
            stack.enter_context(_blas().limit(limits=1))
        yield
