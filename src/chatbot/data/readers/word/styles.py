"""A Word file's styles, each of which may be based on another."""

from collections.abc import Iterator

from chatbot.data.readers.word.elements import Element, attribute, child, is_on, name_of, value


class Styles:
    def __init__(self, root: Element | None) -> None:
        styles = [] if root is None else root.findall("{*}style")
        self._by_id = {attribute(style, "styleId"): style for style in styles}
        self._found: dict[tuple[str | None, ...], Element | None] = {}
        self._looks: dict[str | None, dict[str, Element]] = {}

    def lineage(self, style_id: str | None) -> Iterator[str]:
        """The style, and those that it is based on."""
        seen = set()
        while style_id and style_id in self._by_id and style_id not in seen:
            seen.add(style_id)
            yield style_id
            style_id = value(self._by_id[style_id], "basedOn")

    def find(self, style_id: str | None, *path: str) -> Element | None:
        """A property that a style has or inherits."""
        key = (style_id, *path)
        if key not in self._found:
            found = (child(self._by_id[one], *path) for one in self.lineage(style_id))
            self._found[key] = next((one for one in found if one is not None), None)
        return self._found[key]

    def looks(self, style_id: str | None) -> dict[str, Element]:
        """The properties that a style gives to text, by their names."""
        if style_id not in self._looks:
            holders = (child(self._by_id[one], "rPr") for one in reversed(list(self.lineage(style_id))))
            self._looks[style_id] = {name_of(look): look for one in holders if one is not None for look in one}
        return self._looks[style_id]

    def of_paragraph(self, paragraph: Element, *path: str) -> Element | None:
        own = child(paragraph, "pPr", *path)
        return own if own is not None else self.find(value(paragraph, "pPr", "pStyle"), "pPr", *path)

    def is_hidden(self, paragraph: Element) -> bool:
        """Whether the paragraph's end, and so its number, is hidden or deleted."""
        own = child(paragraph, "pPr", "rPr")
        if own is not None and any(is_on(child(own, name)) for name in ("vanish", "del", "moveFrom")):
            return True
        return is_on(self.find(value(paragraph, "pPr", "pStyle"), "rPr", "vanish"))
