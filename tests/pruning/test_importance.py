import pytest
import torch
import torch.nn.functional as F

import course_lib as cl
from course_lib.evaluation import next_token_loss
from course_lib.pruning import Scores, mask, score, skip
from course_lib.pruning.gates import SITES
from course_lib.pruning.importance import RANKINGS
from tests.helpers import KINDS, close, random_ids, tiny

CLASSIFIER = {"causal": False, "task": "classify", "labels": ("a", "b")}


@pytest.mark.parametrize("unit", SITES)
@pytest.mark.parametrize("labels", [None, [0, 1, 1]])
def test_gradient_scores_equal_finite_differences_made_absolute_per_text(unit, labels):
    model, rows = tiny(**CLASSIFIER if labels else {}).double(), random_ids(3, 6)

    def loss(i, factor):
        gate = torch.ones(4, 1, 1).double() if unit == "heads" else torch.ones(24).double()
        gate[2] = factor
        probe = cl.Probe(edit={SITES[unit].format(1): gate.mul})
        if labels:
            return F.cross_entropy(model(rows[i, None], probe=probe), torch.tensor([labels[i]]))
        return next_token_loss(model, rows[i, None], probe)

    slopes = [abs(loss(i, 1 + 1e-5) - loss(i, 1 - 1e-5)).item() / 2e-5 for i in range(3)]
    with torch.no_grad():  # as in a lesson
        scores = score(model, rows, labels, unit=unit)
    assert scores.values[1][2].item() == pytest.approx(sum(slopes) / 3, rel=1e-4)
    assert all(parameter.grad is None for parameter in model.parameters())


def test_activation_and_magnitude_scores_by_hand():
    model, rows, probe = tiny(), random_ids(), cl.Probe("layers.2.ffn.neurons")
    model(rows, probe=probe)
    expected = probe.seen["layers.2.ffn.neurons"].abs().mean(dim=(0, 1))
    close(score(model, rows, by="activation").values[2], expected)
    ffn = model.stack.layers[2].ffn
    expected = ffn.up.weight.norm(dim=1) * ffn.down.weight.norm(dim=0)
    close(score(model, by="magnitude").values[2], expected)


@pytest.mark.parametrize("by", RANKINGS)
@pytest.mark.parametrize("unit", SITES)
def test_every_ranking_works_on_uneven_layers_and_gives_original_ids(by, unit):
    kept = {"kept_heads": [[1, 3], [], [0, 1, 2, 3]], "kept_neurons": [[5, 9], [], range(4)]}
    model, rows = tiny(kv_heads=2, activation="swiglu", **kept), random_ids()
    scores = score(model, rows, unit=unit, by=by)
    assert scores.lowest(1) == dict(enumerate(map(list, kept[f"kept_{unit}"])))
    assert [len(ids) for ids in scores.lowest(0.5).values()] == [1, 0, 2]
    assert scores.lowest(0.5) == score(model, rows, unit=unit, by=by).lowest(0.5)


def test_lowest():
    scores = Scores([torch.tensor([3.0, 1, 2, 0])] * 2, [(0, 4, 5, 7)] * 2)
    assert scores.lowest(0.5, layers=[1]) == {1: [4, 7]}
    assert score(tiny(), by="index").lowest(0.125, [0]) == {0: [21, 22, 23]}
    for arguments in ([30], [float("nan")], [0.5, [2]]):
        with pytest.raises(cl.InputError):
            scores.lowest(*arguments)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "measures the model on texts"),
        ({"texts": "a cat"}, "one text or more"),
        ({"by": "size"}, "Choose from"),
        ({"texts": random_ids(), "labels": [0]}, "one for each"),
        ({"texts": random_ids(), "labels": [0, 2]}, "A label is 2"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(cl.InputError, match=message):
        score(tiny(**CLASSIFIER), **arguments)


def test_skipping_both_sublayers_equals_leaving_the_block_out():
    model, shorter, ids = tiny(), tiny(), random_ids()
    del shorter.stack.layers[1]
    close(model(ids, probe=skip(attention=[1], ffn=[1])), shorter(ids))
    with pytest.raises(cl.ProbeError, match="layers.3.ffn"):
        model(ids, probe=skip(ffn=[3]))
    with pytest.raises(cl.InputError, match="list of layers"):
        skip(ffn=1)


@pytest.mark.parametrize("unit", ["heads", "neurons", "layers"])
def test_masking_scores_are_the_rise_in_loss(unit):
    model, rows = tiny(), random_ids()
    off = mask(layers=[1]) if unit == "layers" else mask(**{unit: {1: [2]}})
    rise = cl.evaluation.loss(model, rows, off) - cl.evaluation.loss(model, rows)
    found = score(model, rows, unit=unit, by="masking").values[1]
    assert (found if unit == "layers" else found[2]).item() == pytest.approx(rise, abs=1e-5)


def test_margin_scores_equal_finite_differences():
    model, row = tiny(**CLASSIFIER).double(), random_ids(1, 6)

    def lead(factor):
        def scaled(x):
            return stream[0] + factor * (x - stream[0])

        stream = []
        edit = {"layers.1.input": lambda x: stream.append(x) or x, "layers.1.output": scaled}
        return model(row, probe=cl.Probe(edit=edit)).diff().item()

    slope = abs(lead(1 + 1e-5) - lead(1 - 1e-5)) / 2e-5
    found = score(model, row, unit="layers", by="margin").values[1]
    assert found.item() == pytest.approx(slope, rel=1e-4)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("by", ["activation", "gradient", "margin", "masking"])
def test_padding_in_a_batch_changes_no_score(kind, by):
    model, rows = tiny(**KINDS[kind]), [random_ids(1, 3)[0], random_ids(1, 9, seed=1)[0]]
    short, long = (torch.cat(score(model, [row], unit="heads", by=by).values) for row in rows)
    share = 3 / 12 if by == "activation" else 1 / 2  # a mean over tokens, or over texts
    together = torch.cat(score(model, rows, unit="heads", by=by).values)
    close(together, share * short + (1 - share) * long)


@pytest.mark.parametrize("by", ["magnitude", "activation", "gradient", "margin"])
def test_a_layer_that_adds_nothing_scores_lowest(by):
    model = tiny()
    for linear in (model.stack.layers[1].attention.out, model.stack.layers[1].ffn.down):
        for parameter in linear.parameters():
            parameter.detach().zero_()
    assert score(model, random_ids(), unit="layers", by=by).lowest(0.3) == [1]


def test_layers_compete_over_the_whole_model():
    scores = Scores([torch.tensor([1.0, 2, 3]), torch.tensor([9.0, 0, 8])], [(0, 1, 5), (2, 3, 4)])
    assert scores.lowest(2 / 3, scope="model") == {0: [0, 1, 5], 1: [3]}
    assert scores.lowest(2 / 3) == {0: [0, 1], 1: [3, 4]}


def test_texts_and_labels_may_be_pandas_columns_and_labels_names():
    import pandas as pd

    model = cl.build(cl.data.story_config(**CLASSIFIER), cl.data.story_tokenizer())
    texts = ["The cat ran.", "It rained."]
    expected = score(model, texts, [1, 0]).values[0]
    columns = (pd.Series(each, index=[7, 3]) for each in (texts, ["B", "a"]))
    close(score(model, *columns).values[0], expected)
