"""An error's signature: its message without the values, by which like failures are recognised."""

import builtins
import re

_MOST_WORDS = 14
_QUOTED = re.compile(r"""(?<!\w)(['"]).*?(?:\1(?!\w)|$)|\[.*(?:\]|$)|\S+://\S+""")
_TYPE_NAMES = re.compile(r"""['"](?:NoneType|DataFrame|Series|numpy\.\w+|function|module)['"]""")
_NAMED_IN_CODE = re.compile(r"(?:module|has no attribute|No module named|keyword argument|import name) $")


def signature_of(message: str) -> str:
    """An error message with its values masked: `KeyError: 'Price'` becomes `KeyError: …`."""

    def mask(found: re.Match[str]) -> str:
        is_type = _TYPE_NAMES.fullmatch(found[0]) or isinstance(getattr(builtins, found[0][1:-1], None), type)
        is_name = _NAMED_IN_CODE.search(found.string, 0, found.start()) and re.fullmatch(r".[\w.]{1,30}.", found[0])
        return found[0] if is_type or is_name else "…"

    label, colon, rest = _QUOTED.sub(mask, message.partition("\n")[0][:500]).partition(": ")
    # What follows a further colon is a value, unless it is the names of types.
    rest = re.sub(r": (?!'\w).*|\. [A-Z].*| \(.*", "", rest)
    return " ".join(re.sub(r"(?<![\w.])\d[\d.]*", "N", label + colon + rest).split()[:_MOST_WORDS])
