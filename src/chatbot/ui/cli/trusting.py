"""Asks the user to trust the working folder's `.env`."""

from pathlib import Path

from chatbot.common import trust
from chatbot.common.config import read_env_file, shown_settings
from chatbot.common.errors import UsageError
from chatbot.common.text import one_line
from chatbot.ui.cli import output
from chatbot.ui.cli.user import has_user, read_line


def ask_for_trust(refusal: trust.UntrustedFolder) -> bool:
    """Shows the file's settings, and trusts that content if the user agrees. Returns whether they did."""
    if not has_user():
        return False
    lines = [refusal.problem, "", *_as_lines(refusal.text), ""]
    output.console(stderr=True).print(output.text("\n".join(lines)))
    if (read_line("Trust this file, until it changes? [y/N] ") or "").strip().lower() not in ("y", "yes"):
        return False
    trust.grant(refusal.path, refusal.text)
    return True


def set_trust(*, is_trusted: bool, as_json: bool) -> int:
    path = Path.cwd() / ".env"
    if not is_trusted:
        trust.revoke(path)
        lines = [f"{path} is not trusted."]
    elif text := read_env_file(path):
        trust.grant(path, text)
        lines = [f"{path} is trusted until it changes. It sets:", *_as_lines(text)]
    else:
        raise UsageError("This folder has no .env to trust.")
    return output.report({"file": str(path), "trusted": is_trusted}, lambda _: lines, as_json)


def _as_lines(text: str) -> list[str]:
    return [f"  {one_line(setting, 1000)}" for setting in shown_settings(text)]
