"""The questions, and how each is scored. Each set is the first questions of its kind, in the data's own order."""

import functools
import json
import re
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Case:
    """`fields` are the names that the question itself asks for, with their JSON types."""

    name: str
    question: str
    fields: dict
    expected: dict
    file: Path | None = None

    @property
    def schema(self):
        properties = {name: {"type": kind} for name, kind in self.fields.items()}
        return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}

    def is_right(self, answer):
        return isinstance(answer, dict) and all(_same(answer.get(name), value) for name, value in self.expected.items())


def _same(given, expected):
    try:
        return abs(float(given) - float(expected)) < 1e-6
    except (TypeError, ValueError):
        return str(given) == str(expected)


def _lines(path):
    return [json.loads(line) for line in (path / "questions.jsonl").read_text().splitlines()]


def dabench(level, most, data):
    return [
        Case(
            str(one["id"]),
            "\n".join([one["question"], one["constraints"], one["format"]]),
            {name: ["number", "string"] for name in re.findall(r"@(\w+)\[", one["format"])},
            dict(one["answers"]),
            data / "dabench" / "tables" / one["file_name"],
        )
        for one in _lines(data / "dabench")
        if one["level"] == level
    ][:most]


def gsm8k(data):
    return [
        Case(str(n), one["question"], {"answer": "number"}, {"answer": one["answer"].split("####")[1].replace(",", "")})
        for n, one in enumerate(_lines(data / "gsm8k")[:50])
    ]


def parallelqa(data):
    """Spread evenly, because the data is sorted by the number of look-ups."""
    every = _lines(data / "parallelqa")
    chosen = [every[n * len(every) // 30] for n in range(30)]
    return [Case(one["id"], one["question"], {}, {"look_ups": one["branch"]}) for one in chosen]


SETS = {
    "dabench-easy": functools.partial(dabench, "easy", 38),
    "dabench-medium": functools.partial(dabench, "medium", 20),
    "dabench-hard": functools.partial(dabench, "hard", 20),
    "gsm8k": gsm8k,
    "parallelqa": parallelqa,
}
