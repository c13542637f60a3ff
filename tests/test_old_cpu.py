"""No instruction that the CPU lacks may run, on import or after it."""

import platform
import shutil
import sys

import pytest

pytestmark = pytest.mark.skipif(
    platform.machine() != "x86_64" or not shutil.which("qemu-x86_64"),
    reason="needs qemu-x86_64 on an x86-64 machine",
)

# It calls no BLAS, whose choice of instructions is not ours to test.
PROGRAM = """
import numpy as np
import fastrbf

print(*fastrbf.build_info()["available_isas"])
for dtype in (np.float32, np.float64):
    X = np.random.default_rng(0).random((70, 5), dtype)
    q = ((X[:, None] - X[:9]) ** 2).sum(axis=2)
    np.testing.assert_allclose(fastrbf.sqdist(X, X[:9]), q, 1e-5)
    np.testing.assert_allclose(fastrbf.gaussian(q, 2), np.exp(-2 * q), 1e-5)
    z = fastrbf.forward(X, X[:9], 2, np.ones(9, dtype))
    np.testing.assert_allclose(z, np.exp(-2 * q).sum(axis=1), 1e-5)
    fastrbf.loss_and_grad(X, np.arange(70) % 5, X[:9], 2, X[:9])
"""


@pytest.mark.parametrize(("cpu", "isas"), [("Nehalem", "baseline"), ("Haswell", "avx2 baseline")])
def test_an_older_cpu(cpu, isas, run_python):
    def emulate(code, check):
        command = ["qemu-x86_64", "-cpu", cpu, sys.executable, "-c", code]
        return run_python(f"import os; os.execvp('qemu-x86_64', {command})", check, FASTRBF_ISA="")

    if emulate("import numpy", check=False).returncode:
        pytest.skip(f"NumPy itself doesn't start on {cpu}; is OPENBLAS_CORETYPE set?")
    assert emulate(PROGRAM, check=True).stdout.strip() == isas
