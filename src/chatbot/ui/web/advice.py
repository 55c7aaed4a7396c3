"""Notes and errors tell a terminal's user which flag to pass. The page has a control for each, and names that."""

import re

from chatbot.models.state import READING_OPTIONS

_CHOICES = {
    "--date-order dmy": "“Day first”",
    "--date-order mdy": "“Month first”",
    "--decimal comma": "“Decimal comma”",
    "--decimal point": "“Decimal point”",
    "--encoding NAME": "another encoding",
    "--header-row 0": "“No header”",
}
_ADVICE = {f"pass {flag}": f"choose {choice}" for flag, choice in _CHOICES.items()} | {
    r"pass --header-row (\d+)": r"choose “Header in row \1”",
    "pass --accept-changes": "run it again with “Accept changes in the data”",
    "Pass --with-model": "Run it again with “Use the model”",
    "--with-model runs it too": "“Use the model” runs it too",
    "Give the file to use with -f": "Choose a file in its place",
    "Give it as -f NAME=.*?, with one of": "Choose one of",
    "pass --allow-network": "start ask serve with --allow-network",
}
"""Patterns, and what takes their place."""


def without_flags(text: str) -> str:
    for pattern, words in _ADVICE.items():
        text = re.sub(pattern, words, text)
    return text


def doubted_settings(*texts: str) -> list[str]:
    """The settings for reading files that these texts advise changing."""
    whole = "\n".join(texts)
    return [setting for setting in READING_OPTIONS if f"pass --{setting.replace('_', '-')} " in whole]
