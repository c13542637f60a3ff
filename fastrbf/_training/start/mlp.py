"""The multi-layer perceptron that training begins from."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from ..._models.mlp import MLPNetwork
from ..config import MLPConfig
from ..data import Dataset
from .maps import fixed_map


def new_network(data: Dataset, config: MLPConfig, rng: np.random.Generator) -> MLPNetwork:
    """Uniform within Glorot's bound, which scikit-learn narrows for logistic units."""
    sizes = [data.columns.n_encoded, *config.hidden_layer_sizes, data.targets.n_outputs]
    coefs, intercepts = [], []
    for inputs, outputs in pairwise(sizes):
        bound = np.sqrt((2 if config.activation == "logistic" else 6) / (inputs + outputs))
        coefs.append(rng.uniform(-bound, bound, (inputs, outputs)))
        intercepts.append(rng.uniform(-bound, bound, outputs))
    input_map = fixed_map(config.input_map, data, config.solver.dtype)
    if config.input_map is None:  # to a dense layer, unlike a radial one, a shift matters
        input_map = replace(input_map, offset=np.zeros(sizes[0]))
    return MLPNetwork(input_map, config.solver.dtype, config.activation, coefs, intercepts)
