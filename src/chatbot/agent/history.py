"""The earlier turns of a conversation, as prompts show them. Only the last few are kept, so prompts stay bounded."""

from dataclasses import dataclass, field
from pathlib import Path

from chatbot.agent.policies import Policy
from chatbot.common.source import assumptions_in
from chatbot.common.text import clip, one_line
from chatbot.data.workspace import Workspace
from chatbot.llm import previews, prompts
from chatbot.llm.base import Message
from chatbot.models.state import TaskState

_MOST_ASSUMPTIONS = 4
_PICTURES = (".png", ".jpg", ".svg")


@dataclass(frozen=True)
class Turn:
    """One earlier turn. `results` are its last tasks, under the ids by which later turns can need them."""

    question: str
    answer: str
    results: dict[str, TaskState]
    outdated: str = ""
    """Why its answer and its results no longer hold, if an attached file has changed since."""

    @property
    def assumptions(self) -> list[str]:
        """What its scripts assumed. A follow-up that assumed otherwise would contradict its answer."""
        stated = (text for task in self.results.values() for text in assumptions_in(task.final_code or ""))
        return list(dict.fromkeys(stated))[:_MOST_ASSUMPTIONS]

    @property
    def last_results(self) -> list[str]:
        """The ids of the results that none of its other results was made from."""
        used = {need for task in self.results.values() for need in task.needs}
        return [name for name in self.results if name not in used]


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

    @property
    def latest(self) -> Turn | None:
        """The last turn that has results, which is the one that a follow-up builds on."""
        return next((turn for turn in reversed(self.turns) if turn.results), None)

    def files(self, workspace: Workspace) -> dict[str, Path]:
        """The data files that earlier scripts made, unless they are out of date."""
        made = workspace.files_of(task for task in self.current_results.values() if task.result_kind == "python")
        return {name: path for name, path in made.items() if path.suffix.lower() not in _PICTURES and path.exists()}

    def outdated_files(self, code: str) -> list[str]:
        """Why the files of earlier scripts that this code names are no longer given to it."""
        reasons = {
            name: turn.outdated for turn in self.turns for task in turn.results.values() for name in task.output.files
        }
        return [f"it uses an earlier turn's {name}, and {why}" for name, why in reasons.items() if why and name in code]

    def as_messages(self, policy: Policy) -> list[Message]:
        turns, messages = self._shown(policy), []
        for turn in turns:
            room = policy.room // (4 * len(turns))
            messages.append(Message(role="user", content=clip(turn.question, room)))
            messages.append(Message(role="assistant", content=clip(turn.answer, room)))
        return messages

    def as_text(self, policy: Policy, *, with_results: bool) -> str:
        prompt, lines = prompts.load("memory"), []
        for turn in self._shown(policy):
            room = min(policy.room // 20, 600)
            lines.append(
                prompt.part("turn", question=one_line(turn.question, room), answer=one_line(turn.answer, room))
            )
            lines += [prompt.part("assumed", text=one_line(text, room)) for text in turn.assumptions]
            for name, task in turn.results.items() if with_results else ():
                value = one_line(task.output.profile or previews.result_text(task), 120)
                value = prompt.part("outdated_result", why=turn.outdated) if turn.outdated else value
                lines.append(prompt.part("result", id=name, goal=previews.goal_of(task), value=value))
        return prompt.part("reuse" if with_results else "earlier", turns="\n".join(lines)) if lines else ""

    def _shown(self, policy: Policy) -> list[Turn]:
        return self.turns[-policy.most_turns :]
