"""The encoder-decoder: against torch's own, with a cache, and cut in each of its attentions."""

import pytest
import torch
from torch import nn

import course_lib as cl
from tests.helpers import POSITIONS, close, random_ids, tiny

SOURCE, TARGET = random_ids(2, 7, seed=1), random_ids(2, 6, vocab=30)
KEEP = torch.tensor([[True] * 7, [True] * 4 + [False] * 3])
PAIR = {"source": SOURCE, "source_keep": KEEP}


def translator(**changes):
    return tiny(**{"task": "translate", "layers": 4, "encoder_layers": 2} | changes)


def copy_layer(ours, theirs):
    parts = {"self_attn": ours.attention}
    norms = [ours.attention_norm, ours.ffn_norm]
    if hasattr(theirs, "multihead_attn"):
        parts["multihead_attn"] = ours.cross_attention
        norms.insert(1, ours.cross_norm)
    state = {}
    for kind in ("weight", "bias"):
        for name, attention in parts.items():
            three = [
                getattr(each, kind) for each in (attention.query, attention.key, attention.value)
            ]
            state[f"{name}.in_proj_{kind}"] = torch.cat(three)
            state[f"{name}.out_proj.{kind}"] = getattr(attention.out, kind)
        state |= {f"norm{i}.{kind}": getattr(norm, kind) for i, norm in enumerate(norms, 1)}
        state[f"linear1.{kind}"] = getattr(ours.ffn.up, kind)
        state[f"linear2.{kind}"] = getattr(ours.ffn.down, kind)
    theirs.load_state_dict(state)
    return theirs


@pytest.mark.parametrize("place", ["pre", "post"])
def test_it_agrees_with_torchs_transformer_layers(place):
    model = translator(head_size=5, norm_place=place, activation="relu", positions="none")
    shape = {"d_model": 20, "nhead": 4, "dim_feedforward": 24, "dropout": 0}
    shape |= {"batch_first": True, "norm_first": place == "pre"}
    memory, x = model.embedding.tokens(SOURCE), model.embedding.tokens(TARGET)
    for block in model.stack.layers[:2]:
        layer = copy_layer(block, nn.TransformerEncoderLayer(**shape))
        memory = layer(memory, src_key_padding_mask=~KEEP)
    for block in model.stack.layers[2:]:
        layer = copy_layer(block, nn.TransformerDecoderLayer(**shape))
        future = ~cl.layers.causal_mask(6)
        x = layer(x, model.encoder_norm(memory), future, memory_key_padding_mask=~KEEP)
    expected = model.stack.norm(x) @ model.embedding.tokens.weight.T
    close(model(TARGET, **PAIR), expected)
    close(model(TARGET, **PAIR, probe=cl.Probe(record="*.weights")), expected)


@pytest.mark.parametrize("positions", POSITIONS)
def test_cached_pieces_equal_one_pass_and_padding_changes_nothing(positions):
    model, cache = translator(positions=positions, kv_heads=2), cl.KVCache()
    whole, source = model(TARGET, **PAIR), model.encode(SOURCE, KEEP)
    pieces = [model.decode(part, source, cache=cache) for part in TARGET.split([3, 2, 1], dim=1)]
    close(torch.cat(pieces, dim=1), whole)
    close(model(TARGET[1:], source=SOURCE[1:, :4]), whole[1:])
    close(model(TARGET, source=SOURCE.roll(3, 1), source_keep=KEEP.roll(3, 1))[1], whole[1])
    assert cache.nbytes == 2 * 2 * 2 * (6 + 7) * 2 * 6 * 4  # layers, k and v, texts, tokens, heads


def test_a_cache_serves_one_source():
    model, cache = translator(), cl.KVCache()
    model.decode(TARGET, model.encode(SOURCE), cache=cache)
    with pytest.raises(cl.InputError, match="another source"):
        model.decode(TARGET, model.encode(SOURCE.flip(1)), cache=cache)


@pytest.mark.parametrize(
    "changes", [{}, {"kv_heads": 2, "norm_place": "post", "positions": "alibi"}]
)
@pytest.mark.parametrize(
    "cut",
    [
        {"heads": {0: [1], 3: [0, 2]}, "cross_heads": {2: [0, 1], 3: [3]}, "neurons": {1: [4]}},
        {"heads": {1: range(4), 2: range(4)}, "cross_heads": {3: range(4)}},
        {"layers": [0, 2], "cross_heads": {3: [1]}},
    ],
)
def test_removal_equals_masking_and_survives_saving(changes, cut, tmp_path):
    model = translator(target_vocab_size=30, **changes)
    cl.save(cl.pruning.prune(model, **cut), tmp_path)
    small = cl.load(tmp_path)
    close(small(TARGET, **PAIR), model(TARGET, **PAIR, probe=cl.pruning.mask(**cut)))
    counted = sum(cl.accounting.parameters(small.config).values())
    assert counted == sum(each.numel() for each in small.parameters())
    assert counted < sum(each.numel() for each in model.parameters())


