"""Settings, from options, the environment, `.env` files and the choice made at first use, in that order."""

import io
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self
from urllib.parse import unquote, urlsplit

import platformdirs
from dotenv import dotenv_values
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    ValidationError,
    create_model,
    model_validator,
)

from chatbot.common import redaction, system, trust
from chatbot.common.encodings import decode
from chatbot.common.errors import UsageError
from chatbot.common.providers import OPENAI, PROVIDERS, provider_in

_CHECKOUT = Path(__file__).resolve().parents[3]
_REMEMBERED = "model.env"
_CHOSEN = {"api_key", "base_url", "model"}


def _url(*schemes: str) -> AfterValidator:
    def check(value: str) -> str:
        parts = urlsplit(value)
        if parts.scheme not in schemes or not parts.hostname or parts.port == 0:
            raise ValueError(f"it must be a URL that starts with {' or '.join(f'{s}://' for s in schemes)}")
        return value.rstrip("/")

    return AfterValidator(check)


def _hide(key: SecretStr) -> SecretStr:
    redaction.hide(key.get_secret_value())
    return key


def _check_key(key: SecretStr) -> SecretStr:
    value = _hide(key).get_secret_value()
    if not (value.isascii() and value.isprintable()):
        raise ValueError("it holds a character that no key has; paste it again")
    return key


def _check_database(url: SecretStr) -> SecretStr:
    text = url.get_secret_value()
    if not re.match(r"(postgres(ql)?|mysql|mariadb)(\+\w+)?://", text):
        raise ValueError("it must start with postgresql:// or mysql://; attach a SQLite or DuckDB file with --file")
    for password in [*re.findall(r"^\w[\w+]*://[^:/]*:(.*)@", text), *re.findall(r"[?&]password=([^&]*)", text)]:
        redaction.hide(password)
        redaction.hide(unquote(password))
    return url


def _check_encoding(name: str) -> str:
    try:
        b"text".decode(name, errors="replace")
    except LookupError:
        raise ValueError("there is no such encoding; try cp1252, cp1250 or latin-1") from None
    return name


def _check_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w .-]{0,79}", name):
        raise ValueError("a name has up to 80 letters, digits, spaces, dots and hyphens")
    return name


def _split(roles: object) -> object:
    return roles.replace(",", " ").split() if isinstance(roles, str) else roles


Role = Literal["plan", "code", "check", "items", "summaries", "answer"]
Effort = Literal["quick", "normal", "thorough"]
_WebUrl = Annotated[str, _url("http", "https")]
_Key = Annotated[SecretStr, AfterValidator(_check_key)]
_Folder = Annotated[Path, AfterValidator(lambda path: path.expanduser().resolve())]
_Seconds = Annotated[float, Field(gt=0, le=30 * 24 * 3600)]
_Count = Annotated[int, Field(ge=1)]
_Money = Annotated[float, Field(ge=0, allow_inf_nan=False)]


_OTHER_PROVIDERS = [provider for provider in PROVIDERS.values() if provider is not OPENAI]
# Other programs read these variables too, so a value is checked only when its provider is used.
_PROVIDER_FIELDS: dict[str, Any] = {
    name: (kind | None, None)
    for provider in _OTHER_PROVIDERS
    for name, kind in ((provider.key_setting, Annotated[SecretStr, AfterValidator(_hide)]), (provider.url_setting, str))
    if name
}
if TYPE_CHECKING:
    _ProviderSettings = BaseModel
else:
    _ProviderSettings = create_model("ProviderSettings", **_PROVIDER_FIELDS)


