"""The two ways of working with a model. A policy builds the request for a task's next step, and reads the reply.

`policy_for` is the one place that asks how large a model is. What a stage does differently for each policy is in a
`free.py` and a `guided.py` beside it, and is chosen with `Policy.pick`.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import replace
from typing import TypeVar

from chatbot.agent.environment import Action, Brief, Environment
from chatbot.common.errors import NOT_IN_DATA, TaskError
from chatbot.common.text import clip, one_line
from chatbot.llm import prompts
from chatbot.llm.base import LLM, Request
from chatbot.llm.faults import PromptTooLong
from chatbot.llm.model_profile import CHARACTERS_PER_TOKEN
from chatbot.models.state import TaskState

T = TypeVar("T")
MOST_TURNS = 6
ASKED = "# Asked: "
"""How a step begins that was a question for the user."""
MISSING = "MISSING:"
"""How a reply begins that says what the model lacks."""
_QUESTION_MARK = "ASK:"
_LONGEST_QUESTION = 500
_MOST_STEPS_OF_A_CHECK = 6
_LEAST_OUTPUT = 300
_ROOM_BESIDE_DOCUMENTS = 30_000


def policy_for(llm: LLM) -> "Policy":
    return GuidedPolicy(llm) if llm.profile.is_small else FreePolicy(llm)


class Policy(ABC):
    most_turns: int
    """How many earlier turns of a conversation the model is shown."""

    def __init__(self, llm: LLM) -> None:
        self.llm = llm

    @property
    def room(self) -> int:
        """How many characters of data a prompt should carry."""
        return self.llm.profile.room

    @property
    def document_room(self) -> int:
        """How many characters of documents a prompt may carry, so that they are read whole."""
        return self.room

    @abstractmethod
    def pick(self, *, free: T, guided: T) -> T:
        """The one of these that is for this policy."""

    @abstractmethod
    def next(self, environment: Environment) -> Action:
        """Has the model choose a task's next step."""

    def _first_step(self, environment: Environment, briefs: Iterable[Brief], *, may_look: bool) -> Action:
        """The step from the first brief that fits the model's context, and that the model does not decline."""
        problem = TaskError("permanent", "NoStep", "The model found no way to do this.")
        for brief in briefs:
            try:
                action = self._ask(environment, brief, may_look=may_look)
            except PromptTooLong as error:
                if brief.options.get("may_shrink", True):
                    raise  # The client has already tried it shorter.
                problem = error
                continue
            if action:
                return action
        raise problem

    def _ask(self, environment: Environment, brief: Brief, *, may_look: bool) -> Action | None:
        task, request = environment.task, _request(environment, brief, may_look=may_look)
        reply = self.llm.complete(request).text.strip()
        if may_look and environment.comment_mark and reply.startswith(_QUESTION_MARK):
            return Action(one_line(reply.removeprefix(_QUESTION_MARK), _LONGEST_QUESTION), "ask")
        if environment.comment_mark and reply.startswith(MISSING):
            raise TaskError("permanent", NOT_IN_DATA, one_line(reply.removeprefix(MISSING), _LONGEST_QUESTION))
        text = brief.read(reply)
        if text is None:
            return None
        action = Action(text, told=request.messages[-1]["content"], notes=brief.notes)
        if brief.always_looks or (may_look and environment.is_look(text)):
            return replace(action, kind="look")
        return replace(action, strategy=brief.strategy) if task.repairs.is_due else action


