"""Warp an image so that 30 landmarks move to chosen places. Writes warp.png."""

import matplotlib.pyplot as plt
import numpy as np
from scipy.ndimage import map_coordinates

from fastrbf import RBFInterpolator

pixels = np.indices((400, 480)).reshape(2, -1).T
image = ((pixels // 40).sum(axis=1) % 2).reshape(400, 480).astype(float)  # a chessboard

before = np.indices((5, 6)).reshape(2, -1).T * 80 + 40
after = before + np.random.default_rng(0).uniform(-18, 18, before.shape)

# Fit the inverse map: for each pixel of the result, where to look in the original.
origin = RBFInterpolator(after, before)
warped = map_coordinates(image, origin(pixels).T, order=1, mode="nearest").reshape(image.shape)

# Where the Jacobian's determinant is negative, a warp folds the image over itself.
folds = np.linalg.det(origin.gradient(pixels)) < 0
print(f"largest miss at a landmark: {abs(origin(after) - before).max():.3f} pixels")
print(f"folded pixels: {folds.sum()}")

figure, axes = plt.subplots(1, 2, figsize=(8, 3.6), layout="constrained")
panels = [("before", image, before), ("after", warped, after)]
for ax, (title, picture, landmarks) in zip(axes, panels, strict=True):
    ax.imshow(picture, cmap="gray", vmin=-1.5, vmax=1)
    ax.scatter(*landmarks.T[::-1], color="crimson", s=25)
    ax.set(title=title, xticks=[], yticks=[])
figure.savefig("warp.png", dpi=80)
