"""Preconditioned conjugate gradients."""

import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import LinAlgWarning

import interpolation_twins as twin
from fastrbf import RBFInterpolator, _core
from fastrbf._interpolation.preconditioner import Preconditioner


@pytest.fixture
def steps(monkeypatch):
    """A list that gains an item with each step."""
    taken, apply = [], Preconditioner.__call__
    monkeypatch.setattr(Preconditioner, "__call__", lambda *both: taken.append(1) or apply(*both))
    return taken


def rough(y):
    return twin.waves(y) + 0.1 * np.random.default_rng(0).normal(size=len(y))


@pytest.mark.parametrize(
    ("ndim", "options"),
    [
        (1, {}),
        (2, {}),
        (3, {}),
        (5, {}),
        (2, {"degree": 3}),
        (2, {"kernel": "linear"}),
        (2, {"kernel": "cubic", "smoothing": 1e-3}),
        (2, {"kernel": "quintic", "smoothing": 1e-5}),
        (2, {"kernel": "matern32", "epsilon": 3.0, "degree": -1}),
        (2, {"kernel": "gaussian", "epsilon": 30.0}),
        (2, {"smoothing": np.logspace(-6, 3, 500)}),
    ],
    ids=lambda value: str(value)[:40],
)
def test_the_surface_is_that_of_a_direct_solve(ndim, options, iterate, steps, isa):
    y, x = twin.spread(500, ndim), twin.spread(200, ndim, seed=1)
    d = np.column_stack([rough(y), 1e9 * twin.waves(y)])
    error = RBFInterpolator(y, d, **options)(x) - twin.interpolator(y, d, **options)(x)
    assert (abs(error).max(axis=0) < 1e-6 * d.std(axis=0)).all()
    assert steps


@pytest.mark.parametrize("ndim", [2, 3])
@pytest.mark.parametrize("name", twin.LAYOUTS)
def test_real_layouts_take_few_steps(name, ndim, steps):
    unit = twin.layout(name, 3100, ndim)
    y, d = 1e4 * unit + [5e5, 6e6, 300][:ndim], 100 * rough(unit)
    assert abs(RBFInterpolator(y, d)(y) - d).max() < 1e-6 * d.std()
    assert 0 < len(steps) < 25


@pytest.mark.parametrize("share", [0.3, 0.95])
def test_a_huge_smoothing_removes_its_points(share, steps):
    y = twin.layout("uniform", 2500, 2)
    kept = np.arange(len(y)) > share * len(y)
    surface = RBFInterpolator(y, twin.waves(y) + 3 * ~kept, smoothing=1e20 * ~kept)
    assert 0 < len(steps) < 25
    assert_allclose(surface(y), twin.interpolator(y[kept], twin.waves(y[kept]))(y), atol=1e-6)


@pytest.mark.parametrize("gap", [1e-16, 1e-12, 1e-10, 1e-7])
def test_points_that_nearly_coincide(gap):
    y = twin.layout("uniform", 2500, 2)
    y[:200] = y[-200:] + gap * np.random.default_rng(0).normal(size=(200, 2))
    x, expected = twin.spread(300, 2), RBFInterpolator(y[200:], twin.waves(y[200:]))
    surface = RBFInterpolator(y, twin.waves(y))
    assert_allclose(surface(y), twin.waves(y), rtol=0, atol=1e-6)
    assert abs(surface(x) - twin.waves(x)).max() < 2 * abs(expected(x) - twin.waves(x)).max()


@pytest.mark.parametrize(
    ("y", "kernel"),
    [
        (twin.layout("graded", 5000, 2) ** 3, "thin_plate_spline"),
        (twin.layout("uniform", 12_000, 2), "quintic"),
    ],
    ids=["six decades", "quintic"],
)
def test_ill_conditioned_systems_with_smooth_values(y, kernel, iterate, steps):
    d = twin.waves(y)
    assert abs(RBFInterpolator(y, d, kernel=kernel)(y) - d).max() < 1e-6 * d.std()
    assert len(steps) < 25


@pytest.mark.parametrize("tol", [1e-2, 1e-9])
def test_tol_is_met(tol):
    y = twin.spread(2500, 2)
    d = rough(y)
    assert tol / 1000 < abs(RBFInterpolator(y, d, tol=tol)(y) - d).max() / d.std() < tol


