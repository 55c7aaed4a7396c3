"""A web page's main text, tables and links."""

from contextlib import suppress
from typing import Any
from urllib.parse import urldefrag, urljoin

import trafilatura
from bs4 import BeautifulSoup, Tag, UnicodeDammit

_MOST_LINKS = 500


def read_page(body: bytes, charset: str | None, url: str) -> dict[str, Any]:
    html = UnicodeDammit(body, [charset] if charset else [], is_html=True, user_encodings=["utf-8"]).unicode_markup
    soup = BeautifulSoup(html or "", "lxml")
    for unseen in soup(["script", "style", "template"]):
        unseen.decompose()
    return {
        "url": url,
        "title": _text(soup.title) if soup.title else "",
        "text": trafilatura.extract(html, include_comments=False) or _text(soup.body or soup),
        "tables": [rows for table in soup("table") if (rows := _records(table))],
        "links": _links(soup, url),
    }


def _text(tag: Tag) -> str:
    return " ".join(tag.get_text(" ").split())


def _records(table: Tag) -> list[dict[str, str]]:
    rows = [[_text(cell) for cell in row(["td", "th"], recursive=False)] for row in table("tr")]
    return [dict(zip(rows[0], row, strict=False)) for row in rows[1:]]


def _links(soup: BeautifulSoup, url: str) -> list[dict[str, str]]:
    links: dict[str, str] = {}
    for anchor in soup("a", href=True):
        with suppress(ValueError):
            if (target := urldefrag(urljoin(url, str(anchor["href"]))).url).startswith(("http://", "https://")):
                links.setdefault(target, _text(anchor))
    return [{"url": target, "text": text} for target, text in list(links.items())[:_MOST_LINKS]]
