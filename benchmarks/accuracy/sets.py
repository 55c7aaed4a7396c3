"""The sets of questions, each in its data's own order."""

import functools
import itertools
import json
import os
import re
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.accuracy import deliveries, everyday, mixed_development, mixed_files, mixed_held_out, scoring, site
from benchmarks.accuracy.jobs import development, files, held_out
from benchmarks.accuracy.jobs.pages import PAGES, Page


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
    earlier: tuple = ()
    """The questions before it in its conversation."""
    judge: Callable | None = None
    """Scores a result that has more to it than the expected values."""

    @property
    def schema(self):
        properties = {name: {"type": ["number", "string"]} for name in self.fields}
        shape = {"type": "object", "properties": properties, "required": list(properties)}
        return shape | {"additionalProperties": False} if self.fields else None

    def is_right(self, result):
        answer = result["answer"]
        if self.judge:
            return self.judge(result)
        if not self.expected:
            return scoring.is_declined(answer)
        if self.fields:
            return scoring.fields_are_right(answer, self.expected)
        return scoring.words_are_right(answer, self.expected, self.question)


def _lines(path, name="questions"):
    return [json.loads(line) for line in (path / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()]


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


def jobs(data):
    tables = files.write_all(folder := Path("jobs").resolve())
    pairs = zip(development.jobs(tables), held_out.jobs(tables), strict=True)
    return [
        Case(
            f"{number}-{job.kind}",
            job.questions[-1],
            [folder / name for name in job.files],
            job.expected,
            earlier=tuple(job.questions[:-1]),
            judge=functools.partial(deliveries.are_right, job) if job.saved or job.charted else None,
        )
        for number, job in enumerate(itertools.chain(*pairs))
    ]


def multihop(data):
    return [
        Case(str(number), one["question"], [], [one["answer"]], judge=functools.partial(scoring.states, one))
        for number, one in enumerate(_lines(data / "multihop"))
    ]


def tatqa(data):
    return [
        Case(
            f"{number}-{one['kind']}",
            one["question"],
            [data / "tatqa" / one["file"]],
            [one["answer"]],
            judge=functools.partial(scoring.states_in_scale, one),
        )
        for number, one in enumerate(_lines(data / "tatqa"))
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
    "jobs": jobs,
    "multihop": multihop,
    "tatqa": tatqa,
    "wtq": wtq,
    **{f"dabench-{level}": functools.partial(dabench, level) for level in ("easy", "medium", "hard")},
}


@contextmanager
def web_for(name, data):
    """Serves the pages that a set's questions are about on loopback, and has searches go there."""
    if name not in ("jobs", "multihop"):
        yield
        return
    pages = (
        PAGES
        if name == "jobs"
        else {one["title"]: Page(one["text"].splitlines()) for one in _lines(data / name, "pages")}
    )
    with site.serving(pages) as url:
        os.environ["CHATBOT_SEARXNG_URL"] = url
        yield
