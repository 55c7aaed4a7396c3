"""A first question in a fresh clone with empty caches, beside a plain download of the same model.

Usage: python -m benchmarks.first_question [COMMIT]
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from huggingface_hub import get_session, hf_hub_url

from chatbot.llm.local import catalog
from tests.support.processes import ROOT

QUESTION = "Calculate the Fibonacci sequence up to 100 and plot the values."


def ask_in_a_clone(folder, commit):
    """Prints each line with its time. Returns the seconds in all."""
    subprocess.run(["git", "clone", "--quiet", ROOT, folder / "clone"], check=True)
    subprocess.run(["git", "checkout", "--quiet", commit], cwd=folder / "clone", check=True)
    places = {name: str(folder / name) for name in ("CHATBOT_HOME", "CHATBOT_CACHE", "PIP_CACHE_DIR", "UV_CACHE_DIR")}
    env = {name: value for name, value in os.environ.items() if not name.startswith(("CHATBOT_", "OPENAI_", "PYTHON"))}
    options = {"cwd": folder / "clone", "env": env | places | {"CHATBOT_WEB": "off"}, "stdin": subprocess.DEVNULL}
    bare_python, began = Path(sys.base_prefix, "bin", "python3"), time.monotonic()
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen([bare_python, "ask.py", QUESTION], **options, **output) as process:
        for line in process.stdout:
            print(f"{time.monotonic() - began:6.1f} {line}", end="")
    seconds = time.monotonic() - began
    subprocess.run([bare_python, "ask.py", "stop"], **options, check=True)
    return seconds


def plain_download(model, folder):
    began = time.monotonic()
    for name in model.files:
        url = hf_hub_url(model.repository, name)
        with get_session().stream("GET", url, follow_redirects=True) as reply, (folder / name).open("wb") as file:
            file.writelines(reply.iter_bytes())
    return time.monotonic() - began


def main():
    with tempfile.TemporaryDirectory() as name:
        whole = ask_in_a_clone(folder := Path(name), "".join(sys.argv[1:]) or "HEAD")
        model = catalog.find((folder / "CHATBOT_CACHE" / "models" / "default").read_text())
        shutil.rmtree(folder / "CHATBOT_CACHE")
        download = plain_download(model, folder)
    print(f"{whole:.0f} s in all; a plain download takes {download:.0f} s, which leaves {whole - download:.0f} s")


if __name__ == "__main__":
    main()
