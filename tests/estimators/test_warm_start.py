"""Training that goes on from a fitted model must learn, and must not undo it."""

import numpy as np
import pytest
from sklearn import neural_network
from sklearn.exceptions import ConvergenceWarning

from fastrbf import MLPClassifier, MLPRegressor, RBFClassifier, RBFRegressor, load, save
from fastrbf._training.data import Data

X = np.random.default_rng(0).normal(size=(120, 3))
y = np.sin(X[:, 0]) + X[:, 1]


def test_short_warm_fits_keep_and_build_a_model():
    whole = RBFRegressor(random_state=0, warm_start=True).fit(X, y).set_params(max_iter=1)
    whole.loss_curve_ = []
    assert min(whole.fit(X, y).score(X, y) for _ in range(3)) > 0.99
    assert whole.set_params(max_iter=100).fit(X, -y).score(X, -y) > 0.99
    stepwise = RBFRegressor(random_state=0, warm_start=True, max_iter=1)
    for _ in range(60):
        stepwise.fit(X, y)
    assert stepwise.score(X, y) > 0.99


@pytest.mark.parametrize(
    "options",
    [{"n_centers": 20, "solver": "lstsq"}, {"centers": "all", "solver": "lstsq", "alpha": 0}],
    ids=str,
)
def test_adam_goes_on_gently_from_least_squares(options):
    model = RBFRegressor(random_state=0, **options).fit(X, y).set_params(solver="adam")
    assert min(model.partial_fit(X, y).score(X, y) for _ in range(5)) > 0.95
    assert model.set_params(alpha="auto", warm_start=True).fit(X, -y).score(X, -y) > 0.95


@pytest.mark.parametrize(
    ("first", "then"), [({"n_centers": 8}, {"n_centers": 30}), ({"centers": "all"}, {})], ids=str
)
def test_a_warm_fit_cannot_change_the_number_of_centres(first, then):
    model = RBFRegressor(solver="lstsq", warm_start=True, **first).fit(X[:50], y[:50])
    with pytest.raises(ValueError, match=r"centers.*warm_start"):
        model.set_params(**then).fit(X, y)


def test_a_young_stream_keeps_assigned_centres():
    model = RBFRegressor(4, learn_centers=False, random_state=0).partial_fit(X[:10], y[:10])
    model.centers_ = X[-4:].copy()
    np.testing.assert_array_equal(model.partial_fit(X, y).centers_, X[-4:])


def test_a_short_last_batch_is_penalised_as_in_scikit_learn():
    options = {"alpha": 1.0, "batch_size": 50, "shuffle": False, "max_iter": 5, "warm_start": True}
    options |= {"random_state": 0, "epsilon": 1e-14}  # scikit-learn adds it at another place
    ours = MLPRegressor((6,), input_map=None, dtype="float64", **options).fit(X, y)
    theirs = neural_network.MLPRegressor(hidden_layer_sizes=(6,), **options)
    with pytest.warns(ConvergenceWarning):
        theirs.fit(X, y)
        ours.coefs_ = [weights.copy() for weights in theirs.coefs_]
        ours.intercepts_ = [bias.copy() for bias in theirs.intercepts_]
        theirs.fit(X, y)
    np.testing.assert_allclose(ours.fit(X, y).coefs_[0], theirs.coefs_[0], atol=1e-6)


@pytest.mark.parametrize("kind", [RBFClassifier, MLPClassifier])
def test_a_stream_counts_repeated_rows(kind):
    rng = np.random.default_rng(0)
    bits = rng.integers(2, size=(2010, 2))
    labels = bits[:, 0] ^ (rng.uniform(size=len(bits)) < 0.1)
    model = kind(random_state=0).partial_fit(bits[:10], labels[:10], classes=[0, 1])
    assert model.partial_fit(bits[10:], labels[10:]).score(bits, bits[:, 0]) == 1


def test_a_large_batch_after_a_small_one_gets_its_pass(monkeypatch):
    rows = np.random.default_rng(0).normal(size=(20_000, 2))
    model = RBFRegressor(8, random_state=0).partial_fit(rows[:10], 1000 + rows[:10, 0])
    passes, epoch = [], Data.adam_epoch
    monkeypatch.setattr(Data, "adam_epoch", lambda d, *a: passes.append(d.n_rows) or epoch(d, *a))
    assert model.partial_fit(rows, 1000 + rows[:, 0]).n_iter_ == 2
    assert passes.count(len(rows)) == 1
    assert model.score(rows, 1000 + rows[:, 0]) > 0.9


