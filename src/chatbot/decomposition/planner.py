"""Asks the model for a plan, and hands on each task while the rest is still being written."""

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from chatbot import passages, previews, prompts
from chatbot.decomposition import shapes
from chatbot.decomposition.builder import PlanBuilder
from chatbot.decomposition.course import Course, for_small_model
from chatbot.decomposition.intake import Intake, SmallModelIntake
from chatbot.errors import ChatbotError, PlanError, ReplyCut
from chatbot.events import Listener, Notice
from chatbot.graph import BUILT_IN
from chatbot.llm.base import LLM, Reply, Request, Schema
from chatbot.memory import Memory
from chatbot.models import Lesson, Task
from chatbot.readers.shelf import Shelf
from chatbot.state import TaskState
from chatbot.text import one_line

_TRIES = 3
_MOST_NAMES, _MOST_NAMES_FOR_SMALL_MODEL = 30, 8
_ROOM_FOR_FILES = 24_000

Retrying = Callable[[Callable[[], Reply]], Reply]


@dataclass(frozen=True)
class Brief:
    """What to plan. `round` counts replans; `reason` says why this one is wanted."""

    question: str
    files: Shelf = field(default_factory=Shelf)
    kept: Sequence[Task] = ()
    replaceable: Collection[str] = ()
    round: int = 0
    reason: str | None = None
    lessons: Sequence[Lesson] = ()
    memory: Memory = field(default_factory=Memory)


class Planner:
    """`added` describes each tool that the user has added, by name."""

    def __init__(self, llm: LLM, added: Mapping[str, str], retrying: Retrying, emit: Listener) -> None:
        self._llm = llm
        self._added = added
        self._tools = [*BUILT_IN, *added]
        self._retrying = retrying
        self._emit = emit

    def plan(
        self, brief: Brief, admit: Callable[[Task], object], rejected: Callable[[str], None] = lambda why: None
    ) -> None:
        """Calls `admit` with each new task, after its needs. Raises PlanError if no try gives a valid plan."""
        earlier = [Task(id=name, tool=task.tool, input=task.input) for name, task in brief.memory.results.items()]
        builder = PlanBuilder(self._tools, brief.kept, brief.replaceable, admit, earlier)
        course = self._course(brief)
        if course.is_watched and course.tools == ["python"]:
            # There is nothing to choose, and splitting the question would lose its conditions.
            builder.offer({"id": "a", "tool": "python", "input": brief.question}, brief.memory.meant_by(brief.question))
            return builder.end_reply()
        problem = None
        for number in range(_TRIES):
            try:
                return self._try(brief, builder, course, number, problem)
            except (PlanError, ReplyCut) as error:
                problem = "it was too long" if isinstance(error, ReplyCut) else str(error)
                rejected(problem)
                self._emit(Notice(f"The model's plan was rejected: {problem}."))
        raise PlanError(f"The model wrote no valid plan in {_TRIES} tries ({problem}). Reword it, or change --model.")

    def replan_reason(self, tasks: Sequence[TaskState], gap: str | None) -> str:
        """Says how things stand and what was found, and what is wanted: to fill a gap, or to replace dead tasks."""
        prompt, room = prompts.load("plan"), self._llm.traits.room
        lines = []
        for task in tasks:
            state = f"failed: {one_line(task.error or '')}" if task.status == "dead" else task.status
            lines.append(f"{task.id}: {task.tool} {json.dumps(one_line(task.input), ensure_ascii=False)} {state}")
        done = [task for task in tasks if task.status == "succeeded"]
        query = " ".join([gap or "", *(task.input for task in tasks)])
        lines += filter(
            None, [previews.results_block(done, room // 3, query), previews.links_block(done, room // 10, query)]
        )
        wanted = prompt.part("missing", gap=gap) if gap else prompt.part("failed")
        return prompt.part("replan", tasks="\n".join(lines), reason=wanted)

    def _course(self, brief: Brief) -> Course:
        if not self._llm.traits.small:
            return Course(self._tools, shapes.any_plan(self._tools))
        follows_up = bool(brief.memory.meant_by(brief.question))
        return for_small_model(
            brief.question, brief.files, self._tools, is_replan=bool(brief.round), follows_up=follows_up
        )

    def _try(self, brief: Brief, builder: PlanBuilder, course: Course, number: int, problem: str | None) -> None:
        def ask() -> Reply:
            builder.begin_reply()
            intake = (
                SmallModelIntake(builder, brief.question, brief.files, brief.memory)
                if course.is_watched
                else Intake(builder)
            )
            reply = self._llm.complete(self._request(brief, builder, course, number, problem), intake.feed)
            intake.finish(reply.text)
            return reply

        self._retrying(ask)
        builder.end_reply()

    def _request(self, brief: Brief, builder: PlanBuilder, course: Course, number: int, problem: str | None) -> Request:
        prompt = prompts.load("plan")
        files, traits = list(brief.files.paths), self._llm.traits
        most = _MOST_NAMES_FOR_SMALL_MODEL if traits.small else _MOST_NAMES
        names = ", ".join(files[:most]) + (f", … ({len(files):,} in all)" if len(files) > most else "")
        # A small model plans no better for seeing inside the files, and reads slowly.
        profiles = {} if traits.small else brief.files.profiles(brief.question, min(traits.room // 2, _ROOM_FOR_FILES))
        kept = [task.model_dump(exclude_none=True) for task in builder.tasks.values()]
        messages = prompt.messages(
            prompt.part("tools", tools=self._describe_tools(brief.question)) if self._added else "",
            prompt.part("files", names=names) if names else "",
            *(prompt.part("profile", name=name, profile=text) for name, text in profiles.items() if text),
            *([] if traits.small else brief.files.joins(brief.question)),
            *(_warning(one) for one in brief.lessons if not traits.small or one.context in brief.question.lower()),
            brief.memory.as_text(traits, with_results=not traits.small),
            brief.question,
            brief.reason or (prompt.part("kept", tasks=json.dumps(kept, ensure_ascii=False)) if kept else ""),
            prompt.part("rejected", reason=problem) if problem else "",
        )
        messages[0]["content"] += "" if traits.small else f"\n{prompt.part('for_large')}"
        if course.goes_through_files:
            messages[-1:-1] = prompts.load("plan_each").turns
        schema = Schema("plan", course.shape)
        return Request(
            f"plan:{brief.round}:{number}",
            messages,
            schema,
            temperature=0.3 * number,
            fixed_messages=prompt.fixed_messages,
        )

    def _describe_tools(self, question: str) -> str:
        """If there are more than fit, those that bear on the question."""
        lines = "\n".join(f"{name}: {description}" for name, description in self._added.items())
        return passages.relevant(lines, question, self._llm.traits.room // 2)


def _warning(lesson: Lesson) -> str:
    where = f" on {lesson.context}" if lesson.context else ""
    return prompts.load("plan").part(
        "lesson", tool=lesson.tool, where=where, error=lesson.signature, advice=lesson.advice
    )


def passes_trial(llm: LLM) -> bool:
    """Whether a model runs here at all, and can plan a simple calculation."""
    tasks: list[Task] = []
    planner = Planner(llm, {}, lambda ask: ask(), lambda event: None)
    try:
        planner.plan(Brief(prompts.load("plan").part("trial")), tasks.append)
    except ChatbotError:
        return False
    return any(task.tool == "python" for task in tasks)
