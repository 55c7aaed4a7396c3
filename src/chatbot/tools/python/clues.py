"""What lessons are matched by: a script's failure without its particulars, and its exact circumstances."""

import hashlib
import json
from typing import Any

from chatbot.errors import TaskError
from chatbot.learning.masking import masked_line, signature_of
from chatbot.readers.base import Reading
from chatbot.readers.shelf import Shelf
from chatbot.runners.base import Attempt
from chatbot.sandbox.report import Crash
from chatbot.state import Clues

_DEEPEST = 3


def clues_to(error: TaskError, crash: Crash | None, code: str, attempt: Attempt, shelf: Shelf) -> Clues:
    number = crash.line_number if crash else None
    # A script's own message may be any text that it has read.
    signature = (
        f"{error.label}: raised by the script" if crash and crash.is_raised_by_script else signature_of(str(error))
    )
    needs = {need.id: [need.result_type, _shape(need.result, _DEEPEST)] for need in attempt.needs}
    needs |= {"item": [None, _shape(attempt.task.item.value, _DEEPEST)]} if attempt.task.item else {}
    schemas = dict.fromkeys(shelf.paths, "") | {name: _schema(found) for name, found in shelf.readings(code).items()}
    circumstances = json.dumps([attempt.task.input, code, signature, needs, schemas], sort_keys=True)
    return Clues(
        signature=signature,
        context=masked_line("".join(code.splitlines()[number - 1 : number]))[:200] if number else "",
        line=number,
        fingerprint=hashlib.sha256(circumstances.encode()).hexdigest(),
    )


def _schema(reading: Reading) -> str:
    """With how it is read, since a fix may have that written into it."""
    return repr([([(c.name, c.kind) for c in table.columns], table.sheet, table.options) for table in reading.tables])


def _shape(value: Any, depth: int) -> Any:
    if isinstance(value, dict) and depth:
        return {key: _shape(item, depth - 1) for key, item in value.items()}
    if isinstance(value, list) and depth:
        return sorted({json.dumps(_shape(item, depth - 1)) for item in value[:100]})
    return type(value).__name__