def test_a_young_stream_keeps_assigned_weights():
    model = MLPRegressor(4, random_state=0).partial_fit(X[:10], y[:10])
    model.coefs_[0][:] = 7
    np.testing.assert_allclose(model.partial_fit(X, y).coefs_[0], 7, atol=0.01)


def test_a_feature_can_begin_to_vary_late():
    rows = np.random.default_rng(0).normal(size=(3000, 2)) * [1, 1000]
    model = RBFRegressor(32, random_state=0).partial_fit(rows * [1, 0], rows[:, 0])
    target = rows[:, 0] + rows[:, 1] / 1000
    for _ in range(10):
        model.partial_fit(rows, target)
    assert model.score(rows, target) > 0.95


@pytest.mark.parametrize("mapped_too", [False, True])
@pytest.mark.parametrize("units", [slice(None, None, -1), slice(1, None)], ids=["flip", "prune"])
def test_centres_that_were_not_moved_keep_their_trained_places(units, mapped_too):
    model = RBFRegressor(20, random_state=0).fit(X, y)
    trained = model.mapped_centers_[units].copy()
    for name in ["centers_", "beta_", "weights_", *["mapped_centers_"] * mapped_too]:
        setattr(model, name, getattr(model, name)[units].copy())
    model.centers_[0] = X[0]
    trained[0] = model.map_inputs(X[:1])
    model.set_params(n_centers="auto", learning_rate_init=1e-12).partial_fit(X, y)
    np.testing.assert_allclose(model.mapped_centers_, trained, atol=1e-5)


@pytest.mark.parametrize("kind", [RBFRegressor, MLPRegressor])
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_a_checkpoint_goes_on_as_the_model_does(kind, method, tmp_path):
    model = kind(max_iter=3, random_state=0, callback=lambda m: save(m, tmp_path / "model"))
    getattr(model, method)(X[:5], y[:5])
    copy = load(tmp_path / "model").partial_fit(X, y)
    np.testing.assert_array_equal(copy.predict(X), model.partial_fit(X, y).predict(X))


def test_classes_can_be_renamed_in_any_order():
    names, codes = np.array(["low", "mid", "high"]), np.digitize(y, [-0.5, 0.5])
    model = RBFClassifier(random_state=0, warm_start=True, max_iter=30).fit(X, codes)
    model.classes_ = names
    codes = 2 - codes  # so that training has something to learn
    assert model.fit(X, names[codes]).score(X, names[codes]) > 0.9
    assert model.partial_fit(X, names[codes], classes=names).score(X, names[codes]) > 0.9


@pytest.mark.parametrize("options", [{"centers": "all"}, {"n_centers": len(X)}], ids=str)
def test_a_warm_fit_allows_for_the_rows_held_out(options):
    model = RBFRegressor(early_stopping=True, warm_start=True, max_iter=2, **options)
    assert model.fit(X, y).fit(X, y).n_iter_ == 4


@pytest.mark.parametrize("kind", [RBFRegressor, MLPRegressor])
def test_a_warm_fit_keeps_the_precision_and_the_map(kind):
    model = kind(4, solver="lbfgs", max_iter=2, warm_start=True).fit(X, y)
    assert model.set_params(solver="adam").fit(X, y).map_inputs(X).dtype == np.float64
    with pytest.raises(ValueError, match="input_map=None contradicts warm_start"):
        model.set_params(input_map=None).fit(X, y)


@pytest.mark.parametrize("normalize", [False, True])
def test_a_stream_keeps_what_a_line_search_found_and_learns_more(normalize):
    X = np.random.default_rng(0).normal(size=(1000, 6))
    y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2]
    model = RBFRegressor(40, normalize=normalize, solver="lbfgs", random_state=0).fit(X, y)
    before = model.score(X, y)
    assert model.set_params(solver="adam").partial_fit(X, y).score(X, y) > before - 0.01
    for _ in range(30):
        model.partial_fit(X, y + X[:, 3] / 2)
    assert np.corrcoef(model.predict(X) - y, X[:, 3])[0, 1] > 0.5
