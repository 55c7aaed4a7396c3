"""Holds an answer's citations to their sources: which one a figure stands under, and whether the source says it."""

import functools
import re
from collections.abc import Iterator, Sequence

from chatbot.models import Claim
from chatbot.verify import quotations
from chatbot.verify.bound import Fault, as_claim
from chatbot.verify.figures import KnownFigures
from chatbot.verify.formulas import Filled
from chatbot.verify.labels import name_terms
from chatbot.verify.mentions import Mention
from chatbot.verify.quotations import Citation, Document, Page, Quotation
from chatbot.verify.statements import Statement, statement_at

_BRACKETS = re.compile(r"\[.*?\]")
_CLEARLY_BETTER = 0.2
"""How much more of a claim's words another page must have, for the cited one to count as the wrong one."""


class Citing:
    def __init__(self, filled: Filled, statements: Sequence[Statement], documents: Sequence[Document]) -> None:
        self._filled = filled
        self._statements = statements
        self._documents = documents
        self._citations = quotations.citations_in(filled.text, documents)
        self._judged: set[int] = set()

    @functools.cached_property
    def all_pages(self) -> list[Page]:
        return quotations.pages_of(self._documents)

    def cited_for(self, mention: Mention) -> list[Citation]:
        """The next citations in its statement, or else those before it there."""
        text, place, statement = self._filled.text, mention.figure.start, mention.statement
        after = [one for one in self._citations if place < one.start < statement.end]
        together = [one for one in after if not re.search(r"\w", _BRACKETS.sub("", text[after[0].end : one.start]))]
        return together or [one for one in self._citations if statement.start <= one.start < place]

    def pages_for(self, mention: Mention) -> list[Page]:
        """The pages that are cited for it; or all, if none is."""
        cited = self.cited_for(mention)
        return [page for one in cited for page in one.pages] if cited else self.all_pages

    def quotation_for(self, mention: Mention) -> Quotation | None:
        pages = self.pages_for(mention)
        found = quotations.for_figure(mention.figure, mention.statement, pages, self._documents)
        offered = (
            one for one in self._offered_for(mention.statement, pages) if KnownFigures([one.text]).has(mention.figure)
        )
        return found and next(offered, found)

    def mark_judged(self, mention: Mention) -> None:
        """Notes that the citations of this figure stand or fall with it."""
        self._judged.update(one.start for one in self.cited_for(mention))

    def other_claims(self) -> Iterator[Claim | Fault]:
        """What comes of the citations that stand under no figure."""
        for citation in self._citations:
            statement = statement_at(self._statements, citation.start)
            if not citation.pages:
                yield Fault(f"{citation.name} cites a page that was not read", citation.end)
            elif statement and citation.start not in self._judged:
                yield from self._in_words(citation, statement)

    def _in_words(self, citation: Citation, statement: Statement) -> Iterator[Claim | Fault]:
        """A claim may be true though code finds no words for it. It is a fault only if another page has them."""
        beside = [one for one in self._citations if statement.start <= one.start < statement.end]
        start = max((one.end for one in beside if one.end < citation.start - 1), default=statement.start)
        claim = self._filled.text[start : citation.start]
        claim = claim if name_terms(_BRACKETS.sub("", claim)) else statement.text
        offered = self._offered_for(statement, citation.pages)
        found = offered[0] if offered else quotations.for_words(claim, citation.pages)
        best = None if offered else quotations.for_words(claim, self.all_pages)
        is_elsewhere = best and all(best.page not in one.pages for one in beside)
        if best and is_elsewhere and (not found or best.fit >= found.fit + _CLEARLY_BETTER):
            yield Fault(f"{citation.name} does not say “{as_claim(claim)}”; {best.page.name} may", citation.end)
            found = None
        if found and quotations.is_denied(claim, found):
            yield Fault(f"{citation.name} says the opposite: “{found.text}”", citation.end)
            found = None
        if found:
            yield Claim(text=as_claim(claim), source=found.page.name, support="quoted", basis=found.text)
        else:
            yield Claim(text=as_claim(claim), source=citation.pages[0].name, support="none")

    def _offered_for(self, statement: Statement, pages: list[Page]) -> list[Quotation]:
        """The model's own quotations for a statement, if the pages have them."""
        offered = self._filled.quotations
        own = (text for place, text in offered if statement_at(self._statements, place - 1) is statement)
        return list(filter(None, (quotations.located(text, pages) for text in own)))
