"""What benchmarks on a real model share."""

import json
from pathlib import Path

from chatbot.common.config import load_settings
from chatbot.decomposition.planner import passes_trial
from chatbot.llm.choose import open_model


def open_real_model():
    """The model that the settings name; with none, the local one."""
    return open_model(load_settings({}), lambda event: None, None, passes_trial)


def cache_without_packages(folder):
    """A cache that shares the user's models and their server, and has no packages yet."""
    folder.mkdir(parents=True)
    for name in ("models", "local"):
        (shared := load_settings({}).cache / name).mkdir(parents=True, exist_ok=True)
        (folder / name).symlink_to(shared)
    return folder


class Journal:
    """Results by name in a JSON Lines file, so that a benchmark can be stopped and continued."""

    def __init__(self, path):
        self._path = Path(path)
        lines = self._path.read_text().splitlines() if self._path.exists() else []
        self.results = {entry["name"]: entry for entry in map(json.loads, lines)}

    def add(self, name, **result):
        self.results[name] = entry = {"name": name, **result}
        with self._path.open("a") as file:
            print(json.dumps(entry), file=file)
