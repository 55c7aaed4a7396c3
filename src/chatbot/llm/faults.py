"""Classifies a model server's errors as transient, repairable or permanent."""

import json
import re
from collections.abc import Mapping
from typing import Any

from chatbot.common.errors import ModelError, ModelSettingError
from chatbot.common.headers import retry_after
from chatbot.common.providers import provider_in
from chatbot.common.redaction import redact
from chatbot.common.text import one_line
from chatbot.llm.address import ModelAddress

_LONGEST_WAIT = 120.0
_BILLING = re.compile(
    r"insufficient_quota|credit_balance_exhausted|spend_limit_exceeded|billing_hard_limit|credit balance is too low"
    r"|reached your specified \w* ?API usage limits"
)
_TOO_LONG = re.compile(
    r"context[_ ](length|window)|exceeds?[_ ](the available )?context|maximum context|request too large"
    r"|(prompt|input) is too long|too many (input )?tokens|reduce the length|exceeds the maximum number of tokens",
    re.IGNORECASE,
)
_NO_PICTURES = re.compile(
    r"unknown variant `image_url`|content must be a string|image_url is only supported|not a multimodal model"
    r"|(not|n't|no endpoints found that) support\w* (image|vision|multimodal)|(image|vision)[\w ]* not (support|enabl)",
    re.IGNORECASE,
)
_UNKNOWN_MODEL = re.compile(r"model_not_found|(invalid|unknown|not a valid) model|model \S+ (not found|does not exist)")
_BAD_KEY = re.compile(
    r"invalid_api_key|(incorrect|invalid) api key|api key not valid|pass a valid api key", re.IGNORECASE
)
_OVER_MINUTE_LIMIT = re.compile(r"tokens per min[^:]*: Limit (\d+), Requested (\d+)")
# Inside a stream, an error of Anthropic's has only its type.
_STATUS_OF_TYPE = {"billing_error": 402, "rate_limit_error": 429, "overloaded_error": 529}


class PromptTooLong(ModelError):
    def __init__(self, said: str) -> None:
        message = f"The prompt is too long for the model ({said}). Ask for less at once, or use a larger model."
        super().__init__("permanent", "PromptTooLong", message)


class OverMinuteLimit(ModelError):
    """One request, with the longest reply that it allows, is more than the account may use in a minute.

    It is permanent because no wait helps.
    """

    def __init__(self, server: str, limit: int, requested: int) -> None:
        message = (
            f"{server} limits this account to {limit:,} tokens a minute, and one request counts as {requested:,}, with "
            f"its longest reply. Raise that limit there, or set CHATBOT_CONTEXT_TOKENS={limit} for shorter prompts."
        )
        super().__init__("permanent", "RateLimit", message)
        self.excess = requested - limit


class PicturesRefused(ModelError):
    """It is transient because the refusal is remembered, so that the next attempt sends no picture."""

    def __init__(self, model: str, said: str) -> None:
        super().__init__("transient", "PicturesRefused", f"{model} cannot see pictures ({said}).")


class RequestRefused(ModelError):
    """A 400 or 422; `complaint` is all that the server said."""

    def __init__(self, server: str, said: str, complaint: str) -> None:
        super().__init__("permanent", "RequestRefused", f"{server} refused the request: {said}")
        self.complaint = complaint


def transient(label: str, message: str, retry_after: float | None = None) -> ModelError:
    return ModelError("transient", label, redact(message), retry_after=retry_after)


def from_response(status: int, body: Any, headers: Mapping[str, str], address: ModelAddress, server: str) -> ModelError:
    """The exception for an error response. An error inside a 200 response is classified by its own code."""
    body = body[0] if isinstance(body, list) and body else body  # As Gemini sends it.
    error = body.get("error", body) if isinstance(body, dict) else body
    fields = dict(error) if isinstance(error, dict) else {"message": error}
    fields.pop("failed_generation", None)  # The model's own words, which could pass for any complaint.
    if status == 200:
        code = str(fields.get("code"))
        status = int(code) if re.fullmatch(r"[45]\d\d", code) else _STATUS_OF_TYPE.get(str(fields.get("type")), 500)
    complaint = json.dumps(fields, default=str)
    said = one_line(redact(str(fields.get("message") or fields.get("detail") or f"status {status}")), 160).rstrip(".")

    if status == 402 or _BILLING.search(complaint):
        return ModelError("permanent", "Billing", f"The account at {server} is out of credit ({said}). Add credit.")
    if status == 413 and (over := _OVER_MINUTE_LIMIT.search(complaint)):
        return OverMinuteLimit(server, int(over[1]), int(over[2]))
    if status == 413 and "rate_limit_exceeded" in complaint:
        return _for_now(429, complaint, headers, server, said)
    if status == 413 or _TOO_LONG.search(complaint):
        return PromptTooLong(said)
    if _NO_PICTURES.search(complaint):
        return PicturesRefused(address.name, said)
    if status in (401, 403) or _BAD_KEY.search(complaint):
        return ModelSettingError("BadKey", f"{server} refused the key ({said}). Check {address.key_variable}.")
    if status == 404 or _UNKNOWN_MODEL.search(complaint):
        return ModelSettingError(
            "UnknownModel", f"{server} has no model {address.model!r} ({said}). {_remedy(address)}"
        )
    if status in (408, 409, 425, 429) or status >= 500:
        return _for_now(status, complaint, headers, server, said)
    remedy = " Set CHATBOT_REPLY_TOKENS to what the model allows." if "max_tokens" in complaint else ""
    return RequestRefused(server, f"{said}.{remedy}", complaint)


def _for_now(status: int, complaint: str, headers: Mapping[str, str], server: str, said: str) -> ModelError:
    """A rate limit or a server's fault. It is transient unless the server asks for a long wait."""
    delay = re.search(r'"retryDelay": "([\d.]+)s"', complaint)
    wait = float(delay[1]) if delay else retry_after(headers)
    label, what = ("RateLimit", "is limiting requests") if status == 429 else ("ServerError", f"answered {status}")
    message = f"{server} {what}{f', and asks for a wait of {wait:.0f} s' if wait and wait >= 1 else ''} ({said})."
    if wait is not None and wait > _LONGEST_WAIT:
        return ModelError("permanent", label, f"{message} Resume then.")
    return transient(label, message, wait)


def _remedy(address: ModelAddress) -> str:
    if address.is_prefixed:
        return "Name one that it has with --model."
    if provider_in(address.model):
        return "While a server's address is set, as by OPENAI_BASE_URL, every name means one of that server's models."
    return "Name one that it has with --model, and check OPENAI_BASE_URL, which usually ends in /v1."
