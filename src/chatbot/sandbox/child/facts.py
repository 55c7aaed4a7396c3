"""The facts that the author of a failed line lacked: what its names really held."""

import re
import reprlib
import types
from typing import Any

_MOST_NAMES = 6


def gather(error: BaseException, line: str, scope: dict[str, Any]) -> list[str]:
    names = [name for name in dict.fromkeys(re.findall(r"[A-Za-z_]\w*", line)) if name in scope]
    values = {name: scope[name] for name in names if not callable(scope[name])}
    shown = [(name, value) for name, value in values.items() if not isinstance(value, types.ModuleType)]
    return [f"{name} is {_describe(value)}" for name, value in shown[:_MOST_NAMES]]


def _describe(value: Any) -> str:
    if type(value).__name__ == "DataFrame":
        return f"a DataFrame with the columns {reprlib.repr(list(value.columns))}"
    return f"the {type(value).__name__} {reprlib.repr(value)}"
