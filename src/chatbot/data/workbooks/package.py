"""An xlsx file as what it is: a zip file of parts, most of them XML, which name each other in relationships."""

import io
import itertools
import posixpath
import re
import zipfile
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from lxml import etree

from chatbot.common.errors import UsageError
from chatbot.common.text import size
from chatbot.data.readers.office import BROKEN_PACKAGE
from chatbot.data.workbooks.elements import RELATED, Element, remove

UNREADABLE = (*BROKEN_PACKAGE, etree.LxmlError, UsageError, AttributeError, TypeError)
"""What a file may raise that is damaged, locked, too large or of another format, or lacks an element that it needs."""
LARGEST_XML = 20_000_000  # A merge takes over a hundred times as much memory.
_LARGEST_UNPACKED = 2**30
_TYPES = "[Content_Types].xml"
_OF_TYPES = "{http://schemas.openxmlformats.org/package/2006/content-types}"
_OF_RELATIONS = "http://schemas.openxmlformats.org/package/2006/relationships"


class Relation(NamedTuple):
    """`target` is a part's name, or an address if the relation `is_external`."""

    type: str
    target: str
    is_external: bool = False

    @property
    def kind(self) -> str:
        return self.type.rpartition("/")[2]


class Package:
    """The part named "" stands for the package itself."""

    def __init__(self, content: bytes | Path) -> None:
        with zipfile.ZipFile(io.BytesIO(content) if isinstance(content, bytes) else content) as archive:
            entries = [entry for entry in archive.infolist() if not entry.is_dir()]
            xml = sum(entry.file_size for entry in entries if entry.filename.endswith("ml"))
            if xml > LARGEST_XML or sum(entry.file_size for entry in entries) > _LARGEST_UNPACKED:
                raise UsageError(f"it holds more than {size(LARGEST_XML)} of XML")
            self.parts = {entry.filename: archive.read(entry) for entry in entries}
        self._trees: dict[str, Element] = {}
        self._first_reached = self._reached()

    def xml(self, part: str) -> Element:
        """A part's root element. Changes to it are saved."""
        if part not in self._trees:
            self._trees[part] = self._parsed(part)
        return self._trees[part]

    def relations(self, part: str) -> dict[str, Relation]:
        """A part's relations, by their ids."""
        listing = _listing_of(part)
        found = {}
        for one in self.xml(listing) if listing in self.parts else ():
            target, is_external = one.get("Target", ""), one.get("TargetMode") == "External"
            if not is_external:
                target = posixpath.normpath(posixpath.join("/", posixpath.dirname(part), target)).lstrip("/")
                target = target if target in self.parts else unquote(target)
            found[one.get("Id")] = Relation(one.get("Type", ""), target, is_external)
        return found

    def related(self, part: str, kind: str) -> list[str]:
        """The parts of one kind, such as "table", that a part names."""
        return [one.target for one in self.relations(part).values() if one.kind == kind and one.target in self.parts]

    def relate(self, part: str, relation: Relation, wanted_id: str = "") -> str:
        """Adds a relation, and returns its id."""
        self.parts.setdefault(_listing_of(part), f'<Relationships xmlns="{_OF_RELATIONS}"/>'.encode())
        listing = self.xml(_listing_of(part))
        taken = {one.get("Id") for one in listing}
        new_id = wanted_id or next(f"rId{n}" for n in itertools.count(len(taken) + 1) if f"rId{n}" not in taken)
        new = etree.SubElement(listing, f"{{{_OF_RELATIONS}}}Relationship", Id=new_id, Type=relation.type)
        if relation.is_external:
            new.attrib.update({"Target": relation.target, "TargetMode": "External"})
        else:
            new.set("Target", posixpath.relpath(f"/{relation.target}", f"/{posixpath.dirname(part)}"))
        return new_id

    def unrelate(self, part: str, target: str) -> None:
        ids = {key for key, relation in self.relations(part).items() if relation.target == target}
        for one in [one for one in self.xml(_listing_of(part)) if one.get("Id") in ids]:
            remove(one)

    def adopt(self, other: "Package", relation: Relation) -> Relation:
        """Copies the target of another package's relation, with all that it names, under names that are free here."""
        if relation.is_external:
            return relation
        stem, suffix = posixpath.splitext(relation.target)
        numbered = (f"{re.sub(r'[0-9]+$', '', stem)}{number}{suffix}" for number in itertools.count(1))
        name = next(name for name in numbered if name not in self.parts)
        self.parts[name] = other.content_of(relation.target)
        self.set_type(name, other.type_of(relation.target))
        for key, inner in other.relations(relation.target).items():
            self.relate(name, self.adopt(other, inner), key)
        return relation._replace(target=name)

    def adopt_named(self, element: Element, part: str, other: "Package", other_part: str) -> None:
        """Copies what an element names, now that it has come to `part` from a part of another package."""
        for inner in element.iter(etree.Element):
            for attribute, key in inner.items():
                if attribute.startswith(RELATED) and key:
                    inner.set(attribute, self.relate(part, self.adopt(other, other.relations(other_part)[key])))

    def type_of(self, part: str) -> str:
        types = {one.get("PartName") or one.get("Extension", "").lower(): one for one in self.xml(_TYPES)}
        return str(types[f"/{part}" if f"/{part}" in types else part.rpartition(".")[2].lower()].get("ContentType"))

    def set_type(self, part: str, content_type: str) -> None:
        self._forget_type(part)
        etree.SubElement(self.xml(_TYPES), f"{_OF_TYPES}Override", PartName=f"/{part}", ContentType=content_type)

    def content_of(self, part: str) -> bytes:
        """A part that was not changed keeps its very bytes."""
        if part not in self._trees or etree.tostring(self._trees[part]) == etree.tostring(self._parsed(part)):
            return self.parts[part]
        return bytes(etree.tostring(self._trees[part], encoding="UTF-8", standalone=True))

    def as_bytes(self) -> bytes:
        """The file, without the parts that nothing names any longer. The same parts always give the same bytes."""
        dropped = self._first_reached - self._reached()
        for part in dropped:
            self._forget_type(part)
        dropped |= set(map(_listing_of, dropped))
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as archive:
            for part in (part for part in self.parts if part not in dropped):
                archive.writestr(zipfile.ZipInfo(part), self.content_of(part), zipfile.ZIP_DEFLATED)
        return content.getvalue()

    def _parsed(self, part: str) -> Element:
        # Excel leaves tags unclosed in the parts that draw comments and buttons.
        parser = etree.XMLParser(resolve_entities=False, recover=part.endswith(".vml"))
        return etree.fromstring(self.parts[part], parser)

    def _forget_type(self, part: str) -> None:
        for one in [one for one in self.xml(_TYPES) if one.get("PartName") == f"/{part}"]:
            remove(one)

    def _reached(self) -> set[str]:
        reached, waiting = {""}, [""]
        while waiting:
            targets = {one.target for one in self.relations(waiting.pop()).values() if one.target in self.parts}
            waiting += targets - reached
            reached |= targets
        return reached


def _listing_of(part: str) -> str:
    folder, name = posixpath.split(part)
    return posixpath.join(folder, "_rels", f"{name}.rels")
