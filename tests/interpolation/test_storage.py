"""save, load and pickle."""

import copy
import pickle
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastrbf
import interpolation_twins as twin
from fastrbf import RBFInterpolator

Y = twin.spread(150, 2)
X = twin.spread(20, 2, seed=1)


@pytest.mark.parametrize(
    "options",
    [{}, {"neighbors": 9, "smoothing": "auto"}, {"kernel": "matern52", "epsilon": 9, "degree": -1}],
    ids=str,
)
@pytest.mark.parametrize("d", [twin.waves(Y), np.exp(1j * Y)], ids=["real", "complex"])
def test_copies_give_the_same_bits(d, options, iterate, tmp_path):
    surface = RBFInterpolator(np.vstack([Y, Y[:3]]), np.concatenate([d, d[3:6]]), **options)
    expected = surface(X)
    fastrbf.save(surface, tmp_path / "surface")
    loaded = fastrbf.load(tmp_path / "surface")
    for other in (loaded, pickle.loads(pickle.dumps(surface)), copy.deepcopy(surface)):
        assert_array_equal(other(X), expected)
        assert_array_equal(other.gradient(X), surface.gradient(X))
        for name in ("y", "d", "d_shape", "neighbors", "smoothing", "kernel", "epsilon", "powers"):
            assert_array_equal(getattr(other, name), getattr(surface, name))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"d": Y}, "d has shape"),
        ({"y": Y.astype(np.float32)}, "y must be an array of float64"),
        ({"kernel": "sinc"}, "kernel must be one of"),
        ({"degree": 2}, "polynomial has shape"),
        ({"degree": 10**9}, "too large"),
        ({"neighbors": 9}, "surface must be"),
        ({"surface": None}, "surface must be"),
        ({"tol": 0.0}, "tol must be positive"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_inconsistent_file_is_refused(changes, message, tmp_path, monkeypatch):
    surface = RBFInterpolator(Y, twin.waves(Y))
    surface._model = replace(surface._model, **changes)
    with monkeypatch.context() as patch:
        patch.setattr(RBFInterpolator, "_check_model", lambda self: None)
        fastrbf.save(surface, tmp_path / "surface")
    with pytest.raises(ValueError, match=f"inconsistent: .*{message}"):
        fastrbf.load(tmp_path / "surface")
