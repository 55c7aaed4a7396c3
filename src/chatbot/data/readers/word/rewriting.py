"""Rewrites a part of a Word file, so that what a person sees of it is in the plain runs that mammoth reads."""

from dataclasses import dataclass, field

from chatbot.data.readers.base import Note
from chatbot.data.readers.document import Document
from chatbot.data.readers.word import elements as xml
from chatbot.data.readers.word.elements import Element, attribute, child, is_on, name_of, value
from chatbot.data.readers.word.equations import as_line
from chatbot.data.readers.word.numbering import BULLET, Numbering
from chatbot.data.readers.word.styles import Styles

_UNREAD = {"chart": "A chart", "relIds": "A diagram", "OLEObject": "An embedded object", "altChunk": "An embedded file"}
_TRACKED = Note("It has tracked changes. Inserted text is read with the rest, and deleted text is shown as ~~this~~.")
_TWIPS_OF_A_POINT = 20
_LEAST_LIFT = 4
"""In half points. LibreOffice, and some people, lift a mark instead of making it a superscript."""


@dataclass
class Rewriter:
    """`style_map` collects the lines with which mammoth turns the styles that are made up here into HTML."""

    document: Document
    styles: Styles
    numbering: Numbering
    style_map: set[str] = field(default_factory=set)

    def rewrite(self, root: Element) -> None:
        self._take_out_drawings(root)
        for kind in ("{*}oMathPara", "{*}oMath"):
            for equation in list(root.iter(kind)):
                equation.getparent().replace(equation, xml.new_run(root, as_line(equation).strip()))
        self._show_changes(root)
        for wrapper in list(root.iter("{*}fldSimple", "{*}dir", "{*}bdo")):
            xml.unwrap(wrapper)
        for gap in list(root.iter("{*}br", "{*}cr", "{*}ptab")):
            gap.getparent().replace(gap, xml.new(root, "br"))
        for skipped in root.iter("{*}gridBefore"):
            for _ in range(min(xml.whole_number(attribute(skipped)), 63)):
                skipped.getparent().addnext(xml.new(root, "tc"))
        for paragraph in root.iter("{*}p"):
            self._write_out_looks(paragraph)
            self._write_out_number(paragraph)

    def set_style(self, element: Element, name: str, html: str) -> None:
        kind = name_of(element)
        xml.set_property(element, f"{kind}Style", f"ask{name}")
        self.style_map.add(f"{kind}.ask{name} => {html}")

    def _take_out_drawings(self, root: Element) -> None:
        """Puts the text of each text box after its paragraph. Word saves a box twice, for new and old programs."""
        for both in list(root.iter("{*}AlternateContent")):
            fallback, choice = child(both, "Fallback"), child(both, "Choice")
            if choice is not None and child(choice, "drawing") is not None:
                both[:] = list(choice)
                xml.unwrap(both)
            elif fallback is not None:
                both[:] = [fallback]
        for box in reversed(list(root.iter("{*}txbxContent"))):
            holder = next(box.iterancestors("{*}p"), box)
            for block in reversed(list(box)):
                holder.addnext(block)
        for unread in root.iter(*(f"{{*}}{name}" for name in _UNREAD)):
            self.document.leave_out(_UNREAD[name_of(unread)], "it is not read")
            self._note(Note(f"{_UNREAD[name_of(unread)]} in it is not read.", is_doubt=name_of(unread) == "altChunk"))
        for drawing in list(root.iter("{*}drawing", "{*}pict", "{*}object")):
            description = "".join(properties.get("descr", "") for properties in drawing.iter("{*}docPr"))
            for _ in drawing.iter("{*}blip", "{*}imagedata"):
                self.document.add_picture(description)
            for watermark in drawing.iter("{*}textpath"):
                drawing.addprevious(xml.new_text(root, f" {watermark.get('string', '')} "))
            xml.remove(drawing)

    def _show_changes(self, root: Element) -> None:
        for change in list(root.iter("{*}del", "{*}ins")):
            self._note(_TRACKED)
            if name_of(change) == "ins" or name_of(change.getparent()) == "rPr":
                continue
            is_row = name_of(change.getparent()) == "trPr"
            for run in (change.getparent().getparent() if is_row else change).iter("{*}r"):
                xml.set_property(run, "strike")
            for text in change.iter("{*}delText"):
                text.tag = xml.new(root, "t").tag
            xml.unwrap(change)

    def _write_out_looks(self, paragraph: Element) -> None:
        """mammoth knows neither hidden text, nor what a run has from its styles."""
        style = value(paragraph, "pPr", "pStyle")
        for run in paragraph.iter("{*}r"):
            own = child(run, "rPr")
            if own is None and style is None:
                continue
            looks = self.styles.looks(style) | self.styles.looks(value(own, "rStyle"))
            looks |= {name_of(look): look for look in (() if own is None else own)}
            if is_on(looks.get("vanish")):
                self.set_style(run, "Hidden", "span[hidden='hidden']")
            if is_on(looks.get("strike")) or is_on(looks.get("dstrike")):
                xml.set_property(run, "strike")
            if is_on(looks.get("b")) and child(own, "b") is None:
                xml.set_property(run, "b")
            is_lifted = xml.whole_number(attribute(looks.get("position"))) >= _LEAST_LIFT and _has_level_text(paragraph)
            if is_lifted or attribute(looks.get("vertAlign")) == "superscript":
                xml.set_property(run, "vertAlign", "superscript")

    def _write_out_number(self, paragraph: Element) -> None:
        label, depth = (None if self.styles.is_hidden(paragraph) else self.numbering.count(paragraph)) or ("", 0)
        is_in_cell = name_of(paragraph.getparent()) == "tc"
        deleted_end = child(paragraph, "pPr", "rPr", "del")
        if deleted_end is not None:
            xml.remove(deleted_end)  # mammoth would join the paragraph to the next.
        if label == BULLET and not is_in_cell:
            self.set_style(paragraph, f"Item{depth}", "ul > li > " * depth + "ul > li:fresh")
        elif label and label != BULLET:
            paragraph.insert(int(child(paragraph, "pPr") is not None), xml.new_run(paragraph, f"{label} "))
        indent = self.styles.of_paragraph(paragraph, "ind") if is_in_cell else None
        twips = sum(xml.whole_number(attribute(indent, side)) for side in ("left", "start", "firstLine"))
        if points := twips // _TWIPS_OF_A_POINT:
            self.set_style(paragraph, f"Indent{points}", f"p[style='margin-left:{points}pt']:fresh")

    def _note(self, note: Note) -> None:
        if note not in self.document.notes:
            self.document.notes.append(note)


def _has_level_text(paragraph: Element) -> bool:
    runs = (run for run in paragraph.iter("{*}r") if child(run, "t") is not None)
    return any(not xml.whole_number(value(run, "rPr", "position")) for run in runs)