class Settings(_ProviderSettings):
    """Every setting. `.env.example` explains each."""

    model_config = ConfigDict(extra="forbid", frozen=True, validate_default=True)

    api_key: _Key | None = None
    base_url: _WebUrl | None = None
    model: str | None = None
    model_size: Literal["small", "large"] | None = None
    model_images: Literal["on", "off"] | None = None
    model_timeout: _Seconds = 300
    context_tokens: Annotated[int, Field(ge=1024)] | None = None
    reply_tokens: Annotated[int, Field(ge=16)] | None = None
    reasoning_effort: Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None = None
    fallback_model: str | None = None
    fallback_base_url: _WebUrl | None = None
    fallback_api_key: _Key | None = None
    cheap_model: str | None = None
    cheap_roles: Annotated[tuple[Role, ...], BeforeValidator(_split)] = "items,summaries"  # type: ignore[assignment]
    local_idle_minutes: Annotated[float, Field(gt=0)] = 10
    local_build: Literal["auto", "wheel"] = "auto"

    home: _Folder = Field(default_factory=lambda: platformdirs.user_data_path("ask"))
    cache: _Folder = Field(default_factory=lambda: platformdirs.user_cache_path("ask"))
    store: Annotated[str, _url("redis", "rediss")] | None = None
    out: _Folder | None = None
    name: Annotated[str, AfterValidator(_check_name)] | None = None
    system: str | None = None

    workers: Annotated[int, Field(ge=1, le=1024)] = 8
    io_workers: Annotated[int, Field(ge=1, le=1024)] = 32
    runner: Literal["threads", "ray"] = "threads"
    ray_address: str | None = None
    timeout: _Seconds = 300
    retries: Annotated[int, Field(ge=0, le=100)] = 3
    replans: Annotated[int, Field(ge=0, le=100)] = 2
    max_steps: Annotated[int, Field(ge=1, le=200)] = 20
    effort: Effort | None = None
    backoff: Annotated[float, Field(ge=0, le=60)] = 1

    max_tasks: _Count | None = None
    max_calls: _Count | None = None
    max_tokens: _Count | None = None
    max_seconds: _Seconds | None = None
    max_cost: _Money | None = None
    input_price: _Money | None = None
    output_price: _Money | None = None

    date_order: Literal["auto", "dmy", "mdy"] = "auto"
    decimal: Literal["auto", "point", "comma"] = "auto"
    encoding: Annotated[str, AfterValidator(_check_encoding)] | None = None
    header_row: Annotated[int, Field(ge=0, le=300)] | None = None

    db: Annotated[SecretStr, AfterValidator(_check_database)] | None = None
    db_rows: _Count = 1_000_000

    web: Literal["on", "off"] = "on"
    searxng_url: _WebUrl | None = None

    sandbox: Literal["auto", "bubblewrap", "landlock", "sandbox-exec"] = "auto"
    memory_mb: Annotated[int, Field(ge=128)] = 4096
    max_processes: _Count = 64
    max_file_mb: _Count = 1024
    install: Literal["on", "off"] = "on"
    embeddings: Literal["on", "off"] = "on"
    learn: Literal["on", "off"] = "on"
    log: Literal["events", "full"] = "events"

    mcp_config: _Folder | None = None
    token: _Key | None = None
    max_upload_mb: _Count = 500

    yes: bool = False
    approve: bool = False
    allow_network: bool = False
    allow_any_package: bool = False
    no_sandbox: bool = False

    @model_validator(mode="after")
    def _prices_come_in_pairs(self) -> Self:
        if (self.input_price is None) != (self.output_price is None):
            raise ValueError("set both CHATBOT_INPUT_PRICE and CHATBOT_OUTPUT_PRICE, or neither")
        return self


_OPTIONS_ONLY = {
    *("yes", "approve", "allow_network", "allow_any_package", "no_sandbox"),
    *("out", "header_row", "name", "system"),
}
_PREFIXES = {"api_key": "OPENAI_", "base_url": "OPENAI_", "ray_address": ""} | dict.fromkeys(_PROVIDER_FIELDS, "")
VARIABLES = {
    name: _PREFIXES.get(name, "CHATBOT_") + name.upper() for name in Settings.model_fields if name not in _OPTIONS_ONLY
}
"""The environment variable of each setting. Risky options have none, so they must be given with each command."""


