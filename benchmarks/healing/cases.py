"""The broken scripts, and how their results are scored."""

import math
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Case:
    kind: str
    goal: str
    code: str
    right: object
    files: list

    @property
    def script(self):
        """As a user would have it: nothing but a comment says what it is for."""
        return f"# {self.goal}\n{self.code}"

    def is_right(self, task):
        """A value that is printed, even after a label, counts like one that is returned."""
        if isinstance(self.right, float) and isinstance(task.result, int | float):
            return math.isclose(task.result, self.right, abs_tol=1e-6)
        ending = rf"(?<![\w.-]){re.escape(str(self.right))}\Z"
        return task.result == self.right or (isinstance(task.result, str) and bool(re.search(ending, task.result)))


def load_cases(name, folder):
    """Writes the scripts' data files into the folder."""
    data = tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text(encoding="utf-8"))
    for file, text in data["files"].items():
        (folder / file).write_text(text, encoding="utf-8")
    return [Case(**case, files=[folder / f for f in data["files"] if f in case["code"]]) for case in data["cases"]]
