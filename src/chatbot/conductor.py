"""Takes one run from wherever it stands to its end: plan and execute, replan if need be, answer.

Every step reads its starting point from the ledger, so a new run and a resumed one take the same path.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass

from chatbot.answer.composer import Answerer, Gap
from chatbot.cancellation import Cancellation
from chatbot.decomposition.planner import Brief, Planner, replan_reason
from chatbot.errors import ChatbotError, ModelError, PlanError, StoreError
from chatbot.events import Listener, Notice, PhaseChanged, RunEnded, RunStarted
from chatbot.executor import Executor
from chatbot.learning.learner import Learner
from chatbot.ledger import Ledger
from chatbot.models import Run, RunStatus, Task
from chatbot.readers.shelf import Shelf

log = logging.getLogger(__name__)


@dataclass
class Conductor:
    ledger: Ledger
    executor: Executor
    planner: Planner
    answerer: Answerer
    learner: Learner
    files: Shelf
    cancel: Cancellation
    emit: Listener
    most_replans: int

    def conduct(self) -> Run:
        """Returns the run however it ends, except that Ctrl-C is raised again once the run is stored."""
        self.ledger.reopen()
        self.ledger.commit()
        try:
            self.emit(RunStarted(self.ledger.report()))
            self._work()
        except ChatbotError as cause:
            return self._end(cause)
        except BaseException as error:
            self._end(None, "interrupted" if isinstance(error, KeyboardInterrupt) else "failed")
            raise
        return self._end(None)

    def _work(self) -> None:
        head = self.ledger.head
        self._execute()
        while head.question and head.answer is None:
            tasks = list(self.ledger.tasks.values())
            may_replan = head.origin == "model" and head.replans < self.most_replans
            if lost := [task for task in tasks if task.lost_its_model]:
                if (failure := lost[0].error_history[-1]).kind == "permanent":
                    raise ModelError(failure.kind, failure.type, failure.message)
                may_replan = False
            if may_replan and any(task.is_dead_letter for task in tasks):
                self._replan(None)
                continue
            self.emit(PhaseChanged("answering"))
            answer = self.answerer.answer(head.question, tasks, may_find_gap=may_replan)
            if isinstance(answer, Gap):
                self._replan(answer.text)
            else:
                head.answer, head.sources = answer.text, answer.sources

    def _replan(self, gap: str | None) -> None:
        head = self.ledger.head
        self.emit(
            Notice(f"The results lack {gap}; planning more." if gap else "A task failed; looking for another way.")
        )
        before = self._planned()
        head.replan_reason = replan_reason(list(self.ledger.tasks.values()), gap)
        head.replans += 1
        head.plan_complete = False
        self._execute()
        if self._planned() == before:
            head.replans = self.most_replans  # The same question would get the same reply.

    def _execute(self) -> None:
        head = self.ledger.head
        if head.plan_complete:
            self.emit(PhaseChanged("running"))
            self.executor.run()
            return
        self.emit(PhaseChanged("replanning" if head.replans else "planning"))
        replaceable = [task.id for task in self.ledger.with_status("dead", "blocked")] if head.replans else []
        question = head.question or ""
        lessons = self.learner.for_planning(question)
        brief = Brief(question, self.files, self._planned(), replaceable, head.replans, head.replan_reason, lessons)

        def plan(admit: Callable[[Task], None]) -> None:
            problems: list[str] = []
            try:
                self.planner.plan(brief, admit, problems.append)
            except PlanError:
                self.learner.plans_rejected(question, brief.round, problems, was_corrected=False)
                if not brief.round:  # After a failed replan, what has been done can still be answered from.
                    raise
            else:
                self.learner.plans_rejected(question, brief.round, problems, was_corrected=True)

        self.executor.run(plan)

    def _planned(self) -> list[Task]:
        return [
            Task(id=task.id, tool=task.tool, input=task.input, code=task.given_code, needs=task.needs)
            for task in self.ledger.tasks.values()
        ]

    def _end(self, cause: ChatbotError | None, status: RunStatus | None = None) -> Run:
        self.cancel.cancel()
        self.executor.wind_up()
        head, tasks = self.ledger.head, self.ledger.tasks.values()
        # A plan that the model could not write would be replayed from the stored replies, to the same end.
        was_stopped = status is not None or (cause is not None and not isinstance(cause, PlanError))
        head.resumable = was_stopped or any(task.lost_its_model for task in tasks)
        if status is None and cause is None and all(task.status == "succeeded" for task in tasks):
            status = "succeeded"
        head.status = status or ("partial" if self.ledger.with_status("succeeded") else "failed")
        head.error = str(cause) if cause else None
        try:
            self.ledger.commit()
        except StoreError as error:
            cause, head.error, head.resumable = error, str(error), True
            head.status = "partial" if head.status == "succeeded" else head.status
        log.info("Run %s is %s. %s", head.run_id, head.status, head.error or "")
        run = self.ledger.report()
        self.emit(RunEnded(run, cause))
        return run
