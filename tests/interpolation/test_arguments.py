"""What is accepted, and the errors for the rest."""

import numpy as np
import pytest
from numpy.linalg import LinAlgError
from numpy.testing import assert_allclose, assert_array_equal

import interpolation_twins as twin
from fastrbf import RBFInterpolator
from fastrbf._interpolation import interpolator, local
from fastrbf._interpolation.kernel import TRAITS
from twins import BASES

Y = twin.spread(30, 2)
D = twin.waves(Y)


def spoilt(array, value):
    copy = array.copy()
    copy[7] = value
    return copy


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"y": spoilt(Y, np.nan)}, "`y` must be finite, and row 7"),
        ({"d": spoilt(D, np.inf)}, "`d` must be finite, and row 7"),
        ({"d": np.ma.masked_greater(D, 0)}, "`d` has masked entries"),
        ({"d": 1.0}, "first axis of `d`"),
        ({"d": Y[:, :0]}, "no values"),
        ({"y": Y[:, :0]}, "at least one column"),
        ({"y": Y * 1j}, "`y` must be real"),
        ({"y": Y * 1e200}, "Rescale"),
        ({"y": Y[:0], "d": D[:0], "kernel": "linear", "degree": -1}, "At least 1 data point"),
        ({"smoothing": np.nan}, "`smoothing` must be finite"),
        ({"smoothing": "best"}, "'auto' or numbers"),
        ({"smoothing": "auto", "degree": -1}, "needs a `degree` of at least 1"),
        ({"epsilon": np.inf}, "`epsilon`"),
        ({"kernel": "matern32"}, "`epsilon` must be specified"),
        ({"degree": -2}, "at least -1"),
        ({"degree": 10**6}, "data points are required"),
        ({"neighbors": 0}, "`neighbors` must be at least 1"),
        ({"neighbors": 2}, "At least 3 data points"),
        ({"tol": 0}, "`tol` must be positive"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_arguments(changes, message):
    with pytest.raises(ValueError, match=message):
        RBFInterpolator(**{"y": Y, "d": D} | changes)


@pytest.mark.parametrize("smoothing", [0, "auto"])
@pytest.mark.parametrize("count", [10, 300, 3000])
def test_points_on_a_slanted_line_are_refused_despite_rounding(count, smoothing):
    t = np.linspace(0, 1000, count)
    with pytest.raises(LinAlgError, match=r"full column rank \(2/3\).*lower `degree`"):
        RBFInterpolator(np.column_stack([5e5 + 0.3 * t, 6e6 + 0.7 * t]), t, smoothing=smoothing)


def test_too_few_distinct_points():
    with pytest.raises(LinAlgError, match=r"full column rank \(2/3\)"):
        RBFInterpolator(np.tile(Y[:2], (5, 1)), D[:10])


def test_a_basis_without_width_is_singular():
    with pytest.raises(LinAlgError, match="Singular matrix"):
        RBFInterpolator(Y, D, kernel="gaussian", epsilon=0)


def test_any_dtype_and_layout():
    y, x = (Y * 1000).astype(int), np.arange(40).reshape(2, 20).T * 25
    expected = RBFInterpolator(y.astype(float), y[:, 0] ** 2.0)(x.astype(float))
    given = RBFInterpolator(np.asfortranarray(y), (y[:, 0] ** 2).tolist(), smoothing=[0] * 30)
    assert_array_equal(given(x.astype(">f4")), expected)


def test_later_changes_to_the_data_change_nothing():
    y, d = Y.copy(), D.copy()
    surfaces = [RBFInterpolator(y, d, neighbors) for neighbors in (None, 10)]
    y[:], d[:] = 0, 0
    for surface in surfaces:
        assert_allclose(surface(Y), D, atol=1e-10)


@pytest.mark.parametrize("neighbors", [None, 10])
@pytest.mark.parametrize("kernel", BASES)
def test_a_query_with_nan_gives_nan(kernel, neighbors, isa):
    surface = RBFInterpolator(Y, D, neighbors, kernel=kernel, epsilon=5)
    x = spoilt(Y, [0.5, np.nan])
    assert_allclose(surface(x), spoilt(D, np.nan), atol=1e-9)
    assert np.isnan(surface.gradient(x)[7]).all()


@pytest.mark.parametrize("neighbors", [None, 10])
def test_evaluating_in_pieces(neighbors, monkeypatch, capsys):
    x = twin.spread(101, 2)
    whole = RBFInterpolator(Y, Y**2, neighbors)
    expected = whole(x), whole.gradient(x)
    assert not capsys.readouterr().err
    monkeypatch.setattr(interpolator, "_PIECE_POINTS", 40)
    monkeypatch.setattr(interpolator, "_BAR_DELAY", 0)
    monkeypatch.setattr(local, "_PIECE_NEIGHBORS", 400)
    surface = RBFInterpolator(Y, Y**2, neighbors, verbose=True)
    assert_array_equal(surface(x), expected[0])
    assert_array_equal(surface.gradient(x), expected[1])
    assert "evaluating: 100%" in capsys.readouterr().err


def test_every_basis_is_offered():
    assert set(TRAITS) == set(BASES)


def test_scikit_learn_is_not_loaded(run_python):
    run_python("""
        import sys
        import fastrbf
        surface = fastrbf.RBFInterpolator([[0], [1], [3]], [1, 2, 0])
        fastrbf.save(surface, "surface")
        assert abs(fastrbf.load("surface")([[1]])[0] - 2) < 1e-12
        assert "sklearn" not in sys.modules
    """)
