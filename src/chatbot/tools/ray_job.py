"""Submits a program that uses Ray itself. It is unsandboxed, so it needs approval and is never repaired."""

from chatbot.agent.context import RunContext
from chatbot.agent.environment import Environment
from chatbot.common.errors import TaskError
from chatbot.events import TaskOutput
from chatbot.models.attempt import Attempt, Outcome
from chatbot.models.evidence import EvidenceState
from chatbot.runtime.ray.jobs import check_size
from chatbot.runtime.sandbox.process import HeadAndTail

_RISK = "A Ray job runs outside the sandbox, with all that the cluster's nodes can reach."


class RayJob(Environment):
    def __init__(self, context: RunContext, attempt: Attempt) -> None:
        super().__init__(context, attempt)
        self.risk = "" if context.settings.no_sandbox else _RISK
        self._files = context.file_set(attempt.needs).paths

    def given(self) -> str:
        code = self.task.final_code or ""
        check_size(code, self._files)  # Before the user is asked to approve it.
        return code

    def finish(self, code: str) -> Outcome:
        context, log = self.context, HeadAndTail()

        def show(text: str) -> None:
            log.add(text.encode(errors="replace"))
            context.emit(TaskOutput(self.task.id, text))

        context.tell(self.attempt, "running as a Ray job")
        files = {name: str(path) for name, path in self._files.items()}
        try:
            context.cluster.ask("job", on_text=show, code=code, files=files, seconds=context.settings.timeout)
        except TaskError as error:
            return Outcome(error=error, stdout=log.text())
        last_line = log.text().strip().rpartition("\n")[2]
        return Outcome(result=last_line, stdout=log.text(), evidence=EvidenceState(uses=["unseen"], varies=True))
