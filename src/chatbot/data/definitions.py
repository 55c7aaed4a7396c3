"""ASK.md: the user's standing definitions, in their own words. Models are given them, and nothing else reads them."""

import hashlib
import re
from pathlib import Path

import platformdirs

from chatbot.common import system
from chatbot.common.errors import UsageError
from chatbot.common.text import count, one_line, well_formed
from chatbot.data.attachments import is_visible_in
from chatbot.data.readers.plain import read_text

FILE = "ASK.md"
_LONGEST = 20_000
_ITEM = re.compile(r"\n\s*\n|\n(?=\s*(?:[-*+]|\d+[.)]) )")
_MARK = re.compile(r"\A(?:[-*+]|\d+[.)]) +")
_REMEMBER = re.compile(
    r"(?i)(?<!you )(?<!\bI )(?<!n't )(?<!not )(?:\b(?:and|please),? )*\bremember\b(?: (?:that|this|to)\b)?[:,]?"
)


class Definitions:
    """The definitions of the settings folder, then those of the working folder.

    `home` records which of the latter the user added through ask, since the folder may be someone else's.
    """

    def __init__(self, home: Path, folder: Path) -> None:
        self.path = folder / FILE
        self._own = [platformdirs.user_config_path("ask") / FILE, home / FILE]
        self._added = home / "definitions-added"

    def all(self) -> list[str]:
        found = list(dict.fromkeys([*(text for path in self._own for text in _read(path)), *self._in_folder()]))
        if sum(map(len, found)) > _LONGEST:
            raise UsageError(f"{FILE} has more than {_LONGEST:,} characters, which is the limit. Shorten it.")
        return found

    def announcement(self) -> str | None:
        """Words for the user, if the working folder has definitions that they did not add here."""
        added = self._added.read_text().split() if self._added.is_file() else []
        if self.path in self._own or not (
            others := [text for text in self._in_folder() if self._key(text) not in added]
        ):
            return None
        listed = one_line("; ".join(others), 300)
        return f"Using {count(len(others), 'definition')} that came with this folder, in ./{FILE}: {listed}"

    def add(self, text: str) -> None:
        if not (text := " ".join(well_formed(text).split())):
            raise UsageError("There is nothing to remember: the text is empty.")
        if sum(map(len, [*self.all(), text])) > _LONGEST:
            raise UsageError(f"{FILE} would have more than {_LONGEST:,} characters, which is the limit.")
        try:
            with system.locked_folder(self.path.parent):
                old = read_text(self.path).rstrip() + "\n" if self.path.is_file() and self.path.stat().st_size else ""
                if text not in self._in_folder():
                    system.write_atomically(self.path, f"{old}- {text}\n".encode())
            self._added.parent.mkdir(0o700, parents=True, exist_ok=True)
            with self._added.open("a") as file:
                file.write(f"{self._key(text)}\n")
        except OSError as error:
            raise UsageError(f"Cannot write {self.path}: {error.strerror}.") from error

    def _in_folder(self) -> list[str]:
        if self.path.is_symlink() and not is_visible_in(self.path, self.path.parent.resolve()):
            raise UsageError(f"./{FILE} is a link to a file that is hidden or outside this folder, so it is not read.")
        return _read(self.path)

    def _key(self, text: str) -> str:
        return hashlib.sha256(f"{self.path}\0{text}".encode(errors="replace")).hexdigest()[:32]


def _read(path: Path) -> list[str]:
    """Each list item or paragraph of a file, without its headings and comments."""
    text = read_text(path) if path.is_file() and path.stat().st_size else ""
    text = re.sub(r"(?m)^#+ .*|(?s:<!--.*?-->)", "", text.replace("\r\n", "\n"))
    return [item for part in _ITEM.split(text) if (item := _MARK.sub("", " ".join(part.split())))]


def to_remember(question: str) -> str | None:
    """What a question asks to have remembered, in its own words: the rest of that sentence, or the one before."""
    sentences = re.split(r"(?<=[.!?;])\s+", question.strip())
    for number, sentence in enumerate(sentences):
        if _REMEMBER.search(sentence):
            rest = re.sub(r"(?i)\b(?:for next time|from now on)\W*$", "", _REMEMBER.sub("", sentence)).strip(
                " ,.;:!-–—"
            )
            return rest or (sentences[number - 1].strip(" ,.;") if number else None)
    return None
