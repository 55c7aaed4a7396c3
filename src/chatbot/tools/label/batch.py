"""Has the model label one batch of rows, and checks that each label belongs to its row.

Each row has an id. A row whose id is missing or repeated in the reply, or whose label is invalid, is asked again alone.
If most of a batch is bad, it is halved.
"""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from chatbot.agent.policies import Policy
from chatbot.common import schemas
from chatbot.common.errors import ModelError, ReplyCut
from chatbot.common.text import as_text, clip
from chatbot.llm import prompts
from chatbot.llm.base import LLM, Reply, Request
from chatbot.tools.label.design import Job, NewColumn
from chatbot.tools.label.forms import JsonForm, LineForm, Row

Labels = dict[str, Any]
_LONGEST_BATCH = 40_000
_MOST_ROWS, _MOST_ROWS_WHEN_GUIDED = 100, 20
"""In a batch that adds one short column."""
_ABOUT_THE_ROWS = ("PromptTooLong", "ContentFilter")


def split_into_batches(rows: Sequence[Row], job: Job, policy: Policy) -> Iterator[slice]:
    """Batches whose rows fit the model's context, and whose labels fit in one reply."""
    width = sum(4 if column.type == "text" else 1 for column in job.add)
    most = max(policy.pick(free=_MOST_ROWS, guided=_MOST_ROWS_WHEN_GUIDED) * 3 // (2 + width), 1)
    start = length = 0
    for place, row in enumerate(rows):
        if place > start and (place - start == most or length + length_of(row) > min(policy.room, _LONGEST_BATCH)):
            yield slice(start, place)
            start, length = place, 0
        length += length_of(row)
    yield slice(start, len(rows))


def length_of(row: Row) -> int:
    return sum(map(len, row)) + 10


@dataclass
class Labeller:
    """Labels rows for a job. A row that `llm` fails on twice goes to `stronger`, if that is another model."""

    job: Job
    goal: str
    key: str
    llm: LLM
    stronger: LLM
    replies: list[Reply] = field(default_factory=list)

    def label(self, rows: list[Row]) -> list[Labels | None]:
        """Each row's labels, or None where no valid ones came."""
        labels = self._ask(self.llm, rows, "batch")
        if len(rows) > 2 and labels.count(None) > len(rows) / 2:  # The batch is at fault, not its rows.
            middle = len(rows) // 2
            return self.label(rows[:middle]) + self.label(rows[middle:])
        return [found or self._alone(row) for row, found in zip(rows, labels, strict=True)]

    def _alone(self, row: Row) -> Labels | None:
        (found,) = self._ask(self.llm, [row], "alone")
        return found or (None if self.stronger is self.llm else self._ask(self.stronger, [row], "stronger")[0])

    def _ask(self, llm: LLM, rows: list[Row], step: str) -> list[Labels | None]:
        form = (LineForm if llm.profile.follows_grammars else JsonForm)(self.job, len(rows))
        prompt, room = prompts.load("label"), llm.profile.room
        lines = [clip(form.line(name, row), room) for name, row in zip(form.ids, rows, strict=True)]
        task = prompt.part("task", goal=self.goal)
        messages = prompt.messages(task, *map(_described, self.job.add), form.instruction, *lines)
        key = f"{self.key}:{step}:{hashlib.sha256(repr(messages).encode()).hexdigest()[:16]}"
        request = Request(key, messages, temperature=0.4 if step == "alone" else 0, may_shrink=False)
        try:
            reply = llm.complete(form.constrained(request))
            self.replies.append(reply)
        except (ReplyCut, ModelError) as error:
            if isinstance(error, ModelError) and error.label not in _ABOUT_THE_ROWS:
                raise
            return [None] * len(rows)
        entries = form.entries(reply.text)
        times = Counter(name for name, _ in entries)
        found = {name: self._valid(values) for name, values in entries if times[name] == 1}
        return [found.get(name) for name in form.ids]

    def _valid(self, values: dict[str, Any]) -> Labels | None:
        shape = schemas.object_of(**{column.name: column.schema_of_value for column in self.job.add})
        labels = schemas.fitted(values, shape)
        return None if schemas.schema_error(labels, shape) else dict(labels)


def _described(column: NewColumn) -> str:
    prompt = prompts.load("label")
    values = prompt.part("choices", choices=as_text(column.choices)) if column.type == "choice" else column.type
    return prompt.part("column", name=column.name, values=values, meaning=column.meaning).strip()
