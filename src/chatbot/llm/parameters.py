"""The optional parameters of a request, and what to send in their place when a server refuses one."""

import hashlib
import json
import re
from typing import Any

Choices = dict[str, dict[str, dict[str, Any]]]
"""For each purpose, the ways to serve it, the best first. A way has a name, and the parameters to send."""
_COMPLAINTS = {
    "format": "response_format|json|schema|structured output|grammar",
    "temperature": "temperature",
    "usage": "stream_options|include_usage",
    "reasoning": "reasoning|think|effort",
    "length": "max_(completion_)?tokens",
}


class Parameters:
    """The parameters of one request. `refused` has the names of the ways that are to be left out."""

    def __init__(self, choices: Choices, refused: set[str]) -> None:
        self.refused = set(refused)
        self._for_now: set[str] = set()
        self._choices = choices

    def to_send(self) -> dict[str, Any]:
        ways = [self._choices[purpose][name] for purpose, name in self._chosen().items()]
        return {parameter: value for way in ways for parameter, value in way.items()}

    def give_up_one(self, complaint: str) -> bool:
        """Gives up the parameter that the complaint names, or else the likeliest. False if there is none left."""
        chosen = self._chosen()
        named = [purpose for purpose in reversed(chosen) if re.search(_COMPLAINTS[purpose], complaint, re.I)]
        # Groq accepts the schema, and refuses one reply that does not fit it.
        is_this_reply = "json_validate_failed" in complaint
        (self._for_now if is_this_reply else self.refused).update(chosen[one] for one in (named or [*chosen])[:1])
        return bool(chosen)

    def _chosen(self) -> dict[str, str]:
        left_out = self.refused | self._for_now
        usable = {one: [name for name in names if name not in left_out] for one, names in self._choices.items()}
        return {purpose: names[0] for purpose, names in usable.items() if names}


def name_of_schema(schema: dict[str, Any]) -> str:
    """It holds the schema's digest, so one schema's refusal costs no other request its schema."""
    return f"schema {hashlib.sha256(json.dumps(schema).encode()).hexdigest()[:12]}"
