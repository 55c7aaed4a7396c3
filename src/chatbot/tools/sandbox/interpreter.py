"""The Python installation that both ask's environment and the tasks' are made from."""

import sys
from pathlib import Path

BASE = Path(getattr(sys, "_base_executable", sys.executable)).resolve()


def base_folders() -> list[Path]:
    """What the interpreter needs to start. Not its whole prefix, which may be /usr or a home folder."""
    prefixes = dict.fromkeys([Path(sys.base_prefix), Path(sys.base_prefix).resolve(), BASE.parents[1]])
    parts = ("bin", "lib", "lib64", "share/zoneinfo", "ssl", "Python", "Resources")
    return [prefix / part for prefix in prefixes for part in parts]
