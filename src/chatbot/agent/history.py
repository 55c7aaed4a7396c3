"""The earlier turns of a conversation. Prompts show the recent ones and list some older ones; a task can need any."""

import functools
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from chatbot.agent.policies import Policy
from chatbot.agent.turns import Turn, answer_id, is_answer, transcript_id, turn_in
from chatbot.common import passages
from chatbot.common.text import clip, count, one_line
from chatbot.data.workspace import Workspace
from chatbot.llm import previews, prompts
from chatbot.llm.base import Message
from chatbot.models.state import TaskState

_Lines = Callable[[Sequence[Turn], int], list[str]]
_PICTURES = (".png", ".jpg", ".svg")
_SHORTEST_TEXT = 600
_FEWEST_RESULTS_LISTED = 4
_ROOM_PER_RESULT = 300
_MOST_OLDER_LISTED = 12
_ROOM_PER_OLDER = 2_000


@dataclass(frozen=True)
class ChatHistory:
    """`turns` are the recent ones. Of each turn before those, there is its `gist` by number, and `older` loads it."""

    turns: list[Turn] = field(default_factory=list)
    question: str = ""
    """The present question, by which older turns are chosen for the list."""
    gists: Mapping[int, str] = field(default_factory=dict)
    older: Callable[[int], Turn | None] = lambda number: None

    @property
    def results(self) -> dict[str, TaskState]:
        """The results of the recent turns."""
        return {name: task for turn in self.turns for name, task in turn.results.items()}

    @property
    def current_results(self) -> dict[str, TaskState]:
        return {name: task for turn in self.turns if not turn.outdated for name, task in turn.results.items()}

    def find(self, name: str) -> TaskState | None:
        """The result, the answer or the transcript that has this id, however long ago its turn was."""
        turn = self._turn_of(name)
        if turn is None:
            return None
        if name == transcript_id(turn.number):
            return self._transcript if turn is self.turns[-1] else None
        return turn.written if name == answer_id(turn.number) else turn.results.get(name)

    def outdated(self, name: str) -> str:
        """Why a result is out of date. Empty if it is not."""
        turn = self._turn_of(name)
        return turn.outdated if turn and name in (*turn.results, answer_id(turn.number)) else ""

    @property
    def latest(self) -> Turn | None:
        """The last turn that gave the user something, which is the one that a follow-up builds on."""
        turn = next((turn for turn in reversed(self.turns) if turn.last_results), None)
        with_results = next((turn for turn in reversed(self.turns) if turn.results), None)
        if turn is None or with_results is None or turn is with_results:
            return turn
        # Mere talk, such as thanks, leaves the results before it within a follow-up's reach.
        return replace(turn, carried=[name for name in with_results.last_results if not is_answer(name)])

    def files(self, workspace: Workspace) -> dict[str, Path]:
        """The data files that recent scripts made, unless they are out of date. Others come with a task's needs."""
        made = workspace.files_of(task for task in self.current_results.values() if task.result_kind == "python")
        return {name: path for name, path in made.items() if path.suffix.lower() not in _PICTURES and path.exists()}

    def outdated_files(self, code: str) -> list[str]:
        """Why the files of earlier scripts that this code names are no longer given to it."""
        reasons = {
            name: turn.outdated for turn in self.turns for task in turn.results.values() for name in task.output.files
        }
        return [f"it uses an earlier turn's {name}, and {why}" for name, why in reasons.items() if why and name in code]

    def as_messages(self, policy: Policy) -> list[Message]:
        turns = self.turns[-policy.most_turns :]
        pairs = policy.pick(free=self._whole_pairs, guided=_short_pairs)(turns, policy.room)
        messages = []
        for question, answer in pairs:
            messages += [Message(role="user", content=question), Message(role="assistant", content=answer)]
        return messages

    def as_text(self, policy: Policy, *, with_results: bool) -> str:
        """`with_results` is for a planner, which is told the ids of what its tasks can need."""
        turns = self.turns[-policy.most_turns :]
        whole_lines: _Lines = functools.partial(self._whole_lines, with_ids=with_results)
        short_lines: _Lines = _short_lines
        lines = policy.pick(free=whole_lines, guided=short_lines)(turns, policy.room)
        return _say("reuse" if with_results else "earlier", turns="\n".join(lines)) if lines else ""

    def _turn_of(self, name: str) -> Turn | None:
        number = turn_in(name)
        if number is None:
            return None
        return next((turn for turn in self.turns if turn.number == number), None) or self.older(number)

    def _whole_pairs(self, turns: Sequence[Turn], room: int) -> list[tuple[str, str]]:
        pairs = _fitted(turns, room * 2 // 3)
        if listed := self._older_lines(room, with_ids=False):
            question, answer = pairs[0]
            pairs[0] = "\n".join([*listed, question]), answer
        return pairs

    def _whole_lines(self, turns: Sequence[Turn], room: int, *, with_ids: bool) -> list[str]:
        lines = self._older_lines(room, with_ids=with_ids)
        wanted = [len(turn.results) * _ROOM_PER_RESULT for turn in turns]
        rooms = previews.shares(wanted, room // 4)
        for turn, (question, answer), room_for_results in zip(turns, _fitted(turns, room // 3), rooms, strict=True):
            lines.append(_say("turn", question=question, answer=answer))
            lines += [_say("assumed", text=one_line(text, _SHORTEST_TEXT)) for text in turn.assumptions]
            if with_ids:
                lines += _id_lines(turn, max(room_for_results // _ROOM_PER_RESULT, _FEWEST_RESULTS_LISTED))
        if with_ids and turns:
            lines.append(_say("transcript", id=transcript_id(turns[-1].number)))
        return lines

    def _older_lines(self, room: int, *, with_ids: bool) -> list[str]:
        numbers = sorted(self._older_by_relevance[: min(room // _ROOM_PER_OLDER, _MOST_OLDER_LISTED)])
        lines = [_say("older", shown=len(numbers), all=count(len(self.gists), "older turn"))] if self.gists else []
        for turn in filter(None, map(self.older, numbers)):
            lines.append(
                _say("older_turn", number=turn.number, question=one_line(turn.question), answer=one_line(turn.text))
            )
            lines += _id_lines(turn, _FEWEST_RESULTS_LISTED) if with_ids else []
        return [*lines, _say("recent")] if lines else []

    @functools.cached_property
    def _older_by_relevance(self) -> list[int]:
        """First the turns that share rare words with the question; among equals, the opening one, then the latest."""
        wanted = set(passages.terms_of(self.question))
        shared = {number: wanted.intersection(passages.terms_of(gist)) for number, gist in self.gists.items()}
        turns_with = Counter(term for terms in shared.values() for term in terms)
        first = min(shared, default=0)

        def rank(number: int) -> tuple[float, bool, int]:
            return sum(1 / turns_with[term] for term in sorted(shared[number])), number == first, number

        return sorted(shared, key=rank, reverse=True)

    @functools.cached_property
    def _transcript(self) -> TaskState:
        """Every turn whole, with the ids of its results. It is a document, so a think task can search it."""
        lines = []
        for turn in [*filter(None, map(self.older, sorted(self.gists))), *self.turns]:
            lines += [f"\nTurn {turn.number}", _say("turn", question=turn.question, answer=turn.text)]
            lines += _id_lines(turn, len(turn.results))
        return TaskState(
            id=transcript_id(self.turns[-1].number),
            tool="read_file",
            input="the conversation",
            position=0,
            status="succeeded",
            shape="text",
            result="\n".join(lines).strip(),
            reused_from=self.turns[-1].run_id,
        )


def _fitted(turns: Sequence[Turn], room: int) -> list[tuple[str, str]]:
    """Each turn's question and answer. The latest are whole, as far as the room goes."""
    pairs = []
    for turn in reversed(turns):
        for_question, for_answer = previews.shares([len(turn.question), len(turn.text)], room)
        question = clip(turn.question, max(for_question, _SHORTEST_TEXT))
        answer = clip(turn.text, max(for_answer, _SHORTEST_TEXT))
        room -= len(question) + len(answer)
        pairs.append((question, answer))
    return pairs[::-1]


def _id_lines(turn: Turn, most: int) -> list[str]:
    """What a task can need of a turn: its answer, and its last `most` results."""
    lines = [_say("answer_id", id=turn.written.id)] if turn.written else []
    tasks = list(turn.results.values())
    if len(tasks) > most:
        lines.append(_say("more_results", ids=one_line(", ".join(task.id for task in tasks[:-most]), _SHORTEST_TEXT)))
    for task in tasks[-most:]:
        value = one_line(task.output.profile or previews.result_text(task), 120)
        value = _say("outdated_result", why=turn.outdated) if turn.outdated else value
        files = _say("files", names=one_line(", ".join(task.output.files))) if task.output.files else ""
        lines.append(f"{_say('result', id=task.id, goal=previews.goal_of(task), value=value)} {files}".strip())
    return lines


def _short_pairs(turns: Sequence[Turn], room: int) -> list[tuple[str, str]]:
    each = room // (4 * len(turns) or 1)
    return [(clip(turn.question, each), clip(turn.answer, each)) for turn in turns]


def _short_lines(turns: Sequence[Turn], room: int) -> list[str]:
    most, lines = min(room // 20, _SHORTEST_TEXT), []
    for turn in turns:
        lines.append(_say("turn", question=one_line(turn.question, most), answer=one_line(turn.answer, most)))
        lines += [_say("assumed", text=one_line(text, most)) for text in turn.assumptions]
    return lines


def _say(part: str, **values: object) -> str:
    return prompts.load("memory").part(part, **values)
