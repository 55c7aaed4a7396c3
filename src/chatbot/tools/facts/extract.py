"""The fact.files tool: one fact from the attached documents, or one calculation on their figures."""

import functools
import hashlib

from chatbot.agent.context import RunContext
from chatbot.agent.environment import Brief, Environment
from chatbot.common import passages
from chatbot.common.errors import NOT_IN_DATA, TaskError
from chatbot.common.text import listed
from chatbot.data.file_set import FileSet, doubts_about
from chatbot.data.readers.base import Reading
from chatbot.llm import previews, prompts
from chatbot.models import Claim
from chatbot.models.attempt import Attempt, Outcome
from chatbot.models.evidence import Proof
from chatbot.models.state import TaskState
from chatbot.tools.facts.findings import outcome_of, question_of
from chatbot.tools.facts.named_cells import fitted, laid_out
from chatbot.tools.facts.pointing import NOT_STATED, Pointing

_MOST_OF_MANY = 3


class Extract(Environment):
    role = "think"

    def __init__(self, context: RunContext, attempt: Attempt) -> None:
        super().__init__(context, attempt)
        self._files = context.file_set_for(attempt)
        self._question = question_of(attempt)
        query = " ".join([self._question, *(need.input for need in attempt.needs)])
        self._documents = _documents(self._files, query)
        texts = {name: reading.text or "" for name, reading in self._documents.items()}
        allowed = previews.shares(
            [len(passages.with_page_numbers(text)) for text in texts.values()], context.policy.room
        )
        self._excerpts = {
            name: fitted(text, query, most) for (name, text), most in zip(texts.items(), allowed, strict=True)
        }
        headings = {name: f"{name}:\n" if len(texts) > 1 else "" for name in texts}
        self._layout = laid_out("\n\n".join(headings[name] + text for name, text in self._excerpts.items()))
        self._pointing = Pointing(self._layout, self._question)

    def given(self) -> str | None:
        """A rerun needs no model for a fact whose question and documents are as they were."""
        return "" if self._earlier else None

    def briefs(self) -> list[Brief]:
        prompt = prompts.load("extract")
        earlier = [
            prompt.part("earlier", question=need.input, answer=previews.result_text(need)[:300])
            for need in self.attempt.needs
        ]
        sections = [self._layout.text.strip(), *earlier, prompt.part("question", question=self._question)]
        return [Brief(prompt, sections, failure="", options={"grammar": self._pointing.grammar})]

    def finish(self, reply: str) -> Outcome:
        if old := self._earlier:
            kept = {name: getattr(old, name) for name in ("result", "shape", "output", "evidence", "notes", "doubts")}
            return Outcome(**kept, reused=True)
        finding, names = self._pointing.finding(reply), list(self._excerpts)
        cut = [name for name, text in self._excerpts.items() if len(text) < len(self._documents[name].text or "")]
        if reply == NOT_STATED:
            read = f"the passages of {listed(names, 3)} that bear most on it" if cut else listed(names, 3)
            unread = self._files.notes_on_unread(names)
            raise TaskError(
                "permanent", NOT_IN_DATA, " ".join([f"The model found nothing on this in {read}.", *unread])
            )
        if finding is None:
            raise TaskError("permanent", "NoFinding", "The model pointed at nothing that the documents say.")
        outcome = outcome_of(
            self._question, finding.answer, [(self._source_of(one), one) for one in finding.quotations]
        )
        if finding.calculation:
            text, basis = outcome.output.claims[0].text, f"{finding.calculation} = {finding.answer}"
            claim = Claim(text=text, source=self.task.id, support="computed", figure=finding.answer, basis=basis)
            outcome.output.claims.append(claim)
        if rows := self._pointing.rows_passed_over(finding):
            outcome.doubts.append(f"the question names {listed(rows, 3)}, and no figure was taken from there")
        outcome.evidence.files, outcome.evidence.proof = names, self._proof
        outcome.notes = [
            *(f"Of {name}, the model read only the passages that bear most on the question." for name in cut),
            *doubts_about(self._documents),
            *self._files.notes_on_unread(names),
        ]
        return outcome

    @functools.cached_property
    def _proof(self) -> Proof:
        given = [
            self._question,
            [need.result for need in self.attempt.needs],
            [one.text for one in self._documents.values()],
        ]
        return Proof(given=hashlib.sha256(repr(given).encode(errors="replace")).hexdigest()[:32], files={})

    @property
    def _earlier(self) -> TaskState | None:
        return next((task for _, task in self.context.reusable.get(self._proof.given, ())), None)

    def _source_of(self, quotation: str) -> str:
        """The document, and its page, that has most of a quotation's words."""
        wanted = set(passages.terms_of(quotation))
        pages = {
            f"{name}, p. {number}" if passages.PAGE_BREAK in (reading.text or "") else name: page
            for name, reading in self._documents.items()
            for number, page in enumerate((reading.text or "").split(passages.PAGE_BREAK), 1)
        }
        return max(
            pages, key=lambda name: (quotation in pages[name], len(wanted & set(passages.terms_of(pages[name]))))
        )


def _documents(files: FileSet, query: str) -> dict[str, Reading]:
    found = [(name, one) for name, one in files.readings(query).items() if one.text and not one.is_table]
    if not found:
        raise TaskError("permanent", "NoDocument", "No attached file is a document with text in it.")
    return dict(found[: _MOST_OF_MANY if files.has_many else None])
