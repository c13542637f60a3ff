"""Threads, processes, signals and memory."""

import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import joblib
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from fastrbf import GRNNRegressor, MLPRegressor, RBFRegressor
from fastrbf._core import engines
from fastrbf._core.threads import thread_cap

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's memory accounts")
each_model = pytest.mark.parametrize(
    "model",
    [
        RBFRegressor(64, max_iter=3, random_state=0),
        RBFRegressor(64, solver="lbfgs", max_iter=3, random_state=0),
        RBFRegressor(32, solver="lstsq", random_state=0),
        MLPRegressor(max_iter=3, random_state=0),
        GRNNRegressor(),
    ],
    ids=lambda model: type(model).__name__ + getattr(model, "solver", ""),
)

START = """
    import os, signal, sys, threading
    import numpy as np
    import fastrbf
    from fastrbf import GRNNRegressor, RBFClassifier, RBFRegressor

    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 8))
    y = X[:, 0] > 0

    def fit():
        return RBFClassifier(64, max_iter=3, random_state=0).fit(X, y).predict_proba(X)

    def megabytes(account):
        with open("/proc/self/status") as status:
            return next(int(line.split()[1]) for line in status if account in line) / 1024

    def peak_growth(call):
        with open("/proc/self/clear_refs", "w") as reset:
            reset.write("5")
        before = megabytes("VmRSS")
        call()
        return megabytes("VmHWM") - before
"""


@each_model
@pytest.mark.parametrize("threads", [1, 2])
def test_a_fit_repeats_bit_for_bit(digits, model, threads):
    X, y = digits
    with threadpool_limits(threads):
        first, second = (clone(model).fit(X, y) for _ in range(2))
        predicted = first.predict(X)
    assert_array_equal(second.predict(X), predicted)
    assert_array_equal(second.predict(X[5:6]), predicted[5:6])


@each_model
def test_one_cpu_at_a_time_gives_the_same_bits(digits, model):
    results = []
    for seconds in (1000, 0):
        for engine in engines.values():
            engine.restrain(seconds)
        with threadpool_limits(2, "openmp"):
            results.append(clone(model).fit(*digits).predict(digits[0]))
    assert_array_equal(*results)


@each_model
def test_python_threads_predict_from_one_model(wave, model):
    X, y = wave
    model = clone(model).fit(X, y)
    expected = model.predict(X)
    with ThreadPoolExecutor(8) as pool:
        for predicted in pool.map(lambda rows: model.predict(X[:rows]), range(1, 300)):
            assert_array_equal(predicted, expected[: len(predicted)])


def test_overlapping_fits_agree(wave):
    def fit(_):
        return RBFRegressor(16, max_iter=20, random_state=0).fit(*wave).loss_

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(fit, range(8)))) == 1


def test_overlapping_fits_give_blas_its_threads_back(run_python):
    code = """
    from concurrent.futures import ThreadPoolExecutor
    from threadpoolctl import threadpool_info

    before = threadpool_info()
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda steps: RBFClassifier(8, max_iter=steps).fit(X, y), [1, 9, 3] * 4))
    assert threadpool_info() == before
    """
    run_python(START + code, OPENBLAS_NUM_THREADS="2")


@each_model
def test_a_memory_mapped_model_predicts_and_trains_on(wave, model, tmp_path):
    X, y = wave
    X.flags.writeable = y.flags.writeable = False
    model = clone(model).fit(X, y)
    joblib.dump(model, tmp_path / "model")
    mapped = joblib.load(tmp_path / "model", mmap_mode="r")
    assert_array_equal(mapped.predict(X), model.predict(X))
    if hasattr(model, "partial_fit"):
        assert_array_equal(mapped.partial_fit(X, y).predict(X), model.partial_fit(X, y).predict(X))


