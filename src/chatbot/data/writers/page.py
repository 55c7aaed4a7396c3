"""A report as one HTML page, which needs no other file and runs nothing."""

import base64
import re
from collections.abc import Sequence
from html import escape
from pathlib import Path

from chatbot.data.writers.blocks import Block, Report, Span

_STYLE = """
body { max-width: 52rem; margin: 2.5rem auto; padding: 0 1rem; font: 16px/1.55 system-ui, sans-serif; color: #1b1f24; }
h1 { font-size: 1.7rem; line-height: 1.25; } h2 { font-size: 1.25rem; margin-top: 2rem; } h3 { font-size: 1.05rem; }
table { display: block; overflow-x: auto; border-collapse: collapse; margin: 1rem 0; }
th, td { padding: .3rem .8rem; border-bottom: 1px solid #d5d9de; text-align: left; }
th { border-bottom-color: #1b1f24; }
.number { text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums; }
.item { margin: .2rem 0; text-indent: -1rem; }
.muted { color: #59636e; font-size: .9rem; }
img, svg { max-width: 100%; }
pre { padding: .7rem; background: #f4f5f7; white-space: pre-wrap; font-size: .85rem; }
"""
_STYLE_OF_A_REPORT = """
html { background: white; } h1, h2, h3, figcaption { color: #1f3a5f; } h1 { margin-bottom: .3rem; font-size: 2rem; }
h1 + .muted { margin-top: 0; } h2 { margin-bottom: .5rem; } h2 + p { margin-top: 0; }
figure { margin: 1.5rem 0; } figcaption { font-size: .9rem; margin-bottom: .4rem; }
figure img { display: block; margin: auto; max-width: min(100%, 44rem); }
.rows { overflow-x: auto; }
table { display: table; min-width: 65%; margin: 0; font-size: .9rem; line-height: 1.3; }
table:has(th:nth-child(4)) { width: 100%; } table:has(th:nth-child(7)) { font-size: .8rem; }
th, td { padding: .35em .5em; } td { vertical-align: top; }
th, th.number { background: #eef2f6; border-bottom-color: #1f3a5f; vertical-align: bottom; white-space: normal; }
tr > :first-child { position: sticky; left: 0; } td:first-child { background: white; }
.total { font-weight: bold; } .short { white-space: nowrap; }
.item { display: flex; margin: .3rem 0; text-indent: 0; } .item > :first-child { flex: 0 0 1.5em; }
p { overflow-wrap: anywhere; }
@media print { body { margin: 0; font-size: 13px; } figure:has(img) { break-inside: avoid; } }
"""
_LONGEST_UNBROKEN = 16
_MAY_BREAK = re.compile(r"[ -]")
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def write_page(report: Report) -> bytes:
    body = "\n".join(map(_block, report.blocks))
    return whole_page(report.title, body, _STYLE_OF_A_REPORT, report.language).encode(errors="replace")


def whole_page(title: str, body: str, more_style: str = "", language: str = "") -> str:
    """A page round some markup."""
    head = f'<meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
    head += f'<meta name="viewport" content="width=device-width"><title>{escape(title)}</title>'
    head += f"<style>{_STYLE}{more_style}</style>"
    attribute = f' lang="{escape(language)}"' if language else ""
    return f"<!doctype html>\n<html{attribute}><head>{head}</head>\n<body>\n{body}\n</body></html>\n"


def _block(block: Block) -> str:
    text = "".join(map(_span, block.spans))
    match block.kind:
        case "heading":
            return f"<h{block.level}>{text}</h{block.level}>"
        case "item":
            indent = f"padding-left:{1.5 * block.level}em"
            return f'<p class="item" style="{indent}"><span>{block.marker} </span><span>{text}</span></p>'
        case "code":
            return f"<pre>{escape(block.text)}</pre>"
        case "note":
            return f'<p class="muted">{text}</p>'
        case "table":
            return _figure(
                block, f'<div class="rows">{table_html(block.rows, block.is_numeric, block.bold_rows)}</div>'
            )
        case "picture" if block.picture:
            return _figure(block, picture_html(block.picture, block.text))
    return f"<p>{text}</p>"


def _figure(block: Block, content: str) -> str:
    label = f"<strong>{escape(block.marker)}{'. ' if block.spans else ''}</strong>"
    caption = f"<figcaption>{label}{escape(block.text)}</figcaption>" if block.marker else ""
    return f"<figure>{caption}{content}</figure>"


def table_html(rows: Sequence[Sequence[str]], is_numeric: Sequence[bool], bold_rows: Sequence[int] = ()) -> str:
    def cell(tag: str, text: str, is_number: bool) -> str:
        is_short = tag == "td" and len(text) <= _LONGEST_UNBROKEN and bool(_MAY_BREAK.search(text))
        kind = ' class="number"' if is_number else ' class="short"' if is_short else ""
        return f"<{tag}{kind}>{escape(text)}</{tag}>"

    def line(place: int) -> str:
        cells = (cell("td" if place else "th", *pair) for pair in zip(rows[place], is_numeric, strict=False))
        opening = '<tr class="total">' if place in bold_rows else "<tr>"
        return f"{opening}{''.join(cells)}</tr>"

    body = "".join(map(line, range(1, len(rows))))
    return f"<table><thead>{line(0)}</thead><tbody>{body}</tbody></table>"


def picture_html(path: Path, description: str = "") -> str:
    kind = "png" if path.suffix.lower() == ".png" else "jpeg"
    content = base64.b64encode(path.read_bytes()).decode()
    return f'<img src="data:image/{kind};base64,{content}" alt="{escape(description or path.name)}">'


def _span(span: Span) -> str:
    text = escape(span.text).replace("\n", "<br>")
    for tag, is_set in (("code", span.is_code), ("em", span.is_italic), ("strong", span.is_bold)):
        text = f"<{tag}>{text}</{tag}>" if is_set else text
    return text
