"""Finds the words of a source that bear out a statement."""

import functools
import itertools
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath

from chatbot.common.passages import terms_of
from chatbot.common.text import one_line
from chatbot.verify import units, words
from chatbot.verify.figures import CURRENCIES, Figure, KnownFigures, figures_in
from chatbot.verify.statements import Statement

_SENTENCE = re.compile(r"\S.*?(?:(?<!\b[^\W\d])[.!?](?=\s+[^a-z\d]|\s*\Z)|。|\n(?![a-z])|\Z)", re.DOTALL)
_CITATION = re.compile(r"\[(?P<name>[^\[\]\n]+?)(?:, pp?\. ?(?P<pages>\d{1,6}(?:(?:, ?| ?[–-] ?)\d{1,6})*))?\](?!\()")
_SHORTEST_QUOTATION, _LONGEST_QUOTATION = 10, 300
_LEAST_COVERED = 0.5
_MARGIN = 0.75
"""By how much another figure's words must fit a statement better than those of the figure that it gives."""


@dataclass(frozen=True)
class Document:
    """A file or a web page that a run read. The answer cites a page by its `number`."""

    name: str
    pages: tuple[str, ...]
    title: str = ""
    number: int | None = None


@dataclass(frozen=True)
class Page:
    document: Document
    number: int

    @property
    def text(self) -> str:
        return self.document.pages[self.number - 1]

    @property
    def name(self) -> str:
        return f"{self.document.name}, p. {self.number}" if len(self.document.pages) > 1 else self.document.name


@dataclass(frozen=True)
class Citation:
    start: int
    end: int
    name: str
    pages: list[Page]
    """Empty if no such page was read."""


@dataclass(frozen=True)
class Quotation:
    page: Page
    text: str
    fit: float = 1


def pages_of(documents: Sequence[Document]) -> list[Page]:
    return [Page(document, number) for document in documents for number in range(1, len(document.pages) + 1)]


def citations_in(text: str, documents: Sequence[Document]) -> list[Citation]:
    by_name = {PurePath(one.name).name: one for one in documents} | {one.name: one for one in documents}
    by_name |= {str(one.number): one for one in documents if one.number}
    citations = []
    for found in _CITATION.finditer(text):
        if found["name"] not in by_name:
            is_invented = bool(documents and found["pages"] and PurePath(found["name"]).suffix)
            citations += [Citation(*found.span(), found[0], [])] * is_invented
            continue
        pages = pages_of([by_name[found["name"]]])
        spans = [(int(a), int(b or a)) for a, b in re.findall(r"(\d+)(?: ?[–-] ?(\d+))?", found["pages"] or "")]
        cited = [page for first, last in spans for page in pages[first - 1 : last]] if spans else pages
        does_exist = all(1 <= first <= last <= len(pages) for first, last in spans)
        # A document of one page may be cited by the number that is printed on it.
        citations.append(Citation(*found.span(), found[0], cited if does_exist else pages * (len(pages) == 1)))
    return citations


def located(offered: str, pages: Sequence[Page]) -> Quotation | None:
    """The model's own quotation, if one of the pages has it. Spacing, case and punctuation do not count."""
    parts = list(filter(None, map(_bare, re.split(r"\[?(?:…|\.\.\.)\]?", offered))))
    for page in pages if len("".join(parts)) >= _SHORTEST_QUOTATION else ():
        if re.search(".*?".join(rf"(?<!\d){re.escape(part)}(?!\d)" for part in parts), _bare(page.text)):
            return Quotation(page, one_line(offered, _LONGEST_QUOTATION))
    return None


def for_figure(
    figure: Figure, statement: Statement, pages: Sequence[Page], others: Sequence[Document] = ()
) -> Quotation | None:
    """The sentence that has the figure and best fits its clause. None if those words are about another figure.

    `others` are all the documents that were read, one of which the clause may be about.
    """
    wanted, stated = _wanted(figure, statement), figures_in(statement.text)
    holding = [page for page in pages if _known(page.text).has(figure)]
    holding = [page for page in holding if not _is_about_another(figure, statement, page, others)]
    names = {page.document.name for page in holding}
    with_rivals = [
        one for one in pages if one.document.name in names and figure.unit and figure.unit in one.text.lower()
    ]
    spots = [spot for page in dict.fromkeys([*holding, *with_rivals]) for spot in _spots(page)]
    best = max(
        (spot for spot in spots if spot.page in holding and spot.gives(figure, statement)),
        key=lambda spot: spot.fit(wanted),
        default=None,
    )
    if best is None:
        return None
    for rival in (spot for spot in spots if spot.is_rival_of(figure)):
        lead = rival.fit(wanted) - best.fit(wanted)
        partners = [_wanted(other, statement) for other in stated if rival.gives(other, statement)]
        is_swapped = lead > 0 and any(best.fit(theirs) > rival.fit(theirs) for theirs in partners)
        if is_swapped or (lead >= _MARGIN and not partners):
            return None
    return Quotation(best.page, one_line(best.sentence, _LONGEST_QUOTATION))


