"""Seeded work gives the same result whatever another thread does with torch's global generator."""

import threading
from contextlib import contextmanager

import pytest
import torch

import course_lib as cl
from course_lib import seeds
from course_lib.labs.training.run import TrainingRun
from course_lib.models.contenders import contender
from tests.helpers import random_ids, tiny

CONFIG = tiny().config


@contextmanager
def meanwhile(work):
    done = threading.Event()

    def again_and_again():
        while not done.wait(1e-4):
            work()

    thread = threading.Thread(target=again_and_again)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def same(a, b):
    return all(map(torch.equal, a.parameters(), b.parameters()))


@pytest.mark.parametrize(
    "make",
    [
        lambda: cl.build(CONFIG, seed=3),
        lambda: cl.build(CONFIG.replace(tie_embeddings=False), seed=3, init="torch"),
        lambda: cl.build(cl.models.lstm_like(CONFIG), seed=3),
        *(lambda kind=kind: contender(kind, "images") for kind in ("transformer", "lstm", "cnn")),
    ],
)
def test_building_draws_nothing_from_the_global_generator(make):
    before = torch.get_rng_state()
    alone = make()
    assert torch.equal(torch.get_rng_state(), before)
    with meanwhile(lambda: torch.manual_seed(1) and torch.rand(5)):
        assert same(make(), alone)


def test_a_seed_gives_the_weights_that_torchs_own_seeding_does():
    torch.manual_seed(3)
    assert same(cl.models.construct(CONFIG), cl.build(CONFIG, seed=3, init="torch"))


def test_two_threads_that_train_with_dropout_take_turns():
    def trained():
        model = tiny(layers=1, dropout=0.3)
        cl.train(model, random_ids(), 4, progress=False)
        return model

    alone = trained()
    with meanwhile(trained):
        assert same(trained(), alone)


def test_a_labs_run_without_dropout_leaves_the_global_generator_to_the_cells(monkeypatch):
    corpus = cl.data.corpus("stories", 16)
    config = CONFIG.replace(vocab_size=len(corpus.tokenizer))
    run = TrainingRun("run", corpus, config, steps=3, learning_rate=1e-3)
    monkeypatch.delattr(seeds, "global_generator")
    before = torch.get_rng_state()
    run.advance(seconds=60)
    assert run.finished and torch.equal(torch.get_rng_state(), before)
