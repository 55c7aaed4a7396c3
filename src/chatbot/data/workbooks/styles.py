"""The formats of a workbook's cells."""

from typing import NamedTuple

from lxml import etree
from openpyxl.styles.numbers import BUILTIN_FORMATS, BUILTIN_FORMATS_MAX_SIZE

from chatbot.data.workbooks.elements import MAIN, Element, Frozen, child_of, frozen

_ORDER = [
    *("numFmts", "fonts", "fills", "borders", "cellStyleXfs", "cellXfs", "cellStyles", "dxfs", "tableStyles"),
    *("colors", "extLst"),
]
_LISTED = ("font", "fill", "border")


class Format(NamedTuple):
    """How a cell looks, in terms that mean the same in any workbook. A built-in number format is its id."""

    number: str | int = 0
    font: Frozen | None = None
    fill: Frozen | None = None
    border: Frozen | None = None
    alignment: Frozen | None = None
    protection: Frozen | None = None

    @property
    def number_code(self) -> str:
        return self.number if isinstance(self.number, str) else str(BUILTIN_FORMATS.get(self.number, "General"))


class Styles:
    """A cell's `style` is a place in `formats`. Formats are only ever added, so each cell keeps its own."""

    def __init__(self, root: Element) -> None:
        self._root = root
        self._codes = {int(one.get("numFmtId")): one.get("formatCode") for one in self._all("numFmts")}
        self._listed = {name: list(map(frozen, self._all(f"{name}s"))) for name in _LISTED}
        self.formats = list(map(self._format_of, self._all("cellXfs"))) or [Format()]
        self._added: dict[tuple[Format, int], int] = {}

    def format(self, style: int) -> Format:
        return self.formats[style if style < len(self.formats) else 0]

    def style_for(self, wanted: Format, like: int) -> int:
        """A style with this format, which belongs to the same named style as `like`."""
        if wanted == self.format(like):
            return like
        if (wanted, like) not in self._added:
            named = [one.get("xfId", "0") for one in self._all("cellXfs")[like : like + 1]]
            self._added[wanted, like] = self._append("cellXfs", self._element_for(wanted, *named))
            self.formats.append(wanted)
        return self._added[wanted, like]

    def highlight(self, number: int) -> Frozen:
        """The format that a conditional format or a table lays over its cells."""
        return frozen(self._all("dxfs")[number])

    def number_for(self, highlight: Frozen) -> int:
        known = list(map(frozen, self._all("dxfs")))
        return known.index(highlight) if highlight in known else self._append("dxfs", highlight.thawed())

    def _format_of(self, style: Element) -> Format:
        number = int(style.get("numFmtId", 0))
        places = {name: int(style.get(f"{name}Id", 0)) for name in _LISTED}
        listed = [next(iter(self._listed[name][place : place + 1]), None) for name, place in places.items()]
        own = [style.find(MAIN + name) for name in ("alignment", "protection")]
        return Format(self._codes.get(number, number), *listed, *(one if one is None else frozen(one) for one in own))

    def _element_for(self, wanted: Format, named: str = "0") -> Element:
        style = etree.Element(f"{MAIN}xf", numFmtId=str(self._id_of(wanted.number)), xfId=named, applyNumberFormat="1")
        for name, part in zip(_LISTED, (wanted.font, wanted.fill, wanted.border), strict=True):
            if part and part not in self._listed[name]:
                self._listed[name].append(part)
                self._append(f"{name}s", part.thawed())
            style.set(f"{name}Id", str(self._listed[name].index(part) if part else 0))
            style.set(f"apply{name.title()}", "1")
        for name, part in (("Alignment", wanted.alignment), ("Protection", wanted.protection)):
            if part:
                style.append(part.thawed())
                style.set(f"apply{name}", "1")
        return style

    def _id_of(self, number: str | int) -> int:
        if isinstance(number, int):
            return number
        if number not in self._codes.values():
            taken = [int(one.get("numFmtId")) for one in self._root.iter(f"{MAIN}numFmt")]
            new = max([BUILTIN_FORMATS_MAX_SIZE - 1, *taken]) + 1
            self._codes[new] = number
            self._append("numFmts", etree.Element(f"{MAIN}numFmt", numFmtId=str(new), formatCode=number))
        return next(key for key, code in self._codes.items() if code == number)

    def _all(self, listing: str) -> list[Element]:
        return list(self._root.iterfind(f"{MAIN}{listing}/*"))

    def _append(self, name: str, element: Element) -> int:
        listing = child_of(self._root, name, _ORDER)
        listing.append(element)
        listing.set("count", str(len(listing)))
        return len(listing) - 1
