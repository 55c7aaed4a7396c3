"""Programs that use Ray themselves, submitted as Ray jobs."""

import asyncio
import secrets
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from chatbot.common import system
from chatbot.common.errors import TaskError
from chatbot.common.text import one_line

_PROGRAM = "ask_job.py"
_LOOK_EVERY = 0.3
_LARGEST_UPLOAD = 100 * 2**20
"""What the dashboard takes in one request."""
_ZIP_ENTRY, _ZIP_END = 76, 22
"""The bytes that a ZIP file adds for each file, beside its name twice, and once at its end."""


def check_size(code: str, files: Mapping[str, Path]) -> None:
    """Raises TaskError if the dashboard would refuse the job. Ray sends its files as one ZIP file, uncompressed."""
    sizes = {name: path.stat().st_size for name, path in files.items()} | {_PROGRAM: len(code.encode())}
    total = _ZIP_END + sum(length + _ZIP_ENTRY + 2 * len(name.encode()) for name, length in sizes.items())
    if total >= _LARGEST_UPLOAD:
        raise TaskError(
            "permanent",
            "JobTooLarge",
            f"The job's files come to {total / 2**20:,.1f} MiB, and Ray's dashboard takes less than "
            f"{_LARGEST_UPLOAD // 2**20} MiB. The largest is {max(sizes, key=sizes.__getitem__)}. "
            "Attach fewer, or have the program read them from storage that the cluster can reach.",
        )


class Jobs:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._running: dict[str, Any] = {}

    def run(self, dashboard: str, code: str, files: dict[str, str], seconds: float, say: Callable[[str], None]) -> None:
        """Submits a job, and passes its log to `say` as it comes. Raises TaskError unless it succeeds."""
        from ray.job_submission import JobStatus, JobSubmissionClient

        name = f"ask-{secrets.token_hex(6)}"
        for target, source in files.items():
            copy = self._folder / name / target
            copy.parent.mkdir(parents=True, exist_ok=True)
            system.link_or_copy(Path(source), copy)
        system.write_atomically(self._folder / name / _PROGRAM, code.encode())
        try:
            client = self._running[name] = JobSubmissionClient(dashboard)
            working = {"working_dir": str(self._folder / name)}
            client.submit_job(entrypoint=f"python -u {_PROGRAM}", submission_id=name, runtime_env=working)
            info = _follow(client, name, time.monotonic() + seconds, say)
        except (OSError, RuntimeError) as error:
            message = f"The job cannot be run through {dashboard}: {one_line(str(error), 400)}"
            raise TaskError("permanent", "JobRefused", message) from error
        finally:
            self._stop(name)
        if not info.status.is_terminal():
            raise TaskError("permanent", "Timeout", f"The job ran past the time limit of {seconds:g} s (--timeout).")
        if info.status != JobStatus.SUCCEEDED:
            reason = one_line((info.message or "").strip().rpartition("\n")[2], 400)
            raise TaskError("permanent", "JobFailed", f"The job {info.status.value.lower()}: {reason}")

    def stop(self) -> None:
        for name in list(self._running):
            self._stop(name)

    def _stop(self, name: str) -> None:
        with suppress(Exception):
            self._running.pop(name).stop_job(name)


def _follow(client: Any, name: str, deadline: float, say: Callable[[str], None]) -> Any:
    async def tail() -> None:
        async for text in client.tail_job_logs(name):
            say(text)

    with suppress(TimeoutError):
        asyncio.run(asyncio.wait_for(tail(), deadline - time.monotonic()))
    while not (info := client.get_job_info(name)).status.is_terminal() and time.monotonic() < deadline:
        time.sleep(_LOOK_EVERY)
    return info
