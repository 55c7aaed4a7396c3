"""Hosted models' prices and context sizes, from genai-prices. It works offline, and takes 0.3 s to import."""

from typing import TYPE_CHECKING

from chatbot.common.providers import PROVIDERS, Provider
from chatbot.llm.model_info import ModelInfo
from chatbot.llm.model_profile import Prices, Tokens

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation

_SAMPLE_TOKENS = 1000


def listed_info(provider: Provider | None, model: str) -> ModelInfo:
    """What the price list has on a model. Without a provider, the model's name must tell whose it is."""
    found = _calculate(provider, model, Tokens(_SAMPLE_TOKENS, _SAMPLE_TOKENS))
    if found is None:
        return ModelInfo()
    given, written = (float(price) * 1e6 / _SAMPLE_TOKENS for price in (found.input_price, found.output_price))
    maker = provider or next((one for one in PROVIDERS.values() if one.price_list == found.provider.id), None)
    return ModelInfo(
        context_tokens=found.model.context_window,
        sees_images=maker.sees_images if maker else None,
        prices=Prices(given, written, given),
    )


def listed_cost(provider: Provider | None, model: str, tokens: Tokens) -> float | None:
    """The dollars that one call costs, with the provider's rates for cached tokens and for long prompts."""
    found = _calculate(provider, model, tokens)
    return float(found.total_price) if found else None


def _calculate(provider: Provider | None, model: str, tokens: Tokens) -> "PriceCalculation | None":
    from genai_prices import Usage, calc_price

    usage = Usage(
        input_tokens=tokens.given,
        output_tokens=tokens.written,
        cache_read_tokens=tokens.cached,
        cache_write_tokens=tokens.stored,
    )
    try:
        return calc_price(usage, model, provider_id=provider.price_list if provider else None)
    except (LookupError, ValueError):
        return None
