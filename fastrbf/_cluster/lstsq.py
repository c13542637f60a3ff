"""The output layer by least squares: the QR triangle of all rows is that of the workers' own."""

import pickle

import numpy as np

from .._kernels.arguments import Array
from .._training import lstsq
from .._training.data import Data, row_blocks
from .._training.plan import RBFPlan
from .._training.rbf import RBFModel
from .data import ClusterData
from .shard import Shard


def fit_output_layer(
    model: RBFModel, data: ClusterData, sample: Data, plan: RBFPlan, rng: np.random.Generator
) -> RBFModel:
    # The widths are searched on the sample, as in a local fit.
    model = lstsq.fit_output_layer(model, sample, sample, plan, rng)
    shared = data.shards.share(pickle.dumps(model))
    triangles = data.shards.per_worker(_triangle, shared, plan.normalize)
    model = _solved(model, _reduced(triangles), data.n_rows, plan)
    gain = lstsq._logit_gain(model, sample, plan) if data.loss == "softmax" else 1
    return model._replace(weights=gain * model.weights, bias=gain * model.bias)


def _reduced(blocks: list[Array]) -> Array:
    return np.asarray(np.linalg.qr(np.vstack(blocks), mode="r"))


def _triangle(shards: list[Shard], pickled_model: bytes, normalize: bool) -> Array:
    model = pickle.loads(pickled_model)
    width = 1 + len(model.centers) + shards[0].data.n_outputs
    triangle: Array = np.empty((0, width))
    for shard in shards:
        for rows in row_blocks(len(shard.data.X), width, least=2 * width):
            design = lstsq._design(model, shard.data.take(rows), normalize)
            triangle = _reduced([triangle, design])
    return triangle


def _solved(model: RBFModel, triangle: Array, n_rows: int, plan: RBFPlan) -> RBFModel:
    m = len(model.centers)
    # Below its first row, the triangle is that of the columns with the bias projected out.
    units, targets = triangle[1:, 1 : 1 + m], triangle[1:, 1 + m :]
    left, values, right = np.linalg.svd(units, full_matrices=False)
    along, ridge = left.T @ targets, plan.ridge
    if ridge is None:
        rest = np.sum((targets - left @ along) ** 2)
        ridge = lstsq._cross_validate(values**2, along, rest, n_rows, None)[1]
    kept = values > np.finfo(plan.dtype).eps * 10 * np.linalg.norm(triangle[:, : 1 + m])
    weights = right[kept].T @ ((values[kept] / (values[kept] ** 2 + ridge))[:, None] * along[kept])
    bias = (triangle[0, 1 + m :] - triangle[0, 1 : 1 + m] @ weights) / triangle[0, 0]
    return model._replace(weights=weights, bias=bias)
