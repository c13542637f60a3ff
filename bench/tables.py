"""The default network and the ensemble against default CatBoost, on tables as they come.

A raw table is NAME.csv.gz with a last column `target`; the folder's index.csv gives its `task`. Its
error is 1 - AUC for two classes, log-loss for more, or the RMSE over the test targets' deviation,
and a ratio is (ours + 0.01) / (theirs + 0.01). A clean table is NAME.npz, measured as in
models.py. CatBoost gets text columns as categories, and all times include the encoding.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import harness
import numpy as np
import pandas as pd
from harness import Row, Table, geomean, timed
from models import ERROR_FLOOR, load_sets, make_model
from sklearn.metrics import log_loss, roc_auc_score

import fastrbf

MODELS = {"network": "RBF", "ensemble": "RBFEnsemble"}
RAW_FLOOR = 0.01


class Problem(NamedTuple):
    name: str
    X: Any
    y: np.ndarray
    classify: bool


def problems(folder: Path) -> Iterator[Problem]:
    yield from (Problem(name, X.astype(float), y, c) for name, X, y, c in load_sets(folder))
    for path in sorted(folder.glob("*.csv.gz")):
        name, X = path.name.removesuffix(".csv.gz"), pd.read_csv(path)
        task = pd.read_csv(folder / "index.csv", index_col=0).task[name]
        y = X.pop("target").to_numpy()
        yield Problem(name, X, y, task == "classification")


def evaluate(name: str, problem: Problem, seed: int) -> Row:
    _, X, y, classify = problem
    raw = isinstance(X, pd.DataFrame)
    train, test = np.split(np.random.RandomState(0).permutation(len(y)), [len(y) * 3 // 4])
    X_train, X_test = (X.take(rows, axis=0) for rows in (train, test))
    text = []
    if name == "catboost":
        model = make_model(name, classify, seed)
        text = list(X.select_dtypes(exclude=["number", "bool"])) if raw else []
        model.set_params(cat_features=text)
    else:
        kind = MODELS[name] + ("Classifier" if classify else "Regressor")
        model = getattr(fastrbf, kind)(random_state=seed)

    def given(rows: Any) -> Any:
        return rows.fillna(dict.fromkeys(text, "")) if text else rows  # CatBoost takes no NaN level

    harness.settle()
    scores = {"fit_s": timed(lambda: model.fit(given(X_train), y[train]))[0]}
    predict, truth = model.predict_proba if classify else model.predict, y[test]
    predicted = predict(given(X_test))
    scores["predict_s"] = np.median([timed(lambda: predict(given(X_test)))[0] for _ in range(5)])
    if not classify:
        return scores | {"error": np.sqrt(np.mean((predicted - truth) ** 2)) / truth.std()}
    seen = np.isin(truth, model.classes_)
    scores["log_loss"] = log_loss(truth[seen], predicted[seen], labels=model.classes_)
    if not raw:
        return scores | {"error": np.mean(model.classes_[predicted.argmax(axis=1)] != truth)}
    if len(model.classes_) > 2:
        return scores | {"error": scores["log_loss"]}
    return scores | {"error": 1 - roc_auc_score(truth == model.classes_[1], predicted[:, 1])}


def main() -> None:
    options = harness.parser(__doc__)
    options.add_argument("folder", type=Path)
    options.add_argument("--seed", type=int, default=0)
    options.add_argument("--unseen", nargs="*", default=[], help="tables to sum up apart as well")
    args = options.parse_args()
    for name in "catboost", *MODELS:  # keeps imports out of the first table's times
        evaluate(name, Problem("", np.arange(40.0)[:, None], np.arange(40) % 2, True), 0)
    ratios = {"error_ratio": 6, "log_loss_ratio": 6, "fit_speedup": 6, "predict_speedup": 6}
    table = Table("Against CatBoost", table=16, model=8, fit_s=9, **ratios)
    for problem in problems(args.folder):
        floor = RAW_FLOOR if isinstance(problem.X, pd.DataFrame) else ERROR_FLOOR
        theirs = evaluate("catboost", problem, args.seed)
        for name in MODELS:
            ours = evaluate(name, problem, args.seed)
            table.add(
                table=problem.name, model=name, ours=ours, theirs=theirs, fit_s=ours["fit_s"],
                error_ratio=(ours["error"] + floor) / (theirs["error"] + floor),
                log_loss_ratio=ours["log_loss"] / theirs["log_loss"] if problem.classify else None,
                fit_speedup=theirs["fit_s"] / ours["fit_s"],
                predict_speedup=theirs["predict_s"] / ours["predict_s"],
            )  # fmt: skip
    summary = Table("Geometric means", tables=6, model=8, **ratios, worst=6)
    parts = {"all": table.rows, "unseen": [r for r in table.rows if r["table"] in args.unseen]}
    for part, rows in parts.items():
        for name in MODELS if rows else ():
            own = [row for row in rows if row["model"] == name]
            means = {key: geomean(row[key] for row in own) for key in ratios}
            summary.add(tables=part, model=name, worst=max(r["error_ratio"] for r in own), **means)
    harness.save(args.output, f"tables-{args.folder.name}", tables=table.rows, summary=summary.rows)


if __name__ == "__main__":
    main()
