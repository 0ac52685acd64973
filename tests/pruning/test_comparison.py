import pytest
import torch

import course_lib as cl
from course_lib.evaluation import accuracy, class_logits, paired_interval
from course_lib.pruning import compare, prune
from tests.helpers import KINDS, close, random_ids, tiny


def test_class_logits_come_back_in_the_order_of_the_texts():
    model, rows = tiny(**KINDS["classifier"]), [random_ids(1, n, seed=n)[0] for n in (9, 2, 40, 5)]
    with torch.no_grad():
        expected = torch.cat([model(row[None]) for row in rows])
    close(class_logits(model, rows), expected)
    names = [model.config.labels[i] for i in expected.argmax(1)]
    assert accuracy(model, rows, [*names[:3], {"good": "bad", "bad": "good"}[names[3]]]) == 0.75


def test_the_paired_interval_agrees_with_the_normal_formula():
    before = torch.arange(1000) < 900
    after = before.clone()
    after[:40], after[-20:] = False, True  # 40 lost and 20 gained
    margin = 1.96 * (0.06 - 0.02**2) ** 0.5 / 1000**0.5
    expected = -0.02, -0.02 - margin, -0.02 + margin
    assert paired_interval(before, after) == pytest.approx(expected, abs=0.0015)
    assert paired_interval(before, before) == (0, 0, 0)
    with pytest.raises(cl.InputError, match="each example"):
        paired_interval(before, after[1:])


def test_a_language_model_is_compared_by_perplexity(storyteller):
    texts, small = [story.text for story in cl.data.stories(20)], prune(storyteller, {0: [0, 1]})
    found = compare(storyteller, small, texts, rounds=1)
    expected = [cl.evaluation.perplexity(model, texts) for model in (storyteller, small)]
    assert found.quality == pytest.approx(expected, rel=1e-4)
    assert found.interval[0] < expected[1] / expected[0] < found.interval[1]
    assert found.parameters == (166_144, 166_144 - 2 * (4 * 64 * 16 + 3 * 16))
    assert "Perplexity, 20 texts" in repr(found)


def test_a_classifier_is_compared_by_accuracy_or_agreement():
    model, rows, labels = tiny(**KINDS["classifier"]), random_ids(40), [0, 1] * 20
    small = prune(model, layers=[0, 1])
    found = compare(model, small, rows, labels, rounds=1)
    assert found.quality == (accuracy(model, rows, labels), accuracy(small, rows, labels))
    assert (found.measure, found.batch_size) == ("accuracy", 32)
    found = compare(model, small, rows, rounds=1)
    agreeing = accuracy(small, rows, class_logits(model, rows).argmax(1))
    assert (found.measure, found.quality) == ("agreement", (1, agreeing))
