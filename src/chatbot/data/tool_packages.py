"""Installs packages that only some files need, such as those of OCR. They run in processes of their own."""

import subprocess
import sys
from pathlib import Path

from uv import find_uv_bin

from chatbot.common import system
from chatbot.common.redaction import redact
from chatbot.common.text import one_line

_SECONDS_TO_INSTALL = 1800


def install(target: Path, *arguments: str) -> None:
    """Installs wheels into a folder. Raises SubprocessError."""
    options = ["--compile-bytecode", "--python", sys.executable, "--target", ".", "--only-binary", ":all:"]
    run([find_uv_bin(), "--no-cache", "--quiet", "pip", "install", *options, *arguments], target, _SECONDS_TO_INSTALL)


def run(command: list[str], folder: Path, seconds: float) -> None:
    subprocess.run(
        command, cwd=folder, env=variables(), stdin=subprocess.DEVNULL, capture_output=True, timeout=seconds, check=True
    )


def variables() -> dict[str, str]:
    """ONNX Runtime reports to its makers unless it is told not to."""
    return system.variables_for_uv() | {"ORT_DISABLE_TELEMETRY": "1"}


def reason_for(error: subprocess.SubprocessError) -> str:
    said = (getattr(error, "stderr", None) or b"it was stopped").decode(errors="replace").strip()
    return one_line(redact(said.splitlines()[-1]), 200)
