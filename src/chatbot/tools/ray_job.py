"""Submits a program that uses Ray itself. It is unsandboxed, so it needs approval and is never repaired."""

from chatbot.common.errors import NotApproved, TaskError
from chatbot.events import TaskOutput
from chatbot.models.attempt import Attempt, Outcome
from chatbot.runtime.sandbox.process import HeadAndTail
from chatbot.tools.base import RunContext

_RISK = "A Ray job runs outside the sandbox, with all that the cluster's nodes can reach."


class RayJob:
    def __init__(self, context: RunContext) -> None:
        self._context = context

    def run(self, attempt: Attempt) -> Outcome:
        context, task, log = self._context, attempt.task, HeadAndTail()
        outcome = Outcome(code=(code := task.final_code or ""))
        if not (context.settings.no_sandbox or self._is_approved(task.id, code)):
            raise NotApproved(f"{_RISK} It was not submitted; --no-sandbox agrees to that.")

        def show(text: str) -> None:
            log.add(text.encode(errors="replace"))
            context.emit(TaskOutput(task.id, text))

        context.tell(attempt, "running as a Ray job")
        files = {name: str(path) for name, path in context.file_set(attempt.needs).paths.items()}
        try:
            context.cluster.ask("job", on_text=show, code=code, files=files, seconds=context.settings.timeout)
        except TaskError as error:
            outcome.error = error
        outcome.stdout = log.text()
        outcome.result = None if outcome.error else outcome.stdout.strip().rpartition("\n")[2]
        return outcome

    def _is_approved(self, task_id: str, code: str) -> bool:
        user = self._context.user
        return user is not None and user.approve_script(task_id, code) and user.confirm(f"{_RISK} Submit it?")