@pytest.mark.parametrize("unit", ["heads", "cross_heads", "neurons"])
@pytest.mark.parametrize("by", cl.pruning.importance.RANKINGS)
def test_every_ranking_gives_a_cut_that_prune_takes(unit, by):
    model = translator(ffn_width=4)
    lowest = cl.pruning.score(model, SOURCE, TARGET, unit=unit, by=by).lowest(0.5)
    sizes = [0, 0, 2, 2] if unit == "cross_heads" else [2] * 4
    assert [len(lowest[layer]) for layer in range(4)] == sizes
    assert cl.pruning.prune(model, **{unit: lowest})(TARGET, **PAIR).isfinite().all()


def test_a_masking_score_is_the_rise_in_the_loss_and_fine_tuning_lowers_it():
    def loss(probe=None):
        logits = model(TARGET[:, :-1], source=SOURCE, probe=probe)
        return nn.functional.cross_entropy(logits.flatten(0, 1), TARGET[:, 1:].flatten())

    model = translator()
    scores = cl.pruning.score(model, SOURCE, TARGET, unit="cross_heads", by="masking")
    before = loss()
    close(scores.values[3][1], loss(cl.pruning.mask(cross_heads={3: [1]})) - before)
    cl.pruning.fine_tune(model, SOURCE, TARGET, steps=10)
    assert loss() < before


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda model: model(TARGET), "cl.translate"),
        (lambda model: cl.generate(model, TARGET), "cl.translate"),
        (lambda model: model(TARGET, source=SOURCE[:1]), "as many texts"),
        (lambda model: cl.pruning.prune(model, cross_heads={0: [0]}), "no cross_head"),
        (lambda model: cl.pruning.prune(model, layers=[0, 1]), "one layer or more each"),
        (lambda model: cl.pruning.compress(model, SOURCE, heads=0.5), "For a translator"),
        (lambda model: cl.pruning.score(model, SOURCE), "translations as `labels`"),
        (lambda model: cl.labs.HeadLab(model), "TranslationLab"),
        (lambda model: tiny(encoder_layers=1), "Leave them out"),
    ],
)
def test_mistakes_are_named(mistake, words):
    with pytest.raises(cl.CourseError, match=words):
        mistake(translator())


def test_forward_takes_what_every_model_takes():
    model, cache, probe = translator(), cl.KVCache(), cl.Probe("layers.3.input")
    whole = model(TARGET, probe=probe, **PAIR)
    pieces = [model(part, cache=cache, **PAIR) for part in TARGET.split([4, 2], dim=1)]
    close(torch.cat(pieces, dim=1), whole)
    close(model(TARGET, resume=(3, probe.seen["layers.3.input"]), **PAIR), whole)
    close(model(TARGET, mask=cl.layers.causal_mask(6), **PAIR), whole)
    assert not torch.allclose(model(TARGET, mask=torch.eye(6) == 1, **PAIR), whole)
    with pytest.raises(cl.InputError, match="another source"):
        model(TARGET, cache=cache, source=SOURCE)
    with pytest.raises(cl.InputError, match="in its decoder"):
        model(TARGET, resume=(1, probe.seen["layers.3.input"]), **PAIR)


def test_each_half_refuses_a_site_that_neither_has():
    model, everything = translator(), cl.Probe("*")
    model(TARGET, probe=everything, **PAIR)
    assert sorted(model._sites) == sorted(everything.seen)
    source = model.encode(SOURCE, probe=cl.Probe(list(everything.seen)))
    model.decode(TARGET, source, probe=cl.Probe(list(everything.seen)))
    for nowhere in ("layers.0.cross_attention.weights", "layers.4.input", "*.wieghts"):
        with pytest.raises(cl.ProbeError, match="No site"):
            model.encode(SOURCE, probe=cl.Probe(nowhere))
        with pytest.raises(cl.ProbeError, match="No site"):
            model.decode(TARGET, source, probe=cl.Probe(nowhere))
