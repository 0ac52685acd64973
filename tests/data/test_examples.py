from hypothesis import given
from hypothesis import strategies as st

import course_lib as cl
from course_lib.data.examples import IGNORED, passages, sample

CONFIG, TOKENIZER = cl.data.story_config(), cl.data.story_tokenizer()


@given(st.text("ab \n我", max_size=60))
def test_passages_lose_nothing_but_blanks(text):
    pieces = passages(text, CONFIG.replace(max_length=2))
    assert "".join("".join(pieces).split()) == "".join(text.split())
    assert all(0 < len(piece) <= 8 for piece in pieces)


def test_passages_end_between_words():
    assert passages("one two three four", CONFIG.replace(max_length=2)) == [
        "one two",
        " three",
        " four",
    ]


def test_a_sample_stops_when_it_has_enough_and_keeps_labels_with_their_texts():
    config = CONFIG.replace(task="classify", causal=False, labels=("cat", "dog"))
    texts = ["The cat ran.", "The dog ran."] * 500
    drawn = sample(config, TOKENIZER, texts, ["cat", "DOG"] * 500, tokens=100)
    assert len(drawn) == 20 and set(drawn.labels) == {0, 1}
    assert [TOKENIZER.label(row[2]) for row in drawn.rows] == [
        config.labels[i] for i in drawn.labels
    ]


def test_hidden_tokens_are_the_targets():
    config, tokenizer = CONFIG.replace(task="masked_token", causal=False), cl.data.story_tokenizer()
    tokenizer.mask_id = tokenizer.unknown_id
    drawn = sample(config, tokenizer, ["The cat ran. " * 5], tokens=100)
    batch = drawn.batch([0])
    hidden = batch.targets != IGNORED
    assert hidden.sum() == 3 and (batch.ids[hidden] == tokenizer.mask_id).all()
    assert batch.targets.where(hidden, batch.ids)[0].tolist() == drawn.rows[0].tolist()


def test_the_bundled_sentences_are_distinct_and_of_both_labels():
    (train, _), (dev, labels) = map(cl.data.sentiment, ("train", "dev"))
    assert (len(set(train + dev)), len(dev)) == (600, 200) and 80 < sum(labels) < 120
    assert len(set(cl.data.sentiment_kinds("dev"))) == 5
