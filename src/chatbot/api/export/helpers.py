"""Functions that an exported script gets a copy of, as far as it uses them. `FILES` is defined in that script."""

import ast
import hashlib
import io
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from chatbot.runtime.sandbox.child.chart_style import finish_chart
from chatbot.runtime.sandbox.child.reading import read_cells, read_table

FILES: dict[str, str] = {}


def take_arguments(arguments: list[str]) -> None:
    """Takes files in place of those of FILES: in its order, or as NAME=PATH."""
    for place, argument in enumerate(arguments):
        name, _, path = argument.partition("=")
        if name not in FILES or not path:
            if place >= len(FILES) or argument in ("-h", "--help"):
                sys.exit(f"Usage: {sys.argv[0]} {' '.join(f'[{name}]' for name in FILES)}")
            name, path = list(FILES)[place], argument
        FILES[name] = path


def path_of(name: str) -> str:
    path = FILES.get(name, name)
    if not Path(path).exists():
        raise FileNotFoundError(f"{path} is not in {Path.cwd()}. Put it there, or give its path as an argument.")
    return path


def files_matching(pattern: str) -> list[str]:
    """The files of the folder that FILES has for this pattern. Those in folders inside it count too."""
    folder = Path(path_of(pattern))
    script = Path(sys.argv[0]).resolve()
    inside = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file() and path.resolve() != script)
    names = sorted(
        p.as_posix() for p in inside if not any(part.startswith(".") or part == "outputs" for part in p.parts)
    )
    found = [name for name in names if fnmatchcase(name, pattern)]
    if not found:
        raise FileNotFoundError(f"No file in {folder.resolve()} matches {pattern}. Give the folder as an argument.")
    FILES.update({name: str(folder / name) for name in found})
    return found


def read_now(name: str, table: dict[str, Any], options: dict[str, Any]) -> Any:
    """Reads a table from the file as it is now. Raises ValueError if it is not laid out as it was."""
    table = as_it_is_now(name, table)
    frame = read_table(table, options)
    for column, kinds in {} if options else table["kinds"].items():
        if column not in frame:
            raise ValueError(f"{table['file']} has no column {column!r}. It has {list(frame.columns)}.")
        if kinds and frame[column].notna().any() and frame[column].dtype.kind not in kinds:
            raise ValueError(
                f"In {table['file']}, {column!r} no longer holds {'dates' if kinds == 'M' else 'numbers'}."
            )
    return frame


def as_it_is_now(name: str, table: dict[str, Any]) -> dict[str, Any]:
    """A table's reading instructions, with its file's path and with the rows to skip in that file."""
    table = table | {"file": path_of(name)}
    if "digest" in table:
        check_unchanged(name, table["digest"])
    if "start" not in table:
        return table
    rows, (place, header) = read_cells(table), table["header"]
    if header and [cell.strip() for row in rows[place : place + 1] for cell in row if cell.strip()] != header:
        raise ValueError(f"Row {place + 1} of {table['file']} is no longer the header {header}.")
    skipped = [
        n for n, row in enumerate(rows) if n < table["start"] or (n > place and shape_of(row) in table["not_data"])
    ]
    return table | {"options": table["options"] | {"skiprows": repr(skipped)}}


def shape_of(row: list[str]) -> str:
    """What tells a note or a row of totals from data: its first text without figures, and the place of that."""
    first = next(((place, cell.strip()) for place, cell in enumerate(row) if cell.strip()), None)
    return f"{first[0]}:{re.sub(r'[-0-9.,]+', '#', first[1])}" if first else ""


def check_unchanged(name: str, digest: str) -> None:
    if hashlib.sha256(Path(path_of(name)).read_bytes()).hexdigest() != digest:
        raise ValueError(f"Only ask can read a changed {name}. Use: ask rerun -f {path_of(name)}")


def items_of(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return list(map(list, value.items()))
    return list(value.to_dict("records") if hasattr(value, "columns") else value)


def results_by_item(items: list[Any], results: list[Any]) -> dict[Any, Any]:
    pairs = [(item, result) for item, result in zip(items, results, strict=True) if result is not None]
    return {item if isinstance(item, str | int | float) else str(item): result for item, result in pairs}


def earlier_result(what: str, value: Any) -> Any:
    print(f"Warning: {what} is not worked out again. This is its earlier result.", file=sys.stderr)
    return value


@contextmanager
def printed_value() -> Iterator[Callable[[], Any]]:
    """Gives a function for the value that the block printed."""

    def value() -> Any:
        with suppress(ValueError, SyntaxError):
            return ast.literal_eval(text.getvalue().strip())
        return text.getvalue().strip()

    text = io.StringIO()
    with redirect_stdout(text):
        yield value


def save_figures(code: str, saved: list[str]) -> None:
    import matplotlib.pyplot as plt

    for figure in map(plt.figure, plt.get_fignums()):
        finish_chart(figure, code)
        saved.append(f"figure-{len(saved) + 1}.png")
        figure.savefig(saved[-1], dpi=120, bbox_inches="tight")
    plt.close("all")
