"""Fetch a model from Hugging Face: only the files that we read, and only once."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from inspect import signature
from pathlib import Path
from typing import Any

import huggingface_hub as hub
from huggingface_hub.errors import GatedRepoError, RepositoryNotFoundError

from course_lib.errors import CheckpointError, DownloadError
from course_lib.progress import listening_bar
from course_lib.weights.foreign import INDEX, WEIGHTS, weight_files
from course_lib.weights.foreign_tokenizer import OPTIONS, tokenizer_files


def fetch(repo: str, check_config: Callable[[Path], object]) -> Path:
    """The folder that holds the model. A complete copy in the cache is used without any request.

    `check_config` sees the folder as soon as config.json is in it, and may refuse the rest.
    """
    if folder := cached_folder(repo):
        return folder

    with _explained(repo):
        available = hub.list_repo_files(repo)
    weights = next((name for name in (WEIGHTS, INDEX) if name in available), None)
    if weights is None or "config.json" not in available:
        raise CheckpointError(
            f"{repo} has no config.json or no {WEIGHTS}, and we do not open pickle files. "
            "Choose a model that is published as safetensors."
        )
    folder = _download(repo, "config.json").parent
    check_config(folder)
    # The weights come last, so a folder that has them has everything.
    for name in [*({OPTIONS} & set(available)), *tokenizer_files(available), weights]:
        _download(repo, name)
    for name in weight_files(folder):
        if not (folder / name).is_file():
            _download(repo, name)
    return folder


def cached_folder(repo: str) -> Path | None:
    """Where a complete copy of the model lies, if there is one. It only reads the cache."""
    config = hub.try_to_load_from_cache(repo, "config.json")
    if isinstance(config, str) and _is_complete(Path(config).parent):
        return Path(config).parent
    return None


def _is_complete(folder: Path) -> bool:
    present = {path.name for path in folder.iterdir() if path.is_file()}
    has_weights = bool({WEIGHTS, INDEX} & present) and set(weight_files(folder)) <= present
    return has_weights and bool(tokenizer_files(present))


def _download(repo: str, name: str) -> Path:
    options: dict[str, Any] = {}
    if "tqdm_class" in signature(hub.hf_hub_download).parameters:  # from huggingface_hub 1.1 on
        options["tqdm_class"] = listening_bar()
    with _explained(repo):
        return Path(hub.hf_hub_download(repo, name, **options))


@contextmanager
def _explained(repo: str) -> Iterator[None]:
    try:
        yield
    except GatedRepoError:
        raise DownloadError(
            f"{repo} is open only to people who have accepted its terms.\n"
            "Accept them on huggingface.co and run `hf auth login`, or choose another model."
        ) from None
    except RepositoryNotFoundError:
        raise DownloadError(
            f"There is no folder {repo}, and Hugging Face has no public model of that name.\n"
            "Check the spelling: a Hub id looks like distilbert/distilgpt2."
        ) from None
    except Exception as error:  # which classes these are depends on the Hub's HTTP library
        cause = f"{type(error).__name__}: {error}".splitlines()[0][:160]
        raise DownloadError(
            f"Could not download {repo} ({cause}).\n"
            "Check the name, your connection and free disk space, and try again; "
            "cl.load('storyteller') needs no network."
        ) from None
