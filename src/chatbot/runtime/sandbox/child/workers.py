"""Lets a script's worker processes run in either of Linux's sandboxes."""

from typing import Any

from . import hooks, shared_memory


def prepare() -> None:
    shared_memory.install()
    hooks.when_imported("multiprocessing.context", _fork_by_default)
    hooks.when_imported("threadpoolctl", _do_without_proc)


def _fork_by_default(context: Any) -> None:
    """From Python 3.14, workers come from a fork server, which needs a socket and cannot import the script."""
    context._default_context._default_context = context._concrete_contexts["fork"]


def _do_without_proc(threadpoolctl: Any) -> None:
    """Under Landlock, only the first process may read its /proc/self. scikit-learn's helper has another way."""
    threadpoolctl._HAS_PROCFS = False
