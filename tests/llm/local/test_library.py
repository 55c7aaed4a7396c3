"""Fetching the local model, through the hub's own client, from a loopback hub."""

import random

import pytest
from huggingface_hub import constants

from chatbot.common.errors import ModelError
from chatbot.events import Notice, Progress
from chatbot.llm.local import catalog
from chatbot.llm.local.library import Library
from tests.support.http import Response
from tests.support.hub import hub_file

CONTENT = b"GGUF" + random.Random(0).randbytes(9_000_000)
PREFERRED = "/Qwen/Qwen3-4B-GGUF/resolve/main/Qwen3-4B-Q4_K_M.gguf"


@pytest.fixture
def hub(site, monkeypatch):
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", site.url + "/{repo_id}/resolve/{revision}/{filename}")
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    second = catalog.KnownModel("Second", "org/second", ("second.gguf",), 1e9)
    monkeypatch.setattr(catalog, "SECOND_CHOICE", second)
    monkeypatch.setattr(catalog, "MODELS", (catalog.PREFERRED, second))
    site.pages = {PREFERRED: hub_file(CONTENT), "/org/second/resolve/main/second.gguf": hub_file(b"GGUF second")}
    return site


@pytest.fixture
def events():
    return []


@pytest.fixture
def library(tmp_path, events):
    return Library(tmp_path / "cache", events.append, None)


def test_the_preferred_model_is_announced_downloaded_and_remembered(hub, library, events):
    assert library.find("") is None
    path = library.fetch("", lambda path: True)
    assert (path.name, path.read_bytes(), library.find("")) == ("Qwen3-4B.gguf", CONTENT, path)
    assert isinstance(events[0], Notice) and "2.5 GB" in events[0].text
    assert events[-1] == Progress("Downloading Qwen3-4B", len(CONTENT), len(CONTENT))


@pytest.mark.parametrize("trouble", ["refused", "fails its trial"])
def test_the_second_choice_is_taken_when_the_first_will_not_do(hub, library, trouble):
    if trouble == "refused":
        hub.pages[PREFERRED] = Response(403)
    assert library.fetch("", lambda path: False).read_bytes() == b"GGUF second"
    assert (library.find("").stem, library.find("qwen3-4b")) == ("Second", None)


def test_an_interrupted_download_carries_on_where_it_stopped(hub, library):
    hub.pages[PREFERRED] = hub_file(CONTENT, cut_at=5_000_000)
    with pytest.raises(ModelError, match="carries on"):
        library.fetch("", lambda path: True)
    assert library.find("") is None

    hub.pages[PREFERRED] = hub_file(CONTENT)
    assert library.fetch("", lambda path: True).read_bytes() == CONTENT
    assert hub.requests[-1].headers["range"] == "bytes=5000000-"


def test_a_damaged_download_is_not_kept(hub, library):
    hub.pages[PREFERRED] = lambda request: Response(200, CONTENT[::-1], hub_file(CONTENT)(request).headers)
    with pytest.raises(ModelError, match="damaged"):
        library.fetch("", lambda path: True)
    hub.pages[PREFERRED] = hub_file(CONTENT)
    assert library.fetch("", lambda path: True).read_bytes() == CONTENT


def test_nothing_is_downloaded_against_the_users_word(hub, tmp_path):
    with pytest.raises(ModelError, match="no model"):
        Library(tmp_path, print, lambda question: False).fetch("", lambda path: True)
    assert hub.requests == []
