"""The parts of a Word file."""

import io
import posixpath
import zipfile

from lxml import etree

from chatbot.data.readers.word.elements import Element


class Package:
    """Each part is parsed once, and `saved` with whatever was changed in it."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._parsed: dict[str, Element] = {}
        main = [path for kind, path in self._relations("").values() if kind == "officeDocument"]
        self._main = main[0] if main else "word/document.xml"
        self._related = self._relations(self._main)
        self.document = self._part(self._main)

    def by_id(self, relation: str | None) -> Element | None:
        return self._part(self._related[relation][1]) if relation in self._related else None

    def by_kind(self, wanted: str) -> Element | None:
        """The styles, numbering, settings, footnotes, endnotes or comments."""
        path = self._path_of(wanted)
        return self._part(path) if path in self._archive.NameToInfo else None

    def saved(self) -> io.BytesIO:
        """A Word file with the text alone. It has no numbering, since that has been written out."""
        with zipfile.ZipFile(content := io.BytesIO(), "w") as copy:
            for name in self._archive.namelist():
                if name in self._parsed and name != self._path_of("numbering"):
                    copy.writestr(name, etree.tostring(self._parsed[name]))
                elif name.endswith(".rels"):
                    copy.writestr(name, self._archive.read(name))
        return content

    def _path_of(self, wanted: str) -> str:
        return next((path for kind, path in self._related.values() if kind == wanted), f"word/{wanted}.xml")

    def _part(self, path: str) -> Element:
        if path not in self._parsed:
            parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
            self._parsed[path] = etree.fromstring(self._archive.read(path), parser)
        return self._parsed[path]

    def _relations(self, path: str) -> dict[str, tuple[str, str]]:
        """The kind and the path of each part that this one refers to, by the reference's id."""
        folder, name = posixpath.split(path)
        listing = posixpath.join(folder, "_rels", f"{name}.rels")
        found = {}
        for one in self._part(listing) if listing in self._archive.NameToInfo else ():
            target = posixpath.normpath(posixpath.join(folder, one.get("Target", ""))).lstrip("/")
            if target in self._archive.NameToInfo:
                found[one.get("Id")] = one.get("Type", "").rpartition("/")[2], target
        return found
