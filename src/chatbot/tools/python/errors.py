"""Classifies a script's failure, and extracts the clues by which lessons are matched to it."""

import hashlib
import json
import signal
import sys
from typing import Any

from chatbot.agent.lessons.marks import marks_of
from chatbot.agent.lessons.signatures import signature_of
from chatbot.common.config import Settings
from chatbot.common.errors import StoreError, TaskError
from chatbot.common.text import clip
from chatbot.data.file_set import FileSet
from chatbot.data.readers.base import Column, Reading
from chatbot.models.attempt import Attempt
from chatbot.models.repairs import Clues
from chatbot.runtime.sandbox.allowlist import WELL_KNOWN
from chatbot.runtime.sandbox.report import Crash
from chatbot.runtime.sandbox.script import Execution

_DEEPEST = 3
NETWORK_CLOSED = "NetworkClosed"
NEEDS_NETWORK = (
    "The code needs the network, which the sandbox closes. Read an address with fetch(url), or pass --allow-network."
)


def diagnose(execution: Execution, code: str, settings: Settings) -> TaskError | StoreError:
    ended, crash = execution.exit, execution.crash
    limits = {
        "time": ("Timeout", f"ran past the time limit of {settings.timeout:g} s (--timeout)"),
        "memory": ("MemoryLimit", f"used more than {settings.memory_mb} MB of memory (CHATBOT_MEMORY_MB)"),
        "processes": ("ProcessLimit", f"started more than {settings.max_processes} processes (CHATBOT_MAX_PROCESSES)"),
    }
    if ended.exceeded:
        label, what = limits[ended.exceeded]
        return TaskError(
            "repairable", label, f"{label}: the code {what}.", detail=_detail(crash, code) if crash else ""
        )
    if crash:
        return _explain(crash, code, settings)
    if "ask: cannot write the result" in ended.stderr and "No space left" in ended.stderr:
        return _disk_full()
    number = ended.status - 128
    how = signal.Signals(number).name if number in list(signal.Signals) else f"exit status {ended.status}"
    message = f"ProcessEnded: the code's process ended with {how} before it gave a result."
    return TaskError("repairable", "ProcessEnded", message, detail=clip(ended.stderr.strip(), 1000))


def _explain(crash: Crash, code: str, settings: Settings) -> TaskError | StoreError:
    message = f"{crash.type}: {crash.message}" if crash.message else crash.type
    detail = _detail(crash, code)
    if crash.cause == "disk_full":
        return _disk_full()
    if crash.cause == "network" and not settings.allow_network:
        return TaskError("permanent", NETWORK_CLOSED, NEEDS_NETWORK, detail=detail)
    if crash.type == "RequestError" and settings.runner == "ray":
        message = "fetch, search and find do not work on a Ray cluster. Run this without --runner ray."
        return TaskError("permanent", "NotOnRay", message, detail=detail)
    if crash.cause == "network":
        return TaskError("transient", crash.type, message, detail=detail)
    if crash.cause == "input":
        message = "EOFError: the code calls input(), but nobody can type here. Its values must be in the code."
    elif crash.cause == "file_size":
        message = f"{crash.type}: a file grew past the limit of {settings.max_file_mb} MB (CHATBOT_MAX_FILE_MB)."
    elif crash.missing_module and crash.missing_module.partition(".")[0] not in sys.stdlib_module_names:
        message += _why_not_installed(crash.missing_module.partition(".")[0], settings)
    elif crash.type == "MemoryError":
        message = f"MemoryError: the code needs more than {settings.memory_mb} MB of memory (CHATBOT_MEMORY_MB)."
    return TaskError("repairable", crash.type, message, detail=detail)


def _detail(crash: Crash, code: str) -> str:
    number = crash.line_number or 0
    line = [f"Line {number}: {text.strip()}" for text in code.splitlines()[number - 1 : number]]
    return "\n".join([*line, *crash.facts])


def _why_not_installed(module: str, settings: Settings) -> str:
    if settings.install == "off":
        return ". Installs are switched off (CHATBOT_INSTALL=off), so the code must do without it."
    if module not in WELL_KNOWN and not settings.allow_any_package:
        return ". It is not a well-known package, so without --allow-any-package the code must do without it."
    return ""


def _disk_full() -> StoreError:
    return StoreError("The disk is full, so a script could not write. Make room, then resume.")


def clues_to(error: TaskError, crash: Crash | None, code: str, attempt: Attempt, file_set: FileSet) -> Clues:
    number = crash.line_number if crash else None
    # A script's own message may be any text that it has read.
    signature = (
        f"{error.label}: raised by the script" if crash and crash.is_raised_by_script else signature_of(str(error))
    )
    signature = error.label if error.label == "ChartFault" else signature  # The rest is the model's own words.
    needs = {need.id: [need.output.type, _shape(need.result, _DEEPEST)] for need in attempt.needs}
    needs |= {"item": [None, _shape(attempt.task.item.value, _DEEPEST)]} if attempt.task.item else {}
    schemas = dict.fromkeys(file_set.paths, "") | {
        name: _schema(found) for name, found in file_set.readings_for_code(code).items()
    }
    circumstances = json.dumps([attempt.task.input, code, signature, needs, schemas], sort_keys=True)
    return Clues(
        signature=signature,
        line=number,
        fingerprint=hashlib.sha256(circumstances.encode()).hexdigest(),
    )


def _schema(reading: Reading) -> str:
    """A file's columns, how they write their values, and its reading options. A fix may have any of those in it."""
    return repr([(list(map(_form_of, table.columns)), table.sheet, table.options) for table in reading.tables])


def _form_of(column: Column) -> tuple[str, str, list[str]]:
    return column.name, column.kind, marks_of(column) if column.kind == "text" else []


def _shape(value: Any, depth: int) -> Any:
    if isinstance(value, dict) and depth:
        return {key: _shape(item, depth - 1) for key, item in value.items()}
    if isinstance(value, list) and depth:
        return sorted({json.dumps(_shape(item, depth - 1)) for item in value[:100]})
    return type(value).__name__
