"""The retry policy. No lower layer retries a failure."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from chatbot.common.errors import Deferred, ModelError, TaskError
from chatbot.events import Listener, Notice

T = TypeVar("T")
_LONGEST_BACKOFF = 30.0


@dataclass(frozen=True)
class RetryPolicy:
    """How often, and how soon, failed work is tried again."""

    retries: int
    backoff: float

    def delay(self, error: TaskError, retries_used: int) -> float | None:
        """Seconds until the next attempt, or None if there is none.

        Failures of the model's server are counted separately from the task's own, and get twice as many retries. The
        two counts add up; they never multiply.
        """
        allowed = self.retries * 2 if isinstance(error, ModelError) else self.retries
        if error.kind == "permanent" or retries_used >= allowed:
            return None
        if error.kind == "repairable":
            return 0.0
        ceiling = min(self.backoff * 2.0**retries_used, _LONGEST_BACKOFF)
        return max(error.retry_after or 0.0, random.uniform(ceiling / 4, ceiling))

    def call(self, action: Callable[[], T], sleep: Callable[[float], None], emit: Listener) -> T:
        """Retries a model call that belongs to no task (the plan, the answer), and so holds no worker."""
        retries_used = 0
        while True:
            try:
                return action()
            except Deferred as pause:
                sleep(pause.seconds)
            except ModelError as error:
                seconds = self.delay(error, retries_used)
                if seconds is None:
                    raise
                emit(Notice(f"{error} Trying again in {seconds:.1f} s."))
                retries_used += 1
                sleep(seconds)
