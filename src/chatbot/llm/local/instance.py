"""Runs one build of llama.cpp with one model, on loopback and with a key of its own."""

import os
import platform
import secrets
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil

from chatbot.common import system
from chatbot.llm.local.builds import Build

_LONGEST_LOAD = 240
_PROMPT_CACHE_MIB = 2048


class BuildFailed(Exception):
    """A build cannot serve this model on this machine."""


@dataclass(frozen=True)
class Address:
    """Where a running server is. `url` ends in /v1, and `build` is the name of its build."""

    url: str
    key: str = field(repr=False)
    model: str
    build: str = "xllamacpp"

    def post(self, route: str, body: dict[str, Any], timeout: float = 60) -> Any:
        """Posts to one of llama.cpp's own routes, and returns its reply. Raises `httpx2.HTTPError`."""
        import httpx2

        url, headers = self.url.removesuffix("/v1") + route, {"Authorization": f"Bearer {self.key}"}
        return httpx2.post(url, json=body, headers=headers, timeout=timeout, trust_env=False).raise_for_status().json()


@contextmanager
def running(
    build: Build, model: Path, context_tokens: int, saved_in: Path
) -> Iterator[tuple[subprocess.Popen[bytes], Address]]:
    """Yields the server once it has loaded the model. It saves prompt caches in the folder `saved_in`."""
    key = secrets.token_urlsafe(24)
    # The user's own LLAMA_ variables could open the server to the network, or give it tools.
    variables = {name: value for name, value in os.environ.items() if not name.startswith("LLAMA_")}
    variables |= _options(model, context_tokens) | {"LLAMA_API_KEY": key}
    # Huge pages help, since every token sweeps all the weights.
    variables.setdefault("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1")
    with system.child_process([*build.command, "--slot-save-path", f"{saved_in}/"], env=variables) as process:
        yield process, Address(f"{_wait_until_ready(process)}/v1", key, model.stem, build.name)


def _options(model: Path, context_tokens: int) -> dict[str, str]:
    """The options, as variables: a release of llama.cpp ignores a variable that it does not know, but not a flag."""
    usable = system.usable_cores()
    options = {
        "MODEL": model,
        "HOST": "127.0.0.1",
        "PORT": 0,
        "CTX_SIZE": context_tokens,
        # On a CPU, most of a call is reading, which calls side by side do no faster.
        "N_PARALLEL": 1,
        "CACHE_RAM": _PROMPT_CACHE_MIB,
        # Hyperthreads slow a large machine down, but a small one needs all that it has.
        "THREADS": min(usable, max(psutil.cpu_count(logical=False) or usable, 4)),
        # On these processors, flash attention writes more slowly than the plain kind.
        "FLASH_ATTN": "off" if platform.machine() == "x86_64" else "auto",
        "REASONING": "off",
        "JINJA": 1,
        "OFFLINE": 1,
        "LOG_VERBOSITY": 2,
        **dict.fromkeys(("UI", "WEBUI", "ENDPOINT_SLOTS"), 0),
    }
    return {f"LLAMA_ARG_{name}": str(value) for name, value in options.items()}


def _wait_until_ready(process: subprocess.Popen[bytes]) -> str:
    import httpx2

    deadline = time.monotonic() + _LONGEST_LOAD
    with httpx2.Client(trust_env=False) as client:
        while process.poll() is None and time.monotonic() < deadline:
            with suppress(psutil.Error, httpx2.HTTPError):
                for url in _listening(psutil.Process(process.pid)):
                    if not client.get(f"{url}/health").is_success:
                        continue
                    if client.post(f"{url}/completion", json={}).status_code != 401:
                        raise BuildFailed("it answers without its key")
                    return url
            time.sleep(0.05)
    raise BuildFailed("it did not load the model")


def _listening(process: psutil.Process) -> list[str]:
    """The URLs on which a process listens. Its children count too, since it may be a wrapper script."""
    sockets = [one for member in [process, *process.children(recursive=True)] for one in member.net_connections("tcp4")]
    return [f"http://127.0.0.1:{one.laddr.port}" for one in sockets if one.status == psutil.CONN_LISTEN]
