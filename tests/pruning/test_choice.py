import pytest
from hypothesis import given
from hypothesis import strategies as st

import course_lib as cl
from course_lib.pruning import choose, pruned_config, score
from course_lib.pruning.importance import RANKINGS
from tests.helpers import KINDS, random_ids, tiny

ROWS = random_ids(4, 10)
shares = st.floats(0, 1)
scopes = st.sampled_from(["layer", "model"])
quick_rankings = st.sampled_from([by for by in RANKINGS if by != "masking"])


def count(units):
    return sum(map(len, units.values()))


def flops(config):
    return sum(cl.accounting.flops(config, 10).values())


@given(shares, shares, quick_rankings, scopes, st.integers(1, 3))
def test_the_shares_are_of_the_whole_model(heads, neurons, by, scope, rounds):
    model = tiny(**KINDS["llama"])
    cut = choose(model, ROWS, heads=heads, neurons=neurons, by=by, scope=scope, rounds=rounds)
    assert (count(cut["heads"]), count(cut["neurons"])) == (round(12 * heads), round(72 * neurons))
    if scope == "layer":
        gone = [len(cut["neurons"].get(layer, ())) for layer in range(3)]
        assert max(gone) - min(gone) <= 1


@pytest.mark.parametrize("by", ["gradient", "masking", "activation"])
def test_one_shot_takes_the_lowest_scores(by):
    model = tiny()
    expected = score(model, ROWS, unit="heads", by=by).lowest(0.5, scope="model")
    cut = choose(model, ROWS, heads=0.5, by=by, scope="model", rounds=1)
    assert cut["heads"] == {layer: ids for layer, ids in expected.items() if ids}


def test_a_second_round_scores_what_the_first_left():
    model = tiny()
    first = score(model, ROWS).lowest(0.25, scope="model")
    second = score(cl.pruning.prune(model, neurons=first), ROWS).lowest(1 / 3, scope="model")
    cut = choose(model, ROWS, neurons=0.5, rounds=2)
    assert cut["neurons"] == {layer: sorted(first[layer] + second[layer]) for layer in range(3)}
    assert cut != choose(model, ROWS, neurons=0.5, rounds=1)


@given(st.floats(0.15, 1), quick_rankings, scopes)
def test_a_budget_is_met_and_not_overshot_by_more_than_a_head(budget, by, scope):
    model = tiny(**KINDS["llama"])
    cut = choose(model, ROWS, budget=budget, by=by, scope=scope)
    a_head = 2 * 10 * 4 * 20 * 6 + 4 * 10 * 10 * 6  # with its keys and values
    allowed = budget * flops(model.config)
    assert allowed - a_head <= flops(pruned_config(model.config, **cut)) <= allowed


def test_layers_go_first_and_the_rest_keeps_the_models_own_numbers():
    model = tiny()
    cut = choose(model, ROWS, layers=0.34, heads=0.5, by="random", seed=1)
    assert cut["layers"] == score(model, unit="layers", by="random", seed=1).lowest(0.34)
    assert {*cut["heads"], *cut["layers"]} == {0, 1, 2} and count(cut["heads"]) == 4


def test_whole_layers_go_by_masking_unless_told_otherwise():
    model = tiny(layers=8)
    for by in (None, "gradient"):
        expected = score(model, ROWS, unit="layers", by=by or "masking").lowest(0.5)
        assert choose(model, ROWS, layers=0.5, by=by)["layers"] == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"heads": 30}, "0.3 for 30%"),
        ({"neurons": float("nan")}, "neurons is nan"),
        ({"heads": "0.3"}, "heads is '0.3'"),
        ({"heads": {0: [1]}}, "Pass a share"),
        ({"layers": 0.9}, "no layer"),
        ({"budget": 0.001}, "output layer"),
        ({"budget": 0.5, "heads": 0.1}, "Give it, or them"),
        ({"rounds": 0}, "rounds is 0"),
        ({"examples": 0}, "examples is 0"),
        ({"scope": "global"}, "'layer', 'model'"),
        ({"repair": "glue"}, "'refit'"),
        ({"labels": ["bad", "good", "so-so", "bad"]}, "'so-so'.*'bad', 'good'"),
        ({"repair": "fine-tune"}, "needs labels"),
    ],
)
def test_bad_options_are_refused_before_the_model_runs(options, message):
    model = tiny(**KINDS["classifier"])
    model.register_forward_pre_hook(lambda *_: pytest.fail("the model ran"))
    with pytest.raises(cl.InputError, match=message):
        cl.pruning.compress(model, ROWS, **options)
