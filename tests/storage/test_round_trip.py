import errno
import os
import pickle
import stat

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal, assert_equal
from sklearn.base import is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

import fastrbf
from fastrbf import (
    GRNNRegressor,
    MLPClassifier,
    MLPRegressor,
    PNNClassifier,
    RBFClassifier,
    RBFFeatures,
    RBFRegressor,
)

X = np.random.default_rng(0).normal(size=(90, 3))
LABELS = np.digitize(X[:, 0], [-0.5, 0.5])
VALUES = np.sin(X[:, 0])


@pytest.fixture
def reloaded(tmp_path):
    def round_trip(model):
        fastrbf.save(model, tmp_path / "model")
        return fastrbf.load(str(tmp_path / "model"))

    return round_trip


def assert_same(first, second):
    """Equal in value, type, dtype and shape, all the way down."""
    assert type(first) is type(second)
    if isinstance(first, dict):
        assert_same(sorted(first, key=repr), sorted(second, key=repr))
        for key in first:
            assert_same(first[key], second[key])
    elif isinstance(first, list | tuple):
        for pair in zip(first, second, strict=True):
            assert_same(*pair)
    elif isinstance(first, np.ndarray):
        assert_array_equal(first, second, strict=True)
    else:
        assert first == second


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (RBFClassifier(8, max_iter=3), LABELS),
        (RBFClassifier(8, max_iter=3, early_stopping=True, normalize=True), LABELS > 0),
        (RBFClassifier(8, solver="lstsq", class_weight={0: 2, np.int64(1): 0.5}), LABELS),
        (RBFRegressor(8, max_iter=3, dtype=np.float64, n_iter_no_change=np.inf), VALUES),
        (RBFRegressor(centers=X[:5], beta=[1, 2, 3, 4, 5], solver="gd", max_iter=3), X),
        (RBFRegressor(np.int8(4), beta=np.float32(2), solver="cg", max_iter=3), X[:, :1]),
        (RBFRegressor(centers="all", solver="lstsq", alpha=0, input_map=None), VALUES),
        (MLPClassifier((4, 3), max_iter=3, dtype=np.dtype("float32")), LABELS),
        (MLPClassifier(4, max_iter=3), LABELS > 0),
        (MLPClassifier([4], max_iter=3), X[:, :2] > 0),
        (MLPRegressor((), solver="lbfgs", max_iter=3, input_map=None), X),
        (RBFFeatures(5, beta=np.ones((1, 3))), None),
        (PNNClassifier(priors=(0.2, 0.3, 0.5)), LABELS),
        (GRNNRegressor(1), VALUES),
        (GRNNRegressor(), X),
    ],
)
def test_everything_comes_back(model, y, reloaded):
    copy = reloaded(model.fit(X, y))
    assert type(copy) is type(model)
    assert_same(copy.__getstate__(), model.__getstate__())
    assert_same(pickle.loads(pickle.dumps(model)).__getstate__(), copy.__getstate__())
    assert b"fastrbf." not in pickle.dumps(model)
    for method in ("predict", "predict_proba", "transform"):
        if hasattr(model, method):
            assert_same(getattr(copy, method)(X), getattr(model, method)(X))


@pytest.mark.parametrize(
    "names",
    [
        np.array(["1", "zwölf", ""]),
        np.array(["a", "b\0", "c"], object),
        np.array([True, False, True]),
        np.array([-1.0, 0.0, 7.0], np.float32),
        np.array([0, 2**63, 2**64 - 1], np.uint64),
        np.array(["2020-01-01", "2021-01-01", "2022-01-01"], "datetime64[D]"),
    ],
    ids=lambda names: str(names.dtype),
)
def test_labels(names, reloaded):
    model = RBFClassifier(6, max_iter=2).fit(X, names[LABELS])
    assert_same(reloaded(model).predict(X), model.predict(X))


def test_feature_names_and_frames(reloaded):
    frame = pd.DataFrame(X, columns=["a", "größe", "1"])
    model = RBFFeatures(centers=frame[:4]).set_output(transform="pandas").fit(frame)
    copy = reloaded(model)
    assert_same(copy.feature_names_in_, model.feature_names_in_)
    assert copy.transform(frame).equals(model.transform(frame))
    with pytest.raises(ValueError, match="feature names"):
        copy.transform(frame[["1", "a", "größe"]])


def test_a_projecting_map(reloaded):
    wide = np.random.default_rng(0).normal(size=(200, 150))
    model = RBFRegressor(4, max_iter=1).fit(wide, wide[:, 0])
    assert_same(reloaded(model).__getstate__(), model.__getstate__())


@pytest.mark.parametrize("kind", [RBFClassifier, RBFRegressor, MLPClassifier, MLPRegressor])
def test_a_young_stream_goes_on(kind, reloaded):
    straight, resumed = kind(max_iter=3, random_state=0), kind(max_iter=3, random_state=0)
    y, classes = (LABELS, [0, 1, 2]) if is_classifier(straight) else (VALUES, None)
    for rows in np.array_split(np.arange(len(X)), 9):
        straight.partial_fit(X[rows], y[rows], classes=classes)
        resumed = reloaded(resumed.partial_fit(X[rows], y[rows], classes=classes))
    assert_same(resumed.__getstate__(), straight.__getstate__())


