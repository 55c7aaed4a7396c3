"""Whole commands, against `llm`, with the same server."""

import json
import os
import pty
import statistics
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

from benchmarks.speed.timing import TIMES, median_seconds
from tests.support.model_server import ModelServer

GREETING = "Welcome! " + "What shall we look into today? " * 8
SECONDS_TO_BEGIN, SECONDS_PER_TOKEN = 0.5, 0.02


def command(program, *arguments):
    return [Path(sys.executable).with_name(program), *arguments]


def timed(*words):
    options = {"stdin": subprocess.DEVNULL, "capture_output": True, "check": True}
    return median_seconds(lambda: subprocess.run(command(*words), **options))


def seconds_to_first_word(*words):
    """On a terminal."""
    spans = []
    for _ in range(TIMES):
        (screen, terminal), shown, began = pty.openpty(), b"", time.perf_counter()
        with subprocess.Popen(command(*words), stdin=terminal, stdout=terminal, stderr=terminal):
            while GREETING.split()[0].encode() not in shown:
                shown += os.read(screen, 4096)
            spans.append(time.perf_counter() - began)
            os.close(terminal)
            drain(screen)
    return statistics.median(spans)


def drain(screen):
    with os.fdopen(screen, "rb") as rest, suppress(OSError):  # Linux ends a terminal with an error.
        rest.read()


def at_a_models_pace(text):
    time.sleep(SECONDS_TO_BEGIN)
    for start in range(0, len(text), 4):
        time.sleep(SECONDS_PER_TOKEN)
        yield text[start : start + 4]


def measure():
    as_a_plan = json.dumps({"tasks": [], "continue": False, "answer": GREETING})
    ours, theirs = ("ask", "Hello there"), ("llm", "-m", "scripted", "Hello there")
    with closing(ModelServer()) as server:
        Path("llm").mkdir()
        known = [{"model_id": "scripted", "model_name": "scripted", "api_base": server.base_url}]
        Path("llm/extra-openai-models.yaml").write_text(json.dumps(known))
        os.environ.update(OPENAI_BASE_URL=server.base_url, OPENAI_API_KEY="none", CHATBOT_MODEL="scripted")
        os.environ.update(LLM_USER_PATH="llm", TERM="xterm")
        server.on(None, GREETING)
        server.on("plan", as_a_plan)
        yield "a greeting", timed(*ours), "llm", timed(*theirs)
        server.on(None, lambda asked: at_a_models_pace(GREETING))
        server.on("plan", lambda asked: at_a_models_pace(as_a_plan))
        yield "its first word", seconds_to_first_word(*ours), "llm", seconds_to_first_word(*theirs)
    usage = timed("llm", "--help")
    yield "ask --help", timed("ask", "--help"), "llm --help", usage
    yield "ask history", timed("ask", "history"), "llm --help", usage
