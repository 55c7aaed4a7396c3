"""Rules for syntax errors. Each fix must get the parser further than before."""

import re
import textwrap
from collections.abc import Iterator

from chatbot.common.source import tree_of
from chatbot.tools.python.rules.fault import Fault, Fix

_MOST_SLIPS = 20
_TYPOGRAPHY = str.maketrans("\u201c\u201d\u2018\u2019\u00a0\u2212\u2013\u00d7\u00f7", "\"\"'' --*/")
_QUOTES = ("\u201c\u201d", "\u2018\u2019")
_CLOSING = {"(": ")", "[": "]", "{": "}"}


def mend_syntax(fault: Fault) -> Fix | None:
    code = fault.code
    changes: list[str] = []
    while (error := _error_in(code)) and len(changes) < _MOST_SLIPS:
        better = (fix for fix in _candidates(code, error) if _is_further(_error_in(fix.code), error))
        fix = next(better, None)
        if fix is None:
            return None
        code = fix.code
        changes.append(fix.change)
    return Fix(code, ", ".join(dict.fromkeys(changes))) if changes and not error else None


def _error_in(code: str) -> SyntaxError | None:
    try:
        tree_of(code)
    except SyntaxError as error:
        return error
    except (ValueError, RecursionError) as error:
        return SyntaxError(str(error))
    return None


def _is_further(new: SyntaxError | None, old: SyntaxError) -> bool:
    return new is None or (new.lineno or 0, new.offset or 0) > (old.lineno or 0, old.offset or 0)


def _candidates(code: str, error: SyntaxError) -> Iterator[Fix]:
    lines = code.split("\n")
    index = (error.lineno or 0) - 1
    if not 0 <= index < len(lines):
        return
    yield Fix(textwrap.dedent(code), "removed the indentation of the whole script")
    if code.lstrip().startswith(">>>"):
        yield Fix("\n".join(line[4:] for line in lines if line.startswith((">>>", "..."))), "removed console prompts")
    if isinstance(error, TabError):
        yield Fix(re.sub(r"(?m)^[ \t]+", lambda indent: indent[0].expandtabs(4), code), "turned tabs into spaces")
    for line, change in _lines_for(lines, index, error):
        yield Fix("\n".join([*lines[:index], line, *lines[index + 1 :]]), change)


def _lines_for(lines: list[str], index: int, error: SyntaxError) -> Iterator[tuple[str, str]]:
    line, column = lines[index], (error.offset or 1) - 1
    body, comment = re.split(r"(?=\s+#[^'\"]*$)|\s*$", line, maxsplit=1)
    if re.match(r"\s*(```|[!%]?pip3? install |%matplotlib|%%?time$)", line):
        yield f"# {line.strip().lstrip('!%')}", "turned a line that is not Python into a comment"
    if "invalid" in error.msg and "character" in error.msg:
        # Only the one at fault, with its partner if it is a quote: a dash inside a text is the script's data.
        wrong = next((pair for pair in _QUOTES if line[column] in pair), "")
        mended = (
            re.sub(f"[{wrong}]", lambda quote: quote[0].translate(_TYPOGRAPHY), line[column:], count=2) if wrong else ""
        )
        yield (
            line[:column] + (mended or line[column].translate(_TYPOGRAPHY) + line[column + 1 :]),
            "replaced a typographic sign",
        )
    if error.msg == "expected ':'":
        yield f"{body}:{comment}", "added a colon"
    if error.msg.startswith("Missing parentheses in call to 'print'") and ">>" not in body:
        yield re.sub(r"\bprint +(.*)", r"print(\1)", body, count=1) + comment, "put brackets after print"
    if "Maybe you meant '==' " in error.msg and re.match(r"\s*(if|elif|while)\b", line):
        yield line[:column] + re.sub(r"(?<![=!<>])=(?!=)", "==", line[column:], count=1), "compared with =="
    if found := re.search(r"&&|\|\|", line[max(column - 1, 0) : column + 2]):
        yield (
            re.sub(rf"\s*{re.escape(found[0])}\s*", " and " if "&" in found[0] else " or ", line),
            "wrote and, or in words",
        )
    if re.match(r"\s*else if\b", line):
        yield line.replace("else if", "elif", 1), "wrote elif"
    if "unterminated string" in error.msg and len(re.findall(r"(?<=[A-Za-z]{2})'(?=[a-z])", line)) == 1:
        yield re.sub(r"(?<=[A-Za-z]{2})'(?=[a-z])", r"\\'", line), "escaped an apostrophe"
    if "was never closed" in error.msg and _can_only_close_at_end(body[column + 1 :]):
        yield body + _CLOSING[line[column]] + comment, "closed a bracket"


def _can_only_close_at_end(inside: str) -> bool:
    """Whether an open bracket can only close at the end. That holds for `f(a, b`, but not for `(a + b * c`."""
    if re.search(r"\w\([^()]*,[^()]*\)\s*$", inside):
        return False  # The last argument of `round(sum(xs, 2)` may be either call's.
    while (flatter := re.sub(r"""\([^()]*\)|\[[^\[\]]*\]|'[^']*'|"[^"]*\"""", "_", inside)) != inside:
        inside = flatter
    return not re.search(r"[-+*/%<>=.&|]|\b(if|and|or)\b", re.sub(r"\d\.\d", "0", inside.rpartition(",")[2]))


RULES = (mend_syntax,)
