"""Timing, memory measurement and reporting, shared by the benchmarks.

Every library gets all the CPUs that the process may use. To give them fewer, run under
`taskset`: JAX ignores OMP_NUM_THREADS.
"""

import argparse
import ctypes
import gc
import json
import os
import platform
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

from threadpoolctl import threadpool_info

import fastrbf

type Call = Callable[[], Any]
type Row = dict[str, Any]

OURS = "fastrbf"
MB = 1e6
CLEARLY_BEHIND = 3
LONG_CALL = 1.5  # Seconds; beyond this, warm-up and noise are small beside the call.
LIBRARIES = ("fastrbf", "numpy", "scipy", "sklearn", "pandas", "faiss", "torch", "jax", "catboost")
LIBRARIES += ("numba", "numkong", "pykeops")
OVERRIDES = ("FASTRBF_ISA", "NPY_DISABLE_CPU_FEATURES", "OMP_NUM_THREADS", "OPENBLAS_CORETYPE")


def parser(description: str | None, budget: float | None = None) -> argparse.ArgumentParser:
    """The options of every script; with a `budget`, also those of `race`."""
    options = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    results = Path(__file__).parent / "results"
    options.add_argument("--output", type=Path, default=results, help="folder for JSON and charts")
    if budget is not None:
        options.add_argument("--budget", type=float, default=budget, help="seconds timed per cell")
        options.add_argument("--rounds", type=int, default=3, help="turns for each contender")
    return options


def add_filter(options: argparse.ArgumentParser, flag: str, names: Iterable[str]) -> None:
    choices = list(names)
    options.add_argument(
        flag, nargs="+", choices=choices, default=choices, metavar="NAME", help=", ".join(choices)
    )


def timed(call: Call) -> tuple[float, Any]:
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def settle() -> None:
    """Wait for thread pools to stop spinning, which would take CPUs from the next contender."""
    for _ in range(30):
        start = time.process_time()
        time.sleep(0.01)
        if time.process_time() - start < 0.002:
            return


def _take_turn(call: Call, estimate: float, seconds: float) -> list[float]:
    settle()
    if estimate < 0.02:
        call()  # Wakes the thread pool and refills the caches.
        estimate = timed(call)[0]
    batch = max(1, int(1e-3 / estimate))  # Reading the clock would show in microsecond calls.
    samples: list[float] = []
    deadline = time.perf_counter() + seconds
    while not samples or time.perf_counter() < deadline:
        start = time.perf_counter()
        for _ in range(batch):
            call()
        samples.append((time.perf_counter() - start) / batch)
    return samples


def race(
    calls: Mapping[str, Call],
    args: argparse.Namespace,
    *,
    inspect: Callable[[str, Any], None] | None = None,
    drop_slow_peers: bool = False,
) -> dict[str, float]:
    """Median seconds per call. Contenders take turns, so that drift reaches them all alike.

    Each one's first call is a warm-up, whose result goes to `inspect`. Its time is used only if
    the call is too long, or too far behind the best peer, to be worth repeating.
    """
    times = {}
    for name, call in calls.items():
        settle()
        times[name], result = timed(call)
        if inspect:
            inspect(name, result)
        del result
    samples: dict[str, list[float]] = {name: [] for name in calls}
    active = [name for name in calls if times[name] < LONG_CALL]
    for turn in range(args.rounds):
        if drop_slow_peers:
            best = min((time for name, time in times.items() if name != OURS), default=0.0)
            # A short first call may be mostly warm-up, so it rules nobody out.
            limit = max(CLEARLY_BEHIND * best, 0.0 if turn else 0.05)
            active = [name for name in active if name == OURS or times[name] <= limit]
        for name in active:
            seconds = args.budget / (args.rounds * len(active))
            samples[name] += _take_turn(calls[name], times[name], seconds)
            times[name] = median(samples[name])
    return times


