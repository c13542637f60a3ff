"""Default RBFClassifier beside SVC(C=10) on the raw bytes of Fashion-MNIST.

The data come from Debian's package dataset-fashion-mnist. The SVC takes several minutes.
"""

import gzip
from functools import partial
from pathlib import Path

import harness
import numpy as np
from harness import OURS, Table, timed
from sklearn.svm import SVC

import fastrbf


def load(folder: Path, part: str, rows: int | None) -> tuple[np.ndarray, np.ndarray]:
    def read(name: str, header_bytes: int) -> np.ndarray:
        content = gzip.decompress((folder / f"{part}-{name}-ubyte.gz").read_bytes())
        return np.frombuffer(content, np.uint8, offset=header_bytes)

    return read("images-idx3", 16).reshape(-1, 28 * 28)[:rows], read("labels-idx1", 8)[:rows]


def main() -> None:
    options = harness.parser(__doc__)
    options.add_argument("--folder", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    options.add_argument("--rows", type=int, help="use only this many training and test rows")
    options.add_argument("--seed", type=int, default=0)
    options.add_argument("--skip-svc", action="store_true")
    args = options.parse_args()
    if not args.folder.is_dir():
        options.error(f"{args.folder} is missing: run `apt-get install dataset-fashion-mnist`")
    X, y = load(args.folder, "train", args.rows)
    X_test, y_test = load(args.folder, "t10k", args.rows)
    models = {OURS: fastrbf.RBFClassifier(random_state=args.seed)}
    if not args.skip_svc:
        models["svm-c10"] = SVC(C=10, cache_size=2000)

    table = Table("Fashion-MNIST", model=8, accuracy=8, fit_s=9, predict_s=9, fit_over_ours=6)
    fit_times = {}
    for name, model in models.items():
        harness.settle()
        fit_times[name] = timed(partial(model.fit, X, y))[0]
        predict_s, predicted = timed(partial(model.predict, X_test))
        table.add(
            model=name,
            accuracy=np.mean(predicted == y_test),
            fit_s=fit_times[name],
            predict_s=predict_s,
            fit_over_ours=fit_times[name] / fit_times[OURS],
        )
    harness.save(args.output, "fashion", rows=len(X), models=table.rows)


if __name__ == "__main__":
    main()
