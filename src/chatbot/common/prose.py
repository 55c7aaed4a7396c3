"""Separates the prose of a Markdown answer from its code, which checks must not change."""

import re
from collections.abc import Callable

_CODE = re.compile(r"(```.*?(?:```|\Z)|`[^`\n]+`)", re.DOTALL)
_FIGURE_AS_CODE = re.compile(r"`[-$€£]?[\d.,]+%?`")
_FENCED = re.compile(r"\A\s*```\w*\n(.*?)\n```\s*\Z", re.DOTALL)


def in_prose(text: str, change: Callable[[str], str]) -> str:
    return "".join(part if place % 2 else change(part) for place, part in enumerate(_CODE.split(text)))


def without_code(text: str) -> str:
    """The text with its code blanked out, so that places in it stay the same. A bare figure in backticks is no code."""
    return _CODE.sub(lambda code: code[0] if _FIGURE_AS_CODE.fullmatch(code[0]) else re.sub(".", " ", code[0]), text)


def unfenced(text: str) -> str:
    """The text without the fence that a model may put round the whole of it."""
    return _FENCED.sub(r"\1", text)


def as_code(text: str) -> str:
    """The text as a Markdown code span."""
    return f"`{text.replace('`', chr(39))}`"


def escaped(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>]|(?<![^\W_])_|_(?![^\W_])|&(?=\w+;)", r"\\\g<0>", text)


def harmless(markdown: str) -> str:
    """Markdown without HTML, and without pictures that a viewer would fetch."""
    return in_prose(
        markdown, lambda prose: re.sub(r"\\.|(<(?!https?://)|!(?=\[))", lambda m: f"\\{m[1]}" if m[1] else m[0], prose)
    )
