"""A web page's text, date, tables and links."""

import itertools
import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import urldefrag, urljoin

import htmldate
from bs4 import BeautifulSoup, Tag
from bs4.dammit import EncodingDetector

from chatbot.common.encodings import Encoding, as_declared, detect_encoding
from chatbot.data.readers.grids.grid import Grid
from chatbot.data.readers.grids.tabulate import records_of

with warnings.catch_warnings(action="ignore"):  # Its downloader, which is not used, misses a package for SOCKS proxies.
    import trafilatura

_WIDEST_SPAN = 100
_BLOCKS = (
    *("p", "div", "br", "hr", "pre", "blockquote", "h1", "h2", "h3", "h4", "h5", "h6", "li", "dt", "dd", "option"),
    *("tr", "caption", "figcaption", "section", "article", "header", "footer", "nav", "aside", "main", "address"),
)
_DATED = (
    "meta, script[type='application/ld+json'], time, "
    ".date, .dateline, .published, .updated, .post-date, .entry-date, #footer-info-lastmod"
)


def read_page(body: bytes, charset: str | None, url: str) -> dict[str, Any]:
    html = decode_body(body, charset)
    soup = BeautifulSoup(html, "lxml")
    date = _date(soup, url)
    _remove_unseen(soup)
    return {
        "url": url,
        "title": _text(soup.title) if soup.title else "",
        "date": date,
        "text": trafilatura.extract(html, include_comments=False) or _text(soup.body or soup),
        "tables": _tables(soup),
        "links": _links(soup, url),
    }


def whole_text(html: str) -> str:
    """All the text of a page, with a line for each block. Its main text may lack the items of a list or a menu."""
    soup = BeautifulSoup(html, "lxml")
    _remove_unseen(soup)
    for tag in soup([*_BLOCKS, "td", "th"]):
        gap = "\0" if tag.name in _BLOCKS else " "
        tag.insert(0, gap)
        tag.append(gap)
    lines = (" ".join(line.split()) for line in (soup.body or soup).get_text().split("\0"))
    return "\n".join(filter(None, lines))


def tables_in(html: str) -> list[list[dict[str, Any]]]:
    soup = BeautifulSoup(html, "lxml")
    _remove_unseen(soup)
    return _tables(soup)


def links_in(html: str, url: str) -> list[dict[str, str]]:
    return _links(BeautifulSoup(html, "lxml"), url)


def encoding_of_page(body: bytes, given: str | None) -> Encoding:
    """Valid Unicode overrides the declared charset, which many servers get wrong."""
    declared = given or as_declared(EncodingDetector.find_declared_encoding(body, is_html=True))
    return detect_encoding(body, declared) or Encoding(declared or "utf-8")


def decode_body(body: bytes, charset: str | None) -> str:
    return body.decode(encoding_of_page(body, as_declared(charset)).name, errors="replace")


def _remove_unseen(soup: BeautifulSoup) -> None:
    for unseen in soup(["script", "style", "template"]):
        unseen.decompose()


def _text(tag: Tag) -> str:
    return " ".join(tag.get_text(" ").split())


def _date(soup: BeautifulSoup, url: str) -> str | None:
    """The day on which a page says that it was last changed, or else published.

    htmldate is shown only the marked dates. Shown the whole page, it would take any date that the text mentions.
    """
    marked = [str(tag) for tag in soup.select(_DATED) if not tag.find_parent(["table", "aside", "nav"])]
    html = f"<html><body>{''.join(marked)}</body></html>"
    return htmldate.find_date(html, extensive_search=False, url=url, deferred_url_extractor=True)


def _tables(soup: BeautifulSoup) -> list[list[dict[str, Any]]]:
    return [rows for table in soup("table") for rows in _records(table) if rows]


def _records(table: Tag) -> list[list[dict[str, Any]]]:
    """An HTML table's rows, with typed values. A table that contains tables is layout, and has none."""
    headed = [number for number, row in enumerate(table("tr"), 1) if row.th and not row.td]
    starts_with_headings = bool(headed) and headed[0] == 1
    last_heading = (
        max(number for place, number in enumerate(headed, 1) if place == number) if starts_with_headings else None
    )
    return records_of(Grid([] if table.table else list(_cells(table)), heading_rows=last_heading or 0))


def _cells(table: Tag) -> Iterator[list[str]]:
    """An HTML table's cells. A cell that spans several rows or columns is repeated in each."""
    carried: dict[int, tuple[str, int]] = {}
    for row in table("tr"):
        texts = {place: text for place, (text, _) in carried.items()}
        carried = {place: (text, left - 1) for place, (text, left) in carried.items() if left > 1}
        cells = row(["td", "th"], recursive=False)
        for cell in cells:
            for mark in cell("sup"):
                mark.string = "" if mark.a or mark.get_text().startswith("[") else mark.get_text()  # Footnotes.
            free = (place for place in itertools.count() if place not in texts)
            is_banner = len(cells) == 1 and not texts
            for place in list(itertools.islice(free, 1 if is_banner else _span(cell, "colspan"))):
                texts[place] = _text(cell)
                rows = _span(cell, "rowspan")
                carried |= {place: (texts[place], rows - 1)} if rows > 1 else {}
        yield [texts.get(place, "") for place in range(max(texts, default=-1) + 1)]


def _span(cell: Tag, attribute: str) -> int:
    value = str(cell.get(attribute, ""))
    return min(max(int(value), 1), _WIDEST_SPAN) if value.isdecimal() and len(value) < 9 else 1


def _links(soup: BeautifulSoup, url: str) -> list[dict[str, str]]:
    """Each address once, with its first text. A link has a `rel` only if the page gives it one."""
    with suppress(ValueError):
        url = urljoin(url, str(soup.base.get("href", ""))) if soup.base else url
    links: dict[str, dict[str, str]] = {}
    for anchor in soup.select("a[href], link[href][rel~=next i], link[href][rel~=prev i]"):
        with suppress(ValueError):
            target = urldefrag(urljoin(url, str(anchor["href"]).strip())).url
            if not target.startswith(("http://", "https://")):
                continue
            link = links.setdefault(target, {"url": target, "text": ""})
            link["text"] = link["text"] or _text(anchor)
            relations = [*link.get("rel", "").split(), *map(str.lower, anchor.get_attribute_list("rel"))]
            if relations:
                link["rel"] = " ".join(dict.fromkeys(relations))
    return list(links.values())
