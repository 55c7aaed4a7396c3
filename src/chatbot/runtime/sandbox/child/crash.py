"""Describes the exception that ended a script."""

import errno
import re
import socket
import traceback
from collections.abc import Iterator
from types import FrameType
from typing import Any

from . import facts

SCRIPT = "script.py"
_LONGEST_MESSAGE = 1000
_DEEP = 10
_CAUSES = {
    **dict.fromkeys((errno.ENETUNREACH, errno.EHOSTUNREACH, errno.ECONNREFUSED, errno.EADDRNOTAVAIL), "network"),
    **dict.fromkeys((errno.ENOSPC, errno.EDQUOT), "disk_full"),
    errno.EFBIG: "file_size",
}


def describe(error: BaseException, code: str, scope: dict[str, Any]) -> dict[str, Any]:
    frames = [(f, line) for f, line in traceback.walk_tb(error.__traceback__) if f.f_code.co_filename == SCRIPT]
    is_own_syntax = isinstance(error, SyntaxError) and error.filename == SCRIPT
    number = getattr(error, "lineno", None) if is_own_syntax else frames[-1][1] if frames else None
    message = f"{error.msg} (line {number})" if isinstance(error, SyntaxError) and is_own_syntax else str(error)
    if isinstance(error, SystemExit):
        message = f"the script exited with {error.code!r}"
    own_frames = traceback.StackSummary.extract(iter(frames[-5:])).format()
    missing = [cause.name for cause in _chain(error) if isinstance(cause, ModuleNotFoundError) and cause.name]
    return {
        "type": type(error).__name__,
        "message": message[:_LONGEST_MESSAGE],
        "traceback": "".join([*own_frames, *traceback.format_exception_only(error)])[: 4 * _LONGEST_MESSAGE],
        "line_number": number,
        "is_import_error": isinstance(error, ImportError),
        "missing_module": missing[0] if missing and isinstance(error, ImportError) else None,
        "cause": _cause(error),
        "is_raised_by_script": isinstance(error, SystemExit) or _comes_from_raise(error, code),
        "column": error.offset if isinstance(error, SyntaxError) and is_own_syntax else None,
        **facts.gather(error, code, number, scope | (dict(frames[-1][0].f_locals) if frames else {})),
    }


def describe_stuck(frame: FrameType | None, code: str, scope: dict[str, Any]) -> dict[str, Any]:
    """Where a script that is still running has got to."""
    frames = [(f, line) for f, line in traceback.walk_stack(frame) if f.f_code.co_filename == SCRIPT]
    number, names = (frames[0][1], dict(frames[0][0].f_locals)) if frames else (None, {})
    found = facts.gather(None, code, number, scope | names)
    found["facts"] += [f"It is {len(frames)} calls deep"] if len(frames) > _DEEP else []
    return {"type": "Timeout", "message": "", "line_number": number, **found}


def _comes_from_raise(error: BaseException, code: str) -> bool:
    for frame, number in list(traceback.walk_tb(error.__traceback__))[-1:]:
        line = "".join(code.splitlines()[number - 1 : number])
        return frame.f_code.co_filename == SCRIPT and bool(re.search(r"\b(raise|assert)\b", line))
    return False


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def _cause(error: BaseException) -> str | None:
    if isinstance(error, EOFError) and "reading a line" in str(error):
        return "input"
    for link in _chain(error):
        if isinstance(link, socket.gaierror):
            return "network"
        if isinstance(link, OSError) and link.errno in _CAUSES:
            return _CAUSES[link.errno]
    return None
