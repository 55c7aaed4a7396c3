"""Asks the model for a plan, and passes each task on while the rest is still being written."""

import functools
import json
from collections.abc import Callable, Iterable, Mapping, Sequence

from chatbot.agent.policies import policy_for
from chatbot.agent.replies import TRIES, Rejected, Try, until_accepted
from chatbot.common import passages
from chatbot.common.errors import ChatbotError, PlanError, ReplyCut
from chatbot.common.text import one_line
from chatbot.data.server import DatabaseServer
from chatbot.decomposition import free, guided, results
from chatbot.decomposition.builder import PlanBuilder
from chatbot.decomposition.parsing import answer_in, answer_so_far, says_continue
from chatbot.decomposition.request import Approach, Means, PlanRequest, Reach
from chatbot.events import Listener, Notice
from chatbot.llm import previews, prompts
from chatbot.llm.base import LLM, Reply, Request, Schema
from chatbot.models import Lesson, Task
from chatbot.models.state import TaskState
from chatbot.models.tools import tools_with

Retrying = Callable[[Callable[[], Reply]], Reply]


class Planner:
    """Writes plans with a model. `custom_tools` has the description of each tool that the user has added, by name."""

    def __init__(
        self,
        llm: LLM,
        custom_tools: Mapping[str, str],
        retrying: Retrying,
        emit: Listener,
        server: DatabaseServer | None = None,
        reach: Reach | None = None,
    ) -> None:
        self._reach = reach or Reach()
        self._llm = llm
        self._custom_tools = custom_tools
        self._server = server
        self._tools = {
            name: tool
            for name, tool in tools_with(custom_tools).items()
            if name in custom_tools or (tool.purpose and (name != "sql" or server))
        }
        self._retrying = retrying
        self._emit = emit

    def plan(
        self, request: PlanRequest, admit: Callable[[Task], object], rejected: Callable[[str], None] = lambda why: None
    ) -> bool:
        """Calls `admit` with each new task, after its needs, and returns whether the plan is to continue.

        Raises PlanError if no try gives a valid plan.
        """
        policy = policy_for(self._llm)
        means = Means(policy, self._complete, self._tools, has_server=self._server is not None, reach=self._reach)
        approach = policy.pick(free=free.approach, guided=guided.approach)(request, means)
        tools = self._tools | {tool.name: tool for tool in approach.own_tools}
        builder = PlanBuilder(tools, request.kept, request.replaceable, admit, request.history, request.finished)
        if approach.only_plan:
            for task in approach.only_plan:
                builder.offer(task.model_dump())
            builder.end_reply()
            return False

        def on_rejected(problem: str) -> None:
            rejected(problem)
            self._emit(Notice(f"The model's plan was rejected: {problem}."))

        try:
            return until_accepted(functools.partial(self._try, request, builder, approach), on_rejected)
        except Rejected as problem:
            message = f"The model wrote no valid plan in {TRIES} tries ({problem}). Reword it, or change --model."
            raise PlanError(message) from None

    def replan_reason(self, tasks: Sequence[TaskState], gap: str | None) -> str:
        """The prompt text for a replan: each task's status and result, and what is missing or has failed."""
        prompt = prompts.load("plan")
        return self._so_far(tasks, gap or "", prompt.part("missing", gap=gap) if gap else prompt.part("failed"))

    def round_reason(
        self, question: str, tasks: Sequence[TaskState], disputed: Sequence[str], begun: Sequence[Task]
    ) -> str:
        """The prompt text for a further round.

        `disputed` are the tasks whose checks disagree. `begun` are those of this round, from a reply that broke off.
        """
        prompt = prompts.load("plan")
        wanted = [*(prompt.part("disputed", id=name) for name in disputed), prompt.part("next_round")]
        if any(task.status == "dead" for task in tasks):
            wanted.append(prompt.part("replace"))
        wanted += [_kept(begun)] if begun else []
        return self._so_far(tasks, question, "\n".join(wanted))

    def _so_far(self, tasks: Sequence[TaskState], sought: str, wanted: str) -> str:
        room, lines = self._llm.profile.room, []
        for task in tasks:
            state = f"failed: {one_line(task.error or '')}" if task.status == "dead" else task.status
            lines.append(f"{task.id}: {task.tool} {json.dumps(one_line(task.input), ensure_ascii=False)} {state}")
        done = [task for task in tasks if task.status == "succeeded"]
        query = " ".join([sought, *(task.input for task in tasks)])
        lines += policy_for(self._llm).pick(free=results.whole, guided=results.short)(done, room, query)
        lines.append(previews.links_block(done, room // 10, query))
        return prompts.load("plan").part("replan", tasks="\n".join(filter(None, lines)), reason=wanted)

    def _complete(self, request: Request) -> Reply:
        return self._retrying(lambda: self._llm.complete(request))

    def _try(self, request: PlanRequest, builder: PlanBuilder, approach: Approach, this_try: Try) -> bool:
        on_answer = approach.on_answer

        def ask() -> Reply:
            builder.begin_reply()
            reader = approach.reader(builder)

            def read(text: str) -> None:
                reader.feed(text)
                if on_answer and (draft := answer_so_far(text)):
                    on_answer(draft)

            reply = self._llm.complete(self._model_request(request, builder, approach, this_try), read)
            reader.finish(reply.text)
            return reply

        try:
            reply = self._retrying(ask)
            builder.end_reply()
        except ReplyCut as cut:
            if not (on_answer and answer_so_far(cut.text)):
                raise
            on_answer("")  # The plan is whole: it has no tasks. The answer gets a call of its own.
            return False
        except PlanError as problem:
            raise Rejected(str(problem)) from None
        if on_answer:
            on_answer(answer_in(reply.text))
        return approach.may_continue and says_continue(reply.text)

    def _model_request(self, request: PlanRequest, builder: PlanBuilder, approach: Approach, this_try: Try) -> Request:
        question, room = request.question, self._llm.profile.room
        prompt, files = prompts.for_planning(approach.tools), request.files
        names = _listed(files.ranked(question) if files.has_many else list(files.paths), approach.most_file_names)
        messages = prompt.messages(
            prompt.part("tools", tools=self._describe_tools(question)) if self._custom_tools else "",
            prompt.part("files", names=names) if names else "",
            *approach.about_files,
            prompt.part("database", tables=self._server.outline(question, room // 8)) if self._server else "",
            *map(_warning, approach.lessons),
            approach.today,
            approach.history,
            question,
            request.reason or (_kept(builder.tasks.values()) if builder.tasks else ""),
            prompt.part("rejected", reason=this_try.problem) if this_try.problem else "",
        )
        if approach.more_instructions:
            messages[0]["content"] += f"\n{approach.more_instructions}"
        messages[-1:-1] = approach.more_examples
        key, schema = f"plan:{request.round}:{this_try.number}", Schema("plan", approach.schema)
        return prompt.request(key, messages, schema=schema, temperature=this_try.temperature, role="plan")

    def _describe_tools(self, question: str) -> str:
        """Describes the custom tools. If they do not all fit, those relevant to the question are kept."""
        lines = "\n".join(f"{name}: {description}" for name, description in self._custom_tools.items())
        return passages.relevant(lines, question, self._llm.profile.room // 2)


def _kept(tasks: Iterable[Task]) -> str:
    written = [task.model_dump(exclude_none=True) for task in tasks]
    return prompts.load("plan").part("kept", tasks=json.dumps(written, ensure_ascii=False))


def _listed(names: list[str], most: int) -> str:
    return ", ".join(names[:most]) + (f", … ({len(names):,} in all)" if len(names) > most else "")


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
