"""When llama.cpp is compiled. A shell script stands in for the compilation, which takes minutes."""

import os
import threading

import psutil
import pytest

from chatbot.common import system
from chatbot.llm.local import builds, compiler
from tests.support.processes import wait_until

MAKE = "mkdir -p build/bin && : >build/bin/llama-server"


@pytest.fixture
def started(monkeypatch):
    commands = []
    monkeypatch.setattr(compiler, "processor_features", lambda: ["avx2", "avx512f"])
    monkeypatch.setattr(compiler, "_has_compiler", lambda: True)
    monkeypatch.setattr(system, "start_detached", lambda command, *rest, **options: commands.append(command))
    return commands


def compile_with(script, cache, monkeypatch):
    monkeypatch.setattr(compiler, "_command", lambda work, target: ["sh", "-c", script])
    compiler.compile_program(builds.compiled_program(cache), cache)


def test_nothing_is_compiled_where_the_wheel_uses_the_whole_processor(started, tmp_path, monkeypatch):
    monkeypatch.setattr(compiler, "processor_features", lambda: ["avx2", "fma"])
    compiler.start(tmp_path)
    assert (started, compiler.status(tmp_path)) == ([], None)


def test_a_compiled_build_is_offered_and_not_compiled_again(started, tmp_path, monkeypatch):
    compiler.start(tmp_path)
    compile_with(MAKE, tmp_path, monkeypatch)
    compiler.start(tmp_path)
    assert len(started) == 1 and compiler.status(tmp_path) is None
    assert builds.available(tmp_path, only_wheel=False)[-1].command == [str(builds.compiled_program(tmp_path))]


def test_a_failure_is_reported_and_not_repeated(started, tmp_path, monkeypatch):
    compile_with("echo no such header; exit 1", tmp_path, monkeypatch)
    compiler.start(tmp_path)
    log = builds.compiled_program(tmp_path).with_name("failed.log")
    assert started == [] and str(log) in compiler.status(tmp_path) and log.read_text() == "no such header\n"


def test_compiling_pauses_while_a_model_runs(started, tmp_path, monkeypatch):
    # The shell starts no command as it waits: stopped in the middle of starting one, it would not show as stopped.
    os.mkfifo(tmp_path / "go")
    script = f"read line <'{tmp_path}/go'; {MAKE}"
    compiling = threading.Thread(target=compile_with, args=(script, tmp_path, monkeypatch), daemon=True)
    with system.locked(tmp_path / "local" / "model" / "alive"):
        compiling.start()
        wait_until(lambda: any(child.status() == psutil.STATUS_STOPPED for child in psutil.Process().children()))
        assert "being compiled" in compiler.status(tmp_path)
    (tmp_path / "go").write_text("\n")
    compiling.join()
    assert builds.compiled_program(tmp_path).exists()
