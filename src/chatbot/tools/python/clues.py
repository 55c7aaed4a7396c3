"""What lessons are matched by: a script's failure without its particulars, and its exact circumstances."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from chatbot.errors import TaskError
from chatbot.learning.masking import masked_line, signature_of
from chatbot.readers.profile import schema_of
from chatbot.runners.base import Attempt
from chatbot.sandbox.report import Crash
from chatbot.state import Clues

_DEEPEST = 3


def clues_to(error: TaskError, crash: Crash | None, code: str, attempt: Attempt, files: Mapping[str, Path]) -> Clues:
    number = crash.line_number if crash else None
    # A script's own message may be any text that it has read.
    signature = (
        f"{error.label}: raised by the script" if crash and crash.is_raised_by_script else signature_of(str(error))
    )
    needs = {need.id: [need.result_type, _shape(need.result, _DEEPEST)] for need in attempt.needs}
    schemas = {name: schema_of(path) for name, path in files.items()}
    circumstances = json.dumps([attempt.task.input, code, signature, needs, schemas], sort_keys=True)
    return Clues(
        signature=signature,
        context=masked_line("".join(code.splitlines()[number - 1 : number]))[:200] if number else "",
        line=number,
        fingerprint=hashlib.sha256(circumstances.encode()).hexdigest(),
    )


def _shape(value: Any, depth: int) -> Any:
    if isinstance(value, dict) and depth:
        return {key: _shape(item, depth - 1) for key, item in value.items()}
    if isinstance(value, list) and depth:
        return sorted({json.dumps(_shape(item, depth - 1)) for item in value[:100]})
    return type(value).__name__
