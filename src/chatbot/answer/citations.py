"""Gives claims from the web numbered sources, and lets an answer cite only what the run retrieved."""

import itertools
import re
from collections.abc import Sequence
from urllib.parse import quote

from chatbot.common import passages
from chatbot.common.prose import escaped, in_prose
from chatbot.common.text import find_urls, one_line
from chatbot.models import Source
from chatbot.verify.quotations import Document

_OWN_HEADING = re.compile(r"[#*_ ]*(sources?|references?|citations?)[*_:\s]*", re.IGNORECASE)
_SOURCE_LINE = re.compile(r"\s*$|\W*\[\d+\]|.*://")
_CITATION = re.compile(r"\s?\[\^?(\d{1,3}(?:\s*,\s*\d{1,3})*)\](?!\()")
_LINK = re.compile(r"!?\[([^\]\n]*)\]\(\s*<?((?:[^\s()<>]|\([^\s()]*\))+)>?[^)\n]*\)|<?((?:https?://|www\.)[^\s<>]+)>?")
_SENTENCE = re.compile(r"\S.*?(?:[.!?](?=\s+[A-Z]|\s*$)|$)", re.MULTILINE)
_CITED = re.compile("\ue000(\\d+)\ue001")  # Marks a valid citation until it gets its final number.
_MOST_UNCITED = 3


def cite(
    text: str, retrieved: list[Document], question: str, data: str, *, was_numbered: bool, fetched: Sequence[str] = ()
) -> tuple[str, list[Source]]:
    """Checks and numbers an answer's citations. `was_numbered` is true if the model saw the sources' numbers.

    The pages that scripts `fetched` may be linked to, though they cannot be cited.
    """
    places = {_plain(source.name): place for place, source in enumerate(retrieved)}

    def check_link(found: re.Match[str]) -> str:
        url = found[2] or next(iter(find_urls(found[3])), found[3].rstrip(".,;:!?)"))
        label, rest = (found[1], "") if found[2] else ("", found[3].removeprefix(url))
        label = "" if "://" in label else label
        place = places.get(_plain(url))
        if place is not None:
            return f"{label if not label.isdigit() else ''}{'' if found[2] else url}\ue000{place}\ue001{rest}"
        if url in fetched:
            return found[0]
        return (
            f"{label} {url} (not read){rest}".lstrip() if url in data else (label or "(link removed: not read)") + rest
        )

    def check_numbers(found: re.Match[str]) -> str:
        if found[0].strip() in data and "," in found[0]:
            return found[0]  # A list that a task gave.
        numbers = map(int, re.findall(r"\d+", found[1])) if was_numbered else ()
        return "".join(f"\ue000{number - 1}\ue001" for number in numbers if 0 < number <= len(retrieved))

    text = re.sub("[\ue000\ue001]", "", _without_own_list(text))
    text = in_prose(text, lambda prose: _CITATION.sub(check_numbers, _LINK.sub(check_link, prose)))
    if retrieved and not fetched and not _CITED.search(text):  # Or a script's facts would be credited to another page.
        text = _attribute(text, retrieved, question)
    cited = list(dict.fromkeys(map(int, _CITED.findall(text))))
    text = _CITED.sub(lambda found: f" [{cited.index(int(found[1])) + 1}]", re.sub(" +\ue000", "\ue000", text))
    # An answer that was worked out from pages may share no word with them.
    listed = [retrieved[place] for place in cited] or retrieved[:_MOST_UNCITED]
    return text.strip(), [Source(number=n, title=one.title, url=one.name) for n, one in enumerate(listed, 1)]


def listing(sources: Sequence[Source]) -> str:
    titles = [escaped(one_line(source.title, 100)) + ": " * bool(source.title) for source in sources]
    urls = [quote(source.url, safe=":/?#@$&+,;=%~()") for source in sources]
    lines = [f"- [{source.number}] {title}{url}" for source, title, url in zip(sources, titles, urls, strict=True)]
    return "\n".join(["**Sources:**", "", *lines]) if lines else ""


def _without_own_list(text: str) -> str:
    """Removes the model's own list of sources, which may be invented. A list with no links or numbers stays."""
    lines = text.split("\n")
    for place, line in enumerate(lines):
        if place and _OWN_HEADING.fullmatch(line[:100]):
            listed = list(itertools.takewhile(_SOURCE_LINE.match, lines[place + 1 :]))
            if any(map(str.strip, listed)):
                return "\n".join([*lines[:place], *lines[place + 1 + len(listed) :]])
    return text


def _attribute(text: str, retrieved: list[Document], question: str) -> str:
    """For a model that cites nothing: each sentence gets the sources that hold what it adds to the question."""
    held = [set(passages.terms_of(" ".join([source.title, *source.pages]))) for source in retrieved]
    asked = set(passages.terms_of(question))

    def add(found: re.Match[str]) -> str:
        terms = set(passages.terms_of(found[0]))
        named = re.findall(r"\d[\d.,]*|(?<=[\w,*] )\W?[A-Z]\w+", found[0])
        facts = set(passages.terms_of(" ".join(named))) - asked
        wanted, marks = facts or terms - asked, ""
        while wanted and len(marks) < 9:
            best = max(range(len(held)), key=lambda place: (len(wanted & held[place]), len(terms & held[place])))
            if len(wanted & held[best]) < (1 if facts else len(terms - asked) / 2):
                break
            wanted, marks = wanted - held[best], f"{marks}\ue000{best}\ue001"
        sentence = found[0].rstrip(".!?")
        return sentence + marks + found[0][len(sentence) :] if not sentence.endswith("|") else found[0]

    return in_prose(text, lambda prose: _SENTENCE.sub(add, prose))


def _plain(url: str) -> str:
    return re.sub(r"^(https?://)?(www\.)?|/?(#.*)?$", "", url)
