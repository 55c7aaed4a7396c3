"""The optional parameters of a request, and what to send in their place when a server refuses one."""

import hashlib
import json
import re
from typing import Any

from chatbot.common.providers import Provider
from chatbot.llm.base import Request

_COMPLAINTS = {
    "response_format": "response_format|json|schema|structured output|grammar",
    "temperature": "temperature",
    "stream_options": "stream_options|include_usage",
}


class Parameters:
    """The parameters of one request. `refused` has the names of those that are to be left out.

    A schema's name there is its digest, so one schema's refusal costs no other request its schema.
    """

    def __init__(self, request: Request, provider: Provider | None, refused: set[str]) -> None:
        self.refused = set(refused)
        self._for_now: set[str] = set()
        self._choices: dict[str, dict[str, Any]] = {
            "response_format": _formats(request, provider.schemas if provider else "any"),
            "temperature": {"temperature": request.temperature},
            "stream_options": {"stream_options": {"include_usage": True}},
        }

    def to_send(self) -> dict[str, Any]:
        return {parameter: self._choices[parameter][name] for parameter, name in self._chosen().items()}

    def give_up_one(self, complaint: str) -> bool:
        """Gives up the parameter that the complaint names, or else the likeliest. False if there is none left."""
        chosen = self._chosen()
        named = [parameter for parameter in reversed(chosen) if re.search(_COMPLAINTS[parameter], complaint, re.I)]
        # Groq accepts the schema, and refuses one reply that does not fit it.
        is_this_reply = "json_validate_failed" in complaint
        (self._for_now if is_this_reply else self.refused).update(chosen[one] for one in (named or [*chosen])[:1])
        return bool(chosen)

    def _chosen(self) -> dict[str, str]:
        left_out = self.refused | self._for_now
        usable = {one: [name for name in names if name not in left_out] for one, names in self._choices.items()}
        return {parameter: names[0] for parameter, names in usable.items() if names}


def _formats(request: Request, accepted: str) -> dict[str, Any]:
    """The ways to ask for JSON, the most exact first."""
    schema = request.schema
    if schema is None or (accepted == "strict" and not schema.is_strict):
        return {}
    formats: dict[str, Any] = {}
    if accepted != "none":
        exact = {"name": schema.name, "schema": schema.json, "strict": schema.is_strict}
        digest = hashlib.sha256(json.dumps(exact).encode()).hexdigest()[:12]
        formats[f"schema {digest}"] = {"type": "json_schema", "json_schema": exact}
    # Servers allow this mode only if the prompt asks for JSON too.
    if accepted != "strict" and any("JSON" in message["content"] for message in request.messages):
        formats["json_object"] = {"type": "json_object"}
    return formats
