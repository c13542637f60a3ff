"""Prediction intervals from two quantile models, on prices whose spread grows with their size."""

import numpy as np
import pandas as pd

from fastrbf import RBFRegressor

rng = np.random.default_rng(0)
homes = pd.DataFrame({
    "area": rng.uniform(30, 250, 12_000),
    "district": rng.choice(["harbour", "old town", "suburb"], 12_000),
})  # fmt: skip
per_area = homes["district"].map({"harbour": 6.0, "old town": 4.0, "suburb": 2.5})
prices = (homes["area"] * per_area * rng.lognormal(0, 0.25, len(homes))).to_numpy()
known, new, actual = homes[:6000], homes[6000:], prices[6000:]

# A tenth of the prices should fall below the first model, and a tenth above the second.
low, high = (
    RBFRegressor(loss="quantile", quantile=quantile, random_state=0)
    .fit(known, prices[:6000])
    .predict(new)
    for quantile in (0.1, 0.9)
)
inside = (low <= actual) & (actual <= high)
print(f"Share of new prices inside their interval, of all: {inside.mean():.1f}")
for name, part in zip(
    ("small", "middle", "large"), np.split(np.argsort(low + high), 3), strict=True
):
    print(
        f"{name:>6} predictions: {inside[part].mean():.2f}, width {(high - low)[part].mean():.0f}"
    )