@pytest.mark.parametrize("seed", [0, 2, 4, 17])
def test_columns_that_need_no_steps(iterate, seed):
    y = twin.spread(300, 2, seed)
    d = np.column_stack([np.zeros(300), np.full(300, 7.0), y @ [1, 2], rough(y), 1e12 + rough(y)])
    fitted = RBFInterpolator(y, d)(y)
    assert_allclose(fitted[:, :3], d[:, :3], rtol=0, atol=1e-12)
    assert_allclose(fitted[:, 3:], d[:, 3:], rtol=4e-15, atol=1e-6)


@pytest.mark.parametrize(
    "options", [{"tol": 1e-15}, {"kernel": "gaussian", "epsilon": 1.0}, {"kernel": "quintic"}]
)
def test_a_miss_is_reported_with_its_size(options, iterate):
    y = twin.layout("graded", 800, 2)
    d = rough(y)
    with pytest.warns(LinAlgWarning, match=r"misses its data.*raise `tol`") as caught:
        surface = RBFInterpolator(y, d, **options)
    reported = float(str(caught[0].message).split("up to ")[1].split()[0])
    assert 0.1 < reported / (abs(surface(y) - d).max() / d.std()) < 10


def test_threads_change_no_bit(threads):
    y, results = twin.layout("uniform", 4000, 2), []
    for count in (1, 2):
        with threads(count):
            results.append(RBFInterpolator(y, rough(y))(y))
    assert_array_equal(*results)


@pytest.mark.parametrize(("name", "ndim"), [("uniform", 1), ("grid", 2), ("clusters", 4)])
def test_neighbors_are_the_nearest_of_those_before_in_maximin_order(name, ndim, isa):
    y = twin.layout(name, 150, ndim)
    distances = ((y[:, None] - y) ** 2).sum(axis=2)
    everyone = _core.interpolation_loops().earlier_neighbors(y, np.ones(len(y)), len(y), 0)
    order = np.argsort((everyone >= 0).sum(axis=1))
    nearest = _core.interpolation_loops().earlier_neighbors(y, np.ones(len(y)), 9, 0)
    for rank, point in enumerate(order[1:], 1):
        gaps = distances[:, order[:rank]].min(axis=1)
        assert gaps[point] == pytest.approx(gaps.max())
        own, *found = nearest[point][nearest[point] >= 0]
        assert own == point
        assert set(found) <= set(order[:rank])
        assert_allclose(np.sort(distances[own, found]), np.sort(distances[own, order[:rank]])[:9])


def test_the_progress_bar(iterate, capsys):
    y = twin.spread(300, 2)
    RBFInterpolator(y, rough(y))
    assert not capsys.readouterr().err
    RBFInterpolator(y, rough(y), verbose=True)
    assert "solving: 100%" in capsys.readouterr().err


@pytest.mark.skipif(sys.platform == "win32", reason="needs an interval timer")
def test_ctrl_c_stops_jobs_midway(run_python):
    run_python("""
        import signal
        import numpy as np
        from fastrbf import RBFInterpolator

        y = np.random.default_rng(0).random((200_000, 20))
        small = RBFInterpolator(y[:1500, :4], y[:1500, 0])
        local = RBFInterpolator(y[:, :2], y[:, 0], neighbors=1500)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        for job in (
            lambda: RBFInterpolator(y, y[:, 0] ** 2),
            lambda: small.gradient(y.reshape(-1, 4)),
            lambda: local(y[:, 2:4]),
        ):
            try:
                signal.setitimer(signal.ITIMER_REAL, 0.3)
                job()
            except KeyboardInterrupt:
                continue
            raise AssertionError("it was not interrupted")
        assert abs(small(y[:5, :4]) - y[:5, 0]).max() < 1e-9
    """)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
def test_a_million_points_need_under_two_gigabytes(run_python):
    run_python("""
        from pathlib import Path
        import numpy as np
        from fastrbf import RBFInterpolator

        y = np.random.default_rng(0).random((1_000_000, 2))
        d = np.sin(9 * y).sum(axis=1)
        assert abs(RBFInterpolator(y, d)(y) - d).max() < 1e-6 * d.std()
        assert int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) < 1.9e6
    """)
