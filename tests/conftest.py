import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_digits, load_iris

import fastrbf
from fastrbf import _core

pytest.register_assert_rewrite("twins")


@pytest.fixture(params=fastrbf.build_info()["available_isas"])
def isa(request):
    """Run the test on each instruction set that this CPU has."""
    before = fastrbf.build_info()["isa"]
    _core.select(request.param)
    yield request.param
    _core.select(before)


@pytest.fixture(params=[np.float32, np.float64], ids=["float32", "float64"])
def dtype(request):
    return request.param


@pytest.fixture
def run_python(tmp_path):
    """Run code in a fresh interpreter, on the same copy of the package as this one."""
    path = [str(Path(fastrbf.__file__).parents[1]), os.environ.get("PYTHONPATH", "")]

    def run(code, check=True, **environment):
        done = subprocess.run(
            [sys.executable, "-c", textwrap.dedent(code)],
            env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, path)), **environment},
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )
        assert not check or done.returncode == 0, done.stderr
        return done

    return run


@pytest.fixture
def iris():
    return load_iris(return_X_y=True)


@pytest.fixture
def digits():
    return load_digits(return_X_y=True)


@pytest.fixture
def wave():
    """A smooth function of two features, away from the origin and from unit scale."""
    X = np.random.default_rng(0).uniform(-2, 2, size=(300, 2))
    return X * [1, 10] + [5, -30], 100 + 7 * (np.sin(X[:, 0]) + np.cos(X[:, 1]))
