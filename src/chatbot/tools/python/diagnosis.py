"""Says why a script failed, and what kind of failure that is."""

import signal

from chatbot.config import Settings
from chatbot.errors import StoreError, TaskError
from chatbot.sandbox.report import Crash
from chatbot.sandbox.script import Execution
from chatbot.text import clip


def diagnose(execution: Execution, code: str, settings: Settings) -> TaskError | StoreError:
    ended, crash = execution.exit, execution.report and execution.report.crash
    limits = {
        "time": ("Timeout", f"ran past the time limit of {settings.timeout:g} s (--timeout)"),
        "memory": ("MemoryLimit", f"used more than {settings.memory_mb} MB of memory (CHATBOT_MEMORY_MB)"),
        "processes": ("ProcessLimit", f"started more than {settings.max_processes} processes (CHATBOT_MAX_PROCESSES)"),
    }
    if ended.exceeded:
        label, what = limits[ended.exceeded]
        return TaskError("repairable", label, f"{label}: the code {what}.")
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
    number = crash.line_number or 0
    line = [f"Line {number}: {text.strip()}" for text in code.splitlines()[number - 1 : number]]
    detail = "\n".join([*line, *crash.facts])
    if crash.cause == "disk_full":
        return _disk_full()
    if crash.cause == "network" and not settings.allow_network:
        # Not for repair: code that must do without its data tends to make some up.
        message = "The code needs the network, which the sandbox closes. Pass --allow-network to open it."
        return TaskError("permanent", "NetworkClosed", message, detail=detail)
    if crash.cause == "network":
        return TaskError("transient", crash.type, message, detail=detail)
    if crash.cause == "input":
        message = "EOFError: the code calls input(), but nobody can type here. Its values must be in the code."
    elif crash.cause == "file_size":
        message = f"{crash.type}: a file grew past the limit of {settings.max_file_mb} MB (CHATBOT_MAX_FILE_MB)."
    elif crash.type == "MemoryError":
        message = f"MemoryError: the code needs more than {settings.memory_mb} MB of memory (CHATBOT_MEMORY_MB)."
    return TaskError("repairable", crash.type, message, detail=detail)


def _disk_full() -> StoreError:
    return StoreError("The disk is full, so a script could not write. Make room, then resume.")
