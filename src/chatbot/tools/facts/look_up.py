"""The fact.web tool: one fact from the web. Its result is words that code has found in a page."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from chatbot.agent.context import RunContext
from chatbot.agent.environment import Brief, Environment
from chatbot.agent.replies import lines_from
from chatbot.common import passages
from chatbot.common.errors import NOT_IN_DATA, TaskError
from chatbot.common.sentences import sentence_with
from chatbot.common.text import count, folded, one_line
from chatbot.llm import prompts
from chatbot.llm.grammars import span_rules, words_of
from chatbot.models.attempt import Attempt, Outcome
from chatbot.models.evidence import EvidenceState
from chatbot.tools.facts.findings import outcome_of, question_of
from chatbot.tools.facts.pointing import NOT_STATED
from chatbot.tools.search.pages import hits_for, pages_of

_BEST, _MOST_PAGES = 2, 5
"""The best pages are read first and alone, since the others mostly mislead."""
_FITS = 'root ::= [a-zA-Z ]{2,30} "; " [a-zA-Z ]{2,30} "; " ("fits" | "does not fit")'
_ROOM_PER_PAGE = 750


@dataclass(frozen=True)
class Excerpt:
    url: str
    title: str
    text: str
    date: str | None

    @property
    def shown(self) -> str:
        return prompts.load("look_up").part("page", title=self.title, text=self.text)


Found = tuple[Excerpt, str]
"""A page, and the words in it that answer the question."""


class LookUp(Environment):
    role = "think"

    def __init__(self, context: RunContext, attempt: Attempt) -> None:
        super().__init__(context, attempt)
        self._question = one_line(question_of(attempt), 1000)
        self._found: list[Excerpt] = []
        self._shown: list[Excerpt] = []
        self._read: set[str] = set()
        self._lead = ""
        """Words of another kind than was asked for, such as a maker for a country. They may lead to the answer."""

    def briefs(self) -> Iterator[Brief]:
        self._found = _about_its_names(self._search(self._question), self._question)
        if not self._found:
            raise TaskError(
                "permanent", "NoPage", f"No page that the search for “{self._question}” found could be read."
            )
        yield self._brief("best", self._found[:_BEST])
        if self._lead and (source := self._source_of(self._lead)):
            further = [one for one in self._search(self._lead) if one.url != source.url][:1]
            yield from [self._brief("further", [source, *further])] if further else []
        if others := self._found[_BEST:]:
            yield self._brief("others", others)
        message = f"The model found no answer to “{self._question}” in {count(len(self._read), 'page')}."
        raise TaskError("permanent", NOT_IN_DATA, message)

    def finish(self, words: str) -> Outcome:
        source = self._source_of(words)
        assert source
        found = [(source, words)]
        notes: list[str] = []
        if other := self._of_another_date(source, words):
            found, notes = self._weighed(found[0], other)
        source, words = found[0]
        outcome = outcome_of(self._question, words, [(source.url, sentence_with(source.text, words, self._question))])
        outcome.notes = notes
        outcome.evidence = EvidenceState.from_server(sorted(self._read))
        for page, _ in found:
            outcome.output.passages[page.url], outcome.output.titles[page.url] = page.text, page.title
            outcome.output.dates |= {page.url: page.date} if page.date else {}
        return outcome

    def _search(self, query: str) -> list[Excerpt]:
        """In the engine's order, except that pages whose titles the query names come first."""
        self.context.tell(self.attempt, f"searching for {query}")
        hits, asked = hits_for(self.context, query), set(passages.terms_of(query))
        hits = sorted(hits, key=lambda hit: not set(passages.terms_of(hit["title"].partition(" (")[0])) <= asked)
        pages, excerpts = pages_of(self.context, hits[:_MOST_PAGES]), []
        for hit in (hit for hit in hits if hit["url"] in pages):
            page = pages[hit["url"]]
            text = passages.relevant(page.text.removeprefix(f"{hit['title']}\n"), self._question, _ROOM_PER_PAGE)
            excerpts.append(Excerpt(hit["url"], hit["title"], text, page.date))
        return excerpts

    def _brief(self, name: str, excerpts: list[Excerpt]) -> Brief:
        self._shown = excerpts
        self._read |= {one.url for one in excerpts}
        options = {"grammar": _grammar(excerpts)}
        return Brief(
            prompts.load("look_up"), [self._case(excerpts)], self._if_found, failure="", options=options, name=name
        )

    def _case(self, excerpts: list[Excerpt]) -> str:
        pages = "\n".join(one.shown for one in excerpts)
        return prompts.load("look_up").part("case", pages=pages, question=self._question)

    def _if_found(self, words: str) -> str | None:
        if not self._source_of(words):
            return None
        if not self._fits(words):
            self._lead = self._lead or words
            return None
        return words

    def _fits(self, words: str) -> bool:
        case = prompts.load("fits").part("case", question=self._question, answer=one_line(words, 200))
        reply = " ".join(lines_from(self.context.llm.complete, "fits", case, _FITS)).casefold()
        asked, _, rest = reply.partition("; ")
        # It is apt to call two things the same kind, and then say that they do not fit.
        return rest.startswith(f"{asked}; ") or "does not fit" not in reply

    def _source_of(self, words: str) -> Excerpt | None:
        """Of the pages just shown that have these words, the one whose sentence bears most on the question."""
        having = [one for one in self._shown if words in one.shown] if words and words != NOT_STATED else []
        return max(having, key=lambda one: self._shared(sentence_with(one.text, words, self._question)), default=None)

    def _shared(self, text: str) -> int:
        return len(self._terms_in(text))

    def _terms_in(self, text: str) -> set[str]:
        return set(passages.terms_of(self._question)) & set(passages.terms_of(text))

    def _weighed(self, first: Found, other: Found) -> tuple[list[Found], list[str]]:
        """The newer goes first, unless it lacks a word of the question, such as "first", that the older one has."""
        is_as_good = self._terms_in(other[0].shown) >= self._terms_in(first[0].shown)
        is_newer = (other[0].date or "") > (first[0].date or "")
        kept, passed = (other, first) if is_newer and is_as_good else (first, other)
        why = "the one that fits the question better" if is_newer and not is_as_good else "the newer one"
        note = (
            f"Sources differ: {passed[0].url} ({passed[0].date}) says {passed[1]}. This follows {why} ({kept[0].date})."
        )
        return [kept, passed], [note]

    def _of_another_date(self, source: Excerpt, words: str) -> Found | None:
        """What the newest other page that is as much to the point says, if that differs."""
        asked = self._terms_in(source.shown)
        names = {term for word in self._question.split()[1:] if not word.islower() for term in passages.terms_of(word)}
        rivals = [
            one
            for one in self._found
            if source.date and one.date and one.date != source.date
            if asked & names <= set(passages.terms_of(one.shown)) and self._shared(one.shown) >= len(asked) - 1
        ]
        if not rivals:
            return None
        rival = max(rivals, key=lambda one: one.date or "")
        reply = " ".join(lines_from(self.context.llm.complete, "look_up", self._case([rival]), _grammar([rival])))
        is_same = folded(reply) in folded(words) or folded(words) in folded(reply)
        return (rival, reply) if reply in rival.text and not is_same and self._fits(reply) else None


def _about_its_names(excerpts: list[Excerpt], question: str) -> list[Excerpt]:
    """Leaves out the pages that have none of the question's names in full, unless no page has one."""
    runs = itertools.groupby(words_of(question)[1:], key=lambda word: word[0].isupper())
    names = [set(passages.terms_of(" ".join(run))) for is_name, run in runs if is_name]
    kept = [one for one in excerpts if any(name and name <= set(passages.terms_of(one.shown)) for name in names)]
    return kept or excerpts


def _grammar(excerpts: list[Excerpt]) -> str:
    return f'root ::= "{NOT_STATED}" | span\n' + span_rules("\n".join(one.shown for one in excerpts))