def load_settings(options: Mapping[str, Any]) -> Settings:
    """Merges all sources. Options that are None count as not given.

    Raises UntrustedFolder if the working folder's `.env` has settings that need the user's trust, and lacks it.
    """
    given = {name: value for name, value in options.items() if value is not None}
    explicit = _pick(os.environ) | given
    checkout = _read(_CHECKOUT / ".env") if (_CHECKOUT / "ask.py").is_file() else {}
    path = Path.cwd() / ".env"
    text = "" if Path.cwd() == _CHECKOUT else read_env_file(path)
    folder = {name: value for name, value in _parse(text).items() if name not in explicit}
    settings = _merge(checkout | folder | explicit, given)
    if not folder or trust.is_trusted(path, text):
        return settings
    if names := trust.needing_trust(list(folder), dict(_merge(checkout | explicit, given)), dict(settings)):
        keys = [VARIABLES[key] for key in trust.keys_sent_to(names, dict(settings)) if key not in folder]
        raise trust.UntrustedFolder(path, text, [VARIABLES[name] for name in names], keys)
    # No model in use is at these addresses, but listing the models would ask there.
    harmless = {name: value for name, value in folder.items() if name not in trust.OTHER_ADDRESSES}
    return _merge(checkout | harmless | explicit, given)


def remember_model(home: Path, choice: Mapping[str, str]) -> Path:
    """Stores the key, server or model chosen at first use, readable by this user alone."""
    path = home / _REMEMBERED
    quoted = {name: value.replace("\\", "\\\\").replace("'", "\\'") for name, value in choice.items()}
    system.write_atomically(path, "".join(f"{VARIABLES[n]}='{v}'\n" for n, v in quoted.items()).encode(), 0o600)
    return path


def read_env_file(path: Path) -> str:
    """The text of a file of settings. Empty if there is no such file."""
    if not path.is_file():
        return ""
    try:
        raw = path.read_bytes()
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
    text = decode(raw)
    if text is None:
        raise UsageError(f"{path} is binary, not text.")
    return text


def shown_settings(text: str) -> list[str]:
    """The settings in a file's text, each as a line that holds no secret."""
    return [f"{VARIABLES[name]}={_shown(name, value)}" for name, value in _parse(text).items()]


def _shown(name: str, value: str) -> str:
    return "***" if name.endswith(("key", "token")) else redaction.redact(value)


def _merge(values: dict[str, Any], options: Mapping[str, Any]) -> Settings:
    """The settings, with the choice made at first use unless a server or an OpenAI key has been set since."""
    settings = _validate(values, options)
    remembered = _read(settings.home / _REMEMBERED) if settings.base_url is None else {}
    is_provider = "base_url" not in remembered and provider_in(remembered.get("model"))
    if remembered and (is_provider or settings.api_key is None):
        return _validate({name: remembered[name] for name in _CHOSEN & remembered.keys()} | values, options)
    return settings


def _pick(variables: Mapping[str, str | None]) -> dict[str, Any]:
    return {name: value for name, variable in VARIABLES.items() if (value := (variables.get(variable) or "").strip())}


def _parse(text: str) -> dict[str, Any]:
    # Interpolation would let a stranger's file copy any variable into a URL.
    return _pick(dotenv_values(stream=io.StringIO(text), interpolate=False)) if text else {}


def _read(path: Path) -> dict[str, Any]:
    return _parse(read_env_file(path))


def _validate(values: Mapping[str, Any], options: Mapping[str, Any]) -> Settings:
    try:
        return Settings(**values)
    except ValidationError as error:
        problem = error.errors()[0]
        reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        if not problem["loc"]:
            raise UsageError(f"Bad settings: {reason}.") from None
        name = str(problem["loc"][0])
        if problem["type"] == "extra_forbidden":
            raise UsageError(f"There is no setting named {name!r}.") from None
        source = f"The option {name.replace('_', '-')}" if name in options else VARIABLES[name]
        value = "" if name.endswith(("key", "token", "db")) else f" ({redaction.redact(str(problem['input']))})"
        raise UsageError(f"{source} has a bad value{value}: {reason}.") from None
