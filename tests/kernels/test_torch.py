"""The PyTorch functions and layer."""

import copy
import io

import numpy as np
import pytest

import fastrbf
import twins

torch = pytest.importorskip("torch")

from fastrbf.torch import RBF, activations, forward  # noqa: E402

each_function = pytest.mark.parametrize(("function", "count"), [(activations, 3), (forward, 5)])


def tensors(*shape, dtype=np.float64, form="(m,)"):
    return [torch.tensor(a, requires_grad=True) for a in twins.network(*shape, dtype, form)]


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


@pytest.mark.parametrize("by_inputs", [False, True])
@pytest.mark.parametrize(
    ("shape", "form"),
    [
        *[((70, 3, 53, 2), form) for form in twins.BETA_FORMS],
        ((1, 19, 53, 2), "(m,d)"),
        ((3, 2, 1700, 2), "(m,)"),
        ((140, 260, 130, 2), "(m,)"),
        ((0, 3, 5, 2), "(m,)"),
    ],
    ids=str,
)
def test_values_and_gradients_match_the_twins(shape, form, by_inputs, isa, dtype):
    n, _, m, k = shape
    net = twins.network(*shape, dtype, form)
    net.X[:1] = net.centers[0] + dtype(1e-3)  # a pair whose expanded distance would cancel
    identity = net._replace(weights=np.eye(m), bias=np.zeros(m))
    for function, twin, count, outputs in [(forward, net, 5, k), (activations, identity, 3, m)]:
        arguments = [torch.tensor(array, requires_grad=True) for array in net[:count]]
        arguments[0].requires_grad_(by_inputs)
        result, G = function(*arguments), twins.labels("real", n, outputs, dtype)
        twins.assert_forward(result.detach().numpy(), twin, dtype)
        result.backward(torch.from_numpy(G))
        expected, sizes = (twins.backward(*twin[:4], G, term) for term in (np.positive, np.abs))
        for i in range(not by_inputs, count):
            scale = np.max(sizes[i], initial=0)
            twins.assert_close(arguments[i].grad.numpy(), expected[i], dtype, scale)


@each_function
@pytest.mark.parametrize("form", ["scalar", "(m,)", "(m,d)"])
def test_first_and_second_derivatives_match_finite_differences(function, count, form):
    arguments = tensors(3, 2, 3, 2, form=form)[:count]
    assert torch.autograd.gradcheck(
        function, arguments, check_forward_ad=True, check_batched_grad=True
    )
    assert torch.autograd.gradgradcheck(function, arguments)


@pytest.mark.parametrize("create_graph", [False, True])
def test_a_distant_row_adds_nothing(create_graph):
    X, centers, beta, *_ = tensors(4, 2, 3, 1, dtype=np.float32)
    found = [
        torch.autograd.grad(
            activations(rows, centers, beta).sum(), [centers, beta], create_graph=create_graph
        )
        for rows in (X, torch.cat([X, torch.full((1, 2), 1e20)]))
    ]
    torch.testing.assert_close(*found)


def test_one_tensor_as_both_rows_and_centres():
    X = tensors(4, 2, 1, 1)[0]
    total = activations(X, X, 0.5).square().sum()
    (plain,) = torch.autograd.grad(total, X, create_graph=True)
    (core,) = torch.autograd.grad(total, X)
    torch.testing.assert_close(plain, core)
    assert torch.autograd.gradcheck(lambda X: activations(X, X, 0.5), [X])


@each_function
@pytest.mark.parametrize("batch", [(), (0, 2), (2, 1, 3)])
def test_leading_dimensions_and_strided_tensors(function, count, batch):
    _, *parameters = tensors(1, 4, 5, 2)[:count]
    X = torch.randn(*batch, 8, dtype=torch.float64)[..., ::2]
    result, flat = function(X, *parameters), function(X.reshape(-1, 4).contiguous(), *parameters)
    assert result.shape == (*batch, flat.shape[1])
    assert torch.equal(result.reshape(flat.shape), flat)


def test_vector_weights_and_python_numbers():
    X, centers, _, weights, _ = tensors(6, 2, 4, 1)
    expected = activations(X, centers, 0.3) @ weights[:, 0] + 2
    torch.testing.assert_close(forward(X, centers, 0.3, weights[:, 0], 2), expected)
    assert torch.autograd.gradcheck(lambda w: forward(X, centers, 0.3, w[:, 0]), [weights])


