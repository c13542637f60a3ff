"""What the kernels load, allocate and leave behind in the process."""

import sys

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import fastrbf
import twins

AVAILABLE = fastrbf.build_info()["available_isas"]
PRINT_ISA = "import fastrbf; print(fastrbf.build_info()['isa'])"


def test_kernels_load_nothing_but_numpy(run_python):
    run_python("""
        import sys
        import numpy
        before = set(sys.modules)
        import fastrbf
        X = [[0.0, 1.0], [2.0, 3.0]]
        fastrbf.gaussian(fastrbf.sqdist(X, fastrbf.grid_centers(X, 2)), 1)
        fastrbf.activations(X, X, 1), fastrbf.forward(X, X, 1, X), fastrbf.backward(X, X, 1, X, X)
        fastrbf.loss_and_grad(X, [0, 1], X, 1, X), fastrbf.build_info()
        fastrbf.cdist(X, X), fastrbf.euclidean_distances(X), fastrbf.rbf_kernel(X)
        fastrbf.pdist(X)
        loaded = {name.partition(".")[0] for name in set(sys.modules) - before}
        loaded -= {"fastrbf", "numpy", *sys.stdlib_module_names}
        assert all("cython" in name or name.startswith("_") for name in loaded), loaded
    """)


def test_build_info(isa):
    info = fastrbf.build_info()
    assert {"isa", "available_isas", "openmp", "threads", "compiler"} <= set(info)
    assert info["isa"] == isa
    assert "baseline" in info["available_isas"]
    assert info["threads"] >= 1


def test_threads_follow_threadpoolctl():
    with threadpool_limits(1, user_api="openmp"):
        assert fastrbf.build_info()["threads"] == 1


@pytest.mark.parametrize("name", ["OMP_NUM_THREADS", "OMP_THREAD_LIMIT"])
def test_threads_follow_the_environment(name, run_python):
    run_python("import fastrbf; assert fastrbf.build_info()['threads'] == 1", **{name: "1"})


@pytest.mark.parametrize("name", AVAILABLE)
def test_the_environment_forces_an_instruction_set(name, run_python):
    assert run_python(PRINT_ISA, FASTRBF_ISA=name).stdout.strip() == name


@pytest.mark.parametrize("name", sorted({"avx512", "avx2", "abacus"} - set(AVAILABLE)))
def test_an_unavailable_instruction_set_is_a_clear_error(name, run_python):
    done = run_python(PRINT_ISA, check=False, FASTRBF_ISA=name)
    assert done.returncode == 1
    assert all(word in done.stderr.splitlines()[-1] for word in ("FASTRBF_ISA", name))


def test_subnormals_survive_the_import(run_python):
    run_python("import sys, fastrbf; assert sys.float_info.min / 2 != 0")


def test_subnormals_survive_the_kernels(isa, dtype):
    net, y = twins.network(3000, 7, 130, 2, dtype), twins.labels("one-hot", 3000, 2)
    for kernel, arguments in [
        (fastrbf.sqdist, net[:2]),
        (fastrbf.gaussian, (net.X, 1)),
        (fastrbf.activations, net[:3]),
        (fastrbf.forward, net),
        (fastrbf.backward, (*net[:4], y)),
        (fastrbf.loss_and_grad, (net.X, y, *net[1:])),
    ]:
        kernel(*arguments)
        assert sys.float_info.min / 2 != 0, kernel


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
@pytest.mark.parametrize(
    ("shape", "call", "threads"),
    [
        ((1_000_000, 2), "forward(X, X[:1000], 1.0, X[:1000, 0])", "2"),
        ((20_000, 2), "loss_and_grad(X, X, X[:3600], 1.0, X[:3600], loss='squared')", "8"),
        ((2000, 7000), "sqdist(X, X[:2])", "8"),
    ],
)
def test_scratch_memory_is_small(shape, call, threads, run_python):
    code = f"""
        from pathlib import Path
        import numpy as np
        import fastrbf

        def peak():
            return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])

        X = np.random.default_rng(0).random({shape}, np.float32)
        before = peak()
        result = fastrbf.{call}
        assert peak() - before - getattr(result, "nbytes", 0) < 16e6, peak() - before
    """
    run_python(code, OMP_NUM_THREADS=threads)


@pytest.mark.slow
def test_an_output_of_more_than_2_to_the_31_entries():
    X = np.arange(46342, dtype=np.float32)[:, None]
    D = fastrbf.sqdist(X, X + 3)
    assert D[-1, -1] == 9
    twins.assert_close(D[-1:], twins.sqdist(X[-1:], X + 3), np.float32, relative=True)
    fastrbf.gaussian(D, 0.125, out=D)
    twins.assert_close(D[-1, -1], np.exp(-9 / 8), np.float32)
