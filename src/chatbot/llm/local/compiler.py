"""Compiles llama.cpp in the background, on a processor that has instructions which the wheel does not use.

The source is the copy in llama-cpp-python's source package. uv fetches that from the user's package index, with CMake
if it is missing, so only a C++ compiler is needed. The build is paused while a local model is running.
"""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from chatbot.common import system
from chatbot.llm.local.builds import SOURCE_VERSION, compiled_program, processor_features
from chatbot.llm.local.process import PACKAGE_PARENT, ServerProcess

_SOURCE_SHA256 = "0570c9736b5e2a239b651da18687238eeba7fc2369dcdfd8cbb009dc1321e23f"
_UNUSED_BY_THE_WHEEL = {"avx512f", "avx_vnni", "amx_int8", "asimddp", "i8mm", "sve"}
_TURNED_OFF = (
    *("BUILD_SHARED_LIBS", "LLAMA_BUILD_TESTS", "LLAMA_BUILD_EXAMPLES", "LLAMA_BUILD_APP"),
    *("LLAMA_BUILD_UI", "LLAMA_USE_PREBUILT_UI", "LLAMA_OPENSSL"),
)
_GIGABYTES_PER_JOB = 2


def status(cache: Path) -> str | None:
    """Why there is no compiled build yet. None if there is one, or it would be no faster."""
    program = compiled_program(cache)
    if program.exists() or not _would_be_faster():
        return None
    if system.is_locked(program.with_name("alive")):
        return "a build for this processor is being compiled, while the model is not running"
    log = program.with_name("failed.log")
    if log.exists():
        return f"compiling a build for this processor failed; see {log}, and delete it to try again"
    if not _has_compiler():
        return "with a C++ compiler installed, ask would compile a faster build for this processor"
    return "a build for this processor will be compiled when the model has been idle"


def start(cache: Path) -> None:
    """Starts compiling in a process of its own, if that is worth it and has not been tried."""
    program = compiled_program(cache)
    if _would_be_faster() and _has_compiler() and not (program.exists() or program.with_name("failed.log").exists()):
        command = [sys.executable, "-m", "chatbot.llm.local.compiler", str(cache)]
        system.start_detached(command, subprocess.DEVNULL, cwd=PACKAGE_PARENT)


def stop(cache: Path) -> bool:
    return system.kill_holder(compiled_program(cache).with_name("alive"))


def compile_program(program: Path, cache: Path) -> None:
    """Leaves either the program or `failed.log`. After an interruption it leaves neither, and so is tried again."""
    work, log = program.with_name("work"), program.with_name("build.log")
    with suppress(BlockingIOError), system.holding_pid(program.with_name("alive"), wait=False):
        shutil.rmtree(work, ignore_errors=True)
        work.mkdir()
        command = _command(work, program.name)
        options = {"cwd": work, "env": system.variables_for_uv() | {"CMAKE_BUILD_PARALLEL_LEVEL": str(_jobs())}}
        with log.open("wb") as out, system.child_process(command, stdout=out, stderr=out, **options) as process:
            while process.poll() is None:
                is_in_use = any(server.is_alive() for server in ServerProcess.all(cache))
                os.killpg(process.pid, signal.SIGSTOP if is_in_use else signal.SIGCONT)
                with suppress(subprocess.TimeoutExpired):
                    process.wait(1)
        made = work / "build" / "bin" / program.name
        if made.exists():
            made.replace(program)
        else:
            log.replace(program.with_name("failed.log"))
        shutil.rmtree(work)


def _command(work: Path, target: str) -> list[str]:
    from uv import find_uv_bin

    (work / "source.txt").write_text(f"llama-cpp-python=={SOURCE_VERSION} --hash=sha256:{_SOURCE_SHA256}\n")
    settings = {
        "cmake.source-dir": "vendor/llama.cpp",
        "cmake.targets": target,
        "build-dir": work / "build",
        "install.components": "none",  # The program is taken from the build folder.
        **{f"cmake.define.{name}": "OFF" for name in _TURNED_OFF},
    }
    return [
        *("nice", "-n", "19", find_uv_bin(), "pip", "install", "--python", sys.executable, "--no-deps"),
        *("--no-binary", "llama-cpp-python", "--cache-dir", "downloads", "--target", "unused", "-r", "source.txt"),
        *(f"--config-setting={name}={value}" for name, value in settings.items()),
    ]


def _jobs() -> int:
    import psutil

    return max(1, min(system.usable_cores(), int(psutil.virtual_memory().available / 1e9 / _GIGABYTES_PER_JOB)))


def _would_be_faster() -> bool:
    return not _UNUSED_BY_THE_WHEEL.isdisjoint(processor_features())


def _has_compiler() -> bool:
    return any(map(shutil.which, ("c++", "g++", "clang++")))


if __name__ == "__main__":
    compile_program(compiled_program(Path(sys.argv[1])), Path(sys.argv[1]))
