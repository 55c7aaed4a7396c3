"""Whole commands, against `llm`, with a server that answers at once."""

import json
import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from benchmarks.speed.timing import median_seconds
from tests.support.model_server import ModelServer, plan


def timed(program, *arguments):
    command = [Path(sys.executable).with_name(program), *arguments]
    return median_seconds(lambda: subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=True))


def measure():
    with closing(ModelServer()) as server:
        server.on(None, "Hello.")
        server.on("plan", plan())
        Path("llm").mkdir()
        known = [{"model_id": "instant", "model_name": "instant", "api_base": server.base_url}]
        Path("llm/extra-openai-models.yaml").write_text(json.dumps(known))
        os.environ.update(
            OPENAI_BASE_URL=server.base_url, OPENAI_API_KEY="none", CHATBOT_MODEL="instant", LLM_USER_PATH="llm"
        )
        yield "a simple question", timed("ask", "Hello there"), "llm", timed("llm", "-m", "instant", "Hello there")
        theirs = timed("llm", "--help")
        yield "ask --help", timed("ask", "--help"), "llm --help", theirs
        yield "ask history", timed("ask", "history"), "llm --help", theirs
