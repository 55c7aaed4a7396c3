"""Asks the model for a plan, and passes each task on while the rest is still being written."""

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from chatbot.common import passages
from chatbot.common.errors import ChatbotError, PlanError, ReplyCut
from chatbot.common.text import one_line
from chatbot.data.file_set import FileSet
from chatbot.data.server import DatabaseServer
from chatbot.decomposition.builder import PlanBuilder
from chatbot.decomposition.plan_options import PlanOptions, any_plan, for_small_model
from chatbot.decomposition.streaming import PlanReader, SmallModelPlanReader
from chatbot.events import Listener, Notice
from chatbot.llm import previews, prompts
from chatbot.llm.base import LLM, Reply, Request, Schema
from chatbot.llm.history import ChatHistory
from chatbot.models import Lesson, Task
from chatbot.models.state import TaskState
from chatbot.models.tools import tools_with

_TRIES = 3
_ROOM_FOR_FILES = 24_000

Retrying = Callable[[Callable[[], Reply]], Reply]


@dataclass(frozen=True)
class PlanRequest:
    """What to plan. `round` counts replans; `reason` says why this one is wanted."""

    question: str
    files: FileSet = field(default_factory=FileSet)
    kept: Sequence[Task] = ()
    replaceable: Collection[str] = ()
    round: int = 0
    reason: str | None = None
    lessons: Sequence[Lesson] = ()
    history: ChatHistory = field(default_factory=ChatHistory)


class Planner:
    """Writes plans with a model. `custom_tools` has the description of each tool that the user has added, by name."""

    def __init__(
        self,
        llm: LLM,
        custom_tools: Mapping[str, str],
        retrying: Retrying,
        emit: Listener,
        server: DatabaseServer | None = None,
    ) -> None:
        self._llm = llm
        self._custom_tools = custom_tools
        self._server = None if "sql" in custom_tools else server
        self._tools = {
            name: tool
            for name, tool in tools_with(custom_tools).items()
            if name in custom_tools or (tool.purpose and (name != "sql" or server))
        }
        self._retrying = retrying
        self._emit = emit

    def plan(
        self, request: PlanRequest, admit: Callable[[Task], object], rejected: Callable[[str], None] = lambda why: None
    ) -> None:
        """Calls `admit` with each new task, after its needs. Raises PlanError if no try gives a valid plan."""
        earlier = [Task(id=name, tool=task.tool, input=task.input) for name, task in request.history.results.items()]
        builder = PlanBuilder(self._tools, request.kept, request.replaceable, admit, earlier)
        options = self._options(request)
        if options.fixes_mistakes and options.tools == ["python"]:
            # There is nothing to choose, and splitting the question would lose its conditions.
            builder.offer(
                {"id": "a", "tool": "python", "input": request.question}, request.history.meant_by(request.question)
            )
            return builder.end_reply()
        problem = None
        for number in range(_TRIES):
            try:
                return self._try(request, builder, options, number, problem)
            except (PlanError, ReplyCut) as error:
                problem = "it was too long" if isinstance(error, ReplyCut) else str(error)
                rejected(problem)
                self._emit(Notice(f"The model's plan was rejected: {problem}."))
        raise PlanError(f"The model wrote no valid plan in {_TRIES} tries ({problem}). Reword it, or change --model.")

    def replan_reason(self, tasks: Sequence[TaskState], gap: str | None) -> str:
        """The prompt text for a replan: each task's status and result, and what is missing or has failed."""
        prompt, room = prompts.load("plan"), self._llm.profile.room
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

    def _options(self, request: PlanRequest) -> PlanOptions:
        if self._llm.profile.plans_freely:
            return PlanOptions(list(self._tools), any_plan(list(self._tools)))
        follows_up = bool(request.history.meant_by(request.question))
        return for_small_model(
            request.question,
            request.files,
            list(self._tools),
            has_server=bool(self._server),
            is_replan=bool(request.round),
            follows_up=follows_up,
        )

    def _try(
        self, request: PlanRequest, builder: PlanBuilder, options: PlanOptions, number: int, problem: str | None
    ) -> None:
        def ask() -> Reply:
            builder.begin_reply()
            reader = (
                SmallModelPlanReader(builder, request.question, request.files, request.history)
                if options.fixes_mistakes
                else PlanReader(builder)
            )
            reply = self._llm.complete(self._model_request(request, builder, options, number, problem), reader.feed)
            reader.finish(reply.text)
            return reply

        self._retrying(ask)
        builder.end_reply()

    def _model_request(
        self, request: PlanRequest, builder: PlanBuilder, options: PlanOptions, number: int, problem: str | None
    ) -> Request:
        files, model = list(request.files.paths), self._llm.profile
        most, is_free = model.most_file_names, model.plans_freely
        tools = [tool for tool in self._tools.values() if tool.purpose and (is_free or not tool.is_occasional)]
        prompt = prompts.load("plan").filled(
            tools="\n".join(f"{t.name}: {t.purpose}. Input: {t.input}." for t in tools)
        )
        names = ", ".join(files[:most]) + (f", … ({len(files):,} in all)" if len(files) > most else "")
        profiles = request.files.profiles(request.question, min(model.room // 2, _ROOM_FOR_FILES)) if is_free else {}
        kept = [task.model_dump(exclude_none=True) for task in builder.tasks.values()]
        messages = prompt.messages(
            prompt.part("tools", tools=self._describe_tools(request.question)) if self._custom_tools else "",
            prompt.part("files", names=names) if names else "",
            *(prompt.part("profile", name=name, profile=text) for name, text in profiles.items() if text),
            prompt.part("database", tables=self._server.outline(request.question, model.room // 8))
            if self._server
            else "",
            *(request.files.joins(request.question) if is_free else []),
            *(_warning(one) for one in request.lessons if is_free or one.context in request.question.lower()),
            request.history.as_text(model, with_results=is_free),
            request.question,
            request.reason or (prompt.part("kept", tasks=json.dumps(kept, ensure_ascii=False)) if kept else ""),
            prompt.part("rejected", reason=problem) if problem else "",
        )
        messages[0]["content"] += f"\n{prompt.part('for_large')}" if is_free else ""
        if self._server and not is_free:
            messages[-1:-1] = prompts.load("plan_sql").turns
        if "label" in options.tools and "label" not in self._custom_tools and not is_free:
            messages[-1:-1] = prompts.load("plan_label").turns
        if options.goes_through_files:
            messages[-1:-1] = prompts.load("plan_each").turns
        key, schema = f"plan:{request.round}:{number}", Schema("plan", options.shape)
        return prompt.request(key, messages, schema=schema, temperature=0.3 * number, role="plan")

    def _describe_tools(self, question: str) -> str:
        """Describes the custom tools. If they do not all fit, those relevant to the question are kept."""
        lines = "\n".join(f"{name}: {description}" for name, description in self._custom_tools.items())
        return passages.relevant(lines, question, self._llm.profile.room // 2)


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
        planner.plan(PlanRequest(prompts.load("plan").part("trial")), tasks.append)
    except ChatbotError:
        return False
    return any(task.tool == "python" for task in tasks)