@pytest.mark.parametrize(
    "source",
    [
        np.random.RandomState(0),
        np.random.RandomState(np.random.PCG64(0)),
        np.random.default_rng(0),
        np.random.Generator(np.random.Philox(0)),
        np.random.Generator(np.random.SFC64(0)),
    ],
)
def test_warm_start_goes_on_with_the_same_random_numbers(source, reloaded):
    model = RBFRegressor(8, max_iter=2, batch_size=16, warm_start=True, random_state=source)
    copy = reloaded(model.fit(X, VALUES))
    assert_equal(copy.fit(X, VALUES).predict(X), model.fit(X, VALUES).predict(X))


def test_a_callback_can_save_checkpoints_and_is_dropped(reloaded):
    copies = []
    model = RBFRegressor(8, max_iter=3, callback=lambda model: copies.append(reloaded(model)))
    model.fit(X, VALUES)
    assert [copy.n_iter_ for copy in copies] == [1, 2, 3]
    assert copies[0].callback is None and model.callback is not None
    assert_equal(copies[-1].predict(X), model.predict(X))
    copies[0].partial_fit(X, VALUES)


def test_what_cannot_be_saved(tmp_path):
    class Subclass(GRNNRegressor):
        pass

    path = tmp_path / "model"
    with pytest.raises(NotFittedError):
        fastrbf.save(RBFRegressor(), path)
    for foreign in (make_pipeline(GRNNRegressor()), Subclass().fit(X, VALUES), "model"):
        with pytest.raises(TypeError, match="must be one of fastrbf's"):
            fastrbf.save(foreign, path)
    with pytest.raises(TypeError, match=r"spread .* not plain data"):
        fastrbf.save(GRNNRegressor().fit(X, VALUES).set_params(spread=print), path)
    model = GRNNRegressor().fit(X, VALUES)
    model.beta_ = -1.0
    with pytest.raises(ValueError, match="beta_ must be positive"):
        fastrbf.save(model, path)
    assert not list(tmp_path.iterdir())


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def full_disk(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "model"
    path.write_bytes(b"old")
    monkeypatch.setattr(np.lib.format, "write_array", full_disk)
    with pytest.raises(OSError, match="No space"):
        fastrbf.save(GRNNRegressor().fit(X, VALUES), path)
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == b"old"


def test_missing_paths_are_named(tmp_path):
    path = tmp_path / "nowhere" / "model"
    for call in (fastrbf.load, lambda path: fastrbf.save(GRNNRegressor().fit(X, VALUES), path)):
        with pytest.raises(FileNotFoundError) as caught:
            call(path)
        assert caught.value.filename == str(path)


@pytest.mark.skipif(os.name != "posix", reason="modes and links")
def test_modes_and_links_behave_as_with_open(tmp_path):
    model, path, link = GRNNRegressor().fit(X, VALUES), tmp_path / "model", tmp_path / "link"
    fastrbf.save(model, path)
    (tmp_path / "plain").touch()
    assert path.stat().st_mode == (tmp_path / "plain").stat().st_mode
    first = path.read_bytes()
    path.chmod(0o640)
    link.symlink_to(path)
    fastrbf.save(model, link)
    assert link.is_symlink() and stat.S_IMODE(path.stat().st_mode) == 0o640
    assert path.read_bytes() == first


def test_checkpoints_inside_a_pipeline(reloaded):
    copies = []
    model = RBFRegressor(4, max_iter=2, callback=lambda model: copies.append(reloaded(model)))
    make_pipeline(model).fit(X, VALUES)
    assert_equal(copies[-1].predict(X), model.predict(X))


@pytest.mark.skipif(os.name != "posix", reason="pipes and modes")
def test_only_a_writable_regular_file_is_replaced(tmp_path, monkeypatch):
    model = GRNNRegressor().fit(X, VALUES)
    os.mkfifo(pipe := tmp_path / "pipe")
    with pytest.raises(OSError, match="regular file"):
        fastrbf.save(model, pipe)
    assert stat.S_ISFIFO(pipe.stat().st_mode)
    (protected := tmp_path / "protected").write_bytes(b"old")
    monkeypatch.setattr(os, "access", lambda *_: False)  # root may write to any file
    with pytest.raises(PermissionError):
        fastrbf.save(model, protected)
    assert protected.read_bytes() == b"old"


@pytest.mark.parametrize("kind", ["RBFRegressor", "MLPRegressor", "GPRegressor", "RBFInterpolator"])
def test_a_pickle_whose_buffers_are_misaligned(kind):
    X = np.random.default_rng(0).normal(size=(40, 2))
    make, y, buffers = getattr(fastrbf, kind), X[:, 0] ** 2, []
    model = make(X, y) if kind == "RBFInterpolator" else make().fit(X, y)
    data = pickle.dumps(model, 5, buffer_callback=buffers.append)
    copy = pickle.loads(data, buffers=[memoryview(b" " + bytes(b.raw()))[1:] for b in buffers])
    assert np.array_equal(*(getattr(each, "predict", each)(X) for each in (model, copy)))
