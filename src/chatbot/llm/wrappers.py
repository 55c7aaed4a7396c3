"""Models that stand in for a run's own."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from chatbot.common.errors import TaskError
from chatbot.llm import prompts
from chatbot.llm.base import Message, OnText, Reply, Request, Wrapper
from chatbot.llm.model_profile import profile_for

NEEDS_MODEL = "NeedsModel"


@dataclass(frozen=True)
class WithGuidance(Wrapper):
    """A model that is given the user's standing definitions and instructions with each request.

    They open the last message, since the messages before it are cached, on disk too, and must hold nothing of theirs.
    """

    definitions: Sequence[str]
    instructions: str

    def complete(self, request: Request, on_text: OnText | None = None) -> Reply:
        prompt, lines = prompts.load("memory"), "\n".join(f"- {text}" for text in self.definitions)
        sections = [
            prompt.part("definitions", lines=lines) if lines else "",
            prompt.part("instructions", text=self.instructions) if self.instructions else "",
            request.messages[-1]["content"],
        ]
        last = Message(role="user", content="\n".join(filter(None, sections)))
        return self.inner.complete(replace(request, messages=[*request.messages[:-1], last]), on_text)


class NoModel:
    """The model of a rerun. A step that calls it is not run."""

    name = "no model"
    profile = profile_for(32_000, is_small=False)

    def complete(self, request: Request, on_text: OnText | None = None) -> Reply:
        raise TaskError("permanent", NEEDS_MODEL, "It needs a model, so it was not run. --with-model runs it too.")
