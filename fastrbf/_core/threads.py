"""How many CPUs a container's quota allows, which OpenMP itself ignores."""

import math
import os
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
