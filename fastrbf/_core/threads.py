"""Makes OpenMP a good neighbour: to a container's quota, and to other thread pools."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# Quota and period, as cgroup v2 and v1 name them.
_QUOTA_FILES = (("cpu.max",), ("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"))


def thread_cap(cgroup: Path = Path("/sys/fs/cgroup")) -> int | None:
    """The most threads to use: 0 for no quota, None if ``OMP_NUM_THREADS`` has the last word."""
    if os.environ.get("OMP_NUM_THREADS"):
        return None
    for names in _QUOTA_FILES:
        try:
            quota, period = " ".join((cgroup / name).read_text() for name in names).split()
        except OSError:
            continue
        if quota.isdigit():
            return math.ceil(int(quota) / int(period))
    return 0


@contextmanager
def brief_spinning() -> Iterator[None]:
    """If libgomp is loaded in this context, its idle threads sleep after some 40 microseconds.

    By default they spin for milliseconds, and hold up the BLAS call that comes next.
    """
    if {"GOMP_SPINCOUNT", "OMP_WAIT_POLICY"} & os.environ.keys():
        yield
        return
    os.environ["GOMP_SPINCOUNT"] = "1500"
    try:
        yield
    finally:
        del os.environ["GOMP_SPINCOUNT"]
