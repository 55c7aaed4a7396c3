"""Works out from the settings where a model's requests go, and with which key."""

from dataclasses import dataclass, field
from urllib.parse import urlsplit, urlunsplit

from pydantic import SecretStr

from chatbot.common.config import VARIABLES, Settings
from chatbot.common.errors import UsageError
from chatbot.common.providers import OLLAMA, OPENAI, PROVIDERS, Provider, provider_in
from chatbot.common.redaction import redact


@dataclass(frozen=True)
class ModelAddress:
    """A model on a server. `provider` is None for a server that we do not know."""

    url: str
    model: str
    key: str | None = field(default=None, repr=False)
    provider: Provider | None = None
    query: str = field(default="", repr=False)
    """The query string that each request carries, such as Azure's `api-version=…`."""
    is_prefixed: bool = False
    """Whether the user named the provider in front of the model."""
    key_variable: str = VARIABLES["api_key"]
    url_variable: str = VARIABLES["base_url"]

    @property
    def name(self) -> str:
        return f"{self.provider.name}:{self.model}".rstrip(":") if self.provider and self.is_prefixed else self.model

    @property
    def server(self) -> str:
        """What messages call the server."""
        return self.provider.title if self.provider and self.is_prefixed else redact(self.url)


def address_of(settings: Settings) -> ModelAddress:
    """Raises UsageError if the settings lack what their model needs."""
    if settings.base_url is None and (provider := provider_in(settings.model)):
        return at_provider(provider, (settings.model or "").partition(":")[2] or provider.model, settings)
    if settings.api_key is None and settings.base_url is None:
        remedy = "Set one, or put its provider in front, as `ask models` shows."
        raise UsageError(f"The model {settings.model!r} needs OPENAI_API_KEY or OPENAI_BASE_URL. {remedy}")
    url, query = _split(settings.base_url or OPENAI.url, "")
    return ModelAddress(url, settings.model or OPENAI.model, _text(settings.api_key), _provider_at(url), query)


def at_provider(provider: Provider, model: str, settings: Settings) -> ModelAddress:
    """The address of a model at a provider. It has that provider's key, and no other."""
    key_variable, url_variable = VARIABLES.get(provider.key_setting, ""), VARIABLES[provider.url_setting]
    key, given = _text(getattr(settings, provider.key_setting, None)), getattr(settings, provider.url_setting)
    if (provider.key_setting and not key) or not (given or provider.url):
        raise UsageError(
            f"{provider.title} needs {url_variable if key else key_variable}. Set it, or see `ask models`."
        )
    if key and not (key.isascii() and key.isprintable()):
        raise UsageError(f"{key_variable} holds a character that no key has; paste it again.")
    if given and provider is OLLAMA and "://" not in given:  # As Ollama itself reads OLLAMA_HOST.
        given = f"http://{given}" + ("" if ":" in given else ":11434")
    try:
        url, query = _split(given or provider.url, provider.path)
    except ValueError:
        raise UsageError(f"{url_variable} must be a URL that starts with http:// or https://.") from None
    return ModelAddress(url, model, key, provider, query, True, key_variable or "its key", url_variable)


def _split(url: str, default_path: str) -> tuple[str, str]:
    """An API's base URL and its query string. People also paste the whole URL of a request."""
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError(url)
    path = parts.path.rstrip("/").removesuffix("/chat/completions").removesuffix("/messages") or default_path
    return urlunsplit((parts.scheme, parts.netloc, path, "", "")), parts.query


def _provider_at(url: str) -> Provider | None:
    parts = urlsplit(url)
    for provider in PROVIDERS.values():
        own = urlsplit(provider.url)
        if own.port == parts.port if own.port else own.hostname == parts.hostname:
            return provider
    return PROVIDERS["azure"] if (parts.hostname or "").endswith(".azure.com") else None


def _text(key: SecretStr | None) -> str | None:
    return key.get_secret_value() if key else None
