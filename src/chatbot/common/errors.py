"""Every error that the product raises on purpose. Each message is one line that names the cause and the remedy."""

import shlex
import sys
from typing import Literal

NOT_IN_DATA = "NotInData"
"""The label of a task's failure when the data lacks what the task asks for."""
KEPT_BY_USER = "KeptByUser"
"""The label of a task's failure when the user chose not to have a file replaced."""
FailureKind = Literal["transient", "repairable", "permanent"]


class ChatbotError(Exception):
    """The base of all expected errors."""


class UsageError(ChatbotError):
    """Bad usage, settings or input."""


class Halt(ChatbotError):
    """The run must stop, through no fault of any task. It can be resumed."""


class StoreError(Halt):
    """The checkpoint store or the run's folder cannot be read or written."""


class StoreTooNew(StoreError):
    def __init__(self, where: object, found: int, known: int) -> None:
        super().__init__(
            f"The store at {where} has format {found}, and this version of ask reads up to {known}. "
            "It was left as it is; upgrade ask."
        )


class ClusterLost(Halt):
    """The whole Ray cluster is gone, rather than one of its nodes."""


class BudgetReached(Halt):
    """The run has used one of its limits."""


class NotApproved(Halt):
    """The user said no to a plan or a script."""


class Cancelled(Exception):
    """Raised in a worker whose run has already stopped."""


class Deferred(Exception):
    """The work was not tried, because its server has asked for a pause. It costs no attempt."""

    def __init__(self, seconds: float) -> None:
        super().__init__(f"waiting {seconds:.0f} s for a rate limit")
        self.seconds = seconds


class TaskError(ChatbotError):
    """One attempt at something failed; `kind` decides what happens next."""

    def __init__(
        self, kind: FailureKind, label: str, message: str, *, detail: str = "", retry_after: float | None = None
    ) -> None:
        super().__init__(message)
        self.kind: FailureKind = kind
        self.label = label
        self.detail = detail
        self.retry_after = retry_after


class ModelError(TaskError):
    """The model's server failed, which says nothing about the task that called it."""


class ModelSettingError(ModelError, UsageError):
    """The server refuses the key or does not know the model."""

    def __init__(self, label: str, message: str) -> None:
        super().__init__("permanent", label, message)


class ReplyCut(TaskError):
    """The reply ran into the length limit; `text` is the part that came."""

    def __init__(self, text: str) -> None:
        super().__init__("repairable", "ReplyCut", "The model's reply ran into the length limit; it must be shorter.")
        self.text = text


class PlanError(ChatbotError):
    """A plan is not a valid graph of tasks."""


class AnswerError(ChatbotError):
    """The model wrote no answer that fits the schema."""


def lacking_extra(what: str, extra: str) -> str:
    """The message for a missing optional dependency. Its install command names the running interpreter."""
    return (
        f"{what} needs the {extra} extra. In the clone, run: {shlex.quote(sys.executable)} -m pip install '.[{extra}]'"
    )
