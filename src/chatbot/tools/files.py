"""Reads and writes the user's files. A model chooses the paths, so they are restricted to the working folder."""

import hashlib
from dataclasses import replace
from pathlib import Path

from chatbot.agent.environment import Brief, Environment
from chatbot.common import system
from chatbot.common.errors import KEPT_BY_USER, TaskError, UsageError
from chatbot.common.text import size
from chatbot.data import definitions
from chatbot.data.attachments import is_visible_in
from chatbot.data.copies import copy_file
from chatbot.data.file_set import FileSet
from chatbot.data.profile import profile
from chatbot.data.readers.base import Overrides
from chatbot.data.readers.plain import LARGEST_TEXT, read_text
from chatbot.models.attempt import Outcome
from chatbot.models.evidence import Output
from chatbot.tools.replacing import changes_to, recorded_changes
from chatbot.tools.resolve_input import resolving


class _AtPath(Environment):
    """A tool whose input is a path, or else words from which a model works one out."""

    def given(self) -> str | None:
        name = self.task.input.strip()
        is_description = " " in name and not Path(name).suffix[1:].isalnum()
        return None if is_description and self.attempt.needs else name

    def briefs(self) -> list[Brief]:
        return [resolving(self, "path")]


class ReadFile(_AtPath):
    def finish(self, name: str) -> Outcome:
        file_set = self.context.file_set_for(self.attempt)
        known = self._known_as(name, file_set)
        try:
            outcome = self._outcome(file_set, known) if known else self._read_from_folder(name)
        except UsageError as error:
            raise TaskError("permanent", "FileError", str(error)) from error
        outcome.shape, outcome.trail = "text", [f"Read {known or name}"]
        outcome.evidence.files = [known or name]
        return outcome

    def _known_as(self, name: str, file_set: FileSet) -> str | None:
        folder, paths = Path(self.context.head.working_folder), file_set.paths
        if name in paths:
            return name
        is_in_folder = "\0" not in name and is_visible_in(folder / name, folder) and (folder / name).exists()
        return None if is_in_folder else next((known for known in paths if Path(known).name == Path(name).name), None)

    def _read_from_folder(self, name: str) -> Outcome:
        """Reads a file of the working folder, and keeps a copy so that dependent scripts get the whole file."""
        path = _inside(Path(self.context.head.working_folder), name, "Attach it with --file to have it read.")
        outcome = self._outcome(FileSet({name: path}, Overrides.of(self.context.settings)), name)
        if outcome.output.profile:
            workspace = self.context.workspace
            copy = workspace.task_folder(self.task) / path.name
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy_file(path, copy)
            outcome.output.files = {path.name: workspace.relative(copy)}
        return outcome

    def _outcome(self, file_set: FileSet, name: str) -> Outcome:
        reading = file_set.read(name)
        if reading.is_table:
            described = profile(reading, self.context.head.question or "", self.context.llm.profile.room // 2)
            is_text = reading.format in ("csv", "json", "jsonl") and reading.size <= LARGEST_TEXT
            text = read_text(file_set.paths[name], file_set.overrides.encoding) if is_text else described
            return Outcome(result=text, output=Output(profile=described))
        if reading.format == "image" and self.context.head.origin != "file":  # The model is shown the picture.
            described = profile(reading, "", 0)
            return Outcome(result=described, output=Output(profile=described))
        if reading.format == "image":
            reading = file_set.read(name, in_full=True)
            reading = replace(reading, text=reading.text or profile(reading, "", 0))
        if reading.summary:
            described = profile(reading, self.context.head.question or "", self.context.llm.profile.room // 2)
            return Outcome(result=described if reading.is_cut else reading.text, output=Output(profile=described))
        if reading.is_cut:
            limit = f"the limit for reading a file as text is {size(LARGEST_TEXT)}"
            raise UsageError(f"{name} is {size(reading.size)}; {limit}. A python task can go through it.")
        if reading.text is None:
            raise UsageError(f"{name} is binary, and neither a table nor a document. Only a python task can open it.")
        return Outcome(result=reading.text, notes=reading.doubts(name))


class WriteFile(_AtPath):
    def finish(self, name: str) -> Outcome:
        path = self._target(name)
        if path.name.lower() == definitions.FILE.lower():
            raise TaskError("permanent", "PathRefused", f"Only you can change {name}. Use `ask --remember TEXT`.")
        from chatbot.tools.file_content import FileContent

        maker = FileContent(self.context, self.attempt, path.name)
        # A report holds the time at which it was made, so a repeat after a crash takes the copy from the first try.
        kept = self.context.workspace.task_folder(self.task) / f"content-{self.task.round}"
        content = maker.build()
        if kept.is_file() and path.is_file() and path.read_bytes() == kept.read_bytes():
            content = kept.read_bytes()
        elif path.suffix.lower() in (".docx", ".pdf", ".xlsx"):
            system.write_atomically(kept, content)
        notes = list(maker.notes)
        try:
            if not path.exists():
                system.write_atomically(path, content)
            elif (old := path.read_bytes()) != content:  # The same content is this task's own work, before a crash.
                self._get_consent(name, path, old, content)
                system.write_atomically(path, content, path.stat().st_mode & 0o777)
                notes += [f"{name} was replaced."] if self._is_attached(path) else []
        except OSError as error:
            if system.is_disk_full(error):
                raise
            raise TaskError("permanent", "FileError", f"Cannot write {name}: {error.strerror}.") from error
        wrote = hashlib.sha256(content).hexdigest()
        doubts = [
            f"{path.name} has the text of task {need.id} without any mark, so correct it before you hand it on"
            for need in self.attempt.needs
            if need.spec.is_models_words and need.doubts
        ]
        return Outcome(result=str(path), shape="file", artifacts=[str(path)], wrote=wrote, notes=notes, doubts=doubts)

    def _target(self, name: str) -> Path:
        """The name of an edited workbook stands for the attached one, wherever in the working folder that lies."""
        folder, original = Path(self.context.head.working_folder), self.context.head.originals.get(name)
        is_edited = any(one.original == name for need in self.attempt.needs for one in need.output.changes.values())
        if original and is_edited and is_visible_in(Path(original), folder):
            return Path(original).resolve()
        return _inside(folder, name, "Name a path inside it.")

    def _is_attached(self, path: Path) -> bool:
        return str(path) in self.context.head.originals.values()

    def _get_consent(self, name: str, path: Path, old: bytes, content: bytes) -> None:
        """A task may replace what it wrote itself, unless that is also its input: a rerun would edit it twice."""
        is_its_own = hashlib.sha256(old).hexdigest() == self.task.wrote and not self._is_attached(path)
        if is_its_own or self.context.settings.yes:
            return
        earlier = [task for turn in self.context.history.turns for task in turn.results.values()]
        edits = recorded_changes([*earlier, *self.attempt.upstream, *self.attempt.needs], old, content)
        user, changes = self.context.user, edits or changes_to(path, content)
        if user is None:
            message = f"{name} already exists. Pass --yes to replace it."
            raise TaskError("permanent", "FileExists", message, detail=changes)
        if not user.approve_replacing(str(path), changes):
            raise TaskError("permanent", KEPT_BY_USER, f"You chose not to replace {name}, so it is as it was.")
        if path.read_bytes() != old:
            raise TaskError("permanent", "FileExists", f"{name} changed while you were asked, so it was not replaced.")


def _inside(folder: Path, name: str, remedy: str) -> Path:
    if "\0" in name or name.startswith("~") or not is_visible_in(folder / name, folder):
        raise TaskError("permanent", "PathRefused", f"{name} is hidden, a key, or outside the working folder. {remedy}")
    return (folder / name).resolve()
