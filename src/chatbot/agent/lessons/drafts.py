"""Derives lessons from a task that has succeeded after a failure, an install or an edit."""

from collections.abc import Iterator
from dataclasses import dataclass

from chatbot.llm import prompts
from chatbot.models import Strategy
from chatbot.models.repairs import Conversion
from chatbot.models.state import TaskState


@dataclass(frozen=True)
class LessonDraft:
    """A lesson that is not stored yet. `proven` is the key by which it is found again, and what is found."""

    tool: str
    error_type: str
    signature: str
    context: str
    advice: str
    strategy: Strategy
    proven: tuple[str, str] | None = None


def package_key(module: str) -> str:
    return f"import {module}"


def drafts_of(task: TaskState) -> Iterator[LessonDraft]:
    for module, package in task.provided.items():
        if package.replace("-", "_") != module.lower():
            signature, advice = f"ModuleNotFoundError: No module named {module!r}", _say("install", package=package)
            fix = package_key(module), package
            yield LessonDraft("python", "ModuleNotFoundError", signature, fix[0], advice, "install", fix)
    yield from (_of_conversion(one) for one in task.conversions if not one.is_undone)
    failures = [failure for failure in task.own_failures if failure.type != "ReplyCut"]
    for place, failure in enumerate(failures):
        clues, later = failure.clues, failures[place + 1 :]
        is_gone = not later or later[0].clues.signature != clues.signature
        if not (is_gone and clues.signature) or any(other.strategy == "replan" for other in later):
            continue
        if failure.strategy == "replan" and clues.tool in ("search", "scrape"):
            advice = _say("replace" if task.tool != clues.tool else "redirect", tool=task.tool)
            yield LessonDraft(clues.tool, failure.type, clues.signature, clues.context, advice, "replan")
        elif failure.strategy in ("model", "afresh") and clues.fingerprint and task.final_code:
            fix = clues.fingerprint, task.final_code
            yield LessonDraft(clues.tool, failure.type, clues.signature, "", _say("same_script"), "model", fix)


def _of_conversion(one: Conversion) -> LessonDraft:
    signature, advice = f"the column {one.column!r}", _say(f"to_{one.gives}", code=one.code)
    return LessonDraft("python", "Column", signature, one.file, advice, "lesson", (one.key, one.model_dump_json()))


def _say(part: str, **values: object) -> str:
    return prompts.load("lesson").part(part, **values)
