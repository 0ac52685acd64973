import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

import course_lib as cl
from course_lib import layers
from tests.helpers import close, random_ids, shaken, tiny


def test_layer_norm_by_hand():
    norm = layers.LayerNorm(4)
    assert norm(torch.tensor([1.0, 0, 0, 0]))[0].item() == pytest.approx(1.732, abs=1e-3)
    assert norm(torch.full((4,), 7.0)).tolist() == [0, 0, 0, 0]


@pytest.mark.parametrize("pair", [(layers.LayerNorm, nn.LayerNorm), (layers.RMSNorm, nn.RMSNorm)])
def test_norms_equal_torchs_and_survive_float16(pair):
    ours, theirs = shaken(pair[0](16, 1e-3)), pair[1](16, 1e-3)
    theirs.load_state_dict(ours.state_dict())
    x = torch.randn(3, 5, 16)
    close(ours(x), theirs(x))
    close(ours.half()((x * 1000).half()).float(), theirs(x * 1000), 1e-2)


def test_rope_by_hand():
    x, one, cos, sin = torch.tensor([1.0, 0, 0, 0]), torch.tensor(1), math.cos(1), math.sin(1)
    close(layers.rope(x, one, pairs="adjacent"), torch.tensor([cos, sin, 0, 0]))
    close(layers.rope(x, one, pairs="halves"), torch.tensor([cos, 0, sin, 0]))


@given(*[st.integers(0, 200)] * 3, st.sampled_from(["halves", "adjacent"]))
def test_rope_scores_depend_on_the_offset_alone(i, j, shift, pairs):
    q, k = torch.randn(2, 8, generator=torch.Generator().manual_seed(i))

    def score(i, j):
        rotated = layers.rope(torch.stack([q, k]), torch.tensor([i, j]), pairs=pairs)
        return rotated[0] @ rotated[1]

    close(score(i, j), score(i + shift, j + shift), 1e-3)


def test_an_odd_size_suits_sinusoids_but_not_rope():
    slow = 2 / 10_000 ** (2 / 3)
    expected = torch.tensor([math.sin(2), math.cos(2), math.sin(slow)])
    close(layers.sinusoidal(torch.tensor(2), 3), expected)
    with pytest.raises(cl.InputError, match="even"):
        layers.rope(torch.ones(3), torch.tensor(1))
    with pytest.raises(cl.ConfigError, match="even"):
        tiny(positions="rope", head_size=5)


@pytest.mark.parametrize("heads", [1, 6, 8, 12])
def test_alibi_slopes_equal_blooms(heads):
    from transformers.models.bloom.modeling_bloom import build_alibi_tensor

    expected = build_alibi_tensor(torch.ones(1, 2), heads, torch.float32)[:, 0, 1]
    close(torch.tensor(layers.alibi_slopes(heads)), expected, 1e-6)


def test_alibi_lowers_a_score_by_slope_times_distance():
    probe = cl.Probe(record="layers.0.attention.scores", edit={"*.queries": torch.zeros_like})
    tiny(positions="alibi")(random_ids(1, 3), probe=probe)
    scores = probe.seen["layers.0.attention.scores"][0]
    assert scores[:2, 2].tolist() == [[-1 / 2, -1 / 4, 0], [-1 / 8, -1 / 16, 0]]


@pytest.mark.parametrize("place", ["pre", "post"])
@pytest.mark.parametrize("activation", ["relu", "gelu"])
def test_the_block_equals_torchs_encoder_layer(place, activation):
    ours = tiny(head_size=5, causal=False, norm_place=place, activation=activation).stack.layers[0]
    theirs = nn.TransformerEncoderLayer(
        20, 4, 24, 0.0, activation, batch_first=True, norm_first=place == "pre"
    )
    projections = [ours.attention.query, ours.attention.key, ours.attention.value]
    theirs.self_attn.in_proj_weight.data = torch.cat([part.weight for part in projections])
    theirs.self_attn.in_proj_bias.data = torch.cat([part.bias for part in projections])
    theirs.self_attn.out_proj.load_state_dict(ours.attention.out.state_dict())
    theirs.linear1, theirs.linear2 = ours.ffn.up, ours.ffn.down
    theirs.norm1.load_state_dict(ours.attention_norm.state_dict())
    theirs.norm2.load_state_dict(ours.ffn_norm.state_dict())
    x = torch.randn(2, 6, 20)
    close(ours(x), theirs(x))


@pytest.mark.parametrize("where", ["dropout", "attention_dropout", "embedding_dropout"])
@pytest.mark.parametrize("record", [[], ["*.weights"]])
def test_dropout_acts_in_train_mode_only(where, record):
    model, ids, probe = tiny(**{where: 0.5}), random_ids(), cl.Probe(record)
    close(model(ids, probe=probe), tiny()(ids))
    assert not torch.allclose(model.train()(ids, probe=probe), tiny()(ids), atol=1e-2)
