"""The look_up tool: one fact from the web. Its result is words that code has found in a page."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass

from chatbot.agent.environment import Brief, Environment
from chatbot.agent.replies import lines_from
from chatbot.common import passages
from chatbot.common.errors import NOT_IN_DATA, TaskError
from chatbot.common.sentences import sentence_with
from chatbot.common.text import count, folded, one_line
from chatbot.llm import prompts
from chatbot.llm.grammars import span_rules
from chatbot.models.attempt import Outcome
from chatbot.models.evidence import EvidenceState
from chatbot.tools.facts.findings import outcome_of, question_of
from chatbot.tools.facts.pointing import NOT_STATED
from chatbot.tools.search.pages import hits_for, pages_of

_READINGS = (slice(0, 2), slice(2, 5))
"""The pages that are read together. The best go first and alone, since the others mostly mislead."""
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


class LookUp(Environment):
    role = "think"

    def briefs(self) -> Iterator[Brief]:
        prompt = prompts.load("look_up")
        readings = [self._excerpts[part] for part in _READINGS if self._excerpts[part]]
        for number, excerpts in enumerate(readings, 1):
            may_go_on = number < len(readings)
            yield Brief(
                prompt,
                [self._case(excerpts)],
                read=self._if_found if may_go_on else str.strip,
                failure="",
                options={"grammar": _grammar(excerpts)},
                name=f"pages{number}",
            )

    def finish(self, words: str) -> Outcome:
        source = self._source_of(words)
        if source is None:
            read = count(len(self._excerpts), "page")
            raise TaskError("permanent", NOT_IN_DATA, f"The model found no answer to “{self._question}” in {read}.")
        found = [(source, words), *self._of_another_date(source, words)]
        found.sort(key=lambda pair: pair[0].date or "", reverse=True)
        (source, words), *older = found
        outcome = outcome_of(self._question, words, [(source.url, sentence_with(source.text, words, self._question))])
        outcome.notes = [
            f"Sources differ: {other.url} ({other.date}) says {theirs}. This follows the newer one ({source.date})."
            for other, theirs in older
        ]
        outcome.evidence = EvidenceState.from_server([one.url for one in self._excerpts])
        for page, _ in found:
            outcome.output.passages[page.url], outcome.output.titles[page.url] = page.text, page.title
            outcome.output.dates |= {page.url: page.date} if page.date else {}
        return outcome

    @functools.cached_property
    def _question(self) -> str:
        return one_line(question_of(self.attempt), 1000)

    @functools.cached_property
    def _excerpts(self) -> list[Excerpt]:
        """In the engine's order, except that pages whose titles the question names come first."""
        self.context.tell(self.attempt, f"searching for {self._question}")
        hits, asked = hits_for(self.context, self._question), set(passages.terms_of(self._question))
        hits = sorted(hits, key=lambda hit: not set(passages.terms_of(hit["title"].partition(" (")[0])) <= asked)
        hits = hits[: _READINGS[-1].stop]
        pages, excerpts = pages_of(self.context, hits), []
        for hit in (hit for hit in hits if hit["url"] in pages):
            page = pages[hit["url"]]
            text = passages.relevant(page.text.removeprefix(f"{hit['title']}\n"), self._question, _ROOM_PER_PAGE)
            excerpts.append(Excerpt(hit["url"], hit["title"], text, page.date))
        if not excerpts:
            raise TaskError(
                "permanent", "NoPage", f"No page that the search for “{self._question}” found could be read."
            )
        return excerpts

    def _case(self, excerpts: list[Excerpt]) -> str:
        pages = "\n".join(one.shown for one in excerpts)
        return prompts.load("look_up").part("case", pages=pages, question=self._question)

    def _if_found(self, reply: str) -> str | None:
        return reply if self._source_of(reply) else None

    def _source_of(self, words: str) -> Excerpt | None:
        """Of the first pages that have these words, the one whose sentence bears most on the question."""
        for part in _READINGS if words and words != NOT_STATED else ():
            if having := [one for one in self._excerpts[part] if words in one.shown]:
                return max(having, key=lambda one: self._shared(sentence_with(one.text, words, self._question)))
        return None

    def _shared(self, text: str) -> int:
        return len(set(passages.terms_of(self._question)) & set(passages.terms_of(text)))

    def _of_another_date(self, source: Excerpt, words: str) -> list[tuple[Excerpt, str]]:
        """What the newest other page that is as much to the point says, if that differs."""
        asked = set(passages.terms_of(self._question)) & set(passages.terms_of(source.shown))
        names = {term for word in self._question.split()[1:] if not word.islower() for term in passages.terms_of(word)}
        rivals = [
            one
            for one in self._excerpts
            if source.date and one.date and one.date != source.date
            if asked & names <= set(passages.terms_of(one.shown)) and self._shared(one.shown) >= len(asked) - 1
        ]
        if not rivals:
            return []
        rival = max(rivals, key=lambda one: one.date or "")
        reply = " ".join(lines_from(self.context.llm.complete, "look_up", self._case([rival]), _grammar([rival])))
        is_same = folded(reply) in folded(words) or folded(words) in folded(reply)
        return [(rival, reply)] if reply in rival.text and not is_same else []


def _grammar(excerpts: list[Excerpt]) -> str:
    return f'root ::= "{NOT_STATED}" | span\n' + span_rules("\n".join(one.shown for one in excerpts))
