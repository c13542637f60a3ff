"""Bad arguments get an error that names them; `out` is filled and nothing beside it."""

import numpy as np
import pytest

import fastrbf
import twins

PARAMETERS = {
    "sqdist": ["X", "centers"],
    "gaussian": ["sq_distances", "beta"],
    "activations": ["X", "centers", "beta"],
    "forward": ["X", "centers", "beta", "weights", "bias"],
    "backward": ["X", "centers", "beta", "weights", "grad_output"],
    "loss_and_grad": ["X", "y", "centers", "beta", "weights", "bias", "sample_weight"],
    "grid_centers": ["X", "n_centers"],
}
GOOD = twins.network(6, 3, 4, 2)._asdict() | {
    "sq_distances": np.ones((6, 4)),
    "grad_output": np.ones((6, 2)),
    "y": np.arange(6) % 2,
    "sample_weight": np.ones(6),
    "n_centers": 4,
}
WRONG_SHAPES = {
    "X": [(), (3,), (6, 3, 1)],
    "centers": [(), (3,), (4, 2), (4, 3, 1)],
    "beta": [(3,), (5,), (4, 2), (3, 4), (4, 3, 1)],
    "weights": [(), (5, 2), (2, 4), (4, 2, 1)],
    "bias": [(3,), (6, 2)],
    "grad_output": [(6,), (6, 1), (5, 2), (6, 3)],
    "y": [(), (5,), (6, 1), (6, 3), (6, 2, 1)],
    "sample_weight": [(5,), (6, 1)],
}
ARGUMENTS = [(kernel, name) for kernel, names in PARAMETERS.items() for name in names]
with_out = pytest.mark.parametrize("kernel", ["sqdist", "gaussian", "activations"])


def call(kernel, **changes):
    return getattr(fastrbf, kernel)(**{name: GOOD[name] for name in PARAMETERS[kernel]} | changes)


def refused(name):
    return pytest.raises((TypeError, ValueError), match=rf"\b{name}\b")


@pytest.mark.parametrize("kernel", PARAMETERS)
def test_the_good_arguments_pass(kernel):
    call(kernel)


@pytest.mark.parametrize(("kernel", "name"), ARGUMENTS)
def test_complex_text_and_ragged_data(kernel, name):
    good = np.asarray(GOOD[name])
    for bad in (good + 1j, good.astype(str), [[1.0, 2.0], [3.0]], {"a": 1}):
        with refused(name):
            call(kernel, **{name: bad})


@pytest.mark.parametrize(("kernel", "name"), [a for a in ARGUMENTS if a[1] in WRONG_SHAPES])
def test_wrong_shapes(kernel, name):
    for shape in WRONG_SHAPES[name]:
        with refused(name):
            call(kernel, **{name: np.ones(shape)})


@pytest.mark.parametrize("label", [-1, 2, 2**32, 0.5, np.nan, np.inf])
def test_bad_class_indices(label):
    with refused("y"):
        call("loss_and_grad", y=[0, 1, 0, 1, 0, label])


def test_unknown_loss():
    with refused("loss"):
        call("loss_and_grad", loss="hinge")


@pytest.mark.parametrize("shape", [(4,), (4, 1)], ids=str)
def test_softmax_over_one_output(shape):
    with refused("softmax"):
        call("loss_and_grad", y=np.zeros(6, int), weights=np.ones(shape), bias=None)


@pytest.mark.parametrize(("weights", "rows"), [((4,), (6, 1)), ((4, 1), (6,))], ids=str)
def test_a_vector_never_broadcasts_against_a_column(weights, rows):
    with refused("y"):
        call("loss_and_grad", y=np.ones(rows), weights=np.ones(weights), bias=None, loss="squared")
    with refused("grad_output"):
        call("backward", grad_output=np.ones(rows), weights=np.ones(weights))


@pytest.mark.parametrize("count", [-1, 2.5, None])
def test_bad_number_of_grid_centers(count):
    with refused("n_centers"):
        call("grid_centers", n_centers=count)


@with_out
@pytest.mark.parametrize(("n", "m"), [(1, 1), (1, 700), (6, 3), (17, 17), (65, 65)])
def test_out_is_filled_and_its_neighbours_are_not(kernel, n, m, dtype, isa):
    given = twins.network(n, 3, m, 1, dtype)._asdict() | {"sq_distances": np.ones((n, m), dtype)}
    given = {name: given[name] for name in PARAMETERS[kernel]}
    memory = np.full(n * m + 130, -7, dtype)
    out = memory[65:-65].reshape(n, m)
    assert call(kernel, **given, out=out) is out
    assert np.array_equal(out, call(kernel, **given))
    assert (np.r_[memory[:65], memory[-65:]] == -7).all()


@with_out
def test_unsuitable_out(kernel):
    for out in (
        np.empty((4, 6)),
        np.empty(24),
        np.empty((6, 4), np.int64),
        np.empty((6, 4), np.float32),
        np.frombuffer(bytes(192)).reshape(6, 4),  # read-only
        np.zeros((6, 4)).tolist(),
    ):
        with refused("out"):
            call(kernel, out=out)


@with_out
def test_overlapping_out(kernel):
    memory = np.ones(30)
    for name in set(PARAMETERS[kernel]) - {"beta"}:
        overlapping = memory[1 : 1 + GOOD[name].size].reshape(GOOD[name].shape)
        with refused("out"):
            call(kernel, **{name: overlapping}, out=memory[:24].reshape(6, 4))
