"""Asks a SearXNG server, or ddgs, which goes on from engine to engine until it has enough results."""

import json
import re
from urllib.parse import urlencode

from chatbot.common import addresses
from chatbot.common.config import Settings
from chatbot.common.errors import TaskError
from chatbot.common.text import one_line
from chatbot.runtime import http
from chatbot.runtime.deadline import within

_RESULTS = 6
_NO_NETWORK = re.compile(r"ConnectError|dns error|DNSError|unreachable", re.IGNORECASE)
Hit = dict[str, str]


def look_up(query: str, settings: Settings, seconds: float) -> list[Hit]:
    """Searches, and returns at least one result. If SearXNG is set, no other engine is used, even when it fails."""
    if not settings.searxng_url:
        return within(seconds, "Could not search: it", lambda: _ddgs(query, settings, seconds))
    hits = _searxng(query, settings, seconds)
    if not hits:
        raise TaskError("repairable", "NoResults", f"The search for {query!r} found nothing.")
    return hits


def check_searxng(settings: Settings) -> None:
    """Raises TaskError unless the server answers as it should."""
    _searxng("test", settings, http.LONGEST_FETCH)


def _searxng(query: str, settings: Settings, seconds: float) -> list[Hit]:
    server = settings.searxng_url or ""
    policy = http.WebPolicy(settings.web == "on", [addresses.host_of(server)])
    url = f"{server.removesuffix('/search')}/search?{urlencode({'q': query, 'format': 'json'})}"
    try:
        body = http.fetch(url, policy, seconds).body
    except TaskError as error:
        reason = str(error).replace(url, "the SearXNG server")
        reason += " Add json to search.formats in its settings.yml." if " answered 403 " in reason else ""
        raise TaskError(
            error.kind, error.label, f"Could not search: {reason}", retry_after=error.retry_after
        ) from error
    try:
        reply = json.loads(body)
        hits = [_hit(hit.get("title"), hit["url"], hit.get("content")) for hit in reply["results"]]
        silent = ", ".join(": ".join(map(str, engine)) for engine in reply.get("unresponsive_engines") or ())
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        message = "CHATBOT_SEARXNG_URL does not answer as SearXNG does. Check it, and that its JSON format is on."
        raise TaskError("permanent", "SearchError", message) from error
    if silent and not hits:
        raise TaskError("transient", "SearchError", f"Could not search: SearXNG's engines failed ({one_line(silent)}).")
    return hits[:_RESULTS]


def _ddgs(query: str, settings: Settings, seconds: float) -> list[Hit]:
    from ddgs import DDGS
    from ddgs.engines import ENGINES
    from ddgs.exceptions import DDGSException

    engines = list(ENGINES["text"])
    if settings.web == "off":
        urls = {name: getattr(engine, "search_url", "") for name, engine in ENGINES["text"].items()}
        engines = [name for name, url in urls.items() if addresses.is_loopback(addresses.host_of(url))]
        if not engines:
            raise TaskError("permanent", "WebOff", "Could not search: the web is switched off (CHATBOT_WEB=off).")
    # ddgs raises only its last engine's error. So before the network counts as down, each engine is tried alone.
    for backend in [",".join(engines) if settings.web == "off" else "auto", *engines]:
        try:
            found = DDGS(timeout=max(1, int(seconds / 3))).text(query, max_results=_RESULTS, backend=backend)
        except DDGSException as error:
            if _NO_NETWORK.search(str(error)):
                continue
            # ddgs raises the same error for no results and for a rate limit.
            is_empty = "No results" in str(error)
            reason = "it found nothing, or was rate-limited" if is_empty else one_line(str(error), 120)
            raise TaskError("transient", "SearchError", f"Could not search for {query!r}: {reason}.") from error
        return [_hit(hit.get("title"), hit.get("href"), hit.get("body")) for hit in found]
    raise TaskError("permanent", "NoNetwork", "Could not search: no search engine can be reached.")


def _hit(title: object, url: object, snippet: object) -> Hit:
    return {"title": one_line(str(title or "")), "url": str(url or ""), "snippet": one_line(str(snippet or ""), 1000)}
