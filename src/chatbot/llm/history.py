"""The earlier turns of a conversation, as prompts show them. Only the last few are kept, so prompts stay bounded."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from chatbot.common.text import clip, one_line
from chatbot.data.workspace import Workspace
from chatbot.llm import previews, prompts
from chatbot.llm.base import Message
from chatbot.llm.model_profile import ModelProfile
from chatbot.models.state import TaskState

_PICTURES = (".png", ".jpg", ".svg")
_LEANS_BACK = re.compile(
    r"^\W*(and|now|also|then|only|but|(what|how) about)\b"
    r"|\b(it|its|they|them|their|those|these|same|instead|again|previous|above|the (result|answer|plot|chart))\b"
    r"|\b(that|this)\b(?! (is|are|was|were|has|have|do|does|can|file|table|data)\b)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Turn:
    """One earlier turn. `results` are its last tasks, under the ids by which later turns can need them."""

    question: str
    answer: str
    results: dict[str, TaskState]
    outdated: str = ""
    """Why its answer and its results no longer hold, if an attached file has changed since."""


@dataclass(frozen=True)
class ChatHistory:
    turns: list[Turn] = field(default_factory=list)

    @property
    def results(self) -> dict[str, TaskState]:
        return {name: task for turn in self.turns for name, task in turn.results.items()}

    @property
    def current_results(self) -> dict[str, TaskState]:
        return {name: task for turn in self.turns if not turn.outdated for name, task in turn.results.items()}

    def outdated(self, result_id: str) -> str:
        """Why a result is out of date. Empty if it is not."""
        return next((turn.outdated for turn in self.turns if result_id in turn.results), "")

    def meant_by(self, question: str) -> list[str]:
        """The ids of the latest results, if the question refers back to them with a word such as "that"."""
        latest = next((turn.results for turn in reversed(self.turns) if turn.results), {})
        used = {need for task in latest.values() for need in task.needs}
        return [name for name in latest if name not in used] if _LEANS_BACK.search(question) else []

    def files(self, workspace: Workspace) -> dict[str, Path]:
        """The data files that earlier scripts made, unless they are out of date."""
        made = workspace.files_of(task for task in self.current_results.values() if task.result_kind == "python")
        return {name: path for name, path in made.items() if path.suffix.lower() not in _PICTURES and path.exists()}

    def outdated_files(self, code: str) -> list[str]:
        """Why the files of earlier scripts that this code names are no longer given to it."""
        reasons = {name: turn.outdated for turn in self.turns for task in turn.results.values() for name in task.files}
        return [f"it uses an earlier turn's {name}, and {why}" for name, why in reasons.items() if why and name in code]

    def as_messages(self, model: ModelProfile) -> list[Message]:
        turns, messages = self._shown(model), []
        for turn in turns:
            room = model.room // (4 * len(turns))
            messages.append(Message(role="user", content=clip(turn.question, room)))
            messages.append(Message(role="assistant", content=clip(turn.answer, room)))
        return messages

    def as_text(self, model: ModelProfile, *, with_results: bool) -> str:
        prompt, lines = prompts.load("memory"), []
        for turn in self._shown(model):
            room = min(model.room // 20, 600)
            lines.append(
                prompt.part("turn", question=one_line(turn.question, room), answer=one_line(turn.answer, room))
            )
            for name, task in turn.results.items() if with_results else ():
                value = one_line(task.profile or previews.result_text(task), 120)
                value = prompt.part("outdated_result", why=turn.outdated) if turn.outdated else value
                lines.append(prompt.part("result", id=name, goal=previews.goal_of(task), value=value))
        return prompt.part("reuse" if with_results else "earlier", turns="\n".join(lines)) if lines else ""

    def _shown(self, model: ModelProfile) -> list[Turn]:
        return self.turns[-model.most_turns :]
