"""Markdown as plain text. Its lines, lists and indents stay as they are."""

import re

from chatbot.data.writers.blocks import without_marks

_FENCE = re.compile(r" *```")
_HEADING = re.compile(r"#{1,6} +")
_PICTURE = re.compile(r"!(?=\[[^\]]*\]\()")
_TABLE = re.compile(r"(?m)^\|.*\n\|[ |:-]+$(?:\n\|.*)*")
_INDENT_OR_BULLET = re.compile(r"\s*(?:\* )?")


def as_plain_text(markdown: str) -> str:
    lines, is_code = [], False
    written = markdown.split("\n")
    for line, following in zip(written, [*written[1:], ""], strict=True):
        if _FENCE.match(line):
            is_code = not is_code
        else:
            lines.append(line if is_code else _plain(line, following))
    return _TABLE.sub(_in_columns, "\n".join(lines))


def _in_columns(table: re.Match[str]) -> str:
    head, _, *body = ([cell.strip() for cell in line.strip().strip("|").split("|")] for line in table[0].split("\n"))
    if any(len(row) != len(head) for row in body):
        return table[0]
    widths = [max(map(len, column)) for column in zip(head, *body, strict=True)]
    rows = [head, ["-" * width for width in widths], *body]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _plain(line: str, following: str) -> str:
    is_comment = line.startswith("# ") and bool(following.strip())  # As in a list of requirements.
    if not is_comment and (heading := _HEADING.match(line)):
        line = line[heading.end() :]
    words = _INDENT_OR_BULLET.sub("", line, count=1)
    return line.removesuffix(words) + without_marks(_PICTURE.sub("", words))
