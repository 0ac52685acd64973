"""The LSTM that the Transformer races against."""

import pytest
import torch

import course_lib as cl
from course_lib.models.lstm import open_forget_gates
from tests.helpers import close, random_ids, shaken, tiny


@pytest.fixture
def lstm():
    return shaken(cl.build(cl.models.lstm_like(tiny().config)))


@pytest.mark.parametrize("layers", [1, 2])
def test_it_has_as_many_parameters_as_its_rival(layers):
    rival = cl.data.story_config()
    config = cl.models.lstm_like(rival, layers)
    size = sum(each.numel() for each in cl.build(config).parameters())
    assert size == sum(cl.accounting.parameters(config).values())
    assert size == pytest.approx(sum(cl.accounting.parameters(rival).values()), rel=0.01)


def test_padding_on_either_side_changes_nothing(lstm):
    ids = random_ids()
    keep = torch.tensor([[False] * 3 + [True] * 6, [True] * 5 + [False] * 4])
    close(lstm(ids, keep)[0, 3:], lstm(ids[:1, 3:])[0])
    close(lstm(ids, keep)[1, :5], lstm(ids[1:, :5])[0])


def test_it_trains_generates_and_is_saved(lstm, tmp_path):
    history = cl.train(lstm, random_ids(), 20, progress=False)
    assert history.loss[-1] < history.loss[0]
    cl.save(lstm, tmp_path)
    written = cl.generate(cl.load(tmp_path), random_ids(), 3)
    assert written[:, -1].tolist() == lstm(written[:, :-1], at=-1).argmax(dim=-1).tolist()


def test_chrono_gates_start_with_memories_of_up_to_the_span():
    lstm = torch.nn.LSTM(3, 200)
    open_forget_gates(lstm, span=50)
    inputs, forget, *_ = (lstm.bias_ih_l0 + lstm.bias_hh_l0).chunk(4)
    memory = 1 / (1 - forget.sigmoid())
    assert 2 <= memory.min() < 10 and 40 < memory.max() <= 50.01
    close(inputs.sigmoid(), 1 - forget.sigmoid())


@pytest.mark.parametrize(
    "use",
    [
        cl.labs.HeadLab,
        cl.pruning.prune,
        lambda model: cl.pruning.score(model, by="magnitude"),
        lambda model: cl.pruning.compress(model, random_ids(), heads=0.5),
        lambda model: model(random_ids(), cache=cl.KVCache()),
        lambda model: cl.accounting.flops(model.config, 5),
    ],
)
def test_what_needs_a_transformer_says_so(lstm, use):
    with pytest.raises(cl.ConfigError, match="LSTM"):
        use(lstm)


def test_it_has_no_heads_even_if_it_was_saved_with_one():
    for model in (cl.load("recall-lstm"), cl.build(tiny().config.replace(recurrent=True))):
        assert model.config.head_ids(0) == () and not model.can_cache
