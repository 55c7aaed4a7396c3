"""Summarizes fixes with the model, in a background process, once the run is over.

The model sees only masked code, so no text from a page or a file can reach a lesson through it.
"""

import json
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path
from typing import IO, cast

from pydantic import SecretStr

from chatbot.common import system
from chatbot.common.config import Settings
from chatbot.common.errors import ReplyCut
from chatbot.common.text import one_line
from chatbot.llm import prompts
from chatbot.llm.base import Request
from chatbot.llm.choose import open_cheap_model, open_model
from chatbot.tools.lessons.schema import open_database
from chatbot.tools.lessons.store import Lessons

_LONGEST_ADVICE = 200


def start(settings: Settings) -> None:
    """Starts the background process. A run with a budget starts none, since its calls would not be counted."""
    if any(limit is not None for limit in (settings.max_calls, settings.max_tokens, settings.max_cost)):
        return
    message = json.dumps(
        dict(settings) | {"db": None}, default=lambda v: v.get_secret_value() if isinstance(v, SecretStr) else str(v)
    )
    begin = f"import sys; sys.path[0] = sys.argv[1]; from {__name__} import main; main()"
    with suppress(OSError):
        command = [sys.executable, "-c", begin, str(Path(__file__).parents[3])]
        process = system.start_detached(command, subprocess.DEVNULL, stdin=subprocess.PIPE)
        with cast(IO[bytes], process.stdin) as pipe:  # Through a pipe, since the settings hold keys.
            pipe.write(message.encode())


def main() -> None:
    settings = Settings.model_validate_json(sys.stdin.read())
    open_llm = open_cheap_model if "summaries" in settings.cheap_roles and settings.cheap_model else open_model
    llm = open_llm(settings, lambda event: None, None, lambda llm: True)
    assert llm
    with closing(open_database(settings.home)) as database:
        lessons = Lessons(database)
        for lesson_id, scripts in lessons.unworded():
            advice = None
            with suppress(ReplyCut):
                reply = llm.complete(Request("lesson", prompts.load("lesson").messages(scripts), stop="\n"))
                advice = one_line(reply.text.strip().partition("\n")[0], _LONGEST_ADVICE)
            lessons.word(lesson_id, advice or None)
