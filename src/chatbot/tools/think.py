"""Has the model work on other tasks' results."""

from chatbot import passages, previews, prompts
from chatbot.llm.base import Request
from chatbot.runners.base import Attempt, Outcome
from chatbot.state import TaskState
from chatbot.text import clip
from chatbot.tools.base import RunContext, request_key

_MOST_PARTS = 20
_MOST_PARTS_OF_SMALL_MODEL = 5


class Think:
    def __init__(self, context: RunContext) -> None:
        self._context = context

    def run(self, attempt: Attempt) -> Outcome:
        task, room = attempt.task, self._context.llm.traits.room
        documents = [previews.result_text(need) for need in attempt.needs if _is_document(need)]
        if len(text := "\n\n".join(documents)) > room and passages.is_about_the_whole(task.input):
            others = [need for need in attempt.needs if not _is_document(need)]
            return self._in_parts(attempt, text, previews.results_block(others, room // 3, task.input))
        query = f"{task.input} {self._context.head.question or ''}"
        if attempt.needs:
            return Outcome(result=self._ask(attempt, "", previews.results_block(attempt.needs, room, query)))
        profiles = self._context.shelf().profiles(query, room)
        material = [prompts.load("think").part("file", name=name, profile=text) for name, text in profiles.items()]
        return Outcome(result=self._ask(attempt, "", *material))

    def _in_parts(self, attempt: Attempt, text: str, others: str) -> Outcome:
        """Each part's reply is stored by itself, so a resumed run goes on from the next."""
        traits, prompt = self._context.llm.traits, prompts.load("think")
        length = max(traits.room, len(text) // (_MOST_PARTS_OF_SMALL_MODEL if traits.small else _MOST_PARTS) + 1)
        parts, findings = passages.split(text, length), []
        for number, part in enumerate(parts, 1):
            self._context.tell(attempt, f"reading part {number} of {len(parts)}")
            shown = passages.relevant(part, attempt.task.input, traits.room)
            findings.append(
                self._ask(attempt, f":{number}", prompt.part("part", number=number, of=len(parts), text=shown))
            )
        allowed = previews.shares(list(map(len, findings)), traits.room)
        notes = [
            prompt.part("finding", number=n, text=clip(*pair))
            for n, pair in enumerate(zip(findings, allowed, strict=True), 1)
        ]
        outcome = Outcome(result=self._ask(attempt, "", others, *notes))
        if length > traits.room:
            outcome.notes = [
                f"The text is long, so the model read about {traits.room / length:.0%} of it, from all its parts."
            ]
        return outcome

    def _ask(self, attempt: Attempt, step: str, *material: str) -> str:
        prompt, question, task = prompts.load("think"), self._context.head.question, attempt.task
        question = None if task.item else question  # It is about all the items.
        messages = prompt.messages(
            self._context.memory.as_text(self._context.llm.traits, with_results=False),
            *material,
            prompt.part("question", question=question) if question and question != task.input else "",
            prompt.part("task", goal=task.input),
            task.own_failures[-1].message if task.needs_repair else "",
        )
        return self._context.llm.complete(Request(request_key(attempt) + step, messages)).text.strip()


def _is_document(need: TaskState) -> bool:
    return need.result_kind in ("read_file", "scrape") and not need.profile