def fastest_peer(times: Mapping[str, float]) -> str | None:
    return min((name for name in times if name != OURS), key=times.__getitem__, default=None)


def geomean(values: Iterable[float | None]) -> float | None:
    present = [value for value in values if value is not None]
    return geometric_mean(present) if present else None


def memory_mb(field: str) -> float:
    """A field of Linux's account of this process, such as VmRSS or RssAnon."""
    status = Path("/proc/self/status").read_text()
    return int(status.split(f"{field}:")[1].split()[0]) * 1024 / MB


def release_free_memory() -> None:
    """Hand freed pages back to the system, so that using them again counts as growth."""
    gc.collect(1)
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def result_bytes(result: Any) -> int:
    if isinstance(result, tuple):
        return sum(map(result_bytes, result))
    return getattr(result, "nbytes", 0)


def scratch_mb(call: Call) -> float | None:
    """Peak resident memory beyond arguments and result; None where the peak can't be reset.

    Not tracemalloc, which misses what compiled code takes from malloc.
    """
    release_free_memory()
    try:
        Path("/proc/self/clear_refs").write_text("5")
    except OSError:
        return None
    before = memory_mb("VmRSS")
    result = call()
    return max(0.0, round(memory_mb("VmHWM") - before - result_bytes(result) / MB, 1))


def environment() -> Row:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    models = (line.split(":")[1].strip() for line in lines if line.startswith("model name"))
    loaded = [name for name in LIBRARIES if name in sys.modules]
    return {
        "cpu": next(models, platform.machine()),
        "python": platform.python_version(),
        "build": fastrbf.build_info(),
        "versions": {name: getattr(sys.modules[name], "__version__", None) for name in loaded},
        "overrides": {name: os.environ[name] for name in OVERRIDES if name in os.environ},
        "thread_pools": [
            {key: pool.get(key) for key in ("prefix", "version", "architecture", "num_threads")}
            for pool in threadpool_info()
        ],
    }


def machine() -> str:
    record = environment()
    build = record["build"]
    return f"{record['cpu']}, {build['threads']} threads, {build['isa']}"


def save(folder: Path, name: str, **results: Any) -> None:
    record = environment()
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{name}.json"
    content = {"command": sys.argv, "environment": record, **results}
    path.write_text(json.dumps(content, indent=1, default=float) + "\n")
    blas = sorted({pool["architecture"] for pool in record["thread_pools"]} - {None})
    print(f"\n{machine()}; BLAS kernels: {', '.join(blas)}\nWrote {path}")
    if record["overrides"]:
        print(f"Set in the environment, and may hold a library back: {record['overrides']}")


def duration(seconds: float) -> str:
    for unit, size in (("s", 1.0), ("ms", 1e-3)):
        if seconds >= size:
            return f"{seconds / size:.4g} {unit}"
    return f"{seconds * 1e6:.4g} us"


class Table:
    """A Markdown table, printed a row at a time so that a long run shows its progress.

    `columns` maps the keys to show to their widths. Keys ending in `_s` hold seconds.
    """

    def __init__(self, title: str, **columns: int) -> None:
        self.rows: list[Row] = []
        self.widths = {key: max(width, len(key)) for key, width in columns.items()}
        print(f"\n{title}\n")
        self._print([key.removesuffix("_s").replace("_", " ") for key in columns])
        self._print(["-" * width for width in self.widths.values()])

    def add(self, **row: Any) -> None:
        self.rows.append(row)
        self._print([self._format(key, row.get(key)) for key in self.widths])

    def _print(self, cells: Sequence[str]) -> None:
        padded = map(str.ljust, cells, self.widths.values(), strict=True)
        print(f"| {' | '.join(padded)} |", flush=True)

    @staticmethod
    def _format(key: str, value: Any) -> str:
        if value is None:
            return "-"
        if key.endswith("_s"):
            return duration(value)
        if isinstance(value, float):
            return f"{value:.0f}" if value >= 1000 else f"{value:.4g}"
        return str(value)