def for_words(claim: str, pages: Sequence[Page]) -> Quotation | None:
    """The one or two sentences that have most of a claim's words, if they have enough of them."""
    wanted, best = _words(_CITATION.sub("", claim)), None
    for page in pages:
        sentences, titled = _sentences(page.text), _words(page.document.title)
        for window in [*sentences, *map(" ".join, itertools.pairwise(sentences))]:
            held = wanted & _words(window)
            fit = len(held | (wanted & titled)) / len(wanted) if held else 0
            if fit >= _LEAST_COVERED and (best is None or fit > best.fit):
                best = Quotation(page, one_line(window, _LONGEST_QUOTATION), fit)
    return best


def is_denied(claim: str, quotation: Quotation) -> bool:
    """Whether the two have the same words, and just one of them has a "not"."""
    own, theirs = (_words(words.DENIES.sub("", _CITATION.sub("", text))) for text in (claim, quotation.text))
    is_same = len(own & theirs) >= 0.8 * max(len(own), len(theirs))
    return is_same and bool(words.DENIES.search(claim)) != bool(words.DENIES.search(quotation.text))


@dataclass(frozen=True)
class _Spot:
    """A figure of a page, or a whole sentence. A word weighs more the nearer it stands, and the rarer it is."""

    page: Page
    sentence: str
    figure: Figure | None
    weights: dict[str, float]

    def fit(self, wanted: dict[str, float]) -> float:
        return sum(weight * self.weights.get(word, 0) for word, weight in wanted.items())

    def gives(self, figure: Figure, statement: Statement) -> bool:
        if self.figure is None:  # It may be spelled out, or be part of a name.
            is_as_digits = any(_is_same(one, figure) for one in figures_in(self.sentence))
            is_plain = bool(figure.day or figure.parts) or figure.text.isdigit()
            return is_plain and not is_as_digits and _known(self.sentence).has(figure)
        kinds = {_kind_of(self.figure), _kind_of(figure)} - {""}
        # The percent sign may stand in a table's heading, or at the end of a range.
        lacks_percent = (
            self.figure.unit == "%" != figure.unit
            and statement.kind != "row"
            and "%" not in statement.text[figure.end - statement.start :][:12]
        )
        if not _is_same(self.figure, figure) or len(kinds) > 1 or lacks_percent:
            return False
        if (self.figure.sign < 0) == (figure.sign < 0):
            return True
        if figure.sign < 0:
            return bool(words.FALLS.search(Statement(self.sentence, 0, "sentence", 0).nearby(self.figure.start).clause))
        return bool(words.NEGATIVE.search(statement.nearby(figure.start).before))

    def is_rival_of(self, figure: Figure) -> bool:
        return bool(self.figure and self.figure.unit == figure.unit != "" and not _is_same(self.figure, figure))


@functools.lru_cache(maxsize=512)
def _spots(page: Page) -> list[_Spot]:
    sentences = _sentences(page.text)
    having = Counter(word for sentence in sentences for word in _words(sentence))
    spots = []
    for before, sentence in itertools.pairwise(["", *sentences]):
        whole = Statement(sentence, 0, "sentence", 0)
        for figure in [None, *figures_in(sentence)]:
            nearness = dict.fromkeys(_words(before), 0.3) | dict.fromkeys(_words(sentence), 0.5)
            nearness |= dict.fromkeys(_words(whole.nearby(figure.start).clause), 1.0) if figure else {}
            weights = {word: near / math.sqrt(having[word] or 1) for word, near in nearness.items()}
            spots.append(_Spot(page, sentence, figure, weights))
    return spots


def _wanted(figure: Figure, statement: Statement) -> dict[str, float]:
    nearby = statement.nearby(figure.start)
    return dict.fromkeys(_words(nearby.before), 0.5) | dict.fromkeys(_words(nearby.clause), 1.0)


def _kind_of(figure: Figure) -> str:
    """Its percent sign, its currency or its unit of measure. "" if it does not say."""
    if figure.unit in ("%", *CURRENCIES):
        return figure.unit
    return str(units.measure_of(figure.unit) or "")


def _is_about_another(figure: Figure, statement: Statement, page: Page, documents: Sequence[Document]) -> bool:
    """Whether the nearest names in the statement are all those of another document's title, and not in this one."""
    nearby = statement.nearby(figure.start)
    own = _words(" ".join([page.document.title, *page.document.pages]))
    foreign = {word for document in documents for word in _words(document.title)} - own
    for prose in (nearby.clause, nearby.before) if foreign else ():
        names = _words(" ".join(re.findall(r"(?<=\w )\**[A-Z]\w+", prose)))
        if names & (foreign | own):
            return not names & own
    return False


def _is_same(first: Figure, second: Figure) -> bool:
    if first.day or second.day:
        return bool(first.day and second.day and second.day.holds(first.day))
    return second.states(first.value) or first.text == second.text


@functools.lru_cache(maxsize=1024)
def _known(text: str) -> KnownFigures:
    return KnownFigures([text])


@functools.lru_cache(maxsize=256)
def _sentences(text: str) -> list[str]:
    return [" ".join(found[0].split()) for found in _SENTENCE.finditer(text)]


@functools.lru_cache(maxsize=8192)
def _words(text: str) -> frozenset[str]:
    return frozenset(term for term in terms_of(text) if not term[0].isdigit())


@functools.lru_cache(maxsize=256)
def _bare(text: str) -> str:
    """Letters and digits, with a mark only between digits."""
    return re.sub(r"(?<!\d)[\W_]+|[\W_]+(?!\d)", "", unicodedata.normalize("NFKC", text).casefold())
