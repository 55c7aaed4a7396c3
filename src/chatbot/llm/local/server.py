"""The background process that serves one model until it has been idle for a while. `process.py` starts it."""

import json
import os
import platform
import secrets
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
import xllamacpp

from chatbot.common import system
from chatbot.common.system import usable_cores
from chatbot.llm.local import prefixes

_PROMPT_CACHE_MIB = 2048
_WARNINGS_ONLY = 2


def serve(folder: Path, model: Path, context_tokens: int, idle_seconds: float) -> None:
    with system.locked(folder / "alive"):
        (folder / "alive").write_text(str(os.getpid()))
        key = secrets.token_urlsafe(24)
        (folder / prefixes.FOLDER).mkdir(exist_ok=True)
        server = xllamacpp.Server(_parameters(model, key, context_tokens, folder / prefixes.FOLDER))
        address = {"url": f"{server.listening_address}/v1", "key": key, "model": model.stem}
        prefixes.Prefixes(folder, model, address["url"], key).restore()
        system.write_atomically(folder / "address.json", json.dumps(address).encode(), 0o600)
        busy = folder / "busy"
        busy.touch()
        while (folder / "address.json").exists():  # Gone if the cache is deleted.
            time.sleep(min(idle_seconds / 4, 5))
            with suppress(OSError), system.locked(busy, wait=False):
                if time.time() - busy.stat().st_mtime > idle_seconds:
                    (folder / "address.json").unlink()
                    os._exit(0)  # With the lock held, so that no call can begin meanwhile.


def _parameters(model: Path, key: str, context_tokens: int, saved_in: Path) -> Any:
    parameters = xllamacpp.CommonParams()
    parameters.model.path = str(model)
    parameters.hostnames = ["127.0.0.1"]
    parameters.port = 0
    parameters.api_keys = [key]
    parameters.ui = False
    parameters.endpoint_slots = False
    parameters.verbosity = _WARNINGS_ONLY
    parameters.enable_reasoning = 0
    parameters.n_ctx = context_tokens
    # On a CPU, calls side by side gain little, and each must read the shared start of their prompts for itself.
    parameters.n_parallel = 1
    parameters.cache_ram_mib = _PROMPT_CACHE_MIB
    parameters.slot_save_path = f"{saved_in}/"
    if platform.machine() == "x86_64":  # There, flash attention writes more slowly than the plain kind.
        parameters.flash_attn_type = xllamacpp.llama_flash_attn_type.LLAMA_FLASH_ATTN_TYPE_DISABLED
    usable = usable_cores()
    # Hyperthreads slow a large machine down, but a small one needs all that it has.
    threads = min(usable, max(psutil.cpu_count(logical=False) or usable, 4))
    parameters.cpuparams.n_threads = parameters.cpuparams_batch.n_threads = threads
    return parameters


if __name__ == "__main__":
    serve(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]), float(sys.argv[4]))
    os._exit(0)
