"""Fetching the local model, through the hub's own client, from a loopback hub."""

import json
import random

import gguf
import numpy as np
import pytest
from huggingface_hub import constants

from chatbot import Chatbot
from chatbot.common.errors import ModelError
from chatbot.events import Notice, Progress
from chatbot.llm.local import catalog
from chatbot.llm.local.library import Library
from tests.support.http import Response
from tests.support.hub import hub_file
from tests.support.index import publish
from tests.support.processes import wait_until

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


def test_a_server_that_ignores_the_range_gives_the_same_file(hub, library):
    hub.pages[PREFERRED] = hub_file(CONTENT, cut_at=5_000_000)
    with pytest.raises(ModelError, match="carries on"):
        library.fetch("", lambda path: True)
    hub.pages[PREFERRED] = lambda request: Response(200, CONTENT, hub_file(CONTENT)(hub.requests[0]).headers)
    assert library.fetch("", lambda path: True).read_bytes() == CONTENT


@pytest.fixture
def snapshot(hub, monkeypatch):
    """Publishes a tiny model as safetensors. Returns the weights' page, bytes and values."""
    values = np.random.default_rng(0).integers(-127, 128, (600, 32)).astype(np.float32)
    values[:, 0] = 127  # Each block's scale is then 1, so eight bits hold it exactly.
    raw = (values.view(np.uint32) >> 16).astype(np.uint16).tobytes()
    index = {
        "model.norm.weight": {"shape": [32], "data_offsets": [len(raw), len(raw) + 64]},
        "model.embed_tokens.weight": {"shape": [600, 32], "data_offsets": [0, len(raw)]},
    }
    weights = len(header := json.dumps(index).encode()).to_bytes(8, "little") + header + raw + raw[:64]
    sizes = ["max_position_embeddings", "hidden_size", "num_hidden_layers", "intermediate_size", "num_attention_heads"]
    sizes += ["num_key_value_heads", "rope_theta", "rms_norm_eps", "vocab_size", "bos_token_id", "eos_token_id"]
    files = {
        "config.json": dict.fromkeys(sizes, 1) | {"model_type": "llama"},
        "tokenizer.json": {"model": {"vocab": {"a": 0}, "merges": ["a a"]}, "added_tokens": []},
        "tokenizer_config.json": {"chat_template": "x"},
    }
    files = {name: json.dumps(content).encode() for name, content in files.items()} | {"model.safetensors": weights}
    hub.pages |= {f"/org/tiny/resolve/main/{name}": hub_file(content) for name, content in files.items()}
    monkeypatch.setattr(catalog, "MODELS", [catalog.KnownModel("Tiny", "org/tiny", tuple(files), 1e6, "Q4_0")])
    return "/org/tiny/resolve/main/model.safetensors", weights, values


@pytest.mark.parametrize("trouble", ["cut", "damaged index", "damaged weights"])
def test_weights_are_converted_as_they_arrive_and_only_whole_ones_are_kept(hub, library, snapshot, trouble):
    page, weights, values = snapshot
    place = 10 if trouble == "damaged index" else 1001
    damaged = weights[:place] + b"\x01" + weights[place + 1 :]
    hub.pages[page] = lambda request: Response(200, damaged, hub_file(weights)(request).headers)
    if trouble == "cut":
        hub.pages[page] = hub_file(weights, cut_at=20_000)
    with pytest.raises(ModelError, match="carries on" if trouble == "cut" else "damaged"):
        library.fetch("Tiny", bool)
    assert library.find("Tiny") is None

    hub.pages[page] = hub_file(weights)
    converted = gguf.GGUFReader(library.fetch("Tiny", bool))
    tensors = {one.name: gguf.dequantize(one.data, one.tensor_type) for one in converted.tensors}
    assert (tensors["token_embd.weight"] == values).all() and (tensors["output_norm.weight"] == values[0]).all()


def test_the_tasks_packages_are_installed_during_the_download(hub, index, no_model_set, tmp_path):
    publish(index, "matplotlib", {"matplotlib/__init__.py": ""})

    def once_installed(request):
        wait_until(lambda: list(tmp_path.glob("cache/packages/*/current/lib/*/site-packages/matplotlib")))
        return Response(403)

    hub.pages[PREFERRED] = once_installed
    assert "The hub refused" in Chatbot(model="local:Qwen3-4B").ask("What is 2 + 2?").error
    assert list(tmp_path.glob("cache/packages/*/current/lib/*/site-packages/pandas"))
