"""Errors as JSON, for their way from a node to the agent, and from there to the driver."""

from typing import Any

from chatbot.common.errors import ChatbotError, ClusterLost, StoreError, TaskError, UsageError

_KINDS: dict[str, type[ChatbotError]] = {"usage": UsageError, "lost": ClusterLost, "store": StoreError}


def as_json(error: Exception) -> dict[str, str]:
    if isinstance(error, TaskError):
        return {"kind": error.kind, "label": error.label, "message": str(error), "detail": error.detail}
    if kind := next((kind for kind, error_type in _KINDS.items() if type(error) is error_type), None):
        return {"kind": kind, "message": str(error)}
    return as_json(TaskError("permanent", type(error).__name__, f"Ray failed: {error!r}"))


def check(reply: dict[str, Any]) -> None:
    """Raises the error that the reply holds, if any."""
    error = reply.get("error")
    if error is None:
        return
    if error["kind"] in _KINDS:
        raise _KINDS[error["kind"]](error["message"])
    raise TaskError(error["kind"], error["label"], error["message"], detail=error["detail"])
