from dataclasses import replace

from .mlp import train_mlp
from .options import configure
from .rbf import train_rbf


def one(s):
    return replace(
        s, max_iter=1, scheduled=False, resumes=True, validation_fraction=None, verbose=False
    )


def stream_rbf(m, b, o, rng):
    c = configure(o, b, m and m.network, True)
    return train_rbf(m, b, replace(c, solver=one(c.solver)), rng)


def stream_mlp(m, b, c, rng):
    return train_mlp(m, b, replace(c, solver=one(c.solver)), rng)
