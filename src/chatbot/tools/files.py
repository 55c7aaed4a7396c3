"""Reads and writes the user's files. A model chooses the paths, so they are restricted to the working folder."""

import hashlib
import re
from dataclasses import replace
from pathlib import Path

from chatbot.common import system
from chatbot.common.errors import TaskError, UsageError
from chatbot.common.text import size
from chatbot.data import definitions
from chatbot.data.attachments import is_visible_in
from chatbot.data.copies import copy_file
from chatbot.data.file_set import FileSet
from chatbot.data.profile import profile
from chatbot.data.readers.base import Overrides
from chatbot.data.readers.plain import LARGEST_TEXT, read_text
from chatbot.models.attempt import Attempt, Outcome
from chatbot.tools.base import RunContext
from chatbot.tools.resolve_input import resolve_input


class ReadFile:
    def __init__(self, context: RunContext) -> None:
        self._context = context

    def run(self, attempt: Attempt) -> Outcome:
        file_set, name = self._context.file_set_for(attempt), _path_in(self._context, attempt)
        try:
            if (known := self._known_as(name, file_set)) is None:
                return replace(self._read_from_folder(attempt, name), trail=[f"Read {name}"])
            return replace(self._outcome(file_set, known), trail=[f"Read {known}"])
        except UsageError as error:
            raise TaskError("permanent", "FileError", str(error)) from error

    def _known_as(self, name: str, file_set: FileSet) -> str | None:
        folder, paths = Path(self._context.head.working_folder), file_set.paths
        if name in paths:
            return name
        is_in_folder = "\0" not in name and is_visible_in(folder / name, folder) and (folder / name).exists()
        return None if is_in_folder else next((known for known in paths if Path(known).name == Path(name).name), None)

    def _read_from_folder(self, attempt: Attempt, name: str) -> Outcome:
        """Reads a file of the working folder, and keeps a copy so that dependent scripts get the whole file."""
        path = _inside(Path(self._context.head.working_folder), name, "Attach it with --file to have it read.")
        outcome = self._outcome(FileSet({name: path}, Overrides.of(self._context.settings)), name)
        if outcome.profile:
            workspace = self._context.workspace
            (copy := workspace.task_folder(attempt.task) / path.name).parent.mkdir(parents=True, exist_ok=True)
            copy_file(path, copy)
            outcome.files = {path.name: workspace.relative(copy)}
        return outcome

    def _outcome(self, file_set: FileSet, name: str) -> Outcome:
        reading = file_set.read(name)
        if reading.is_table:
            described = profile(reading, self._context.head.question or "", self._context.llm.profile.room // 2)
            is_text = reading.format in ("csv", "json", "jsonl") and reading.size <= LARGEST_TEXT
            text = read_text(file_set.paths[name], file_set.overrides.encoding) if is_text else described
            return Outcome(result=text, profile=described)
        if reading.format == "image" and self._context.head.origin != "file":  # The model is shown the picture.
            return Outcome(result=(described := profile(reading, "", 0)), profile=described)
        if reading.format == "image":
            reading = file_set.read(name, in_full=True)
            reading = replace(reading, text=reading.text or profile(reading, "", 0))
        if reading.summary:
            described = profile(reading, self._context.head.question or "", self._context.llm.profile.room // 2)
            return Outcome(result=described if reading.is_cut else reading.text, profile=described)
        if reading.is_cut:
            limit = f"the limit for reading a file as text is {size(LARGEST_TEXT)}"
            raise UsageError(f"{name} is {size(reading.size)}; {limit}. A python task can go through it.")
        if reading.text is None:
            raise UsageError(f"{name} is binary, and neither a table nor a document. Only a python task can open it.")
        return Outcome(result=reading.text, notes=reading.doubts(name))


class WriteFile:
    def __init__(self, context: RunContext) -> None:
        self._context = context

    def run(self, attempt: Attempt) -> Outcome:
        name = _path_in(self._context, attempt)
        path = _inside(Path(self._context.head.working_folder), name, "Name a path inside it.")
        if path.name.lower() == definitions.FILE.lower():
            raise TaskError("permanent", "PathRefused", f"Only you can change {name}. Use `ask --remember TEXT`.")
        from chatbot.tools.file_content import FileContent

        maker = FileContent(self._context, attempt, path.name)
        # A report holds the time at which it was made, so a repeat after a crash takes the copy from the first try.
        kept = self._context.workspace.task_folder(attempt.task) / f"content-{attempt.task.round}"
        content = maker.build()
        if kept.is_file() and path.is_file() and path.read_bytes() == kept.read_bytes():
            content = kept.read_bytes()
        elif path.suffix.lower() in (".docx", ".pdf", ".xlsx"):
            system.write_atomically(kept, content)
        try:
            if not path.exists():
                system.write_atomically(path, content)
            elif (old := path.read_bytes()) != content:  # The same content is this task's own work, before a crash.
                is_its_own = hashlib.sha256(old).hexdigest() == attempt.task.wrote
                if not (is_its_own or self._context.settings.yes or self._context.agrees(f"Replace {path}?")):
                    raise TaskError("permanent", "FileExists", f"{name} already exists. Pass --yes to replace it.")
                system.write_atomically(path, content, path.stat().st_mode & 0o777)
        except OSError as error:
            if system.is_disk_full(error):
                raise
            raise TaskError("permanent", "FileError", f"Cannot write {name}: {error.strerror}.") from error
        wrote = hashlib.sha256(content).hexdigest()
        return Outcome(result=str(path), artifacts=[str(path)], wrote=wrote, doubts=maker.doubts)


def _path_in(context: RunContext, attempt: Attempt) -> str:
    name = attempt.task.input.strip()
    is_description = " " in name and not re.search(r"\.\w{1,8}$", name)
    return resolve_input(context, attempt, "path") if attempt.needs and is_description else name


def _inside(folder: Path, name: str, remedy: str) -> Path:
    if "\0" in name or name.startswith("~") or not is_visible_in(folder / name, folder):
        raise TaskError("permanent", "PathRefused", f"{name} is hidden, a key, or outside the working folder. {remedy}")
    return (folder / name).resolve()
