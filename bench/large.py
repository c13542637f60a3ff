"""Fit and predict on a memory-mapped float32 file: extra memory, and time per epoch at n and 10n.

Memory is the peak growth of Linux's anonymous pages, which leaves out the mapped file's own. For
`predict` it leaves out the result too. Both sizes train the same network with the same batch.
"""

import tempfile
import threading
import time
from pathlib import Path
from typing import Any

import harness
import numpy as np
from harness import Call, Row, Table, memory_mb

import fastrbf

BLOCK_ROWS = 100_000


def write_data(path: Path, rows: int, features: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    X = np.lib.format.open_memmap(path, "w+", np.float32, (rows, features))
    y = np.empty(rows, np.int64)
    for start in range(0, rows, BLOCK_ROWS):
        block = rng.standard_normal(dtype=np.float32, out=X[start : start + BLOCK_ROWS])
        y[start : start + BLOCK_ROWS] = np.digitize(block[:, 0] * block[:, -1], [-0.2, 0.2])
    X.flush()
    return np.load(path, mmap_mode="r"), y


def watch(call: Call) -> tuple[float, float, Any]:
    """Seconds, extra anonymous MB and result. Sampled, as Linux keeps no peak of those pages."""
    harness.release_free_memory()
    samples, done = [memory_mb("RssAnon")], threading.Event()

    def sample() -> None:
        while not done.wait(0.005):
            samples.append(memory_mb("RssAnon"))

    watcher = threading.Thread(target=sample)
    watcher.start()
    try:
        seconds, result = harness.timed(call)
    finally:
        done.set()
        watcher.join()
    growth = max(samples) - samples[0] - harness.result_bytes(result) / harness.MB
    return seconds, max(0.0, growth), result


def measure(X: np.ndarray, y: np.ndarray, **options: Any) -> Row:
    epoch_ends: list[float] = []
    model = fastrbf.RBFClassifier(
        random_state=0, callback=lambda _: epoch_ends.append(time.perf_counter()), **options
    )
    fit_s, fit_mb, _ = watch(lambda: model.fit(X, y))
    predict_s, predict_mb, predicted = watch(lambda: model.predict(X))
    return {
        "rows": len(X),
        "fit_s": fit_s,
        "epoch_s": np.median(np.diff(epoch_ends)) if epoch_ends[1:] else None,
        "fit_MB": fit_mb,
        "predict_s": predict_s,
        "predict_MB": predict_mb,
        "accuracy": np.mean(predicted == y),
    }


def main() -> None:
    options = harness.parser(__doc__)
    options.add_argument("--rows", type=int, default=5_000_000)
    options.add_argument("--features", type=int, default=40)
    options.add_argument("--epochs", type=int, default=3, help="at least 2")
    options.add_argument("--centers", type=int, default=128)
    options.add_argument("--batch", type=int, default=512)
    options.add_argument("--defaults", action="store_true", help="also fit with default settings")
    args = options.parse_args()
    if args.epochs < 2:
        options.error("--epochs must be at least 2: an epoch is timed from the end of the last")
    fixed = {"n_centers": args.centers, "batch_size": args.batch, "max_iter": args.epochs}
    table = Table(
        "Memory-mapped data",
        settings=8, rows=8, fit_s=9, epoch_s=9, fit_MB=8, predict_s=9, predict_MB=8, accuracy=6,
    )  # fmt: skip
    with tempfile.TemporaryDirectory() as folder:
        X, y = write_data(Path(folder) / "X.npy", args.rows, args.features)
        measure(X[:2000], y[:2000], **fixed)  # Keeps imports out of the memory counted.
        for rows in (args.rows // 10, args.rows):
            table.add(settings="fixed", **measure(X[:rows], y[:rows], **fixed))
        if args.defaults:
            table.add(settings="default", **measure(X, y))
    growth = table.rows[1]["epoch_s"] / table.rows[0]["epoch_s"]
    print(f"\nTen times the rows take {growth:.1f} times as long per epoch.")
    harness.save(args.output, "large", runs=table.rows, epoch_growth=growth)


if __name__ == "__main__":
    main()
