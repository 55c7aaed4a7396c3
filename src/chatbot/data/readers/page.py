"""A web page's text, date, tables and links."""

import warnings
from contextlib import suppress
from typing import Any
from urllib.parse import urldefrag, urljoin

import htmldate
from bs4 import BeautifulSoup, Tag
from lxml import etree

from chatbot.common.encodings import as_declared
from chatbot.data.readers.document import Document
from chatbot.data.readers.grids.tabulate import records_of
from chatbot.data.readers.markup.events import events_in
from chatbot.data.readers.markup.styles import Element, Styles
from chatbot.data.readers.markup.walker import encoding_of_page, parse, title_of, walk
from chatbot.data.readers.runs import Look, Run, as_seen

with warnings.catch_warnings(action="ignore"):  # Its downloader, which is not used, misses a package for SOCKS proxies.
    import trafilatura

_DATED = (
    "meta, script[type='application/ld+json'], time, "
    ".date, .dateline, .published, .updated, .post-date, .entry-date, #footer-info-lastmod"
)


def read_page(body: bytes, charset: str | None, url: str) -> dict[str, Any]:
    html = decode_body(body, charset)
    soup, root = BeautifulSoup(html, "lxml"), parse(html)
    document = walk(root, Document())
    return {
        "url": url,
        "title": title_of(root),
        "date": _date(soup, url),
        "text": _main_text(root) or document.plain_text,
        "tables": _tables(document),
        "links": _links(soup, url),
    }


def whole_text(html: str) -> str:
    """All the text of a page, with a line for each block. Its main text may lack the items of a list or a menu."""
    return walk(parse(html), Document()).plain_text


def tables_in(html: str) -> list[list[dict[str, Any]]]:
    return _tables(walk(parse(html), Document()))


def links_in(html: str, url: str) -> list[dict[str, str]]:
    return _links(BeautifulSoup(html, "lxml"), url)


def decode_body(body: bytes, charset: str | None) -> str:
    return body.decode(encoding_of_page(body, as_declared(charset)).name, errors="replace")


def _main_text(root: Element) -> str | None:
    """trafilatura goes by tags alone, so what is raised, struck out or hidden in a line is written out for it first."""
    styles = Styles(root)
    for element in list(root.iter("span", "sup", "s", "strike", "del")):
        look = styles.look(element, Look())
        if look.is_raised or look.is_struck or look.is_hidden:
            previous = element.getprevious()
            before = (element.getparent().text if previous is None else previous.tail) or ""
            runs = [event for event in events_in(element, Look(), styles) if isinstance(event, Run)]
            text = as_seen([Run(before, Look()), *runs])[len(before) :]
            element.clear(keep_tail=True)
            element.tag, element.text = "span", text
    return trafilatura.extract(etree.tostring(root, method="html", encoding="unicode"), include_comments=False)


def _text(tag: Tag) -> str:
    return " ".join(tag.get_text(" ").split())


def _date(soup: BeautifulSoup, url: str) -> str | None:
    """The day on which a page says that it was last changed, or else published.

    htmldate is shown only the marked dates. Shown the whole page, it would take any date that the text mentions.
    """
    marked = [str(tag) for tag in soup.select(_DATED) if not tag.find_parent(["table", "aside", "nav"])]
    html = f"<html><body>{''.join(marked)}</body></html>"
    return htmldate.find_date(html, extensive_search=False, url=url, deferred_url_extractor=True)


def _tables(document: Document) -> list[list[dict[str, Any]]]:
    return [rows for placed in document.placed for rows in records_of(placed.grid) if rows]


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
