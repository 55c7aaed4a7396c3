"""How a capable model answers: it copies results, cites its sources, and marks what is missing."""

import re
from collections.abc import Sequence

from chatbot.answer import gaps
from chatbot.answer.citations import Retrieved
from chatbot.answer.work import Answer, Work
from chatbot.data.file_set import FileSet
from chatbot.llm import prompts
from chatbot.llm.base import Message
from chatbot.models.results import shown_tables

_PAGE_NUMBER = re.compile(r"\[page \d|, pp?\. \d")


class FreeWording:
    chat = "chat"

    def without_model(self, question: str, work: Work, files: FileSet) -> Answer | None:
        return None

    def in_place_of_unverified(self, work: Work) -> Answer | None:
        return None

    def shows_history(self, work: Work) -> bool:
        return True

    def source_numbers(self, retrieved: Sequence[Retrieved]) -> dict[str, int]:
        return {source.url: number for number, source in enumerate(retrieved, 1)}

    def messages(self, material: list[str], work: Work, *, has_sources: bool, may_find_gap: bool) -> list[Message]:
        prompt = prompts.load("answer")
        instructions = [
            prompt.part("cite") if has_sources else "",
            prompt.part("pages") if any(map(_PAGE_NUMBER.search, material)) else "",
            prompt.part("gap" if may_find_gap else "lacks"),
            prompt.part("tables_shown") if any(map(shown_tables, work.last)) else "",
        ]
        return prompt.filled(length=prompt.part("full")).messages(*material, *instructions)

    def gap_in(self, reply: str) -> gaps.Gap | None:
        return gaps.gap_in(reply)

    def admits_failure(self, question: str, reply: str) -> bool:
        return False
