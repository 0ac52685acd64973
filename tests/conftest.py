import pytest
import torch
from hypothesis import settings
from playwright.sync_api import expect

import course_lib as cl

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
expect.set_options(timeout=90_000)  # global to the run, so no test module may set its own


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def storyteller():
    return cl.load("storyteller")


@pytest.fixture(scope="module")
def server():
    """JupyterLab, and a browser to look at it."""
    from scripts.browsers.jupyterlab import jupyterlab

    with jupyterlab() as lab:
        yield lab