class FreePolicy(Policy):
    """For a capable model. It may look at things before it answers, and may ask the user what was meant."""

    most_turns = MOST_TURNS

    @property
    def document_room(self) -> int:
        characters = self.llm.profile.context_tokens * CHARACTERS_PER_TOKEN
        return max(self.room, characters * 9 // 10 - _ROOM_BESIDE_DOCUMENTS)

    def pick(self, *, free: T, guided: T) -> T:
        return free

    def next(self, environment: Environment) -> Action:
        task, context = environment.task, environment.context
        most_steps = context.settings.max_steps
        if task.checks:
            most_steps = min(most_steps, _MOST_STEPS_OF_A_CHECK)
        has_steps_left = len(task.steps) < most_steps - 1 and context.has_room(2)
        may_look = has_steps_left and task.author == "model" and environment.can_look()
        return self._first_step(environment, environment.briefs(), may_look=may_look)


class GuidedPolicy(Policy):
    """For a small model. It gets examples, short prompts and grammars, and answers in one step.

    It gains nothing from what a look shows, and cannot tell when it has seen enough.
    """

    most_turns = 2

    def pick(self, *, free: T, guided: T) -> T:
        return guided

    def next(self, environment: Environment) -> Action:
        return self._first_step(environment, environment.guided_briefs(), may_look=False)


def request_key(task: TaskState, name: str = "") -> str:
    """The key of a step's model call. A repeat after a crash has the same key, and so finds the stored reply."""
    parts = [
        f"task:{task.position}:{len(task.own_failures)}",
        f"round{task.round}" if task.round else "",
        f"step{len(task.cells)}" if task.cells else "",
        name,
    ]
    return ":".join(filter(None, parts))


def _request(environment: Environment, brief: Brief, *, may_look: bool) -> Request:
    """Only its end differs from the request of the step before, so that servers find the rest in their caches."""
    task, prompt = environment.task, prompts.load("steps")
    room = environment.context.policy.room // 2 if brief.room_for_steps is None else brief.room_for_steps
    steps = _transcript(environment, room)
    has_looked = environment.context.policy.pick(free=bool(steps) and task.author == "model", guided=False)
    is_looking = may_look or has_looked
    offers = [brief.how_to_look, prompt.part("may_ask") if _may_ask_the_user(environment) else ""] if is_looking else []
    closing = "" if may_look else brief.closing or (prompt.part("last_step") if any(offers) else "")
    additions = list(filter(None, [*steps, _last_failure(task, brief), closing]))
    messages = brief.prompt.messages(*brief.sections, *offers, *additions)
    messages[-1:-1] = brief.examples
    options = {
        "temperature": _temperature(task),
        "role": "check" if task.checks else environment.role,
        "additions": additions if is_looking and not brief.always_looks else None,
    }
    return brief.prompt.request(request_key(task, brief.name), messages, **options | dict(brief.options))


def _may_ask_the_user(environment: Environment) -> bool:
    """A task may ask once, if its code can hold the reply as a comment."""
    task = environment.task
    has_asked = any(step.code.startswith(ASKED) for step in task.steps)
    return bool(environment.context.user and environment.comment_mark) and not (task.checks or has_asked)


def _transcript(environment: Environment, room: int) -> list[str]:
    """The steps so far. Once they overflow the room, the oldest outputs are cut short."""
    prompt, steps = prompts.load("steps"), environment.task.steps if room else []
    outputs = [clip(step.output, max(room // 2, _LEAST_OUTPUT)) for step in steps]
    cut = _oldest_to_cut([len(step.code) + len(output) for step, output in zip(steps, outputs, strict=True)], room)
    outputs[:cut] = [clip(step.output, _LEAST_OUTPUT) for step in steps[:cut]]
    return [
        prompt.part("step", language=environment.language, code=step.code, output=output or prompt.part("no_output"))
        for step, output in zip(steps, outputs, strict=True)
    ]


def _oldest_to_cut(lengths: list[int], room: int) -> int:
    """How many steps to cut short. Each cut empties the cache, so it frees half of the room for the steps to come."""
    cut = 0
    for end in range(1, len(lengths) + 1):
        if sum(lengths[cut:end]) > room:
            cut = next(start for start in range(cut, end) if start == end - 1 or sum(lengths[start:end]) <= room // 2)
    return cut


def _last_failure(task: TaskState, brief: Brief) -> str:
    if brief.failure is not None:
        return brief.failure
    if not task.repairs.is_due:
        return ""
    failure = task.own_failures[-1]
    prompt = brief.prompt if "failed" in brief.prompt.parts else prompts.load("steps")
    return prompt.part("failed", code=failure.code, error=failure.message)


def _temperature(task: TaskState) -> float:
    """Rises with each retry, so that no reply simply repeats. A script's first repair has its error to go on."""
    repeats = task.repairs.retries_used - bool(task.final_code)
    return min(0.3 * max(repeats, 0), 0.8)
