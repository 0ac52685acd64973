"""Every fast path equals the call that it replaces."""

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from course_lib import kernels, layers
from course_lib.layers.norms import FusedLayerNorm, FusedRMSNorm
from tests.helpers import close, shaken


@pytest.mark.parametrize("rows", [1, 600, 601])
@pytest.mark.parametrize("cores", [1, 2, 7])
def test_one_vector_in_bands(rows, cores, monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: cores)
    x, matrix, bias = torch.randn(1, 1, 40), torch.randn(rows, 40), torch.randn(rows)
    close(kernels.in_bands(x, matrix, bias), F.linear(x, matrix, bias))


@pytest.mark.parametrize("product", [*kernels.rivals(2), kernels.linear])
@pytest.mark.parametrize("shape", [(), (1, 1), (2, 3), (1, 16), (5, 13), (0, 4)])
@torch.no_grad()
def test_products_with_a_large_matrix(product, shape):
    x, matrix, bias = torch.randn(*shape, 250), torch.randn(400, 250), torch.randn(400)
    close(product(x, matrix, bias), F.linear(x, matrix, bias))
    close(product(x, matrix), F.linear(x, matrix))
    assert product(x, matrix).is_contiguous()


@pytest.mark.parametrize(("seconds", "winner"), [(0.5, "transposed"), (0.95, "linear")])
def test_another_way_is_taken_only_where_it_is_clearly_faster(seconds, winner, monkeypatch):
    monkeypatch.setattr(kernels, "rivals", lambda rows: [kernels.transposed])
    clock = iter([0, 1, 0, seconds] * 3)
    monkeypatch.setattr(kernels, "perf_counter", lambda: next(clock))
    assert kernels._fastest.__wrapped__(2, threads=2).__name__ == winner


@pytest.mark.parametrize("sizes", [(0, 3), (3, 0)])
@pytest.mark.filterwarnings("ignore:Initializing zero-element")
def test_an_empty_matrix_never_reaches_f_linear(sizes, monkeypatch):
    """On Apple's GPU that ends the process."""
    layer, x = shaken(kernels.Linear(*sizes)), torch.randn(2, 4, sizes[0])
    expected = F.linear(x, layer.weight, layer.bias)
    monkeypatch.delattr(F, "linear")
    close(layer(x), expected)
    layer(x).sum().backward()
    assert layer.bias.grad.tolist() == [8] * sizes[1]


@pytest.mark.parametrize(
    "pair", [(FusedLayerNorm, layers.LayerNorm), (FusedRMSNorm, layers.RMSNorm)]
)
@pytest.mark.parametrize("shape", [(16,), (1, 1, 16), (3, 5, 16)])
@pytest.mark.parametrize("gradients", [True, False])
def test_fused_norms(pair, shape, gradients):
    fused, written_out = (shaken(norm(16, 0.1)) for norm in pair)
    x = 3 * torch.randn(shape) + 1
    with torch.set_grad_enabled(gradients):
        close(fused(x), written_out(x))
        close(fused(x * 0), written_out(x * 0))
        close(fused.half()((x * 1000).half()).float(), written_out(x * 1000), 1e-2)


@pytest.mark.parametrize("pairs", ["halves", "adjacent"])
@pytest.mark.parametrize(("batch", "tokens"), [(2, 5), (2, 1), (1, 1)])
@torch.no_grad()
def test_rotation(pairs, batch, tokens):
    x, angle = torch.randn(batch, 3, tokens, 8), torch.randn(batch, 1, tokens, 4)
    expected = layers.rotate(x, angle.cos(), angle.sin(), pairs)
    close(kernels.rotation(angle.cos(), angle.sin(), pairs)(x), expected)


@pytest.mark.parametrize("mask_shape", [(2, 1, 1, 5), (2, 6, 1, 5), (1, 1, 5), (1, 5)])
def test_one_token_attends_with_shared_keys(mask_shape):
    queries, (keys, values) = torch.randn(2, 6, 1, 8), torch.randn(2, 2, 2, 5, 8)
    mask = torch.rand(mask_shape) < 0.5
    mask[..., -1] = True
    kv_of_head = [0, 0, 0, 1, 1, 1]
    expected, _ = layers.attend(queries, keys[:, kv_of_head], values[:, kv_of_head], mask)
    close(kernels.attention(queries, keys, values, mask), expected)


def test_dropout_acts_only_in_training():
    dropout, x = kernels.Dropout(0.5), torch.ones(100)
    assert set(dropout(x).tolist()) == {0, 2}
    assert set(dropout.eval()(x).tolist()) == {1}


def test_hooks_on_a_linear_layer_still_fire():
    layer = kernels.Linear(400, 400)
    layer.register_forward_hook(lambda *_: torch.zeros(()))
    with torch.no_grad():
        assert isinstance(layer, nn.Linear) and layer(torch.ones(1, 400)) == 0
