"""The search on held-out rows, the user's own such rows, and the losses."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_limits

from fastrbf import RBFClassifier, RBFEnsembleRegressor, RBFRegressor, forward
from fastrbf._core import engine_for
from fastrbf._estimators.inputs import Task, training_data
from fastrbf._training.copies import observations
from fastrbf._training.search import choice
from fastrbf._training.search.folds import stratified_folds, without_copies

X = np.random.default_rng(0).uniform(-2, 2, (1200, 5))
NOISE = np.random.default_rng(1).normal(size=1200)
PROBLEMS = {
    "linear": (X[:100], X[:100] @ [1, 2, 3, 0, 0]),
    "least squares": (X[:300, :1], np.sin(40 * X[:300, 0])),
    "small": (X[:600], np.abs(X[:600, 0]) + 0.7 * NOISE[:600]),
    "large": (X, np.sin(2 * X[:, 0] * X[:, 1]) + X[:, 2] * X[:, 3]),
}


@pytest.fixture
def chosen(monkeypatch):
    names, choose = [], choice._choose

    def spy(*arguments, **options):
        names.append((result := choose(*arguments, **options))[0].name)
        return result

    monkeypatch.setattr(choice, "_choose", spy)
    return names


@pytest.mark.parametrize("name", PROBLEMS)
def test_whatever_is_chosen_has_one_form_and_trains_on(name, chosen):
    rows, y = PROBLEMS[name]
    seen = []
    model = RBFRegressor(random_state=0, callback=lambda m: seen.append(m.predict(rows)))
    predicted = model.fit(rows, y).predict(rows)
    assert chosen == [name]
    assert len(seen) == model.n_iter_
    assert_array_equal(seen[-1], predicted)
    assert model.beta_.shape == model.mapped_centers_.shape == model.centers_.shape
    parts = model.mapped_centers_, model.beta_, model.weights_, model.bias_
    assert {part.dtype.name for part in parts} == {"float32"}
    z = forward(model.map_inputs(rows), *parts)
    assert_allclose(z * model.target_scale_ + model.target_offset_, predicted, atol=1e-5)

    before = model.set_params(callback=None).score(rows, y)
    assert min(model.partial_fit(rows, y).score(rows, y) for _ in range(3)) > before - 0.03
    other = np.cos(2 * rows[:, 0])
    assert model.set_params(warm_start=True).fit(rows, y.mean() + y.std() * other) is model
    assert np.corrcoef(model.predict(rows), other)[0, 1] > 0.97


@pytest.mark.parametrize("outputs", [1, 3, 7])
def test_the_linear_candidate_is_a_line(outputs):
    slopes = np.random.default_rng(2).normal(size=(5, outputs))
    model = RBFRegressor(random_state=0).fit(X[:60], X[:60] @ slopes)
    assert_allclose(model.predict(X), X @ slopes, atol=2e-3)


@pytest.mark.parametrize(
    "options", [{"n_centers": 50}, {"alpha": 0.1}, {"solver": "adam"}], ids=str
)
def test_an_explicit_choice_is_kept_and_the_rest_are_searched(options):
    model = RBFRegressor(random_state=0, **options).fit(X[:100], NOISE[:100])
    assert model.score(X[100:], NOISE[100:]) > -0.08
    assert len(model.centers_) == 50 if "n_centers" in options else model.n_iter_ > 1


def test_copies_stay_together_and_chance_repeats_do_not():
    assert len(set(observations(X[:50].repeat(9, axis=0), NOISE[:50].repeat(9)))) == 50
    flags = X[:, :3] > 0
    assert len(set(observations(flags, flags[:, 0] ^ flags[:, 1]))) == len(X)
    model = RBFRegressor(random_state=0).fit(X[:100].repeat(5, axis=0), NOISE[:100].repeat(5))
    assert model.score(X[100:], NOISE[100:]) > -0.08


def test_every_class_stays_in_every_training_part():
    y = np.repeat([0, 1, 2, 3], [60, 3, 2, 1])
    sample = without_copies(training_data(None, Task("softmax"), None, X[:66], y, None))
    folds = stratified_folds(sample, np.random.default_rng(0))
    assert [len(set(sample.y[fold.training])) for fold in folds] == [4] * 5
    assert sorted(np.concatenate([fold.held_out_rows for fold in folds])) == list(range(65))


def test_the_choice_does_not_depend_on_the_threads(chosen):
    gains = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            gains.append(RBFRegressor(random_state=0).fit(X[:200], NOISE[:200]).predict(X))
    assert chosen[0] == chosen[1]
    assert_allclose(*gains, atol=1e-5)


def test_the_bar_shows_the_search(iris, capsys):
    RBFClassifier(verbose=True, random_state=0).fit(*iris)
    assert "search" in capsys.readouterr().err


def test_the_users_rows_decide():
    rows, y = X[:300], np.sin(3 * X[:300, 0])
    agree, contradict = (
        RBFRegressor(random_state=0).fit(
            rows, y, X_val=X[300:600], y_val=sign * np.sin(3 * X[300:600, 0])
        )
        for sign in (1, -1)
    )
    assert agree.score(rows, y) > 0.99
    assert abs(contradict.score(rows, y)) < 0.05
    model = RBFRegressor(8, max_iter=30, early_stopping=True, random_state=0)
    weights = np.arange(100) % 3
    model.fit(rows, y, X_val=X[-100:], y_val=NOISE[-100:], sample_weight_val=weights)
    misses = (model.predict(X[-100:]) - NOISE[-100:]) / model.target_scale_
    assert min(model.validation_loss_curve_) == pytest.approx(
        np.average(misses**2 / 2, weights=weights)
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"X_val": X}, "together"), ({"X_val": X[:, :2], "y_val": NOISE}, "X_val.*2 features")],
)
def test_bad_validation_rows(arguments, message):
    with pytest.raises(ValueError, match=message):
        RBFRegressor().fit(X, NOISE, **arguments)


@pytest.mark.parametrize("loss", ["squared", "absolute", "quantile", "poisson"])
def test_the_cores_losses_match_their_twins(isa, dtype, loss):
    rng, engine = np.random.default_rng(0), engine_for(np.dtype(dtype))
    y, z, weights = rng.poisson(2, (37, 2)), rng.normal(size=(37, 2)), rng.random(37)
    data = training_data(None, Task(loss, quantile=0.8), None, z, y, weights)
    network, by_z = (
        engine.Network((engine.Dense(np.eye(2, dtype=dtype)),)),
        np.empty((37, 2), dtype),
    )
    total = network.evaluate(z, data.core_targets(engine, 1), None, by_z)
    assert total == pytest.approx(
        weights @ data.losses(z), rel=1e-5 if dtype == np.float32 else 1e-12
    )
    slopes = [(data.losses(z + h) - data.losses(z - h)) / 2e-7 for h in 1e-7 * np.eye(2)]
    assert_allclose(by_z, np.transpose(slopes) * weights[:, None], atol=1e-5)


def test_an_upper_quantile_follows_log_normal_targets():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(12_000, 3))
    y = np.exp(2 * X[:, 0] + rng.normal(size=len(X)))
    model = RBFRegressor(loss="quantile", quantile=0.95, random_state=0).fit(X[:2000], y[:2000])
    large = (X[:, 0] > 2) & (np.arange(len(X)) >= 2000)
    assert np.mean(y[large] < model.predict(X[large])) > 0.75


@pytest.mark.parametrize("quantile", [0.1, 0.9])
def test_quantiles_hold_among_small_and_large_predictions(quantile):
    rng = np.random.default_rng(0)
    rows = rng.uniform(0, 2, (18_000, 2))
    y = np.exp(rows[:, 0]) * rng.lognormal(0, 0.4, 18_000)
    model = RBFRegressor(loss="quantile", quantile=quantile, random_state=0)
    below = y[9000:] < model.fit(rows[:9000], y[:9000]).predict(rows[9000:])
    for part in np.array_split(np.argsort(rows[9000:, 0]), 3):
        assert below[part].mean() == pytest.approx(quantile, abs=0.035)


def test_the_absolute_loss_ignores_outliers():
    y = np.sin(X[:, 0]) + 100 * (np.arange(1200) % 20 == 0)
    model = RBFRegressor(loss="absolute_error", random_state=0).fit(X, y)
    assert np.abs(model.predict(X) - np.sin(X[:, 0])).mean() < 0.05


@pytest.mark.parametrize("kind", [RBFRegressor, RBFEnsembleRegressor])
def test_counts(kind):
    X = np.random.default_rng(1).normal(size=(4000, 5))
    mean = np.exp(1 + np.sin(2 * X[:, 0]))
    model = kind(loss="poisson", random_state=0).fit(X, np.random.default_rng(0).poisson(mean))
    assert np.abs(np.log(model.predict(X) / mean)).mean() < 0.12
    up, down = (model.predict(X[:9] + h * np.eye(5)[0]) for h in (3e-3, -3e-3))
    assert_allclose(model.predict_gradient(X[:9])[:, 0], (up - down) / 6e-3, atol=0.03)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"loss": "poisson"}, "negative"),
        ({"loss": "quantile"}, "quantile=0.9"),
        ({"quantile": 0.9}, "pass loss='quantile'"),
        ({"loss": "quantile", "quantile": 1}, "'quantile' parameter"),
        ({"loss": "absolute_error", "solver": "lstsq"}, "contradicts loss"),
    ],
)
def test_bad_losses(options, message):
    with pytest.raises(ValueError, match=message):
        RBFRegressor(**options).fit(X, NOISE)


def test_clean_data_get_the_large_network():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(3000, 2))
    y = (rows[:, 0] * rows[:, 1] > 0) ^ (rng.random(3000) < 0.005)
    large = RBFClassifier(input_map="standard", max_iter=1).fit(rows, y)  # there is no search
    for seed in range(3):
        assert len(RBFClassifier(random_state=seed).fit(rows, y).centers_) == len(large.centers_)
