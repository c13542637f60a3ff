import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def table():
    """Rows with a column of each kind, and a target that needs all but the last two."""
    rng, n = np.random.default_rng(0), 3000
    shop, colour, day = rng.integers(60, size=n), rng.integers(3, size=n), rng.integers(400, size=n)
    size, gap, flag = rng.normal(size=n), rng.random(n) < 0.2, rng.random(n) < 0.5
    X = pd.DataFrame({
        "size": np.where(gap, np.nan, size),
        "flag": flag,
        "colour": np.array(["red", "green", "blue"])[colour],
        "shop": [f"shop {number}" for number in shop],
        "day": (np.datetime64("2020-01-01") + day.astype("timedelta64[D]")).astype(str),
        "noise": rng.integers(9, size=n),
        "id": [f"row {number}" for number in range(n)],
    })  # fmt: skip
    effects = np.where(gap, 2, size) + flag + (colour == 1) + rng.normal(size=60)[shop]
    return X, effects + day / 200 + (day % 7 == 3) + 0.1 * rng.normal(size=n)
