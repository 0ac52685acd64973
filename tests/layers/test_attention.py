import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import course_lib as cl
from course_lib import layers
from tests.helpers import close, tiny


def test_attention_worked_by_hand():
    queries = torch.tensor([[2.0, 0, 0, 0]])
    keys = torch.tensor([[torch.log(torch.tensor(3.0)), 0, 0, 0], [0, 5, 0, 0]])
    outputs, weights = layers.attend(queries, keys, torch.tensor([[4.0], [8.0]]))
    close(weights, torch.tensor([[0.75, 0.25]]))
    close(outputs, torch.tensor([[5.0]]))


@given(st.integers(1, 9), st.integers(1, 9), st.integers(0, 999), st.booleans())
def test_formula_and_fused_kernel_agree_under_any_mask(queries, keys, seed, biased):
    torch.manual_seed(seed)
    q, k, v = torch.randn(2, 3, queries, 4), *torch.randn(2, 2, 3, keys, 4)
    mask = torch.rand(2, 1, queries, keys) < 0.5
    bias = torch.randn(2, 3, queries, keys) if biased else None
    outputs, weights = layers.attend(q, k, v, mask, bias=bias)
    close(outputs, layers.attend_fused(q, k, v, mask, bias=bias))
    close(weights.sum(-1), mask.any(-1).expand(2, 3, queries).float())


def test_the_layer_equals_torchs_multi_head_attention():
    ours = tiny(head_size=5).stack.layers[0].attention
    theirs = torch.nn.MultiheadAttention(20, 4, batch_first=True)
    projections = [ours.query, ours.key, ours.value]
    theirs.in_proj_weight.data = torch.cat([part.weight for part in projections])
    theirs.in_proj_bias.data = torch.cat([part.bias for part in projections])
    theirs.out_proj.load_state_dict(ours.out.state_dict())
    x = torch.randn(2, 7, 20)
    close(ours(x), theirs(x, x, x, attn_mask=~layers.causal_mask(7))[0])


@pytest.mark.parametrize("attend", [lambda *a: layers.attend(*a)[0], layers.attend_fused])
def test_rows_with_nothing_to_see_give_zero_and_finite_gradients(attend):
    q, k, v = (torch.randn(1, 2, 4, 8, requires_grad=True) for _ in range(3))
    mask = layers.causal_mask(4) & layers.padding_mask(torch.tensor([[0, 0, 1, 1]]) == 1)
    outputs = attend(q, k, v, mask)
    outputs.square().sum().backward()
    assert (outputs[:, :, :2] == 0).all() and (outputs[:, :, 2:] != 0).all()
    assert all(tensor.grad.isfinite().all() for tensor in (q, k, v))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
def test_blocked_weights_are_exactly_zero_in_every_format(dtype):
    mask = layers.causal_mask(5)
    weights = layers.masked_softmax((torch.randn(5, 5) * 1e4).to(dtype), mask)
    assert weights.dtype == dtype and (weights[~mask] == 0).all()
    close(weights.sum(-1).float(), torch.ones(5), 1e-2)


@pytest.mark.parametrize("attend", [layers.attend, layers.attend_fused])
def test_a_float_triangle_is_refused_with_the_convention(attend):
    x = torch.randn(1, 1, 3, 4)
    with pytest.raises(cl.InputError, match="True means 'may attend'"):
        attend(x, x, x, torch.ones(3, 3).tril())
    with pytest.raises(cl.InputError, match="does not fit"):
        attend(x, x, x, layers.causal_mask(4))


def test_the_layer_refuses_a_float_mask_too():
    with pytest.raises(cl.InputError, match="may attend"):
        tiny().stack.layers[0].attention(torch.randn(1, 3, 20), mask=torch.ones(3, 3).tril())


def test_masks_by_hand():
    assert layers.causal_mask(2, 4).int().tolist() == [[1, 1, 1, 0], [1, 1, 1, 1]]
    assert layers.window_mask(3, 2).int().tolist() == [[1, 0, 0], [1, 1, 0], [0, 1, 1]]
    assert layers.prefix_mask(3, 2).int().tolist() == [[1, 1, 0], [1, 1, 0], [1, 1, 1]]
    assert layers.additive_mask(torch.tensor([True, False])).tolist() == [0, -torch.inf]
    with pytest.raises(cl.InputError, match="window"):
        layers.window_mask(3, 0)


@pytest.mark.parametrize("path", [[], ["weights"]], ids=["fused", "written out"])
@pytest.mark.parametrize("kept", [[0, 1, 2, 3], [0, 2, 3]])
def test_grouped_queries_head_by_head(path, kept):
    attention = tiny(kv_heads=2, kept_heads=[kept] * 3).stack.layers[0].attention
    probe = cl.Probe(record=["queries", "keys", "values", "heads", *path])
    attention(torch.randn(1, 5, 20), probe=probe)
    q, k, v, heads = (probe.seen[site][0] for site in ("queries", "keys", "values", "heads"))
    assert len(k) == 2
    for place, head in enumerate(kept):
        scores = q[place] @ k[head // 2].T / 6**0.5 + torch.full((5, 5), -torch.inf).triu(1)
        close(heads[place], scores.softmax(dim=-1) @ v[head // 2])


def test_a_layer_with_no_heads_never_reaches_the_fused_kernel(monkeypatch):
    """On torch 2.10 that ends the whole process."""
    monkeypatch.delattr(torch.nn.functional, "scaled_dot_product_attention")
    nothing = torch.zeros(2, 0, 5, 8)
    mask = torch.ones(5, 5, dtype=torch.bool)
    assert layers.attend_fused(nothing, nothing, nothing, mask).shape == (2, 0, 5, 8)
