"""Compare the default RBFClassifier and RBFRegressor with other untuned models.

Each NAME.npz in the folder holds `X`, `y` and `task` ("classification" or "regression"). Rows
are shuffled by RandomState(0); the first three quarters train and the rest test. Error is the
share misclassified, or the RMSE over the test targets' standard deviation. An error ratio is
(ours + 0.001) / (theirs + 0.001), so that near-perfect scores don't dominate the geometric mean
over sets. Peers other than trees get standardised features and targets.
"""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import charts
import harness
import numpy as np
from harness import OURS, Row, Table, geomean, timed
from sklearn import datasets, ensemble, linear_model, neural_network, svm
from sklearn.compose import TransformedTargetRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.kernel_approximation import Nystroem
from sklearn.metrics import average_precision_score, log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fastrbf

MODELS = (OURS, "svm", "svm-c10", "mlp", "boosting", "nystroem", "catboost")
DETERMINISTIC = ("svm", "svm-c10")
ERROR_FLOOR = 0.001
RARE_SHARE = 0.25  # A class is rare below this fraction of an even share of the rows.


def make_model(name: str, classify: bool, seed: int) -> Any:
    kind = "Classifier" if classify else "Regressor"
    if name == OURS:
        return getattr(fastrbf, f"RBF{kind}")(random_state=seed)
    if name == "boosting":
        return getattr(ensemble, f"HistGradientBoosting{kind}")(random_state=seed)
    if name == "catboost":
        import catboost

        return getattr(catboost, f"CatBoost{kind}")(
            random_seed=seed,
            thread_count=fastrbf.build_info()["threads"],
            verbose=False,
            allow_writing_files=False,
        )
    if name == "mlp":
        steps = [getattr(neural_network, f"MLP{kind}")(random_state=seed)]
    elif name == "nystroem":
        ridge = linear_model.RidgeClassifier if classify else linear_model.Ridge
        steps = [Nystroem(n_components=500, random_state=seed), ridge(alpha=0.01)]
    else:
        steps = [(svm.SVC if classify else svm.SVR)(C=10 if name == "svm-c10" else 1)]
    model = make_pipeline(StandardScaler(), *steps)
    return model if classify else TransformedTargetRegressor(model, transformer=StandardScaler())


def load_sets(folder: Path | None) -> Iterator[tuple[str, np.ndarray, np.ndarray, bool]]:
    if folder is None:
        for name in ("iris", "wine", "breast_cancer", "digits", "diabetes"):
            yield name, *getattr(datasets, f"load_{name}")(return_X_y=True), name != "diabetes"
        return
    for path in sorted(folder.glob("*.npz")):
        with np.load(path) as file:
            yield path.stem, file["X"], file["y"], file["task"].item() == "classification"


