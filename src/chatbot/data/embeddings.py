"""Turns texts into vectors that lie close together where their meanings do, with a small model on this machine.

The model and its packages are installed at first need. They run in one process, which ends when ours does.
"""

import json
import subprocess
import sys
import threading
from collections.abc import Sequence
from pathlib import Path

from chatbot.common.cache import Cache
from chatbot.common.text import well_formed
from chatbot.data import tool_packages

_MODEL, _FILES = "Xenova/all-MiniLM-L6-v2", ("tokenizer.json", "onnx/model_quantized.onnx")
_PACKAGES = ("onnxruntime", "tokenizers>=1,<2")
_LONGEST_TEXT = 1000
_SECONDS_TO_START = 120
_SERVE = """
import json, sys
sys.path.insert(0, ".")
import numpy, onnxruntime, tokenizers
tokenizer = tokenizers.Tokenizer.from_file("tokenizer.json")
tokenizer.padding = None
encode = tokenizer.compile().encode
model = onnxruntime.InferenceSession("onnx/model_quantized.onnx", providers=["CPUExecutionProvider"])
for line in sys.stdin:
    ids = numpy.array([encode(json.loads(line)).ids], dtype="int64")
    given = {"input_ids": ids, "attention_mask": numpy.ones_like(ids), "token_type_ids": numpy.zeros_like(ids)}
    vector = model.run(None, given)[0][0].mean(axis=0)
    print(json.dumps((vector / numpy.linalg.norm(vector)).tolist()), flush=True)
"""
_COMMAND = [sys.executable, "-I", "-S", "-c", _SERVE]
_processes: dict[Path, subprocess.Popen[bytes]] = {}
_one_at_a_time = threading.Lock()


class NoEmbeddings(Exception):
    """The model cannot be used. The message says why, in words that follow "because"."""


def embed(texts: Sequence[str], cache: Cache) -> list[list[float]]:
    """A vector of length 1 for each text."""
    folder = cache.folder("embedding-model", sys.implementation.cache_tag, lambda target: _install(target, cache))
    return [_embed(well_formed(text[:_LONGEST_TEXT]), folder) for text in texts]


def _embed(text: str, folder: Path) -> list[float]:
    with _one_at_a_time:
        # It is put back only after a whole reply, so that an interrupted one is never taken for the next.
        process = _processes.pop(folder, None) or _start(folder)
        assert process.stdin and process.stdout
        try:
            process.stdin.write(f"{json.dumps(text)}\n".encode())
            process.stdin.flush()
            vector: list[float] = json.loads(process.stdout.readline())
        except (OSError, ValueError) as error:
            process.kill()
            raise NoEmbeddings("the model for that stopped") from error
        _processes[folder] = process
        return vector


def _start(folder: Path) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        _COMMAND,
        cwd=folder,
        env=tool_packages.variables(),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # Ctrl-C in a conversation ends only the question.
    )


def _install(target: Path, cache: Cache) -> None:
    if not cache.may_install:
        raise NoEmbeddings("the model for that is not installed, and CHATBOT_INSTALL is off")
    cache.tell("Installing a model that finds files by meaning (220 MB on disk). This happens once.")
    _download(target)
    try:
        tool_packages.install(target, *_PACKAGES)
        tool_packages.run(_COMMAND, target, _SECONDS_TO_START)  # Or a damaged download would be kept.
    except subprocess.SubprocessError as error:
        raise NoEmbeddings(f"the model for that could not be installed ({tool_packages.reason_for(error)})") from error


def _download(target: Path) -> None:
    import httpx2
    from huggingface_hub import constants, get_session, hf_hub_url

    # `hf_hub_download` would draw a bar of its own, and keep a second copy.
    for name in _FILES:
        try:
            reply = get_session().get(
                hf_hub_url(_MODEL, name), timeout=constants.HF_HUB_DOWNLOAD_TIMEOUT, follow_redirects=True
            )
            reply.raise_for_status()
        except (httpx2.HTTPError, OSError) as error:
            raise NoEmbeddings(f"{_MODEL} could not be downloaded") from error
        (target / name).parent.mkdir(exist_ok=True)
        (target / name).write_bytes(reply.content)
