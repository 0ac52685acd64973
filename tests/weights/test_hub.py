"""Downloads, against a stand-in for the Hub on the loopback address."""

import huggingface_hub
import pytest

import course_lib as cl
from course_lib.weights import hub as hub_module
from tests.helpers import close, random_ids
from tests.weights.hub_server import serving


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with serving(tmp_path / "published") as state:
        api = huggingface_hub.HfApi(state.address, token=False)
        api.try_to_load_from_cache = huggingface_hub.try_to_load_from_cache
        monkeypatch.setattr(hub_module, "hub", api)
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
        yield state


def test_only_needed_files_are_fetched_and_a_warm_cache_asks_for_nothing(hub):
    close(cl.load("owner/model")(random_ids()), hub.model(random_ids()).logits)
    assert not [path for path in hub.requests if "pytorch_model" in path or "generation" in path]
    hub.requests.clear()
    assert cl.load("owner/model").tokenizer.encode("cat") == [0, 4]
    assert hub.requests == []


@pytest.mark.parametrize("fails", ["/api/", "config.json", "tokenizer.json", "model-00002"])
def test_a_failed_download_gives_two_lines_and_the_next_try_completes_it(hub, fails):
    hub.fails = fails
    with pytest.raises(cl.DownloadError) as caught:
        cl.load("owner/model")
    cause, next_step = caught.value._render_traceback_()
    assert "owner/model" in cause and "try again" in next_step
    hub.fails = None
    close(cl.load("owner/model")(random_ids()), hub.model(random_ids()).logits)


def test_an_unknown_model(hub):
    with pytest.raises(cl.DownloadError, match="Check the spelling"):
        cl.load("owner/other")


def test_a_model_that_we_cannot_run_is_refused_before_its_weights_are_fetched(hub):
    (hub.folder / "config.json").write_text('{"model_type": "mamba"}')
    with pytest.raises(cl.ConfigError, match="mamba"):
        cl.load("owner/model")
    assert not [path for path in hub.requests if "safetensors" in path]
