"""Makes OpenMP a good neighbour: to a container's quota, and to other thread pools."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_SPIN_SETTINGS = {"GOMP_SPINCOUNT": "1500", "KMP_BLOCKTIME": "1"}  # GCC's and LLVM's runtimes


def cgroup_limits(controller: str, *names: str, root: Path = Path("/")) -> Iterator[list[int]]:
    """The numbers in the files `names`, for each control group of this process that sets a limit.

    A limit may stand on any ancestor of the process's group, as under systemd and Slurm.
    `controller` is a version 1 controller, or "" for version 2.
    """
    own = "/"
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            if controller in line.split(":")[1].split(","):
                own = line.split(":", 2)[2]
    group = Path(own.lstrip("/"))
    for folder in (group, *group.parents):
        place = root / "sys/fs/cgroup" / controller / folder
        with suppress(OSError):
            words = " ".join((place / name).read_text() for name in names).split()
            if words and all(word.isdigit() for word in words):  # not "max", or -1
                yield [int(word) for word in words]


def thread_cap(root: Path = Path("/")) -> int | None:
    """The most threads to use: 0 for no quota, None if ``OMP_NUM_THREADS`` has the last word."""
    if os.environ.get("OMP_NUM_THREADS"):
        return None
    limits = [
        *cgroup_limits("", "cpu.max", root=root),
        *cgroup_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us", root=root),
    ]
    return min((math.ceil(limit[0] / limit[-1]) for limit in limits if len(limit) == 2), default=0)


@contextmanager
def openmp_settings() -> Iterator[None]:
    """If OpenMP starts in this context, it survives a fork, and its idle threads soon sleep.

    That is after some 40 microseconds with GCC's runtime, and a millisecond with LLVM's. By default
    they spin far longer, and hold up the BLAS call that comes next.
    """
    # Importing scikit-learn turns this off, and a forked child would then hang in LLVM's runtime.
    settings = {"KMP_INIT_AT_FORK": "TRUE"}
    if not {*_SPIN_SETTINGS, "OMP_WAIT_POLICY"} & os.environ.keys():
        settings |= _SPIN_SETTINGS
    before = {name: os.environ[name] for name in settings if name in os.environ}
    os.environ.update(settings)
    try:
        yield
    finally:
        for name in settings:
            del os.environ[name]
        os.environ.update(before)
