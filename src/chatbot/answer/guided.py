"""How a small model answers. It cuts lists short, guesses at citations and always finds something missing.

So code writes out whatever it can, and the model words only the rest.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

from chatbot.agent.replies import Complete
from chatbot.answer import caveats, formatting
from chatbot.answer.gaps import Gap
from chatbot.answer.work import Answer, Work, joined
from chatbot.common.text import clip
from chatbot.data.file_set import FileSet
from chatbot.llm import prompts
from chatbot.llm.base import LLM, Message, Request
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
    return Answer(work.whole(body), claims=formatting.claims_of(work.last))
