"""Adds a Word file's text to a document: page headers, the body, footers, footnotes and comments."""

import zipfile
from pathlib import Path

import mammoth

from chatbot.data.readers.document import Document
from chatbot.data.readers.markup import walker
from chatbot.data.readers.word import elements as xml
from chatbot.data.readers.word.elements import Element, attribute, child, is_on
from chatbot.data.readers.word.numbering import Numbering
from chatbot.data.readers.word.package import Package
from chatbot.data.readers.word.rewriting import Rewriter
from chatbot.data.readers.word.styles import Styles

_STYLE_MAP = ("p[style-name='Title'] => h1:fresh", "p[style-name='Subtitle'] => h2:fresh", "comment-reference => sup")
_NOTES = "//li[starts-with(@id, 'footnote-') or starts-with(@id, 'endnote-')]"


def read_word(path: Path, document: Document) -> None:
    with zipfile.ZipFile(path) as archive:
        package = Package(archive)
        styles = Styles(package.by_kind("styles"))
        rewriter = Rewriter(document, styles, Numbering(package.by_kind("numbering"), styles))
        for part in (package.document, *map(package.by_kind, ("footnotes", "endnotes", "comments"))):
            if part is not None:
                rewriter.rewrite(part)
        _sign_comments(package.by_kind("comments"))
        body = child(package.document, "body")
        if body is None:
            raise ValueError("it has no body")
        body[:0] = _margin(package, "header", rewriter)
        body.extend(_margin(package, "footer", rewriter))
        saved = package.saved()
    style_map = "\n".join([*sorted(rewriter.style_map), *_STYLE_MAP])
    root = walker.parse(mammoth.convert_to_html(saved, style_map=style_map).value)
    _label_notes(root)
    walker.walk(root, document)


def _margin(package: Package, kind: str, rewriter: Rewriter) -> list[Element]:
    """The paragraphs of the headers or footers that are in use, each text once. Their tables only lay them out."""
    has_even_pages = is_on(child(package.by_kind("settings"), "evenAndOddHeaders"))
    has_title_page = any(map(is_on, package.document.iter("{*}titlePg")))
    unused = {"even": not has_even_pages, "first": not has_title_page}
    paragraphs: dict[str, Element] = {}
    references = [
        one for one in package.document.iter(f"{{*}}{kind}Reference") if not unused.get(attribute(one, "type") or "")
    ]
    relations = [text for one in references for name, text in one.items() if name.endswith("}id")]
    for part in dict.fromkeys(map(package.by_id, relations)):
        if part is None:
            continue
        rewriter.rewrite(part)
        for link in list(part.iter("{*}hyperlink")):  # Their addresses are listed for their own part alone.
            xml.unwrap(link)
        for paragraph in part.iter("{*}p"):
            paragraphs.setdefault("".join(paragraph.itertext("{*}t")).strip(), paragraph)
    paragraphs.pop("", None)
    for paragraph in paragraphs.values():
        rewriter.set_style(paragraph, kind, f"p[role='doc-page{kind}']:fresh")
        paragraph.insert(1, xml.new_run(paragraph, f"Page {kind}: "))
    return list(paragraphs.values())


def _sign_comments(comments: Element | None) -> None:
    for comment in () if comments is None else comments:
        first, author = child(comment, "p"), attribute(comment, "author")
        if first is not None and author:
            first.insert(int(child(first, "pPr") is not None), xml.new_run(first, f"({author}) "))


def _label_notes(root: Element) -> None:
    """mammoth lists the footnotes and then the comments at the end. Each gets the mark that points to it."""
    for link in root.xpath("//a[contains(@href, 'note-ref-') or starts-with(@href, '#comment-ref-')]"):
        link.text = ""
    labelled = [(note, f"[{number}]") for number, note in enumerate(root.xpath(_NOTES), 1)]
    for term in root.xpath("//dt"):
        labelled.append((term.getnext(), f"{term.text}:"))
        term.text = ""
    for note, label in labelled:
        note.tag = "div"
        note.set("role", "doc-footnote")
        first = note[0] if len(note) and note[0].tag == "p" else note
        first.text = f"{label} {first.text or ''}"
