import pytest
import torch

import course_lib as cl
from course_lib.inspection import PATCH_SITES, logit_lens, patch, patching_map
from course_lib.models import reconfigure
from tests.helpers import KINDS, close, random_ids, reference_model, tiny

DONOR, PATIENT = random_ids(1, 5, seed=1), random_ids(1, 5, seed=2)


def test_the_lens_equals_one_built_on_transformers(tmp_path):
    theirs, ids = reference_model("gpt2"), random_ids()
    theirs.save_pretrained(tmp_path)
    result = theirs(ids, output_hidden_states=True)
    early = [theirs.lm_head(theirs.transformer.ln_f(x)) for x in result.hidden_states[:-1]]
    close(logit_lens(cl.load(tmp_path), ids, at=3), torch.stack([*early, result.logits])[:, :, 3])


def test_the_lens_sees_an_edit():
    lens = logit_lens(tiny(), DONOR, probe=cl.pruning.skip([1], [1]))
    assert torch.equal(lens[1], lens[2]) and not torch.equal(lens[2], lens[3])


@pytest.mark.parametrize("site", PATCH_SITES)
def test_the_map_equals_patching_one_place_at_a_time(site):
    model, donor = tiny(), cl.Probe("*")

    def lead(ids, probe=None):
        logits = model(ids, probe=probe)[0, -1]
        return (logits[7] - logits[8]).item()

    high, low = lead(DONOR, donor), lead(PATIENT)
    leads = [
        [lead(PATIENT, patch(donor, f"layers.{i}.{site}", [t])) for t in range(5)] for i in range(3)
    ]
    expected = (torch.tensor(leads) - low) / (high - low)
    close(patching_map(model, DONOR, PATIENT, 7, 8, site), expected, 1e-3)


def test_the_last_stream_of_the_last_token_carries_the_whole_answer():
    close(patching_map(tiny(), DONOR, PATIENT, 7, 8, "output")[-1], torch.tensor([0.0, 0, 0, 0, 1]))


def test_patches_that_cannot_work_are_explained():
    model, donor = tiny(), cl.Probe("final")
    model(DONOR, probe=donor)
    for action, message in [
        (lambda: model(PATIENT[:, :4], probe=patch(donor, "final")), "same number of tokens"),
        (lambda: patch(donor, "embedding"), "Choose from 'final'"),
        (lambda: patch(donor, "final", [5]), "5 tokens"),
        (lambda: patching_map(model, DONOR, PATIENT[:, :4], 7, 8), "same number of tokens"),
        (lambda: patching_map(model, DONOR, DONOR, 7, 8), "equally"),
    ]:
        with pytest.raises(cl.InputError, match=message):
            action()


def test_reconfigure_shares_weights_and_leaves_the_original_alone():
    model = tiny(positions="rope")
    other = reconfigure(model, rope_base=50.0)
    close(other(DONOR), tiny(positions="rope", rope_base=50.0)(DONOR))
    assert torch.equal(model(DONOR), tiny(positions="rope")(DONOR))
    assert other.stack.norm.weight.data_ptr() == model.stack.norm.weight.data_ptr()
    with pytest.raises(cl.ConfigError, match="ffn_width"):
        reconfigure(model, ffn_width=8)


def test_rope_stretch_equals_transformers_linear_scaling(tmp_path):
    reference_model("llama").save_pretrained(tmp_path)
    scaling = {"rope_type": "linear", "factor": 2.5, "rope_theta": 10_000.0}
    theirs, ids = reference_model("llama", rope_parameters=scaling), random_ids(2, 40)
    close(reconfigure(cl.load(tmp_path), rope_stretch=2.5)(ids), theirs(ids).logits)


@pytest.mark.parametrize("place", ["pre", "post"])
def test_without_residuals_a_sublayer_replaces_the_stream(place):
    silenced = cl.pruning.skip(ffn=[1])
    for residuals in (True, False):
        model = tiny(norm_place=place, residuals=residuals)
        forgot = torch.allclose(model(DONOR, probe=silenced), model(PATIENT, probe=silenced))
        assert forgot != residuals


def test_the_position_checkpoints_are_matched_and_trained():
    kinds = ["rope", "alibi", "sinusoidal", "learned", "none"]
    models = [cl.load(f"positions-{kind}") for kind in kinds]
    assert [model.config.positions for model in models] == kinds
    assert len({model.config.replace(positions="none") for model in models}) == 1
    rows = cl.data.story_ids(16, 101, seed=1)
    assert max(cl.evaluation.loss(model, rows) for model in models) < 1.5


@pytest.mark.parametrize("kind", KINDS)
def test_the_lens_ends_at_the_models_own_logits_and_fills_the_probe(kind):
    model, ids, probe, expected = tiny(**KINDS[kind]), random_ids(), *map(cl.Probe, ["*.heads"] * 2)
    logits = model(ids, probe=expected)
    close(logit_lens(model, ids, probe=probe)[-1], logits if model.classifies else logits[:, -1])
    close(probe.seen, expected.seen)
