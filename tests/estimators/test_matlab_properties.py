"""What MATLAB scripts read from a network, against the formulas that those scripts use."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from fastrbf.matlab import newgrnn, newpnn, newrb, newrbe, sim

rng = np.random.default_rng(0)
P, NEW = 50 + 3 * rng.random((2, 12)), 50 + 3 * rng.random((2, 7))
T = 100 + 20 * rng.normal(size=(3, 12))


def first_layer(net):
    return np.exp(-((cdist(net.IW[0, 0], NEW.T) * net.b[0]) ** 2))


@pytest.mark.parametrize("outputs", [1, 3])
@pytest.mark.parametrize("build", [lambda P, T: newrb(P, T, 0, 0.7, 5), newrbe])
def test_linear_networks(build, outputs):
    net = build(P, T[:outputs])
    assert net.b[1].shape == (outputs, 1)
    assert_allclose(net.LW[1][0] @ first_layer(net) + net.b[1], sim(net, NEW), rtol=1e-9)


def test_grnn_holds_its_samples():
    repeated = np.r_[0:12, 0]
    net = newgrnn(P[:, repeated], T[:, repeated], 0.5)
    assert_allclose(net.IW[0][0], P.T[repeated])
    assert_allclose(net.LW[1, 0], T[:, repeated])
    assert_allclose(net.b[0], np.full((13, 1), 0.8326 / 0.5), rtol=1e-4)
    assert net.b[1].size == net.IW[1, 0].size == net.LW[0, 0].size == 0
    a = first_layer(net)
    assert_allclose(net.LW[1, 0] @ a / a.sum(axis=0), sim(net, NEW))


def test_pnn_keeps_a_class_without_samples():
    classes = np.eye(4)[:, np.tile([0, 1, 3], 4)]
    net = newpnn(P, classes, 0.5)
    assert_array_equal(net.LW[1, 0], classes)
    assert_array_equal((classes @ first_layer(net)).argmax(axis=0), sim(net, NEW).argmax(axis=0))


def test_a_change_that_would_be_lost_is_refused():
    net = newrbe(P, T)
    with pytest.raises(ValueError, match="read-only"):
        net.LW[1, 0] = 0
    with pytest.raises(ValueError, match="read-only"):
        net.b[1][0] = 0
    with pytest.raises(TypeError, match="net is"):
        sim(P, net)


def test_df_prints_the_error_of_each_smaller_network(capsys):
    errors = [np.mean((sim(newrb(P, T, 0, 1, units), P) - T) ** 2) for units in (3, 6)]
    assert not capsys.readouterr().out
    newrb(P, T, 0, 1, 7, 3.0)
    lines = np.float64(re.findall(r"neurons = (\d+), MSE = (\S+)", capsys.readouterr().out))
    assert_allclose(lines.T, [[0, 3, 6], [T.var(axis=1).mean(), *errors]], rtol=1e-5)
    with pytest.raises(ValueError, match="DF"):
        newrb(P, T, DF=0)
