"""Profiles a log from its start to its end: its lines, times, levels and kinds of message."""

import re
from collections import Counter
from pathlib import Path

from chatbot.common.text import count, one_line

_LARGEST_COUNTED = 50_000_000
_PIECE = 2**20
_MOST_KINDS, _KINDS_SHOWN, _LONGEST_KIND = 20_000, 8, 160
_TIME = re.compile(
    r"\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d(?::\d\d)?|\d\d/[A-Z][a-z]{2}/\d{4}:\d\d:\d\d:\d\d"
    r"|[A-Z][a-z]{2} [ \d]\d \d\d:\d\d:\d\d|\d\d[./]\d\d[./]\d{4} \d\d:\d\d(?::\d\d)?"
)
_SEVERE = "WARN|WARNING|ERROR|SEVERE|CRITICAL|FATAL"
_LEVELS = f"TRACE|DEBUG|INFO|NOTICE|{_SEVERE}"
_LEVEL = re.compile(rf"\b({_LEVELS})\b|(?:\[|level\W{{1,4}})({_LEVELS.lower()})\b|HTTP/[\d.]+\" ([1-5])\d\d\b")
_VARYING = re.compile(r"\b(?=[\da-f-]*\d)[\da-f-]{8,}\b|\d+(?:[.:,]\d+)*")


def looks_like_log(text: str) -> bool:
    """Whether the text begins with a time, as do many of its lines, and has levels or is too ragged for a table."""
    lines = text.splitlines()[:200]
    timed = [line for line in lines if _TIME.search(line[:80])]
    if len(timed) < max(len(lines) / 3, 2) or timed[0] != lines[0]:
        return False
    has_separator = any(len({line.count(mark) for line in timed}) == 1 and timed[0].count(mark) > 1 for mark in ",;\t|")
    return not has_separator


def summarize_log(path: Path, encoding: str) -> str:
    """Describes a log. Every line is counted; in a huge log, levels and messages are counted in an even sample."""
    every = path.stat().st_size // _LARGEST_COUNTED + 1
    total, first, last, last_piece = 0, "", "", ""
    levels, kinds = Counter[str](), Counter[tuple[str, str]]()
    with path.open(encoding=encoding, errors="replace") as file:
        for number, piece in enumerate(iter(lambda: file.read(_PIECE) + file.readline(_PIECE), "")):
            total, last_piece = total + piece.count("\n"), piece
            first = first or (found[0] if (found := _TIME.search(piece)) else "")
            for line in piece.split("\n") if number % every == 0 else ():
                level, kind = _kind_of(line[:400])
                levels[level] += 1
                if kind and (len(kinds) < _MOST_KINDS or (level, kind) in kinds):
                    kinds[level, kind] += 1
    last = next((found[0] for line in reversed(last_piece.split("\n")) if (found := _TIME.search(line))), "")
    del levels[""]
    severe = Counter({key: n for key, n in kinds.items() if re.fullmatch(f"{_SEVERE}|HTTP [45]xx", key[0])})
    lines = [
        f"A log of {count(total + (not last_piece.endswith(chr(10))), 'line')}"
        + (f", from {first} to {last}." if last else "."),
        f"The counts below are of one part in {every}, spread over the whole file." if every > 1 else "",
        f"Lines by level: {', '.join(f'{name} {n:,}' for name, n in levels.most_common())}." if levels else "",
        *_listed("Commonest warnings and errors", severe),
        *_listed("Commonest other lines", kinds - severe),
    ]
    return "\n".join(filter(None, lines))


def _kind_of(line: str) -> tuple[str, str]:
    """A line's level, and its text without the parts that vary."""
    found = _LEVEL.search(line)
    level = "" if found is None else f"HTTP {found[3]}xx" if found[3] else (found[1] or found[2]).upper()
    return level, _VARYING.sub("#", _TIME.sub("TIME", line, count=1)).strip()[:_LONGEST_KIND]


def _listed(heading: str, kinds: Counter[tuple[str, str]]) -> list[str]:
    shown = [f"{times:,} × {one_line(kind)}" for (_, kind), times in kinds.most_common(_KINDS_SHOWN)]
    return [f"{heading}, with # for a number:", *shown] if shown else []
