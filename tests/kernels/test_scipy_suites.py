"""SciPy's own tests, run from the installed SciPy with our names in place of its own."""

import pytest

# Some test modules subclass or wrap the name on import, so it is replaced before that.
RUN = """
import sys, pytest, fastrbf, {home} as home
original, ours, calls = home.{name}, fastrbf.{name}, []
engine = fastrbf._core.engines[64]
kernel = engine.{kernel}
engine.{kernel} = lambda *arguments: calls.append(1) or kernel(*arguments)
home.{name} = ours
import {suite}
if {restore}:
    home.{name} = original
status = pytest.main(["-q", "-p", "no:cacheprovider", "--pyargs", "{suite}", "-k", "{select}"])
assert status == 0 and len(calls) > 10, (status, len(calls))
"""


@pytest.mark.parametrize(
    "case",
    [
        {
            "home": "scipy.stats",
            "name": "gaussian_kde",
            "kernel": "log_sum_exp",
            "suite": "scipy.stats.tests.test_kdeoth",
            "select": "",
            "restore": False,
        },
        {
            "home": "scipy.spatial.distance",
            "name": "pdist",
            "kernel": "condensed_distances",
            "suite": "scipy.spatial.tests.test_distance",
            "select": "pdist and not (iris or calling_conventions or nonC)",  # those take 15 s
            "restore": True,  # ours passes other metrics on to it
        },
    ],
    ids=lambda case: case["name"],
)
def test_scipy_suite(case, run_python):
    done = run_python(RUN.format(**case), check=False)
    assert done.returncode == 0, done.stdout + done.stderr
