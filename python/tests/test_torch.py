"""The backend for PyTorch. These run where that is installed, which `./x test` does not do."""

import pytest

torch = pytest.importorskip("torch")


def compiled(function):
    from kerf._torch import backend

    return torch.compile(function, backend=backend, fullgraph=True)


def test_a_model_with_changing_shapes():
    model = torch.nn.TransformerEncoderLayer(16, 2, 32, batch_first=True).eval()
    fast = compiled(model)
    with torch.no_grad():
        for x in (torch.randn(2, length, 16) for length in (3, 5, 7)):
            torch.testing.assert_close(fast(x), model(x), rtol=1e-4, atol=1e-4)


def test_masked_attention():
    layer = torch.nn.TransformerEncoderLayer(
        16, 2, 32, batch_first=True, norm_first=True, activation="gelu"
    ).eval()
    x, padding = torch.randn(2, 4, 16), torch.tensor([[0, 0, 0, 1], [0, 0, 1, 1]]).bool()
    future = torch.ones(4, 4).triu(1).bool()

    def function(x):
        return (
            layer(x, src_key_padding_mask=padding),
            layer(x, future, padding),
            layer.self_attn(x, x, x, attn_mask=future),
        )

    with torch.no_grad():
        torch.testing.assert_close(compiled(function)(x), function(x), rtol=1e-4, atol=1e-4)


def test_a_convolutional_network():
    nn = torch.nn
    layers = (
        nn.Conv2d(3, 8, 3, padding=1),
        nn.BatchNorm2d(8),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.GroupNorm(2, 8),
        nn.AdaptiveAvgPool2d(1),
    )
    model, x = nn.Sequential(*layers).eval(), torch.randn(2, 3, 8, 8)
    with torch.no_grad():
        torch.testing.assert_close(compiled(model)(x), model(x), rtol=1e-4, atol=1e-4)


def test_gradients():
    model = torch.nn.Sequential(
        torch.nn.Linear(4, 8), torch.nn.GELU(), torch.nn.LayerNorm(8), torch.nn.Linear(8, 2)
    )
    x = torch.randn(3, 4)
    found, wanted = (
        torch.autograd.grad(it(x).square().sum(), list(model.parameters()))
        for it in (compiled(model), model)
    )
    torch.testing.assert_close(found, wanted, rtol=1e-4, atol=1e-4)


def test_sorting_scanning_and_updates_in_place():
    def function(x, total):
        total.add_(x.sum())
        return (
            x.sort(descending=True, stable=True),
            x.t().bfloat16(),
            x.nan_to_num().cumsum(1),
            x > 0,
        )

    x = torch.tensor([[1.0, float("nan"), 3.0, 1.0], [0.0, -1.0, 5.0, 2.0]])
    totals = torch.zeros(()), torch.zeros(())
    torch.testing.assert_close(
        (compiled(function)(x, totals[0]), totals[0]),
        (function(x, totals[1]), totals[1]),
        equal_nan=True,
    )


def test_unsigned_bytes_nan_and_negative_indices():
    def function(u, x, at):
        y = x.clone()
        y[at] = 5.0
        of_bytes = u / 255, u.sum(), u == 200, u.sort()[0], u // 3, u + 100, u.max()
        return of_bytes, x.clamp(0, 1), torch.maximum(y, x), x.argmax(), y, x.roll(1)

    inputs = (
        torch.tensor([200, 3, 255]).byte(),
        torch.tensor([2.0, torch.nan, -1]),
        torch.tensor([-1]),
    )
    torch.testing.assert_close(compiled(function)(*inputs), function(*inputs), equal_nan=True)


def test_ops_that_the_importer_lacks():
    def function(x, grid, n):
        functional = torch.nn.functional
        sampled = functional.grid_sample(x, grid, align_corners=False)
        return functional.pad(x, (-1, 2, 3, -2), value=7), x * torch.eye(4, 5), sampled, n**5

    inputs = torch.randn(1, 2, 4, 5), torch.randn(1, 3, 2, 2), torch.tensor([-3, 0, 71])
    torch.testing.assert_close(compiled(function)(*inputs), function(*inputs))


def test_training_follows_the_seed():
    layer = torch.nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
    fast, x = compiled(layer), torch.randn(2, 3, 8)

    def gradient(seed):
        torch.manual_seed(seed)
        return torch.autograd.grad(fast(x).square().mul(x).sum(), layer.linear1.weight)[0]

    assert torch.equal(gradient(1), gradient(1)) and not torch.equal(gradient(1), gradient(2))
