import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import course_lib as cl
from course_lib import data
from course_lib.data.token_labels import label_pieces

TOKENIZER = data.story_tokenizer()
SEEDS = st.integers(0, 10**6)


def words(text):
    return TOKENIZER.labels(TOKENIZER.encode(text))


@given(SEEDS, st.integers(4, 200), st.sampled_from([1, 2]))
def test_the_language_stands_at_the_chosen_distance(seed, distance, people):
    story = data.language_story(seed, distance, people)
    prompt = words(story.prompt)
    assert prompt[-distance] == story.clue.lower()
    assert prompt[-distance - 4] == prompt[-2]  # "NAME grew up in COUNTRY ... NAME speaks"
    assert data.LANGUAGES[story.clue] == story.answer


@given(SEEDS, st.integers(2, 30))
def test_a_shopping_list_is_repeated(seed, items):
    story = data.shopping_story(seed, items)
    things = [word for word in words(story.text) if word in data.GROCERIES]
    assert things[:items] == things[items:] and things[-2:] == [story.clue, story.answer]


def test_bank_comes_in_both_senses():
    for sense, other in (("river", "money"), ("money", "river")):
        text = words(data.bank_story(3, sense).text)
        assert text.index(sense) < text.index("bank") and other not in text


def test_stories_are_seeded_and_use_the_whole_vocabulary():
    assert data.stories(20, seed=1) == data.stories(20, seed=1) != data.stories(20, seed=2)
    unused = set(range(len(TOKENIZER))) - set(data.story_ids(300).flatten().tolist())
    assert TOKENIZER.labels(sorted(unused)) == ["<pad>", "<unk>"]


def test_the_bundled_model_knows_the_stories(storyteller):
    assert storyteller.tokenizer.backend.get_vocab() == TOKENIZER.backend.get_vocab()
    for make in (data.language_story, data.shopping_story):
        assert cl.evaluation.story_accuracy(storyteller, [make(seed) for seed in range(100)]) > 0.95
    for sense, verbs in (("river", "caught sat watched"), ("money", "asked opened paid")):
        guesses = cl.evaluation.top_tokens(storyteller, data.bank_story(0, sense).prompt, 3)
        assert sorted(guesses) == verbs.split()


def test_batches_and_limits():
    ids, keep = TOKENIZER.batch(["Mia", "It rained."], side="left")
    assert TOKENIZER.labels(ids[0]) == ["<pad>", "<pad>", "<s>", "mia"]
    assert torch.equal(keep, ids != TOKENIZER.pad_id)
    assert TOKENIZER.decode(TOKENIZER.encode("It rained again.", limit=3)) == "<s> it rained"
    assert words("zebra") == ["<s>", "<unk>"]
    for mistake in (
        lambda: TOKENIZER.batch("Mia"),
        lambda: TOKENIZER.encode(["Mia"]),
        lambda: TOKENIZER.decode(ids),
    ):
        with pytest.raises(cl.InputError):
            mistake()


def test_labels_make_every_piece_visible():
    pieces = [b" a", b"\n", b" \xe6", b"\x88\x91!", b"\xff"]
    assert label_pieces(pieces) == ["␣a", "\\n", "␣我 1/2", "我 2/2 !", "<FF>"]


@given(st.lists(st.binary(min_size=1, max_size=4), max_size=8))
def test_no_bytes_give_a_blank_label(pieces):
    labels = label_pieces(pieces)
    assert len(labels) == len(pieces)
    assert all(label.strip() and label.isprintable() for label in labels)
