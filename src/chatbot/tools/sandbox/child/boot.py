"""Loads this folder as a package, without the folders above it, which the sandbox hides."""

import importlib
import sys
import types
from pathlib import Path

if __name__ == "__main__":
    package = sys.modules["_ask"] = types.ModuleType("_ask")
    package.__path__ = [str(Path(__file__).parent)]
    importlib.import_module("_ask.runtime").main(
        Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3] == "fork", sys.argv[4:]
    )
