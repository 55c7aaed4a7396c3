"""The sets of questions, each in its data's own order."""

import functools
import itertools
import json
import re
from dataclasses import dataclass
from pathlib import Path

from benchmarks.accuracy import everyday, mixed_development, mixed_files, mixed_held_out, scoring


@dataclass(frozen=True)
class Case:
    """With `fields`, the answer is JSON and `expected` a dict. Otherwise it is in words, and `expected` a list.

    If nothing is expected, the data cannot answer the question.
    """

    name: str
    question: str
    files: list
    expected: dict | list
    fields: tuple = ()

    @property
    def schema(self):
        properties = {name: {"type": ["number", "string"]} for name in self.fields}
        shape = {"type": "object", "properties": properties, "required": list(properties)}
        return shape | {"additionalProperties": False} if self.fields else None

    def is_right(self, answer):
        if not self.expected:
            return scoring.is_declined(answer)
        if self.fields:
            return scoring.fields_are_right(answer, self.expected)
        return scoring.words_are_right(answer, self.expected, self.question)


def _lines(path):
    return [json.loads(line) for line in (path / "questions.jsonl").read_text().splitlines()]


def everyday_questions(data):
    (folder := Path("everyday").resolve()).mkdir(exist_ok=True)
    return [
        Case(str(number), question, [folder / name for name in names], expected)
        for number, (question, names, expected) in enumerate(everyday.questions(folder))
    ]


def mixed_questions(data):
    """Development and held-out questions take turns, as in the other sets."""
    (folder := Path("mixed").resolve()).mkdir(exist_ok=True)
    tables = mixed_files.write_all(folder)
    pairs = zip(mixed_development.questions(tables), mixed_held_out.questions(tables), strict=True)
    return [
        Case(f"{number}-{kind}", question, [folder / name for name in names], expected)
        for number, (kind, question, names, expected) in enumerate(itertools.chain(*pairs))
    ]


def wtq(data):
    return [
        Case(str(one["id"]), one["question"], [data / "wtq" / "tables" / one["table"]], one["answers"])
        for one in _lines(data / "wtq")
    ]


def dabench(level, data):
    return [
        Case(
            str(one["id"]),
            "\n".join([one["question"], one["constraints"], one["format"]]),
            [data / "dabench" / "tables" / one["file_name"]],
            dict(one["answers"]),
            tuple(dict.fromkeys(re.findall(r"@(\w+)\[", one["format"]))),
        )
        for one in _lines(data / "dabench")
        if one["level"] == level
    ]


SETS = {
    "everyday": everyday_questions,
    "mixed": mixed_questions,
    "wtq": wtq,
    **{f"dabench-{level}": functools.partial(dabench, level) for level in ("easy", "medium", "hard")},
}