@pytest.mark.parametrize(
    ("files", "cap"),
    [
        ({"cpu.max": "100000 100000\n"}, 1),
        ({"cpu.max": "150000 100000\n"}, 2),
        ({"cpu.max": "max 100000\n"}, 0),
        ({"cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 0),
        ({}, 0),
        ({"cpu.max": ""}, 0),
        ({"job/cpu.max": "300000 100000\n", "job/step/cpu.max": "max 100000\n"}, 3),
        ({"other/cpu.max": "100000 100000\n"}, 0),
        ({"cpu/old/cpu.cfs_quota_us": "200000\n", "cpu/old/cpu.cfs_period_us": "100000\n"}, 2),
    ],
)
def test_a_containers_quota_caps_the_threads(files, cap, tmp_path, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in {**files, "proc/self/cgroup": "3:cpu,cpuacct:/old\n0::/job/step\n"}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert thread_cap(tmp_path) == cap


@pytest.mark.skipif(sys.platform == "win32", reason="forks")
def test_fork(run_python):
    code = """
    expected = fit()
    child = os.fork()
    signal.alarm(100)  # ends a hang
    same = np.array_equal(fit(), expected)
    if child == 0:
        os._exit(not same)
    assert same and os.waitpid(child, 0)[1] == 0
    assert os.environ["KMP_INIT_AT_FORK"] == "FALSE"  # as scikit-learn leaves it
    """
    run_python(START + code, OMP_NUM_THREADS="2", KMP_INIT_AT_FORK="FALSE")


def test_subnormals_and_ctrl_c(run_python):
    code = """
    import faulthandler

    expected = fit()
    assert sys.float_info.min / 2 != 0

    faulthandler.dump_traceback_later(100, exit=True)  # each call below would run for far longer
    signal.signal(signal.SIGINT, signal.default_int_handler)
    many = np.broadcast_to(X[0], (5_000_000, 8))
    model = RBFClassifier(64, max_iter=3, random_state=0).fit(X, y)
    for call in (
        lambda: model.set_params(max_iter=10**8).fit(X, y),
        lambda: fastrbf.forward(many, many[:500_000], 1.0, many[:500_000, 0]),
    ):
        threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
        try:
            call()
        except KeyboardInterrupt:
            print("interrupted")
    assert np.array_equal(model.predict_proba(X), expected)
    """
    assert run_python(START + code, OMP_NUM_THREADS="2").stdout.count("interrupted") == 2


@pytest.mark.skipif(find_spec("torch") is None, reason="needs PyTorch")
@pytest.mark.parametrize("order", ["torch, fastrbf", "fastrbf, torch"])
def test_beside_pytorch(run_python, order):
    code = """
    expected = fit()
    assert (torch.ones(500, 500) @ torch.ones(500, 500)).mean() == 500
    assert np.array_equal(fit(), expected)
    """
    run_python(f"    import {order}" + START + code, OMP_NUM_THREADS="2")


@linux_only
def test_memory_is_flat(run_python):
    code = """
    model, row = RBFClassifier(16, max_iter=3).fit(X, y), X[:1]
    model.predict(X)
    assert peak_growth(lambda: all(len(model.predict(row)) for _ in range(100_000))) < 1
    """
    run_python(START + code, OMP_NUM_THREADS="1")


@linux_only
def test_running_out_of_memory_is_an_error(run_python):
    code = """
    import resource

    model = RBFClassifier(16, max_iter=3).fit(X, y)
    expected = model.predict(X)
    limit = int(megabytes("VmSize") + 300) << 20
    resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
    for call in (
        lambda: model.set_params(centers="grid", n_centers=10**7).fit(X, y),
        lambda: fastrbf.MLPClassifier((2 * 10**6,)).fit(X[:, :1], y),  # in the core's scratch
    ):
        try:
            call()
        except MemoryError:
            print("refused")
    assert np.array_equal(model.predict(X), expected)
    """
    assert run_python(START + code, OMP_NUM_THREADS="1").stdout.count("refused") == 2


@linux_only
def test_large_data_is_read_in_place(run_python):
    code = """
    fit()
    big = np.asfortranarray(rng.integers(256, size=(250_000, 50)))  # 100 MB
    labels = big[:, 0] > 127
    for model in RBFClassifier(8, max_iter=1), RBFRegressor(8, max_iter=1, early_stopping=True):
        growth = peak_growth(lambda: model.fit(big, labels).predict(big))
        assert growth < 70, (model, growth)

    rows = rng.normal(size=(1_000_000, 2))
    model = RBFRegressor(1000, max_iter=1).fit(X[:, :2], y)
    assert peak_growth(lambda: model.predict(rows)) < 8 + 64
    rows = rows[:20_000]
    assert peak_growth(lambda: GRNNRegressor().fit(rows, rows[:, 0]).predict(rows)) < 64
    """
    run_python(START + code, OMP_NUM_THREADS="1")
