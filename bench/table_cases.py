"""Calls on a table with text, dates and gaps, beside CatBoost's. tables.py times whole fits."""

from functools import cache, partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from case_data import Cases, Data, Pair, store
from models import make_model

import fastrbf

TEXT = ["size", "shop", "day"]
FORMS = {"pandas": pd.DataFrame, "polars": pl.from_pandas, "pyarrow": pa.Table.from_pandas}


@cache
def fitted(data: Data) -> tuple[pd.DataFrame, dict]:
    rng, rows = np.random.default_rng(0), len(data.X)
    table = pd.DataFrame(np.where(rng.random(data.X.shape) < 0.02, np.nan, data.X)).add_prefix("x")
    shops, days = rng.integers(rows // 20, size=rows), rng.integers(900, size=rows)
    table["size"] = rng.choice(["small", "medium", "large"], rows)
    table["shop"] = [f"shop {number}" for number in shops]
    table["day"] = (np.datetime64("2021-01-01") + days.astype("timedelta64[D]")).astype(str)
    y = data.y + np.sin(shops) + (days % 7 == 0) + rng.normal(0, 0.3, rows)
    models = {
        "network": fastrbf.RBFRegressor(random_state=0),
        "ensemble": fastrbf.RBFEnsembleRegressor(random_state=0),
        "catboost": make_model("catboost", False, 0).set_params(cat_features=TEXT),
    }
    return table, {name: model.fit(table, y) for name, model in models.items()}


def predict(model: str, form: str, rows: int | None, data: Data) -> Pair:
    """CatBoost always gets pandas."""
    table, models = fitted(data)
    table, threads = table[:rows], fastrbf.build_info()["threads"]
    theirs = partial(models["catboost"].predict, table, thread_count=threads)
    return partial(models[model].predict, FORMS[form](table)), theirs


CASES: Cases = {
    **{f"table-row-{x}": ("CatBoost", partial(predict, "network", x, 1)) for x in FORMS},
    **{f"table-predict-{x}": ("CatBoost", partial(predict, "network", x, None)) for x in FORMS},
    "ensemble-row": ("CatBoost", partial(predict, "ensemble", "pandas", 1)),
    "ensemble-predict": ("CatBoost", partial(predict, "ensemble", "pandas", None)),
    **{
        f"table-{x}": ("joblib", lambda d, x=x: store(x, fitted(d)[1]["network"], d))
        for x in ("save", "load")
    },
}
