"""Takes a script's result from an earlier run, if neither the script nor anything that it can read has changed."""

import ast
import hashlib
import re
from collections.abc import Collection, Iterable
from pathlib import Path

from chatbot.checkpoint.archive import run_folder
from chatbot.common import system
from chatbot.common.source import parse
from chatbot.common.text import as_text
from chatbot.data.file_set import FileSet
from chatbot.data.readers.plain import fingerprint
from chatbot.models.attempt import Attempt, Outcome
from chatbot.tools.base import RunContext
from chatbot.tools.python.loading import files_used
from chatbot.tools.sandbox.script import Script

_LISTS_FILES = re.compile(r"""glob\(|\b(listdir|scandir|walk|iterdir|subprocess|os\.system)\b|['"][^'"\n]*\*\.""")
_VARIES = re.compile(
    r"(?i)\b(random|secrets|uuid\d?|(utc)?now|today|current_(date|time\w*)|perf_counter|monotonic)\b|\b(input|sample|time|localtime|ctime)\("
)
_OPENS = re.compile(r"(?i)open|load|read|sql|connect|tables|path|scan|file|import|query|execute")
_KEPT = ("result", "result_type", "stdout", "notes", "doubts", "trail", "provided")


def digest_of(context: RunContext, script: Script, file_set: FileSet) -> str | None:
    """A hash of all that a script's result depends on. None if it may differ from one run to the next."""
    if context.settings.allow_network or context.settings.no_sandbox or _VARIES.search(script.code):
        return None
    overrides, given = file_set.overrides, [*script.inputs.items(), *([("", script.item)] if script.item else [])]
    values = as_text([[name, one.result, one.keys] for name, one in given])
    parts = [
        script.code,
        script.lenient,
        values,
        [(fingerprint(one.value_file), one.index) for _, one in given if one.value_file],
        [overrides.date_order, overrides.decimal, overrides.encoding, overrides.header_row],
        [(name, fingerprint(file_set.paths[name])) for name in sorted(_may_read(script.code, values, file_set))],
    ]
    return hashlib.sha256(repr(parts).encode(errors="replace")).hexdigest()


def _may_read(code: str, values: str, file_set: FileSet) -> Iterable[str]:
    """The files that a script could open: all of them, unless each name that it opens is written out."""
    calls = [node for node in ast.walk(parse(code) or ast.Pass()) if isinstance(node, ast.Call)]
    named = {name for name in file_set.paths if Path(name).stem in code or as_text([Path(name).name])[2:-2] in values}
    imports_a_file = any(name.endswith(".py") for name in named)
    if imports_a_file or _LISTS_FILES.search(code) or any(_may_compute_a_name(call, named) for call in calls):
        return file_set.paths
    return named.union(files_used(code, file_set))


def _may_compute_a_name(call: ast.Call, named: Collection[str]) -> bool:
    function = getattr(call.func, "attr", getattr(call.func, "id", ""))
    first = next(iter([*call.args, *(keyword.value for keyword in call.keywords)]), None)
    if getattr(first, "id", None) == "item" and function != "join":
        return False
    if function in ("Path", "cwd") or ast.unparse(call.func).startswith("os."):  # A folder leads to any file in it.
        return getattr(first, "value", None) not in named
    is_handed_on = any(getattr(argument, "id", None) == "open" for argument in call.args)
    return is_handed_on or (bool(_OPENS.search(function)) and not isinstance(first, ast.Constant | None))


def reused(context: RunContext, attempt: Attempt, digest: str | None) -> Outcome | None:
    """The outcome that an earlier run had for this digest, with its files linked into this run."""
    if (found := context.reusable.get(digest or "")) is None:
        return None
    (run_id, old), workspace = found, context.workspace
    source, folder = run_folder(context.settings.home, run_id), workspace.task_folder(attempt.task) / "reused"
    paths = [*old.files.values(), *filter(None, [old.value_file])]
    if not all((source / path).is_file() for path in paths):
        return None
    links = {path: folder / str(number) / Path(path).name for number, path in enumerate(paths)}
    for path, link in links.items():
        link.parent.mkdir(parents=True, exist_ok=True)
        system.link_or_copy(source / path, link)
    outcome = Outcome(**{name: getattr(old, name) for name in _KEPT}, code=old.final_code, digest=digest, reused=True)
    outcome.files = {name: workspace.relative(links[path]) for name, path in old.files.items()}
    outcome.value_file = old.value_file and workspace.relative(links[old.value_file])
    return outcome