def evaluate(model: Any, X: np.ndarray, y: np.ndarray, classify: bool) -> dict[str, float]:
    train, test = np.split(np.random.RandomState(0).permutation(len(X)), [len(X) * 3 // 4])
    X_train, X_test, y_train, y_test = X[train], X[test], y[train], y[test]
    harness.settle()
    scores = {"fit_s": timed(lambda: model.fit(X_train, y_train))[0]}
    scores["predict_s"], predicted = timed(lambda: model.predict(X_test).ravel())
    if scores["predict_s"] < 0.05:
        scores["predict_s"] = np.median([timed(lambda: model.predict(X_test))[0] for _ in range(5)])
    if not classify:
        return scores | {"error": np.sqrt(np.mean((predicted - y_test) ** 2)) / y_test.std()}
    scores["error"] = np.mean(predicted != y_test)
    if hasattr(model, "predict_proba"):
        ranks, seen = model.predict_proba(X_test), np.isin(y_test, model.classes_)
        scores["log_loss"] = log_loss(y_test[seen], ranks[seen], labels=model.classes_)
    else:
        ranks = model.decision_function(X_test)
        ranks = np.column_stack([-ranks, ranks]) if ranks.ndim == 1 else ranks
    precisions = [
        average_precision_score(y_test == label, column)
        for label, column in zip(model.classes_, ranks.T, strict=True)
        if np.mean(y_train == label) < RARE_SHARE / len(model.classes_) and label in y_test
    ]
    return scores | ({"rare_precision": np.mean(precisions)} if precisions else {})


def error_ratio(ours: Row, theirs: Row) -> float:
    return (ours["error"] + ERROR_FLOOR) / (theirs["error"] + ERROR_FLOOR)


def summarize(rows: list[Row], models: list[str]) -> list[Row]:
    table = Table(
        "Geometric means. Ratios are ours over theirs; speed-ups are their time over ours.",
        model=8, error=7, fit_s=9, predict_s=9, error_ratio=6, fit_speedup=6, predict_speedup=6,
        log_loss_ratio=6, rare_precision=6,
    )  # fmt: skip
    ours = {row["set"]: row for row in rows if row["model"] == OURS}
    for model in models:
        own = [row for row in rows if row["model"] == model]
        pairs = [(ours[row["set"]], row) for row in own if ours]
        table.add(
            model=model,
            error=geomean(row["error"] + ERROR_FLOOR for row in own) - ERROR_FLOOR,
            fit_s=geomean(row["fit_s"] for row in own),
            predict_s=geomean(row["predict_s"] for row in own),
            error_ratio=geomean(error_ratio(a, b) for a, b in pairs),
            fit_speedup=geomean(b["fit_s"] / a["fit_s"] for a, b in pairs),
            predict_speedup=geomean(b["predict_s"] / a["predict_s"] for a, b in pairs),
            log_loss_ratio=geomean(a["log_loss"] / b["log_loss"] for a, b in pairs
                                   if "log_loss" in b),
            rare_precision=geomean(row.get("rare_precision") for row in own),
        )  # fmt: skip
    return table.rows


def against_best_peers(rows: list[Row]) -> list[Row]:
    table = Table("Against each set's best peer, worst first", set=14, peer=8, error_ratio=6)
    results = []
    for ours in (row for row in rows if row["model"] == OURS):
        peers = [row for row in rows if row["set"] == ours["set"] and row is not ours]
        best = min(peers, key=lambda row: row["error"])
        results.append((error_ratio(ours, best), ours["set"], best["model"]))
    for ratio, name, peer in sorted(results, reverse=True):
        table.add(set=name, peer=peer, error_ratio=ratio)
    return table.rows


def main() -> None:
    options = harness.parser(__doc__)
    options.add_argument("folder", nargs="?", type=Path, help="default: scikit-learn's own sets")
    harness.add_filter(options, "--models", MODELS)
    options.add_argument("--sets", nargs="+", metavar="NAME", help="default: all")
    options.add_argument("--seeds", type=int, default=3, help="for fastrbf")
    options.add_argument("--peer-seeds", type=int, default=3, help="for the stochastic peers")
    args = options.parse_args()
    sets = {name: data for name, *data in load_sets(args.folder)}
    if not sets or set(args.sets or ()) - set(sets):
        options.error(f"the data sets found are: {', '.join(sets) or 'none'}")
    warnings.simplefilter("ignore", ConvergenceWarning)
    warnings.filterwarnings("ignore", "n_components > n_samples")
    seeds = dict.fromkeys(MODELS, args.peer_seeds) | dict.fromkeys(DETERMINISTIC, 1)
    seeds[OURS] = args.seeds
    for model in args.models:  # Keeps imports and thread start-up out of the first set's times.
        evaluate(make_model(model, True, 0), np.arange(16.0)[:, None], np.arange(16) % 2, True)

    table = Table(
        "Mean scores and median times over seeds",
        set=14, model=8, error=8, fit_s=9, predict_s=9, log_loss=8, rare_precision=6,
    )  # fmt: skip
    for name in args.sets or sets:
        X, y, classify = sets[name]
        X, y = X.astype(float), y if classify else y.astype(float)
        runs: dict[str, list[Row]] = {model: [] for model in args.models}
        for seed in range(max(seeds.values())):
            for model in (model for model in args.models if seed < seeds[model]):
                runs[model].append(evaluate(make_model(model, classify, seed), X, y, classify))
        for model, scores in runs.items():
            averages = {
                key: (np.median if key.endswith("_s") else np.mean)([run[key] for run in scores])
                for key in scores[0]
            }
            table.add(set=name, model=model, runs=scores, **averages)
    summary = summarize(table.rows, args.models)
    best = against_best_peers(table.rows) if OURS in args.models and args.models[1:] else []
    harness.save(args.output, "models", sets=table.rows, summary=summary, best_peers=best)
    charts.error_against_time(summary, len(args.sets or sets), args.output / "models")


if __name__ == "__main__":
    main()
