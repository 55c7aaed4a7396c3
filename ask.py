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
    """Whether this interpreter has each package that pyproject.toml names, in a version that it allows."""
    import tomllib
    from importlib import metadata

    def numbers(version: str) -> "list[int]":
        return [int(part) for part in re.findall(r"\d+", version)]

    for requirement in tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["dependencies"]:
        name, _, bounds = requirement.partition(">=")
        oldest, _, too_new = bounds.partition(",<")
        try:
            version = numbers(metadata.version(name))
        except metadata.PackageNotFoundError:
            return False
        if version < numbers(oldest) or (too_new and version >= numbers(too_new)):
            return False
    return True


def set_up(requirements: Path = REQUIREMENTS) -> None:
    """Brings .venv up to date with a requirements file. Safe to interrupt, and to run twice at once."""
    _check_platform()
    import fcntl

    # The file for development holds every line of the users' file, so installing it installs both.
    stamps = {
        VENV / (file.name + ".installed"): hashlib.sha256(file.read_bytes()).hexdigest()
        for file in (requirements, REQUIREMENTS)
    }
    with REQUIREMENTS.open("rb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if PYTHON.exists() and all(stamp.exists() and stamp.read_text() == digest for stamp, digest in stamps.items()):
            return
        print(f"Installing {requirements.name} into {VENV}. This happens once.", file=sys.stderr)
        if not (PYTHON.exists() and (VENV / "bin" / "pip").exists()):
            _make_venv()
        _install(requirements)
        for stamp, digest in stamps.items():
            stamp.write_text(digest)


def _install(requirements: Path) -> None:
    """Installs with uv, which takes a fifth of pip's time; or with pip, if only pip can reach the user's index."""
    pip = [str(PYTHON), "-m", "pip", "--disable-pip-version-check"]
    failure = "pip could not install the dependencies (see above). Check your network, and try again."
    uv = next(line.split()[0] for line in requirements.read_text().splitlines() if line.startswith("uv=="))
    _call([*pip, "install", "--quiet", uv], failure)
    settings = subprocess.run([*pip, "config", "list"], stdin=subprocess.DEVNULL, capture_output=True, text=True).stdout
    index = re.search(r"^\S+\.index-url='(.+)'$", settings, re.MULTILINE)  # That of the environment is listed first.
    variables = {**({"UV_DEFAULT_INDEX": index[1]} if index else {}), **os.environ}
    command = [str(VENV / "bin" / "uv"), "pip", "install", "--python", str(PYTHON), "-r", str(requirements)]
    if subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, env=variables).returncode != 0:
        _call([*pip, "install", "--quiet", "-r", str(requirements)], failure)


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
