"""Checks an answer's citations of pages, such as `[lease.pdf, p. 12]`, against the documents."""

import re
from contextlib import suppress

from chatbot.common.errors import UsageError
from chatbot.common.passages import PAGE_BREAK
from chatbot.data.file_set import FileSet
from chatbot.verify.figures import KnownFigures, mark_unverified

_CITATION = re.compile(r"\[([^\[\]\n]+), pp?\. ?(\d{1,6}(?:(?:, ?| ?[–-] ?)\d{1,6})*)\](?!\()")
_CLAIM_START = re.compile(r"(?s).*(?:[.!?] (?=\w)|\n|\])")


def checked(text: str, files: FileSet) -> str:
    """Marks a citation if the document has no such page, or has the claim's figures only on other pages."""

    def check(found: re.Match[str]) -> str:
        with suppress(KeyError, UsageError):
            pages = (files.read(found[1]).text or "").split(PAGE_BREAK)
            spans = [
                (int(first), int(last or first)) for first, last in re.findall(r"(\d+)(?: ?[–-] ?(\d+))?", found[2])
            ]
            if not all(1 <= first <= last <= len(pages) for first, last in spans):
                return f"{found[0]} (no such page)"
            claim = _CLAIM_START.sub("", text[max(found.start() - 1000, 0) : found.start()], 1)
            cited = [page for first, last in spans for page in pages[first - 1 : last]]
            if _figures_held(claim, pages) and not _figures_held(claim, cited):
                return f"{found[0]} (its figures are on another page)"
        return found[0]

    return _CITATION.sub(check, text)


def _figures_held(claim: str, pages: list[str]) -> bool:
    every, lacking = (mark_unverified(claim, KnownFigures(one))[1] for one in ([], pages))
    return len(lacking) < len(every)
