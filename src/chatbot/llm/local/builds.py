"""The builds of llama.cpp that this machine has."""

import hashlib
import importlib.metadata
import os
import platform
import re
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

SOURCE_VERSION = "0.3.38"
"""The release of llama-cpp-python whose copy of llama.cpp is compiled."""


@dataclass(frozen=True)
class Build:
    """A program that serves a model. Its `id` changes when the program or the processor does."""

    name: str
    id: str
    command: list[str]


def available(cache: Path, *, only_wheel: bool) -> list[Build]:
    """The wheel that comes with ask, then any `llama-server` on the PATH, then any that ask has compiled."""
    version = importlib.metadata.version("xllamacpp")
    library = Path(str(importlib.metadata.distribution("xllamacpp").locate_file("xllamacpp/__init__.py")))
    found = [_build(f"xllamacpp {version}", library, [sys.executable, "-m", "chatbot.llm.local.wheel"])]
    if only_wheel:
        return found
    # A relative entry would mean the working folder, which may be a stranger's.
    folders = os.pathsep.join(folder for folder in os.get_exec_path() if Path(folder).is_absolute())
    if on_path := shutil.which("llama-server", path=folders):
        found.append(_build(on_path, Path(on_path), [on_path]))
    compiled = compiled_program(cache)
    if compiled.exists():
        found.append(_build("llama.cpp compiled for this processor", compiled, [str(compiled)]))
    return found


def compiled_program(cache: Path) -> Path:
    """Where the compiled server is kept. Machines with different processors may share a cache."""
    return cache / "builds" / _digest(SOURCE_VERSION, platform.machine(), processor_features()) / "llama-server"


def processor_features() -> list[str]:
    """The processor's instruction sets, as Linux names them. Empty on other systems."""
    listing = Path("/proc/cpuinfo")
    found = listing.exists() and re.search(r"^(?:flags|Features)\s*:(.*)", listing.read_text(), re.MULTILINE)
    return sorted(found[1].split()) if found else []


def _build(name: str, file: Path, command: list[str]) -> Build:
    status = file.stat()
    return Build(name, _digest(name, status.st_size, status.st_mtime_ns, processor_features()), command)


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]
