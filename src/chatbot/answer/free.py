"""How a capable model answers: it names the cells of results, quotes its sources, and marks what is missing."""

import re
from collections.abc import Sequence

from chatbot.agent.grounding import how_to_bind
from chatbot.answer import gaps
from chatbot.answer.work import Answer, Work
from chatbot.data.file_set import FileSet
from chatbot.llm import prompts
from chatbot.llm.base import Message
from chatbot.models.results import shown_tables
from chatbot.verify.quotations import Document

_PAGE_NUMBER = re.compile(r"\[page \d|, pp?\. \d")


class FreeWording:
    chat = "chat"
    can_judge = True

    def without_model(self, question: str, work: Work, files: FileSet) -> Answer | None:
        return None

    def in_place_of_unverified(self, work: Work) -> Answer | None:
        return None

    def shows_history(self, work: Work) -> bool:
        return True

    def source_numbers(self, retrieved: Sequence[Document]) -> dict[str, int]:
        return {source.name: number for number, source in enumerate(retrieved, 1)}

    def messages(self, material: list[str], work: Work, *, has_sources: bool, may_find_gap: bool) -> list[Message]:
        prompt = prompts.load("answer")
        tables = [
            f"{table.title} of {task.id}" if table.title else f"the result of {task.id}"
            for task in work.last
            for table in shown_tables(task)
        ]
        instructions = [
            prompt.part("cite") if has_sources else "",
            prompt.part("research") if any(task.spec.reads_web or task.evidence.pages for task in work.tasks) else "",
            prompt.part("pages") if any(map(_PAGE_NUMBER.search, material)) else "",
            *how_to_bind(work.done, has_sources=has_sources or any(task.spec.fetches for task in work.done)),
            prompt.part("gap" if may_find_gap else "lacks"),
            prompt.part("tables_shown", names=", ".join(tables)) if tables else "",
        ]
        return prompt.filled(length=prompt.part("full"), copy=prompt.part("copy_names")).messages(
            *material, *instructions
        )

    def gap_in(self, reply: str) -> gaps.Gap | None:
        return gaps.gap_in(reply)

    def admits_failure(self, question: str, reply: str) -> bool:
        return False
