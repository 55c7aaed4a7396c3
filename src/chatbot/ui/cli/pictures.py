"""Files that a run made: their paths as links, and plots as pictures where the terminal can show them."""

import base64
import os
from contextlib import suppress
from pathlib import Path

from rich.console import Console
from rich.style import Style

from chatbot.ui.cli import output

_LARGEST = 5_000_000
_CHUNK = 4096
_WIDEST = 70


def show_file(console: Console, path: Path) -> None:
    if not console.is_terminal:
        output.say(console, f"Saved {path}")
        return
    with suppress(OSError):
        if path.suffix.lower() == ".png" and path.stat().st_size <= _LARGEST:
            console.file.write(_picture(path.read_bytes(), min(console.width, _WIDEST)))
    line = output.text(f"Saved {path}", "green")
    line.stylize(Style(link=path.as_uri()), len("Saved "))
    console.print(line, soft_wrap=True)


def _picture(png: bytes, columns: int) -> str:
    """The escape codes that show a picture; empty if the terminal is not known to support them, or is a multiplexer."""
    term, program = os.environ.get("TERM", ""), os.environ.get("TERM_PROGRAM", "")
    data = base64.b64encode(png).decode()
    if "TMUX" in os.environ or term.startswith(("screen", "tmux")):
        return ""
    if term in ("xterm-kitty", "xterm-ghostty") or "KITTY_WINDOW_ID" in os.environ:
        chunks = [data[start : start + _CHUNK] for start in range(0, len(data), _CHUNK)]
        keys = [f"a=T,f=100,q=2,c={columns},", *[""] * (len(chunks) - 1)]
        more = [*[1] * (len(chunks) - 1), 0]
        return "".join(f"\x1b_G{k}m={m};{chunk}\x1b\\" for k, m, chunk in zip(keys, more, chunks, strict=False)) + "\n"
    if program in ("iTerm.app", "WezTerm") or os.environ.get("LC_TERMINAL") == "iTerm2":
        return f"\x1b]1337;File=inline=1;size={len(png)};width={columns}:{data}\a\n"
    return ""
