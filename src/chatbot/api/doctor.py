"""`ask doctor`: tries the model, the sandbox, the store and search."""

import importlib.metadata
import secrets
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from typing import Any

from chatbot.api.listeners import combine_listeners
from chatbot.checkpoint.archive import open_store
from chatbot.common.config import Settings, load_settings
from chatbot.common.errors import ChatbotError, ReplyCut
from chatbot.common.redaction import redact
from chatbot.common.text import one_line
from chatbot.decomposition.planner import passes_trial
from chatbot.llm import choose, prompts
from chatbot.llm.address import address_of
from chatbot.llm.base import LLM, Message, OnText, Request
from chatbot.llm.faults import PicturesRefused
from chatbot.llm.local.model import LocalModel
from chatbot.runtime.sandbox.detect import NoWorkingSandbox, find_sandbox
from chatbot.tools.search.engines import check_searxng

_PATIENCE = 30.0
_COLOURS = ("red", "green", "blue", "yellow")


@dataclass(frozen=True)
class Check:
    """`trials` are further checks of the same part."""

    ok: bool
    detail: str
    trials: dict[str, "Check"] = field(default_factory=dict)


def examine(options: Mapping[str, Any]) -> dict[str, Check]:
    settings = load_settings(options)
    model = outcome(check_model, settings)
    checks = {"model": replace(model, trials=_try_model(settings)) if model.ok else model}
    return checks | {
        name: outcome(check, settings)
        for name, check in {"sandbox": check_sandbox, "store": _check_store, "search": _check_search}.items()
    }


def outcome(check: Callable[[Any], str], subject: Settings | LLM) -> Check:
    try:
        return Check(True, check(subject))
    except ChatbotError as error:
        return Check(False, str(error))


def check_model(settings: Settings) -> str:
    if choose.is_local(settings):
        local = choose.open_local(settings, combine_listeners(None), None, passes_trial)
        if not local.is_fetched:
            return f"{local.name}, which will be downloaded at the first question"
        return f"{local.name}, {'running' if local.is_running else 'which starts when it is needed'}"
    llm = _open(settings)
    _ask(llm, "ready")
    return f"{llm.name} answers at {redact(address_of(settings).url)}"


def _open(settings: Settings) -> LLM:
    patience = settings.model_timeout if choose.is_local(settings) else min(settings.model_timeout, _PATIENCE)
    impatient = settings.model_copy(update={"fallback_model": None, "model_timeout": patience})
    return choose.open_model(impatient, combine_listeners(None), None, passes_trial)


def _ask(llm: LLM, part: str, on_text: OnText | None = None, **options: Any) -> str:
    messages = [Message(role="user", content=prompts.load("doctor").part(part))]
    try:
        return llm.complete(Request(part, messages, **options), on_text).text
    except ReplyCut as cut:
        return cut.text


def _try_model(settings: Settings) -> dict[str, Check]:
    if choose.will_download(settings):
        return {}
    llm, trials = _open(settings), {"profile": _describe, "plans": _plans, "streaming": _streams, "images": _sees}
    checks = {name: outcome(trial, llm) for name, trial in trials.items()}
    if isinstance(llm, LocalModel):
        checks["speed"] = outcome(LocalModel.describe_speed, llm)
    return checks | ({"cheap model": outcome(_check_cheap_model, settings)} if settings.cheap_model else {})


def _describe(llm: LLM) -> str:
    model = llm.profile
    price = "price unknown" if model.prices is None else str(model.prices)
    return f"{'small' if model.is_small else 'large'}, {model.context_tokens:,} tokens of context, {price}"


def _plans(llm: LLM) -> str:
    if not passes_trial(llm):
        raise ChatbotError("It wrote no valid plan for a simple calculation. Choose another model.")
    return "it planned a calculation"


def _streams(llm: LLM) -> str:
    drafts: set[str] = set()
    _ask(llm, "count", drafts.add)
    return "its replies come in pieces" if len(drafts - {""}) > 1 else "its replies come whole, so plans start later"


def _sees(llm: LLM) -> str:
    from PIL import Image

    from chatbot.data.readers.picture import as_data_url

    if llm.profile.sees_images is not False:
        with suppress(PicturesRefused):
            colour = secrets.choice(_COLOURS)
            said = _ask(llm, "colour", pictures=[as_data_url(Image.new("RGB", (200, 200), colour))])
            if colour in said.lower():
                return "it named the colour of a picture"
            return (
                f"it called a {colour} picture {one_line(said, 40)!r}; if it cannot see, set CHATBOT_MODEL_IMAGES=off"
            )
    return "it cannot see pictures, so it gets their text by OCR"


def _check_cheap_model(settings: Settings) -> str:
    cheap = choose.open_cheap_model(settings, combine_listeners(None), None, passes_trial)
    assert cheap
    if not cheap.name.startswith("local"):  # That one might have to be downloaded first.
        _ask(cheap, "ready")
    return f"{cheap.name}, for {', '.join(settings.cheap_roles)}"


def check_sandbox(settings: Settings) -> str:
    try:
        return find_sandbox(settings.sandbox).name
    except NoWorkingSandbox as reasons:
        raise ChatbotError(f"None works here ({reasons}). Install bubblewrap, or pass --no-sandbox.") from None


def _check_store(settings: Settings) -> str:
    with closing(open_store(settings)) as store:
        return store.describe()


def _check_search(settings: Settings) -> str:
    if settings.searxng_url:
        check_searxng(settings)
        return f"SearXNG answers at {redact(settings.searxng_url)}"
    if settings.web == "off":
        return "off (CHATBOT_WEB=off)"
    return f"ddgs {importlib.metadata.version('ddgs')}, which sends each query to several public engines (not tried)"
