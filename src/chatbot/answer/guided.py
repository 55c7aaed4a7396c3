"""How a small model answers. It cuts lists short, guesses at citations and always finds something missing.

So code writes out whatever it can, and the model words only the rest.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

from chatbot.agent.replies import Complete
from chatbot.answer import caveats, findings, formatting
from chatbot.answer.gaps import Gap
from chatbot.answer.work import Answer, Work, joined
from chatbot.common.prose import as_code
from chatbot.common.tabular import tables_in
from chatbot.common.text import clip, count, listed
from chatbot.data.file_set import FileSet
from chatbot.llm import prompts
from chatbot.llm.base import LLM, Message, Request
from chatbot.models.state import TaskState, is_from_earlier_turn
from chatbot.verify.quotations import Document

_LONGEST_JUDGED = 600


@dataclass
class GuidedWording:
    llm: LLM
    complete: Complete
    chat = "brief_chat"
    can_judge = False

    def without_model(self, question: str, work: Work, files: FileSet) -> Answer | None:
        """For a question about tables, its sentence would only add time and mistakes."""
        if answer := findings.answer_from(question, work, self.complete) or _delivered(work):
            return answer
        is_about_tables = any(reading.is_for_counting for reading in files.readings(question).values())
        return _listed(work) if is_about_tables or formatting.is_better_listed(work.done, work.last) else None

    def in_place_of_unverified(self, work: Work) -> Answer | None:
        return _listed(work)

    def shows_history(self, work: Work) -> bool:
        """Beside an earlier answer, it repeats that one instead of giving the new results."""
        return not work.done

    def source_numbers(self, retrieved: Sequence[Document]) -> dict[str, int]:
        return {}

    def messages(self, material: list[str], work: Work, *, has_sources: bool, may_find_gap: bool) -> list[Message]:
        prompt = prompts.load("answer")
        return prompt.filled(length=prompt.part("brief"), copy=prompt.part("copy_all")).messages(*material)

    def gap_in(self, reply: str) -> Gap | None:
        return None

    def admits_failure(self, question: str, reply: str) -> bool:
        """It keeps to no mark, but under a grammar it is good at this one closed question about its own reply."""
        if not self.llm.profile.follows_grammars:
            return False
        prompt = prompts.load("answered")
        pair = prompt.part("pair", question=clip(question, _LONGEST_JUDGED), answer=clip(reply, _LONGEST_JUDGED))
        key = f"answered:{hashlib.sha256(reply.encode(errors='replace')).hexdigest()[:16]}"
        request = Request(key, prompt.messages(pair), grammar='root ::= "answered" | "not answered"')
        return self.complete(request).text.strip() == "not answered"


def _listed(work: Work) -> Answer | None:
    if not formatting.can_list(work.last):
        return None
    body = joined(formatting.listed(work.last), caveats.methods(work.last))
    return findings.with_grounds(body, work, formatting.claims_of(work.last))


def _delivered(work: Work) -> Answer | None:
    """Asked to word a chart or a file, it explains how to make one, or copies the file out."""
    makers = [task for task in work.last if task.tool == "write_file" or (task.tool == "python" and task.output.files)]
    if not makers or len(makers) < len(work.last):
        return None
    shown = [task for maker in makers for task in _behind(maker, work) if formatting.can_list([task])]
    shown = list({task.id: task for task in shown if not is_from_earlier_turn(task)}.values())
    lines = [_saved(maker, work) for maker in makers]
    body = joined(" ".join(lines), formatting.listed(shown), caveats.methods(shown))
    return findings.with_grounds(body, work, formatting.claims_of(shown))


def _behind(task: TaskState, work: Work) -> list[TaskState]:
    """The tasks whose results it delivers; or itself, if it calculates too."""
    if not task.only_delivers:
        return [task]
    return [one for need in work.done if need.id in task.needs for one in _behind(need, work)]


def _saved(task: TaskState, work: Work) -> str:
    names = [task.input] if task.tool == "write_file" else list(task.output.files)
    tables = [table for one in _behind(task, work) for table in tables_in(one.result)]
    is_data = task.tool == "write_file" and len(tables) == 1 and not task.input.lower().endswith(".png")
    rows = f" ({count(len(tables[0].rows) + tables[0].rows_not_held, 'row')})" if is_data else ""
    return f"Saved {as_code(listed(names, caveats.MOST_LISTED))}{rows}."
