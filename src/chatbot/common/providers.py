"""The providers of models. Each speaks OpenAI's protocol, so a new one needs only a row here."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Provider:
    name: str
    """What users write before the colon in `PROVIDER:MODEL`."""
    title: str
    url: str
    """Its API's address. Empty if each user has their own."""
    model: str = ""
    """The model to use if none is named."""
    key_setting: str = ""
    """The setting that holds its key. Empty for a server on the user's machine, which needs none and costs nothing."""
    url_setting: str = ""
    path: str = "/v1"
    """The API's path, which is added to an address that has none."""
    price_list: str = ""
    """Its id in genai-prices."""
    schemas: Literal["any", "strict", "none"] = "any"
    """The JSON schemas that it accepts for a reply."""
    sees_images: bool | None = None
    """Whether its current models accept pictures; None if only some do."""
    lists_models: bool = False
    """Whether its `/models` route gives each model's context size."""


def _hosted(name: str, title: str, url: str, model: str, **traits: object) -> Provider:
    usual = {"key_setting": f"{name}_api_key", "url_setting": f"{name}_base_url", "price_list": name}
    return Provider(name, title, url, model, **usual | traits)  # type: ignore[arg-type]


OPENAI = _hosted(
    "openai",
    "OpenAI",
    "https://api.openai.com/v1",
    "gpt-6-luna",
    key_setting="api_key",
    url_setting="base_url",
    sees_images=True,
)
AZURE = _hosted(
    "azure",
    "Azure OpenAI",
    "",
    "",
    key_setting="azure_openai_api_key",
    url_setting="azure_openai_endpoint",
    path="/openai/v1",
    sees_images=True,
)
OLLAMA = Provider("ollama", "Ollama", "http://localhost:11434/v1", url_setting="ollama_host")
LM_STUDIO = Provider("lmstudio", "LM Studio", "http://localhost:1234/v1", url_setting="lmstudio_base_url")
_OTHERS = (
    _hosted(
        "anthropic",
        "Anthropic",
        "https://api.anthropic.com/v1",
        "claude-sonnet-5-6",
        schemas="strict",
        sees_images=True,
    ),
    _hosted(
        "gemini",
        "Google Gemini",
        "https://generativelanguage.googleapis.com/v1beta/openai",
        "gemini-flash-latest",
        path="/v1beta/openai",
        price_list="google",
        sees_images=True,
    ),
    _hosted(
        "groq", "Groq", "https://api.groq.com/openai/v1", "openai/gpt-oss-120b", path="/openai/v1", lists_models=True
    ),
    _hosted("mistral", "Mistral", "https://api.mistral.ai/v1", "mistral-medium-latest", lists_models=True),
    _hosted("deepseek", "DeepSeek", "https://api.deepseek.com", "deepseek-flash", path="", schemas="none"),
    _hosted(
        "openrouter",
        "OpenRouter",
        "https://openrouter.ai/api/v1",
        "openai/gpt-6-luna",
        path="/api/v1",
        lists_models=True,
    ),
)
PROVIDERS = {provider.name: provider for provider in (OPENAI, *_OTHERS, AZURE, OLLAMA, LM_STUDIO)}


def provider_in(model: str | None) -> Provider | None:
    """The provider that a name such as `anthropic:claude-sonnet-5-6`, or just `anthropic`, begins with."""
    return PROVIDERS.get((model or "").partition(":")[0].lower())
