"""Time every public call beside what a user would otherwise call.

Speed-up is the alternative's time over ours, with all threads and with both sides held to one.
"""

import fnmatch
import itertools
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path

import harness
import kernel_cases
import network_cases
import surface_cases
import table_cases
from case_data import Data
from harness import OURS, Table
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

CASES = kernel_cases.CASES | network_cases.CASES | table_cases.CASES | surface_cases.CASES
SIZES = {"small": (300, 5), "large": (15_000, 23)}  # Rows, features.
THREADS = {"all": None, "one": 1}
SAME_AT_ANY_SIZE = ("import-*", "plot-loss_curve")
SAME_ON_ANY_THREADS = ("import-*", "plot-*", "*-row*", "*save", "*load")


def matches(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatch.fnmatch(name, pattern) for pattern in patterns)


def main() -> None:
    options = harness.parser(__doc__, budget=0.1)
    options.set_defaults(rounds=2)
    options.add_argument("--cases", nargs="+", default=["*"], metavar="PATTERN",
                         help=f"such as 'fit-*'; of {', '.join(CASES)}")  # fmt: skip
    harness.add_filter(options, "--sizes", SIZES)
    harness.add_filter(options, "--threads", THREADS)
    args = options.parse_args()
    names = [name for name in CASES if matches(name, args.cases)]
    if not names:
        options.error("no case matches --cases")
    warnings.simplefilter("ignore", ConvergenceWarning)
    columns = {"case": 26, "size": 5, "threads": 3, "ours_s": 9, "alternative": 17}
    columns |= {"theirs_s": 9, "speedup": 7}
    table = Table("Public calls", **columns)
    with tempfile.TemporaryDirectory() as folder:
        data = {size: Data(*SIZES[size], Path(folder)) for size in args.sizes}
        for name in names:
            alternative, make_calls = CASES[name]
            sizes = args.sizes[:1] if matches(name, SAME_AT_ANY_SIZE) else args.sizes
            counts = args.threads[:1] if matches(name, SAME_ON_ANY_THREADS) else args.threads
            for size, threads in itertools.product(sizes, counts):
                with threadpool_limits(THREADS[threads]):
                    calls = dict(zip((OURS, alternative), make_calls(data[size]), strict=True))
                    ours, theirs = harness.race(calls, args).values()
                table.add(case=name, size=size, threads=threads, alternative=alternative,
                          ours_s=ours, theirs_s=theirs, speedup=theirs / ours)  # fmt: skip
    if slower := [row for row in table.rows if row["speedup"] < 1]:
        gaps = Table("Slower than the alternative, worst first", **columns)
        for row in sorted(slower, key=lambda row: row["speedup"]):
            gaps.add(**row)
    harness.save(args.output, "interfaces", sizes=SIZES, cases=table.rows)


if __name__ == "__main__":
    main()
