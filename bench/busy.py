"""Fits beside busy processes: the time on all threads, over that on one."""

import subprocess
import sys
import time
from statistics import median

import harness
import numpy as np
from threadpoolctl import threadpool_limits

from fastrbf import MLPClassifier, RBFClassifier, build_info

MODELS = {
    "default": RBFClassifier(random_state=0),
    "adam": RBFClassifier(320, max_iter=20, alpha=0.1),
    "lbfgs": RBFClassifier(100, solver="lbfgs", max_iter=60),
    "lstsq": RBFClassifier(100, solver="lstsq"),
    "mlp": MLPClassifier((200, 100), max_iter=15),
}


def main() -> None:
    options = harness.parser(__doc__)
    options.add_argument("--rounds", type=int, default=3)
    args = options.parse_args()
    X, threads = np.random.default_rng(0).normal(size=(5000, 16)), build_info()["threads"]
    y = X[:, 0] * X[:, 1] > 0
    table = harness.Table("Beside busy processes", busy=4, fit=8, one_s=9, all_s=9, ratio=5)
    for count in 0, threads // 2, threads, 2 * threads:
        busy = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(count)]
        try:
            time.sleep(0.5)
            for name, model in MODELS.items():
                seconds: dict[int, list[float]] = {1: [], threads: []}
                for limit in (1, threads) * args.rounds:
                    with threadpool_limits(limit, "openmp"):
                        seconds[limit].append(harness.timed(lambda: model.fit(X, y))[0])  # noqa: B023
                one, every = median(seconds[1]), median(seconds[threads])
                table.add(busy=count, fit=name, one_s=one, all_s=every, ratio=every / one)
        finally:
            for process in busy:
                process.kill()
                process.wait()
    harness.save(args.output, "busy", fits=table.rows)


if __name__ == "__main__":
    main()
