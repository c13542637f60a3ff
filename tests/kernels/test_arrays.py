"""Any array-like goes in, and comes out unchanged."""

import numpy as np
import pytest

import fastrbf
import twins
from twins import assert_close

pytestmark = pytest.mark.usefixtures("isa")


def awkward(array, folder):
    """Yield the values of `array`, whole numbers from 0 to 100, in every awkward form."""
    yield array.tolist()
    yield np.asfortranarray(array)
    yield np.flip(np.flip(array).copy())
    yield array.repeat(2, axis=0)[::2]
    yield array.repeat(3, axis=-1)[..., ::3]
    yield array.astype(array.dtype.newbyteorder())
    yield np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)
    # A field of packed records has strides that are no multiple of its item size.
    records = np.zeros(array.shape, [("value", array.dtype), ("gap", "u1")])
    records["value"] = array
    yield records["value"]
    yield np.broadcast_to(array, array.shape)  # read-only
    yield np.broadcast_to(array[:1], array.shape)  # a stride of zero
    path = folder / f"{len(list(folder.iterdir()))}.npy"
    np.save(path, array)
    yield np.load(path, mmap_mode="r")
    for kind in ("?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", ">i4", "f2", "f4", "f8", "g"):
        yield array.astype(kind)


def result_type(*arrays):
    return np.float32 if all(np.asarray(a).dtype.char == "f" for a in arrays) else np.float64


@pytest.mark.parametrize("name", [*twins.Network._fields, "y", "sample_weight"])
def test_awkward_arguments(name, dtype, tmp_path):
    rng = np.random.default_rng(0)
    shapes = {"X": (9, 3), "centers": (5, 3), "beta": (5, 3), "weights": (5, 2), "bias": 2}
    shapes |= {"y": (9, 2), "sample_weight": 9}
    plain = {key: rng.integers(3, size=shape).astype(dtype) for key, shape in shapes.items()}
    for form in awkward(plain[name], tmp_path):
        before = np.array(form)
        *arrays, y, sample_weight = {**plain, name: form}.values()
        net, options = twins.Network(*arrays), {"loss": "squared", "sample_weight": sample_weight}
        kind = result_type(net.X, net.centers)
        assert_close(fastrbf.sqdist(*net[:2]), twins.sqdist(*net[:2]), kind, relative=True)
        assert_close(fastrbf.activations(*net[:3]), twins.activations(*net[:3]), kind)
        twins.assert_forward(fastrbf.forward(*net), net, kind)
        twins.assert_backward(fastrbf.backward(*net[:4], y), net, y, kind)
        actual = fastrbf.loss_and_grad(net.X, y, *net[1:], **options)
        twins.assert_loss_and_grad(actual, net, y, kind, **options)
        assert np.array_equal(form, before)


def test_awkward_single_matrices(dtype, tmp_path):
    beta = np.linspace(0.1, 1, 7)
    for form in awkward(np.arange(35, dtype=dtype).reshape(5, 7) % 4, tmp_path):
        before, kind = np.array(form), result_type(form)
        assert_close(fastrbf.gaussian(form, beta), twins.gaussian(form, beta), kind)
        assert_close(fastrbf.grid_centers(form, 3), twins.grid_centers(form, 3), kind)
        assert np.array_equal(form, before)


def test_awkward_class_indices(tmp_path):
    net = twins.network(9, 3, 5, 3)
    for y in awkward(np.arange(9) % 3, tmp_path):
        twins.assert_loss_and_grad(fastrbf.loss_and_grad(net.X, y, *net[1:]), net, y, np.float64)


@pytest.mark.parametrize("shape", [(300, 17), (2, 1100)], ids=str)
def test_conversion_across_blocks(shape, dtype, tmp_path):
    rng = np.random.default_rng(0)
    many, few = (rng.integers(100, size=(n, shape[1])).astype(dtype) for n in (shape[0], 3))
    for form in awkward(many, tmp_path):
        expected, kind = twins.sqdist(few, form), result_type(form, few)
        assert_close(fastrbf.sqdist(few, form), expected, kind, relative=True)
        assert_close(fastrbf.sqdist(form, few), expected.T, kind, relative=True)
