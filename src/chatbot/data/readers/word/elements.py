"""Helpers for Word's XML. Names are matched in any namespace, because strict files have other ones."""

from typing import Any

from lxml import etree

Element = Any


def name_of(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def child(element: Element | None, *path: str) -> Element | None:
    for name in path:
        element = None if element is None else next(element.iterchildren("{*}" + name), None)
    return element


def attribute(element: Element | None, name: str = "val") -> str | None:
    return None if element is None else element.get(_beside(element, name))


def value(element: Element | None, *path: str) -> str | None:
    return attribute(child(element, *path))


def whole_number(text: str | None, default: int = 0) -> int:
    return int(text) if text and text.isdecimal() and len(text) < 10 else default


def is_on(element: Element | None) -> bool:
    """Whether a switch, such as bold, is there and not turned off."""
    return element is not None and attribute(element) not in ("0", "false", "off")


def set_property(element: Element, name: str, setting: str = "1") -> Element:
    """Sets a property of a run or a paragraph, in place of any that it had."""
    holder = child(element, f"{name_of(element)}Pr")
    if holder is None:
        holder = new(element, f"{name_of(element)}Pr")
        element.insert(0, holder)
    for old in holder.findall("{*}" + name):
        holder.remove(old)
    holder.append(new(element, name, setting))
    return holder[-1]


def new(like: Element, name: str, setting: str | None = None) -> Element:
    """A new element in the namespace of `like`."""
    return etree.Element(_beside(like, name), {} if setting is None else {_beside(like, "val"): setting})


def new_text(like: Element, text: str) -> Element:
    element = new(like, "t")
    element.text = text
    return element


def new_run(like: Element, text: str) -> Element:
    run = new(like, "r")
    run.append(new_text(like, text))
    return run


def remove(element: Element) -> None:
    if element.getparent() is not None:
        element.getparent().remove(element)


def unwrap(element: Element) -> None:
    for inner in list(element):
        element.addprevious(inner)
    remove(element)


def _beside(element: Element, name: str) -> str:
    return f"{element.tag.rpartition('}')[0]}}}{name}"
