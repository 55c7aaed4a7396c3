"""The providers of models. All but Anthropic speak OpenAI's protocol, and a new one that does needs only a row."""

from dataclasses import dataclass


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
    takes_schemas: bool = True
    """Whether it accepts a JSON schema for a reply."""
    reply_limit: str = "max_tokens"
    """The parameter that limits a reply's length."""
    reply_tokens: int | None = None
    """The limit to send unless the user sets one, where the server needs one or its own is too small."""
    reasoning_effort: str | None = None
    """The effort to ask for unless the user sets one."""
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
    reply_limit="max_completion_tokens",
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
    reply_limit="max_completion_tokens",
    sees_images=True,
)
ANTHROPIC = _hosted(
    "anthropic", "Anthropic", "https://api.anthropic.com/v1", "claude-sonnet-5-6", reply_tokens=32_000, sees_images=True
)
OLLAMA = Provider("ollama", "Ollama", "http://localhost:11434/v1", url_setting="ollama_host", reasoning_effort="none")
LM_STUDIO = Provider("lmstudio", "LM Studio", "http://localhost:1234/v1", url_setting="lmstudio_base_url")
_OTHERS = (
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
        "groq",
        "Groq",
        "https://api.groq.com/openai/v1",
        "openai/gpt-oss-120b",
        path="/openai/v1",
        lists_models=True,
        reply_limit="max_completion_tokens",
        reply_tokens=4096,
    ),
    _hosted("mistral", "Mistral", "https://api.mistral.ai/v1", "mistral-medium-latest", lists_models=True),
    _hosted("deepseek", "DeepSeek", "https://api.deepseek.com", "deepseek-flash", path="", takes_schemas=False),
    _hosted(
        "openrouter",
        "OpenRouter",
        "https://openrouter.ai/api/v1",
        "openai/gpt-6-luna",
        path="/api/v1",
        lists_models=True,
    ),
)
PROVIDERS = {provider.name: provider for provider in (OPENAI, ANTHROPIC, *_OTHERS, AZURE, OLLAMA, LM_STUDIO)}


def provider_in(model: str | None) -> Provider | None:
    """The provider that a name such as `anthropic:claude-sonnet-5-6`, or just `anthropic`, begins with."""
    return PROVIDERS.get((model or "").partition(":")[0].lower())
