"""Takes a script's result from an earlier run, where there is proof that running it again would give the same.

The proof is made as a script runs: what it was given, and the content of each file that it may have read. A script
that used the clock, chance or anything else that may vary gets none.
"""

import hashlib
from pathlib import Path

import chatbot
from chatbot.agent.context import RunContext
from chatbot.checkpoint.archive import run_folder
from chatbot.common import system
from chatbot.common.text import as_text
from chatbot.data.file_set import FileSet
from chatbot.data.readers.plain import fingerprint
from chatbot.models.attempt import Attempt, Outcome
from chatbot.models.evidence import Proof
from chatbot.models.state import TaskState
from chatbot.runtime.sandbox.script import Execution, Script

_KEPT = ("result", "shape", "evidence", "stdout", "stderr", "notes", "doubts", "trail", "provided")


def proof_of(context: RunContext, script: Script, execution: Execution, file_set: FileSet) -> Proof | None:
    if not is_confined(context) or execution.report is None or execution.report.uses:
        return None
    files = {name: _content_of(name, file_set) for name in execution.may_have_read}
    return Proof(given=_digest_of(script), files=files)


def reused(context: RunContext, attempt: Attempt, script: Script, file_set: FileSet) -> Outcome | None:
    """The outcome of an earlier run whose proof still holds, with its files linked into this run."""
    candidates = context.reusable.get(_digest_of(script), []) if context.reusable and is_confined(context) else []
    for run_id, old in candidates:
        proof = old.evidence.proof
        if proof and all(_content_of(name, file_set) == content for name, content in proof.files.items()):
            return _linked(context, attempt, run_id, old)
    return None


def is_confined(context: RunContext) -> bool:
    """Otherwise compiled code could reach a server or any file, unseen."""
    return not (context.settings.allow_network or context.settings.no_sandbox)


def _digest_of(script: Script) -> str:
    """A hash of all that a script is given, except its files' content."""
    given = [*script.inputs.items(), *([("", script.item)] if script.item else [])]
    parts = [
        chatbot.__version__,
        script.code,
        script.lenient,
        as_text([[name, one.result, one.keys] for name, one in given]),
        [(fingerprint(one.value_file), one.index) for _, one in given if one.value_file],
        sorted(script.files),
    ]
    return _hash(parts)


def _content_of(name: str, file_set: FileSet) -> str:
    """A hash of a file, and of how it is to be read."""
    return _hash([fingerprint(file_set.path_of(name)), file_set.overrides_for(name)])


def _hash(parts: object) -> str:
    return hashlib.sha256(repr(parts).encode(errors="replace")).hexdigest()[:32]


def _linked(context: RunContext, attempt: Attempt, run_id: str, old: TaskState) -> Outcome | None:
    workspace = context.workspace
    source, folder = run_folder(context.settings.home, run_id), workspace.task_folder(attempt.task) / "reused"
    paths = [*old.output.files.values(), *filter(None, [old.output.value_file])]
    if not all((source / path).is_file() for path in paths):
        return None
    links = {path: folder / str(number) / Path(path).name for number, path in enumerate(paths)}
    for path, link in links.items():
        link.parent.mkdir(parents=True, exist_ok=True)
        system.link_or_copy(source / path, link)
    moved = {path: workspace.relative(link) for path, link in links.items()}
    output = old.output.model_copy()
    output.files = {name: moved[path] for name, path in output.files.items()}
    output.value_file = output.value_file and moved[output.value_file]
    return Outcome(**{name: getattr(old, name) for name in _KEPT}, output=output, reused=True)
