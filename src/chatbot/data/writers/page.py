"""A report as one HTML page, which needs no other file and runs nothing."""

import base64
from collections.abc import Sequence
from html import escape
from pathlib import Path

from chatbot.data.writers.blocks import Block, Span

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
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def write_page(blocks: Sequence[Block], title: str) -> bytes:
    return whole_page(title, "\n".join(map(as_html, blocks))).encode(errors="replace")


def whole_page(title: str, body: str) -> str:
    """A page round some markup."""
    head = f'<meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
    head += f'<meta name="viewport" content="width=device-width"><title>{escape(title)}</title><style>{_STYLE}</style>'
    return f"<!doctype html>\n<html><head>{head}</head>\n<body>\n{body}\n</body></html>\n"


def as_html(block: Block) -> str:
    text = "".join(map(_span, block.spans))
    match block.kind:
        case "heading":
            return f"<h{block.level}>{text}</h{block.level}>"
        case "item":
            return f'<p class="item" style="padding-left:{1.2 * block.level + 1.6}rem">{block.marker} {text}</p>'
        case "code":
            return f"<pre>{escape(block.text)}</pre>"
        case "table":
            return table_html(block.rows, block.is_numeric)
        case "picture" if block.picture:
            return picture_html(block.picture)
    return f"<p>{text}</p>"


def table_html(rows: Sequence[Sequence[str]], is_numeric: Sequence[bool]) -> str:
    def line(tag: str, cells: Sequence[str]) -> str:
        kinds = (' class="number"' * is_number for is_number in is_numeric)
        marked = (f"<{tag}{kind}>{escape(cell)}</{tag}>" for cell, kind in zip(cells, kinds, strict=False))
        return f"<tr>{''.join(marked)}</tr>"

    body = "".join(line("td", row) for row in rows[1:])
    return f"<table><thead>{line('th', rows[0])}</thead><tbody>{body}</tbody></table>"


def picture_html(path: Path) -> str:
    kind = "png" if path.suffix.lower() == ".png" else "jpeg"
    return (
        f'<img src="data:image/{kind};base64,{base64.b64encode(path.read_bytes()).decode()}" alt="{escape(path.name)}">'
    )


def _span(span: Span) -> str:
    text = escape(span.text).replace("\n", "<br>")
    for tag, is_set in (("code", span.is_code), ("em", span.is_italic), ("strong", span.is_bold)):
        text = f"<{tag}>{text}</{tag}>" if is_set else text
    return text
