"""From the reader's file to a tokenizer and rows."""

import random

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import course_lib as cl
from course_lib.data import byte_tokenizer, decode_text, read_text, text_corpus
from course_lib.data.tokenizer import pieces

PROSE = cl.data.bundled_text("prose")
TOKENIZER = byte_tokenizer([PROSE, "我爱你。" * 3, "नमस्ते दुनिया " * 3])
CHINESE = "".join(random.Random(0).choices("我你他爱看书山水天人大小，。", k=3000))


def spelt(corpus):
    """The text of the training rows."""
    return corpus.tokenizer.decode(torch.cat([corpus.train[:, 0], corpus.train[-1, 1:]]))


@given(st.text() | st.text(" \n\r\ta1.'<s>é\u0301我😀", max_size=80))
def test_any_text_comes_back_exactly(text):
    assert TOKENIZER.decode(TOKENIZER.encode(text)) == text


def test_the_commonest_pairs_are_merged_until_none_occurs_twice():
    for size, expected in ((257, "b an an a ␣ b an d an a"), (1000, "ban ana ␣ ban d ana")):
        tokenizer = byte_tokenizer("banana bandana", size)
        assert tokenizer.labels(tokenizer.encode("banana bandana")) == expected.split()
    assert len(tokenizer) == 259


def test_a_vowel_sign_stays_with_its_word():
    tokenizer = byte_tokenizer("नमस्ते\n" * 3)
    assert len(tokenizer.encode("नमस्ते")) == 1


@pytest.mark.parametrize("text", [PROSE, CHINESE, " " * 5000 + "a", ""], ids=len)
def test_pieces_are_short_and_lose_nothing(text):
    assert "".join(pieces(text)) == text and all(0 < len(each) <= 2000 for each in pieces(text))


@pytest.mark.parametrize("text", [PROSE, CHINESE], ids=["English", "Chinese"])
def test_the_text_is_cut_in_two_and_the_model_keeps_its_tokenizer(text, tmp_path):
    corpus = text_corpus(text, 16)
    start = spelt(corpus)
    assert text.startswith(start) and 0.88 <= len(start) / len(text) <= 0.9
    assert text[len(start) :].startswith(corpus.tokenizer.decode(corpus.held_out[0]).rstrip("�"))
    assert corpus.length == 16 and not corpus.notice
    assert torch.equal(corpus.train, text_corpus(text, 16).train)

    cl.save(cl.build(corpus.config(layers=1), corpus.tokenizer), tmp_path)
    loaded = cl.load(tmp_path).tokenizer
    assert loaded.encode(text) == corpus.tokenizer.encode(text)
    assert loaded.decode(loaded.encode(text)) == text


def test_the_tokenizer_learns_nothing_from_the_held_out_part():
    tokenizer = text_corpus(PROSE + " жук" * 200).tokenizer
    assert len(tokenizer.encode("жук")) == len("жук".encode())


def test_a_long_text_is_cut_short_with_a_notice():
    corpus = text_corpus(PROSE, max_characters=5000, name="a.txt")
    assert f"first 5,000 of the {len(PROSE):,} characters in a.txt" in repr(corpus)
    assert 4400 <= len(spelt(corpus)) <= 4500


@pytest.mark.parametrize("text", ["", "a", PROSE[:600], "a" * 5000], ids=len)
def test_too_short_a_text_is_refused(text):
    with pytest.raises(cl.DataError, match="too little in a.txt to train on.*needs 65"):
        text_corpus(text, name="a.txt")


def test_a_text_that_is_just_long_enough_trains():
    for size in range(200, 2000, 10):
        try:
            corpus = text_corpus(CHINESE[:size])
            break
        except cl.DataError:
            continue
    assert size > 200 and len(corpus.held_out) == 1
    model = cl.build(corpus.config(layers=1))
    assert cl.train(model, corpus.train, 1, held_out=corpus.held_out, progress=False).held_out


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"\xef\xbb\xbf \r\n", "is empty"),
        (b"\x89PNG\r\n\x1a\n\0\0", "not utf-8 text.*binary"),
        (b"PK\3\4\0\0", "binary"),
        ("Café".encode("cp1252"), "name its encoding"),
        (b"a" * 101, "has 101 bytes, and the limit"),
    ],
)
def test_an_upload_gets_the_message_that_a_file_gets(content, message, tmp_path, monkeypatch):
    monkeypatch.setattr("course_lib.data.text_files.SIZE_LIMIT", 100)
    (path := tmp_path / "a.txt").write_bytes(content)
    with pytest.raises(cl.DataError, match=message) as from_disk:
        read_text(path)
    with pytest.raises(cl.DataError) as uploaded:
        decode_text(content, str(path))
    assert str(uploaded.value) == str(from_disk.value)


def test_an_upload_is_tidied_as_a_file_is():
    assert decode_text(memoryview("\ufeffone\r\n二\r".encode())) == "one\n二\n"
    assert decode_text("二".encode("gbk"), encoding="gbk") == "二"
