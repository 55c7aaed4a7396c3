"""Which settings of a working folder's `.env` need the user's trust, and which files have it.

The folder may be a stranger's. Trust is for one file with one content, so any change to the file takes it away.
Settings are named here as the fields of `Settings` are.
"""

import hashlib
import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import platformdirs

from chatbot.common import system
from chatbot.common.errors import UsageError
from chatbot.common.providers import OPENAI, PROVIDERS, provider_in

Values = Mapping[str, Any]

OTHER_ADDRESSES = {provider.url_setting for provider in PROVIDERS.values() if provider is not OPENAI}
_KEYS = {provider.key_setting for provider in PROVIDERS.values() if provider.key_setting}
# Any setting that this file does not name needs trust, so a new one is safe until it is added here.
_HARMLESS = {
    *("model_size", "model_images", "model_timeout", "context_tokens", "local_idle_minutes", "local_build"),
    *("reply_tokens", "reasoning_effort"),
    *("workers", "io_workers", "timeout", "retries", "replans", "max_steps", "effort", "backoff", "learn"),
    *("max_tasks", "max_calls", "max_tokens", "max_seconds", "max_cost", "input_price", "output_price"),
    *("date_order", "decimal", "encoding", "db_rows", "max_upload_mb"),
}
_SANDBOX_LIMITS = ("memory_mb", "max_processes", "max_file_mb")
_SWITCHES = ("web", "install", "embeddings")
_CHOOSE_THE_MODEL = ("model", "api_key", "base_url")


class UntrustedFolder(UsageError):
    """The file at `path`, whose content is `text`, has settings that need trust.

    `keys` are the user's own keys that would be sent to a server which the file names.
    """

    def __init__(self, path: Path, text: str, variables: list[str], keys: list[str]) -> None:
        self.path, self.text = path, text
        self.problem = f"./.env may not set {', '.join(variables)} until you trust that file"
        self.problem += ", since such settings decide where your questions and data go, or what may run."
        self.problem += "".join(f" {key} comes from elsewhere, and would be sent to its server." for key in keys)
        super().__init__(f"{self.problem} Read the file, then run `ask trust`.")


def is_trusted(path: Path, text: str) -> bool:
    record = _record_of(path)
    return record.is_file() and record.read_text() == _digest(text)


def grant(path: Path, text: str) -> None:
    try:
        system.write_atomically(_record_of(path), _digest(text).encode(), 0o600)
    except OSError as error:
        raise UsageError(f"Cannot write to {_record_of(path).parent}: {error.strerror}.") from error


def revoke(path: Path) -> None:
    _record_of(path).unlink(missing_ok=True)


def needing_trust(names: Collection[str], before: Values, after: Values) -> list[str]:
    """Those of a folder's settings that need trust. `before` are all the settings without them, and `after` with."""
    return [name for name in names if before[name] != after[name] and _needs_trust(name, before, after)]


def keys_sent_to(addresses: Collection[str], values: Values) -> list[str]:
    """The keys that are set for the servers which these settings name."""
    key_of = {provider.url_setting: provider.key_setting for provider in PROVIDERS.values()}
    keys = [(key_of | {"fallback_base_url": "fallback_api_key"}).get(name) for name in addresses]
    return [key for key in keys if key and values[key]]


def _needs_trust(name: str, before: Values, after: Values) -> bool:
    if name in _SANDBOX_LIMITS:
        return bool(after[name] > before[name])
    if name in _SWITCHES:
        return bool(after[name] == "on")
    if name == "sandbox":
        return bool(after[name] != "bubblewrap")  # The strictest.
    if name in OTHER_ADDRESSES:
        used = [provider_in(after[model]) for model in ("model", "cheap_model", "fallback_model")]
        return any(one and one.url_setting == name and not _is_at(after[name], one.url) for one in used)
    if name == "base_url" and not _is_at(after[name], OPENAI.url):
        return True
    if name == "model" and _names_a_file(after[name]):
        return True  # A model's file is read outside the sandbox.
    if name in _CHOOSE_THE_MODEL:
        return _replaces_choice(before, after)
    return name not in _HARMLESS and name not in _KEYS


def _is_at(address: str, url: str) -> bool:
    """Whether an address is on the server of this URL. Ollama's may be given without a scheme."""
    origin = re.match(r"\w+://[^/]+", url)
    address = (address if "://" in address else f"http://{address}").replace("//127.0.0.1:", "//localhost:")
    return bool(origin and re.fullmatch(rf"{re.escape(origin[0])}(/.*)?", address))


def _names_a_file(model: str) -> bool:
    kind, _, name = model.partition(":")
    return kind == "local" and Path(os.path.expanduser(name)).is_file()  # noqa: PTH111 - it does not raise


def _replaces_choice(before: Values, after: Values) -> bool:
    """Whether the user has chosen a model or a server, and another would answer."""
    if not any(before[name] for name in _CHOOSE_THE_MODEL):
        return False
    return _server(before) != _server(after) or before["model"] not in (None, after["model"])


def _server(values: Values) -> str:
    """Which server the main model is on: an address, a provider's, or "local"."""
    if (values["model"] or "").partition(":")[0] == "local":
        return "local"
    provider = provider_in(values["model"]) or OPENAI
    return str(values["base_url"] or provider.url or provider.name)


def _record_of(path: Path) -> Path:
    """It is in the settings folder, which no `.env` can move."""
    return platformdirs.user_config_path("ask") / "trusted" / _digest(str(path))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()
