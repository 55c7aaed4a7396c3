"""One attempt at a search: the results, and passages from the best pages, each with its date."""

from chatbot.agent.environment import Brief, Environment
from chatbot.common import passages
from chatbot.models.attempt import Outcome
from chatbot.models.evidence import EvidenceState
from chatbot.tools.resolve_input import resolving
from chatbot.tools.search.pages import hits_for, pages_of

# How many pages are read, and how many characters of each are kept.
_FOR_A_CAPABLE_MODEL, _FOR_A_SMALL_MODEL = (5, 6000), (3, 2000)


class Search(Environment):
    def given(self) -> str | None:
        return None if self.attempt.needs or self.task.repairs.is_due else self.task.input

    def briefs(self) -> list[Brief]:
        return [resolving(self, "search")]

    def finish(self, query: str) -> Outcome:
        context = self.context
        if query != self.task.input:
            context.tell(self.attempt, f"searching for {query}")
        hits = hits_for(context, query)
        outcome = Outcome(result=hits, evidence=EvidenceState.from_server([hit["url"] for hit in hits]))
        context.tell(self.attempt, "reading the best results")
        # A plan file's search needs no model, and none is started to learn its size.
        is_for_a_model = context.head.origin == "model"
        limits = context.policy.pick(free=_FOR_A_CAPABLE_MODEL, guided=_FOR_A_SMALL_MODEL) if is_for_a_model else None
        most, room = limits or _FOR_A_SMALL_MODEL
        for url, page in pages_of(context, hits[:most]).items():
            outcome.output.passages[url] = passages.relevant(page.text, f"{query} {context.head.question or ''}", room)
            outcome.output.dates |= {url: page.date} if page.date else {}
        return outcome
