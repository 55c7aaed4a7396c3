"""The interface of a checkpoint store."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from chatbot.common.errors import UsageError
from chatbot.models.state import ModelCall, RunHead, TaskState


class CheckpointStore(Protocol):
    """Safe to share between threads and processes. Every method raises StoreError if the store fails."""

    def describe(self) -> str:
        """Checks the store, and says what and where it is."""

    def claim(self, run_id: str) -> AbstractContextManager[None]:
        """Holds a run for this caller alone, until the block or the process ends. Raises RunBusy if it is held."""

    def is_claimed(self, run_id: str) -> bool: ...

    def save(self, head: RunHead, tasks: Sequence[TaskState], *, keeps_head: bool = False) -> None:
        """Stores these tasks and, unless `keeps_head`, the head, in one transaction. The run must be claimed."""

    def load(self, run_id: str) -> tuple[RunHead, list[TaskState]] | None: ...

    def heads(self) -> Iterable[RunHead]:
        """All runs, newest first."""

    def runs_with_dead_letters(self) -> list[str]:
        """The ids of the runs that have dead letters, newest first."""

    def add_call(self, run_id: str, call: ModelCall) -> None: ...

    def calls(self, run_id: str) -> list[ModelCall]: ...

    def keep_files(self, run_id: str, folder: Path, paths: Iterable[str]) -> None:
        """Stores files from the run's folder, so that they are available wherever the run is."""

    def restore_files(self, run_id: str, folder: Path) -> None:
        """Copies the run's stored files into its folder, where they are missing."""

    def delete(self, run_id: str) -> None: ...

    def close(self) -> None: ...


class RunBusy(UsageError):
    def __init__(self, run_id: str) -> None:
        super().__init__(f"Run {run_id} is being run by another process. Wait for it, or stop it first.")
