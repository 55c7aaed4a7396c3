"""`input()`, for a script whose user can be asked. The host passes a socket for that."""

import builtins
import json
import os
import sys


def connect() -> None:
    descriptor = os.environ.pop("ASK_DIALOGUE", None)
    if descriptor is None:
        return
    replies = os.fdopen(int(descriptor), "rb")

    def ask(prompt: object = "") -> str:
        sys.audit("builtins.input", prompt)
        os.write(replies.fileno(), b"?" + str(prompt)[:2000].encode(errors="replace"))
        line = json.loads(replies.readline() or "null")
        if not isinstance(line, str):
            raise EOFError("EOF when reading a line")
        return line

    builtins.input = ask
