#!/usr/bin/env python3
"""Runs `ask` from a clone. If its dependencies are missing, it first installs them into .venv beside this file.

This file must start under any Python 3, to be able to say which one it needs.
"""

import hashlib
import importlib.util
import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / "bin" / "python"
REQUIREMENTS = ROOT / "requirements.txt"
_OLDEST_PYTHON = (3, 11)


def has_dependencies() -> bool:
    """Whether this interpreter has each package that pyproject.toml names, in a version that is new enough."""
    import tomllib
    from importlib import metadata

    def numbers(version: str) -> "list[int]":
        return [int(part) for part in re.findall(r"\d+", version)]

    for requirement in tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["dependencies"]:
        name, _, oldest = requirement.partition(">=")
        try:
            if numbers(metadata.version(name)) < numbers(oldest):
                return False
        except metadata.PackageNotFoundError:
            return False
    return True


def set_up(requirements: Path = REQUIREMENTS) -> None:
    """Brings .venv up to date with a requirements file. Safe to interrupt, and to run twice at once."""
    _check_platform()
    import fcntl

    stamp = VENV / (requirements.name + ".installed")
    digest = hashlib.sha256(requirements.read_bytes()).hexdigest()
    with requirements.open("rb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if PYTHON.exists() and stamp.exists() and stamp.read_text() == digest:
            return
        print(
            f"Dependencies are missing; installing {requirements.name} into {VENV}. This happens once.", file=sys.stderr
        )
        if not (PYTHON.exists() and (VENV / "bin" / "pip").exists()):
            _make_venv()
        command = [
            str(PYTHON),
            "-m",
            "pip",
            "install",
            "--quiet",
            "--disable-pip-version-check",
            "-r",
            str(requirements),
        ]
        _call(command, "pip could not install the dependencies (see above). Check your network, and try again.")
        stamp.write_text(digest)


def _make_venv() -> None:
    if importlib.util.find_spec("ensurepip") is None:
        sys.exit("ask: this Python cannot make a virtual environment. On Debian or Ubuntu: apt install python3-venv")
    _call([sys.executable, "-m", "venv", "--clear", str(VENV)], f"Cannot make {VENV} (see above).")


def _call(command: "list[str]", failure: str) -> None:
    # Standard input and output belong to the question and its answer.
    if subprocess.call(command, stdin=subprocess.DEVNULL, stdout=sys.stderr) != 0:
        sys.exit(f"ask: {failure}")


def _check_platform() -> None:
    if sys.version_info < _OLDEST_PYTHON:
        sys.exit(f"ask: Python 3.11 or newer is needed, and this is {sys.version.split()[0]}.")
    if os.name == "nt":
        sys.exit("ask runs on Linux and macOS. On Windows, run it inside WSL.")


def main() -> None:
    _check_platform()
    if not has_dependencies():
        try:
            set_up()
        except KeyboardInterrupt:
            sys.exit(130)
        if Path(sys.prefix).resolve() != VENV.resolve():
            os.execv(PYTHON, [str(PYTHON), *sys.argv])
    sys.path[0] = str(ROOT / "src")
    from chatbot.ui.cli.main import main as run

    run()


if __name__ == "__main__":
    main()
