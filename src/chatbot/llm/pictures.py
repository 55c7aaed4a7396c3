"""The pictures that go with a prompt: picture files, and the scanned pages of PDF files."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from chatbot.common.errors import TaskError, UsageError
from chatbot.common.text import clip, count
from chatbot.data.file_set import FileSet
from chatbot.data.readers.formats import format_by_name
from chatbot.llm import prompts
from chatbot.llm.base import LLM
from chatbot.models.state import TaskState

MOST_PICTURES = 20


@dataclass
class Shown:
    """Pictures as data URLs, the `text` that goes with them in the prompt, and `notes` for the user."""

    urls: list[str] = field(default_factory=list)
    text: str = ""
    notes: list[str] = field(default_factory=list)


def sources_of(tasks: Iterable[TaskState], files: FileSet) -> list[str]:
    """The files that these tasks read or made."""
    names = (name for task in tasks for name in [*task.output.files, *[task.input] * (task.tool == "read_file")])
    return [name for name in dict.fromkeys(names) if name in files.paths]


def are_among(files: FileSet, names: Sequence[str]) -> bool:
    """Whether any of these files is a picture, or has a scanned page."""
    return bool(_places(files, names))


def for_model(files: FileSet, names: Sequence[str], llm: LLM, *, as_text: bool = False) -> Shown:
    """The pictures among these files. A model that cannot see them gets their text instead."""
    places = _places(files, names)
    if not places:
        return Shown()
    if llm.profile.sees_images is False or as_text:
        return _by_ocr(files, [name for name, page in places if page is None and name in files.given], llm)
    labels = [f"{name}, page {page}" if page else name for name, page in places[:MOST_PICTURES]]
    notes = [f"The model saw {'; '.join(labels)} as a picture, so check what it read there."]
    if len(places) > MOST_PICTURES:
        notes.append(f"The model was shown only the first {count(MOST_PICTURES, 'picture')} of {len(places):,}.")
    urls = [data_url(files.paths[name], page) for name, page in places[:MOST_PICTURES]]
    return Shown(urls, prompts.load("pictures").part("shown", names="; ".join(labels)), notes)


def texts_shown(files: FileSet, llm: LLM) -> list[str]:
    """The text of the attached pictures, if the model was given that in their place."""
    places = _places(files, list(files.given)) if llm.profile.sees_images is False else []
    return [files.read(name, in_full=True).text or "" for name, page in places[:MOST_PICTURES] if page is None]


def _by_ocr(files: FileSet, names: list[str], llm: LLM) -> Shown:
    """The text of pictures. Raises TaskError if one has none that can be read."""
    shown, parts = Shown(), []
    for name in names[:MOST_PICTURES]:
        reading = files.read(name, in_full=True)
        if not (reading.text or "").strip():
            problem = f"{name} is a picture, and {llm.name} cannot see. {reading.notes[-1].text}"
            raise TaskError("permanent", "CannotSee", f"{problem} Choose a model that can see; see `ask models`.")
        text = clip(reading.text or "", llm.profile.room // 2 // len(names[:MOST_PICTURES]))
        parts.append(prompts.load("pictures").part("by_ocr", name=name, text=text))
        shown.notes.append(f"{name}: {reading.notes[-1].text}")
    if len(names) > MOST_PICTURES:
        shown.notes.append(f"Only the first {count(MOST_PICTURES, 'picture')} of {len(names):,} were read.")
    return replace(shown, text="\n".join(parts))


def data_url(path: Path, page: int | None = None) -> str:
    from chatbot.data.readers import pdf, picture

    if page:
        return picture.as_data_url(pdf.render(path, page))
    with picture.opened(path) as image:
        return picture.as_data_url(image)


def _places(files: FileSet, names: Sequence[str]) -> list[tuple[str, int | None]]:
    """Each picture's file, and its page if it has one. A file that cannot be read is left out."""
    places: list[tuple[str, int | None]] = []
    for name in (name for name in names if format_by_name(Path(name)) in ("image", "pdf", "")):
        if len(places) > MOST_PICTURES:  # The rest are only counted.
            places += [(name, None)] * (format_by_name(Path(name)) == "image")
            continue
        with suppress(UsageError):
            reading = files.read(name)
            places += [(name, None)] if reading.format == "image" else [(name, n) for n in reading.scanned_pages]
    return places
