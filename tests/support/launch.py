"""Runs `ask` without the developer's own .env, which lies beside ask.py."""

import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).parents[2] / "src")
    from chatbot import config
    from chatbot.cli.main import main

    config._CHECKOUT = Path("/nonexistent")
    main()
