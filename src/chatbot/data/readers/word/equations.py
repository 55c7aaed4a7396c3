"""An equation as one line of text, such as `x = (a+b)/2`."""

import re

from chatbot.data.readers.word.elements import Element, child, name_of, value

_FORMS = {
    "f": "{num}/{den}",
    "sSup": "{e}^{sup}",
    "sSub": "{e}_{sub}",
    "sSubSup": "{e}_{sub}^{sup}",
    "sPre": "_{sub}^{sup} {e}",
    "limLow": "{e}_{lim}",
    "limUpp": "{e}^{lim}",
}
_SEPARATORS = {"eqArr": "; ", "m": "; ", "mr": ", ", "oMathPara": "; "}


def as_line(element: Element | None) -> str:
    if element is None or (name := name_of(element)).endswith("Pr") or name == "del":
        return ""
    if name == "t":
        return element.text or ""
    if name in _FORMS:
        text = re.sub(r"\{(\w+)\}", lambda part: _operand(child(element, part[1])), _FORMS[name])
        if name == "f" and value(element, "fPr", "type") == "noBar":
            return f"{_operand(child(element, 'num'))} choose {_operand(child(element, 'den'))}"
        has_neighbours = sum(not name_of(other).endswith("Pr") for other in element.getparent()) > 1
        return f"({text})" if name == "f" and has_neighbours else text + " " * has_neighbours
    return _with_sign(name, element) or _SEPARATORS.get(name, "").join(filter(None, map(as_line, element)))


def _with_sign(name: str, element: Element) -> str | None:
    """The parts whose signs are not among their text: roots, brackets, sums, functions and accents."""
    inner = child(element, "e")
    match name:
        case "rad":
            degree = as_line(child(element, "deg"))
            return f"({as_line(inner)})^(1/{degree})" if degree else f"√({as_line(inner)})"
        case "d":
            signs = {"begChr": "(", "sepChr": "|", "endChr": ")"}
            start, between, end = (_sign(element, sign, usual) for sign, usual in signs.items())
            return start + between.join(map(as_line, element.iterchildren("{*}e"))) + end
        case "nary":
            limits = {"_": _operand(child(element, "sub")), "^": _operand(child(element, "sup"))}
            written = "".join(sign + limit for sign, limit in limits.items() if limit)
            return f"{_sign(element, 'chr', '∫')}{written} {_operand(inner)}"
        case "func":
            return f"{as_line(child(element, 'fName'))} {_operand(inner)}"
        case "acc" | "bar":
            return _operand(inner) + _sign(element, "chr", "\u0302" if name == "acc" else "\u0305")
    return None


def _sign(element: Element, name: str, usual: str) -> str:
    given = value(element, f"{name_of(element)}Pr", name)
    return usual if given is None else given


def _operand(element: Element | None) -> str:
    text = as_line(element).strip()
    return text if re.fullmatch(r"[\d.,]*|[^\W\d]+|\([^()]*\)", text) else f"({text})"
