"""On a cluster of worker processes."""

import os
import pickle
import threading

import dask.array as da
import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster, wait
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import fastrbf
from fastrbf import RBFClassifier, RBFRegressor
from fastrbf._cluster.chunks import Chunks


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def sorted_chunks(n_rows):
    """Made on the workers; each of the six chunks has one class."""
    y = da.arange(n_rows, chunks=n_rows // 6) // (n_rows // 3)
    noise = da.random.default_rng(0).normal(size=(n_rows, 8), chunks=(n_rows // 6, 8))
    return noise + y[:, None], y


def test_adam_and_predict(client):
    X, y = sorted_chunks(30_000)
    lock = threading.Lock()  # a callback stays here, so it need not be picklable
    local = RBFClassifier(32, random_state=0)
    remote = fastrbf.dask.fit(clone(local).set_params(callback=lambda _: lock.locked()), X, y)
    predicted = fastrbf.dask.predict(remote, X).compute()
    X, y = da.compute(X, y)
    assert_array_equal(predicted, remote.predict(X))
    assert np.mean(predicted != y) <= 1.1 * (1 - local.fit(X, y).score(X, y))


def test_the_rows_stay_on_the_workers(client, monkeypatch):
    def sent_by_workers():
        sent = client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total)
        return sum(sent.values())

    def counting_gather(futures):
        results = gather(futures)
        arrived.append(len(pickle.dumps(results)))
        return results

    X, y = client.persist(sorted_chunks(600_000))
    wait([X, y])
    arrived, gather, before = [], client.gather, sent_by_workers()
    monkeypatch.setattr(client, "gather", counting_gather)
    fastrbf.dask.fit(RBFClassifier(8, solver="gd", max_iter=10), X, y)
    assert 0 < sum(arrived) < X.nbytes / 10
    assert sent_by_workers() - before < X.nbytes / 6  # less than any one chunk


@pytest.mark.parametrize("kind", [RBFClassifier, RBFRegressor])
def test_chunks_can_move_between_workers(client, kind, monkeypatch):
    """Each task is sent to a worker at random, which fetches the arrays at odd addresses."""

    def anywhere(self, function, *each):
        futures = [
            client.submit(function, *arguments, pure=False, workers=[rng.choice(workers)])
            for arguments in zip(self.items, *each, strict=True)
        ]
        return Chunks(futures, client, self.threads)

    rng, workers = np.random.default_rng(0), list(client.nthreads())
    monkeypatch.setattr(Chunks, "map", anywhere)
    (X, y), local = sorted_chunks(30_006), kind(12, solver="lbfgs", max_iter=3, random_state=0)
    remote = fastrbf.dask.fit(clone(local), X, y, sample_weight=y + 1.0)
    assert_allclose(remote.loss_curve_, local.fit(*da.compute(X, y, y + 1.0)).loss_curve_)


def test_a_worker_s_error_reaches_the_caller(client):
    X, y = sorted_chunks(600)
    with pytest.raises(ValueError, match="infinity"):
        fastrbf.dask.fit(RBFClassifier(), X * np.inf, y)


def test_a_worker_is_killed_in_mid_fit(client):
    def kill_a_worker(model):
        if model.n_iter_ == 3:
            holder = next(worker for worker, keys in client.has_what().items() if len(keys) > 1)
            killed.append(client.run(os.getpid)[holder])
            psutil.Process(killed[0]).kill()

    X, y = sorted_chunks(30_000)
    killed, local = [], RBFClassifier(12, solver="lbfgs", max_iter=8, random_state=0)
    remote = fastrbf.dask.fit(clone(local).set_params(callback=kill_a_worker), X, y)
    assert killed and killed[0] not in client.run(os.getpid).values()
    assert_allclose(remote.loss_curve_, local.fit(*da.compute(X, y)).loss_curve_, rtol=1e-8)
