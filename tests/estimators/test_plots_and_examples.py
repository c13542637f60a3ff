import runpy
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError

from fastrbf import MLPClassifier, PNNClassifier, RBFClassifier, RBFRegressor
from fastrbf.plot import decision_regions, feature_importances, loss_curve

matplotlib.use("agg")
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_loss_curve(iris):
    model = RBFClassifier(8, max_iter=5, early_stopping=True, warm_start=True, random_state=0)
    ax = plt.subplots()[1]
    assert loss_curve(model.fit(*iris).fit(*iris), ax) is ax
    assert_array_equal(ax.lines[0].get_ydata(), model.loss_curve_)
    assert_array_equal(ax.lines[1].get_data(), [range(6, 11), model.validation_loss_curve_])


def test_feature_importances():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 3)), columns=["$a$", "b", "c"])
    model = RBFRegressor(random_state=0).fit(X, X["$a$"] + 2 * X["c"])
    assert_allclose(model.feature_importances_, [0.2, 0, 0.8], atol=0.05)
    ax = feature_importances(model, most=2)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["$a$", "c"]
    assert_array_equal([bar.get_width() for bar in ax.patches], model.feature_importances_[::2])


def test_each_row_lies_on_the_colour_of_its_predicted_class(iris):
    X = pd.DataFrame(iris[0][:, 2:], columns=["length", "width"])
    model = RBFClassifier(8, random_state=0).fit(X, np.array(["c", "a", "b"])[iris[1]])
    ax = decision_regions(model, X, model.predict(X))
    *classes, centres = ax.collections
    assert_array_equal(centres.get_offsets(), model.centers_)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("length", "width")
    assert [text.get_text() for text in ax.get_legend().texts] == ["a", "b", "c", "centres"]
    pixels, (left, right, bottom, top) = ax.images[0].get_array(), ax.images[0].get_extent()
    for dots in classes:
        place = (dots.get_offsets().mean(axis=0) - [left, bottom]) / [right - left, top - bottom]
        column, row = (place * len(pixels)).astype(int)
        assert_allclose(pixels[row, column, :3] / 255, dots.get_facecolor()[0, :3])


def test_a_regressor_and_a_model_without_centres(wave):
    X, y = wave
    ax = decision_regions(RBFRegressor(30, solver="lstsq", random_state=0).fit(X, y), X, y)
    assert ax.images[0].get_array().max() == pytest.approx(y.max(), abs=1)
    ax = decision_regions(MLPClassifier(4, max_iter=2, random_state=0).fit(X, y > 100), X)
    assert len(ax.collections) == 1


def test_what_cannot_be_plotted(iris):
    X, y = iris
    with pytest.raises(NotFittedError):
        loss_curve(RBFClassifier())
    with pytest.raises(ValueError, match="loss_curve_"):
        loss_curve(PNNClassifier().fit(X, y))
    with pytest.raises(ValueError, match="needs two"):
        decision_regions(PNNClassifier().fit(X, y), X)
    with pytest.raises(ValueError, match="needs one"):
        decision_regions(RBFRegressor(4, max_iter=1).fit(X[:, :2], X), X[:, :2])
    assert not plt.get_fignums()


@pytest.mark.parametrize(
    ("name", "output"),
    [
        ("quickstart", "accuracy: 0.9"),
        ("classic_rbf", "accuracy: 1.000"),
        ("intervals", "all: 0.8"),
        ("xor", "accuracy: 1.000"),
        ("bayesian_optimization", "least of 40 runs: 0.39"),
        ("surrogate", "true value there: 0.398"),
    ],
)
def test_example(name, output, capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / f"{name}.py"), run_name="__main__")
    assert output in capsys.readouterr().out


def test_regions_refuse_other_columns_and_other_labels(iris):
    X = pd.DataFrame(iris[0][:, 2:], columns=["length", "width"])
    model = RBFClassifier(4, max_iter=2).fit(X, np.array(["c", "a", "b"])[iris[1]])
    with pytest.raises(ValueError, match="X has the columns"):
        decision_regions(model, X[["width", "length"]])
    with pytest.raises(ValueError, match=r"not in classes_: \[0, 1, 2\]"):
        decision_regions(model, X, iris[1])
