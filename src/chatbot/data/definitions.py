"""ASK.md: the user's standing definitions, in their own words. Models are given them, and nothing else reads them."""

import hashlib
import shlex
from collections.abc import Callable
from pathlib import Path

import platformdirs

from chatbot.common import system
from chatbot.common.errors import UsageError
from chatbot.common.text import count, one_line, well_formed
from chatbot.data import definition_lists
from chatbot.data.attachments import is_visible_in
from chatbot.data.readers.plain import read_text

FILE = "ASK.md"
_LONGEST = 20_000
_COMMAND = "remember"
_NO_COMMAND_AFTER = ("you", "i", "not", "don't", "can't", "cannot")
_PUNCTUATION = " ,.;:!?-–—"


class Definitions:
    """The definitions of the settings folder, of ask's home, and of the working folder.

    The working folder may be someone else's, and its .env may name the home. So the settings folder records which of
    the others the user added through ask.
    """

    def __init__(self, home: Path, folder: Path) -> None:
        settings = platformdirs.user_config_path("ask")
        self.path = folder / FILE
        self._added = settings / "definitions-added"
        self._paths = [settings / FILE, home / FILE, self.path]
        self._own = [settings / FILE, platformdirs.user_data_path("ask").resolve() / FILE]

    def all(self) -> list[str]:
        found = list(dict.fromkeys(text for path in self._paths for text in self._in(path)))
        if sum(map(len, found)) > _LONGEST:
            raise UsageError(f"{FILE} has more than {_LONGEST:,} characters, which is the limit. Shorten it.")
        return found

    def for_question(
        self, question: str, confirm: Callable[[str], bool] | None, tell: Callable[[str], None]
    ) -> list[str]:
        """All of them. First offers to add what the question asks to have remembered, and announces any of others."""
        text = to_remember(question)
        if text and text not in self.all():
            if confirm is None:
                tell(f"To have this remembered for later questions: ask --remember {shlex.quote(text)}")
            elif confirm(f"Add this to {FILE}, for all later questions? “{text}”"):
                self.add(text)
        added = self._added.read_text().split() if self._added.is_file() else []
        for path in (path for path in dict.fromkeys(self._paths) if path not in self._own):
            if others := [text for text in self._in(path) if self._key(text) not in added]:
                source = f"came with this folder, in ./{FILE}" if path == self.path else f"are in {path}"
                tell(f"Using {count(len(others), 'definition')} that {source}: {one_line('; '.join(others), 300)}")
        return self.all()

    def add(self, text: str) -> None:
        text = " ".join(well_formed(text).split())
        if not text:
            raise UsageError("There is nothing to remember: the text is empty.")
        _check_length([*self.all(), text])
        try:
            with system.locked_folder(self.path.parent):
                old = read_text(self.path).rstrip() + "\n" if self.path.is_file() and self.path.stat().st_size else ""
                if text not in self._in(self.path):
                    system.write_atomically(self.path, f"{old}- {text}\n".encode())
            self._note_as_added(text)
        except OSError as error:
            raise UsageError(f"Cannot write {self.path}: {error.strerror}.") from error

    def replace_all(self, texts: list[str]) -> None:
        """Makes these the definitions. One that stands where a removed one stood takes its place, in the same file."""
        wanted = list(dict.fromkeys(" ".join(well_formed(text).split()) for text in texts))
        if "" in wanted:
            raise UsageError("A definition cannot be empty.")
        _check_length(wanted)
        changes = definition_lists.changes_between(self.all(), wanted)
        for path in (path for path in dict.fromkeys(self._paths) if changes.keys() & self._in(path)):
            try:
                with system.locked_folder(path.parent):
                    system.write_atomically(path.resolve(), definition_lists.changed(read_text(path), changes).encode())
                for text in filter(None, changes.values()):
                    self._note_as_added(text)
            except OSError as error:
                raise UsageError(f"Cannot write {path}: {error.strerror}.") from error
        known = self.all()
        for text in (text for text in wanted if text not in known):
            self.add(text)

    def _note_as_added(self, text: str) -> None:
        self._added.parent.mkdir(0o700, parents=True, exist_ok=True)
        with self._added.open("a") as file:
            file.write(f"{self._key(text)}\n")

    def _in(self, path: Path) -> list[str]:
        if path not in self._own and path.is_symlink() and not is_visible_in(path, path.parent.resolve()):
            raise UsageError(f"{path} is a link to a file that is hidden or outside its folder, so it is not read.")
        return _read(path)

    def _key(self, text: str) -> str:
        return hashlib.sha256(f"{self.path}\0{text}".encode(errors="replace")).hexdigest()[:32]


def _check_length(texts: list[str]) -> None:
    if sum(map(len, texts)) > _LONGEST:
        raise UsageError(f"{FILE} would have more than {_LONGEST:,} characters, which is the limit.")


def _read(path: Path) -> list[str]:
    return definition_lists.texts_in(read_text(path)) if path.is_file() and path.stat().st_size else []


def to_remember(question: str) -> str | None:
    """What the command word "remember" is given, in the user's words: the rest of its sentence, or the one before.

    Like `/remember`, it is a word of ask's own. It changes nothing in how the question is answered.
    """
    sentences = _sentences(question.split())
    for number, sentence in enumerate(sentences):
        words = [word.strip(_PUNCTUATION).lower().replace("’", "'") for word in sentence]
        if _COMMAND not in words:
            continue
        start = end = words.index(_COMMAND)
        if start and words[start - 1] in _NO_COMMAND_AFTER:
            continue
        while start and words[start - 1] in ("and", "please"):
            start -= 1
        end += 2 if words[end + 1 : end + 2] in (["that"], ["this"], ["to"]) else 1
        rest = " ".join([*sentence[:start], *sentence[end:]]).strip(_PUNCTUATION)
        rest = rest.removesuffix("for next time").removesuffix("from now on").strip(_PUNCTUATION)
        return rest or (" ".join(sentences[number - 1]).strip(_PUNCTUATION) if number else None)
    return None


def _sentences(words: list[str]) -> list[list[str]]:
    sentences: list[list[str]] = [[]]
    for word in words:
        sentences[-1].append(word)
        if word.endswith((".", "!", "?", ";")):
            sentences.append([])
    return sentences
