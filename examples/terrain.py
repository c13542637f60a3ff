"""Rebuild a terrain from 5,000 scattered heights, and shade it by its slope. Writes terrain.png."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.cbook import get_sample_data

from fastrbf import RBFInterpolator

with np.load(get_sample_data("jacksboro_fault_dem.npz", asfileobj=False)) as sample:
    truth = sample["elevation"]
# The cells are about 93 m from north to south, and 75 m from west to east.
grid = np.indices(truth.shape).reshape(2, -1).T * [93.0, 75.0]
known = np.random.default_rng(0).choice(len(grid), 5000, replace=False)

surface = RBFInterpolator(grid[known], truth.ravel()[known])
heights = surface(grid).reshape(truth.shape)
slopes = surface.gradient(grid).reshape(*truth.shape, 2)
print(f"root mean square error: {np.sqrt(np.mean((heights - truth) ** 2)):.0f} m")

figure, axes = plt.subplots(1, 3, figsize=(10, 3.6), layout="constrained")
colors = {"cmap": "gist_earth", "vmin": 0, "vmax": truth.max()}
axes[0].scatter(*grid[known].T[::-1], c=truth.ravel()[known], s=3, linewidths=0, **colors)
extent = (0, grid[-1, 1], grid[-1, 0], 0)
axes[1].imshow(heights, extent=extent, **colors)
axes[2].imshow(slopes.sum(axis=2), extent=extent, cmap="gray")
for ax, title in zip(axes, ["5,000 heights", "the surface", "its gradient"], strict=True):
    ax.set(title=title, xlim=extent[:2], ylim=extent[2:], xticks=[], yticks=[], aspect="equal")
figure.savefig("terrain.png", dpi=80)
