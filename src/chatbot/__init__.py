"""ask: a question becomes a graph of tasks, which run in parallel, heal, and survive a crash.

The public interface is the names below, and the modules `events` and `notebook`. All else is internal, and may change.
"""

import importlib
import logging
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from chatbot.api.chatbot import Chatbot
    from chatbot.api.conversation import Conversation
    from chatbot.common.errors import ChatbotError, UsageError
    from chatbot.models import Plan, Run, Task, TaskRun

__version__ = "0.1.0"
__all__ = ["Chatbot", "ChatbotError", "Conversation", "Plan", "Run", "Task", "TaskRun", "UsageError"]
_MODULES = {
    "Chatbot": "api.chatbot",
    "Conversation": "api.conversation",
    "ChatbotError": "common.errors",
    "UsageError": "common.errors",
}

logging.getLogger(__name__).addHandler(logging.NullHandler())


def __getattr__(name: str) -> Any:
    """Loads on first use, so that `ask --help` does not wait for the engine."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES.get(name, 'models')}"), name)