def test_dtypes_promote_and_other_devices_work():
    X, centers, beta, *_ = tensors(6, 2, 4, 1, dtype=np.float32)
    assert activations(X, centers.double(), beta).dtype == torch.float64
    assert activations(X.long(), centers.long(), 1).dtype == torch.float32
    assert activations(X, centers, torch.tensor(1, dtype=torch.float64)).dtype == torch.float32
    low = activations(X.bfloat16(), centers.bfloat16(), beta.bfloat16())
    torch.testing.assert_close(low.float(), activations(X, centers, beta), atol=0.03, rtol=0)
    assert RBF(2, 4, 3, device="meta")(X.to("meta")).shape == (6, 3)


def test_function_transforms():
    layer, X = RBF(3, 5, 1), torch.randn(4, 3, requires_grad=True)
    by_row = torch.func.vmap(torch.func.grad(lambda x: layer(x)[0]))(X)
    torch.testing.assert_close(by_row, torch.autograd.grad(layer(X).sum(), X)[0])


@pytest.mark.parametrize("out_features", [None, 2])
def test_compiles_into_one_graph(out_features):
    layer = RBF(3, 5, out_features)
    compiled = torch.compile(layer, fullgraph=True, dynamic=True, backend="aot_eager")
    X = torch.randn(2, 7, 3, requires_grad=True)
    found = [
        torch.autograd.grad(call(X).square().sum(), [X, *layer.parameters()])
        for call in (layer, compiled)
    ]
    torch.testing.assert_close(*found)


def test_cpu_tensors_reach_the_core_without_a_copy(monkeypatch):
    X, centers, beta, *_ = tensors(6, 2, 4, 1)
    seen = []
    original = fastrbf.activations
    monkeypatch.setattr(
        "fastrbf._kernels.functions.activations", lambda *a: seen.extend(a) or original(*a)
    )
    activations(X, centers, beta)
    assert [array.ctypes.data for array in seen] == [t.data_ptr() for t in (X, centers, beta)]


@pytest.mark.parametrize("widths", ["unit", "feature", "shared"])
def test_state_dict_pickle_and_copy(widths):
    X = torch.randn(30, 3)
    layer, other, file = RBF(3, 5, 2, widths).init_from(X), RBF(3, 5, 2, widths), io.BytesIO()
    assert list(layer.state_dict()) == ["centers", "log_beta", "weights", "bias"]
    other.load_state_dict(layer.state_dict())
    torch.save(layer, file)
    file.seek(0)
    for twin in (other, copy.deepcopy(layer), torch.load(file, weights_only=False)):
        assert torch.equal(twin(X), layer(X))
    assert list(RBF(3, 5).state_dict()) == ["centers", "log_beta"]


def test_learns_from_columns_of_any_scale_after_init_from():
    Z = torch.rand(300, 3) * 4
    y, X = torch.sin(Z[:, :1]) * torch.cos(Z[:, 1:2]), Z * torch.tensor([1e4, 10, 0]) + 1000
    layer = RBF(3, 30, 1, "feature").init_from(X.numpy())
    optimiser = torch.optim.Adam(layer.parameters(), 0.03)
    for _ in range(150):
        optimiser.zero_grad()
        loss = (layer(X) - y).square().mean()
        loss.backward()
        optimiser.step()
    assert loss < 0.01 * y.var()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: RBF(0, 3), "in_features is 0"),
        (lambda: activations(*torch.ones(2, 3, 2), "wide"), "beta has dtype"),
        (lambda: RBF(2, 3, 0), "out_features is 0"),
        (lambda: RBF(2, 3, widths="full"), "widths is 'full'"),
        (lambda: RBF(2, 3)(torch.ones(4, 3)), r"X has shape \(4, 3\)"),
        (lambda: RBF(2, 3)(np.ones((4, 2))), "X is a ndarray"),
        (lambda: RBF(2, 3)(torch.ones(4, 2) * 1j), "X is complex"),
        (lambda: RBF(2, 3).init_from(torch.ones(2, 2)), "X has 2 rows"),
        (lambda: RBF(2, 3).init_from(torch.ones(5, 2) / 0), "finite"),
        (lambda: activations(torch.ones(4, 2), torch.ones(3, 2), torch.ones(2)), "beta has shape"),
        (lambda: forward(torch.ones(4, 2), torch.ones(3, 2), 1, torch.ones(2)), "weights has"),
        (lambda: forward(*torch.ones(2, 3, 2), 1, torch.ones(3), torch.ones(3)), "bias has"),
    ],
)
def test_errors_name_their_cause(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
