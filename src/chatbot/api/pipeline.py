"""Takes a run from its stored state to its end: plan and execute, replan if needed, check, answer.

Every step starts from the stored state, so a new run and a resumed one take the same path.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass

from chatbot.agent.history import ChatHistory
from chatbot.agent.lessons.learner import Learner
from chatbot.answer.composer import Composer
from chatbot.answer.gaps import Gap
from chatbot.answer.rerun import without_model
from chatbot.answer.script_sources import with_script_sources
from chatbot.answer.work import Answer
from chatbot.api.checks import Checker
from chatbot.api.disputes import Arbiter
from chatbot.common.cancellation import Cancellation
from chatbot.common.errors import AnswerError, Cancelled, ChatbotError, ModelError, NotApproved, PlanError, StoreError
from chatbot.data.file_set import FileSet
from chatbot.decomposition.planner import Planner
from chatbot.decomposition.request import PlanRequest
from chatbot.events import Listener, Notice, PhaseChanged, RunEnded
from chatbot.executor.run_state import RunState
from chatbot.executor.scheduler import Planning, Scheduler
from chatbot.llm.roles import Roles
from chatbot.llm.wrappers import NEEDS_MODEL
from chatbot.models import Answered, Plan, Run, RunStatus, Task
from chatbot.models.state import TaskState
from chatbot.verify import agreement, verdict

log = logging.getLogger(__name__)


@dataclass
class Pipeline:
    run_state: RunState
    scheduler: Scheduler
    planner: Planner
    checker: Checker
    arbiter: Arbiter
    composer: Composer
    roles: Roles
    learner: Learner
    files: Callable[[], FileSet]
    history: ChatHistory
    cancel: Cancellation
    emit: Listener
    most_replans: int
    is_hasty: bool
    """Whether the user has asked for the least effort."""
    save_winner: Callable[[TaskState, TaskState], list[str]]
    """Saves the result of the check that has outvoted a task, where it is too long to show."""
    approve: Callable[[Plan], bool] | None = None
    """If given, the plan is completed first, and runs only if this returns true."""
    _answered: Answered = "yes"

    def run(self) -> Run:
        """Returns the run, whether it succeeded or not. Ctrl-C is raised again once the run is stored."""
        self.run_state.reopen()
        self.run_state.commit()
        try:
            self.run_state.announce()
            with self.cancel.calling(self.scheduler.wake):
                self._work()
        except Cancelled:
            return self._end(None, "interrupted")
        except ChatbotError as cause:
            return self._end(cause)
        except BaseException as error:
            self._end(None, "interrupted" if isinstance(error, KeyboardInterrupt) else "failed")
            raise
        return self._end(None)

    def _work(self) -> None:
        head = self.run_state.head
        self._execute()
        self._drop_skipped()
        if not head.question:
            self._check()
            head.notes = list(head.changes)
        while head.question:
            tasks = list(self.run_state.tasks.values())
            may_replan = head.origin == "model" and head.replans < self.most_replans
            if lost := [task for task in tasks if task.lost_its_model]:
                failure = lost[0].error_history[-1]
                if failure.kind == "permanent":
                    raise ModelError(failure.kind, failure.type, failure.message)
                may_replan = False
            if may_replan and any(task.is_dead_letter for task in tasks):
                self._replan(None)
                continue
            may_replan &= not any(task.is_declined for task in tasks)  # No plan can add to the data.
            tasks = self._check()
            self.emit(PhaseChanged("answering"))
            if not head.may_use_model:
                answer: Answer | Gap = without_model(head, tasks)
            elif head.answer_schema is not None:
                answer = self.composer.as_json(head.question, tasks, head.answer_schema)
            else:
                answer = self.composer.in_words(head.question, tasks, may_find_gap=may_replan)
            if isinstance(answer, Answer):
                answer = with_script_sources(answer, tasks, is_prose=head.answer_schema is None)
                head.answer, head.sources, head.notes = answer.value, answer.sources, answer.notes
                self._answered = answer.answered
                head.notes = [*head.changes, *head.notes] if head.may_use_model else head.notes
                head.claims = answer.claims
                head.checked, head.verdict = verdict.overall(tasks, answer.claims, answer.gaps)
                return
            self._replan(answer.text)

    def _drop_skipped(self) -> None:
        """Takes the steps that a rerun left out, for want of a model, off the dead-letter queue."""
        for task in self.run_state.with_status("dead"):
            if task.error_history[-1].type == NEEDS_MODEL:
                self.run_state.drop(task)

    def _check(self) -> list[TaskState]:
        """Runs checks until none is left to run. Returns all the tasks, checks included."""
        self._take_over_disputed()
        self._explain_differences()
        while checks := self.checker.next_checks(tasks := list(self.run_state.tasks.values())):
            for check in checks:
                self.run_state.add_check(check)
            self.emit(PhaseChanged("checking"))
            self.scheduler.run()
            self._take_over_disputed()
            self._explain_differences()
        for one in agreement.verdicts(tasks):
            if one.leader is not one.task:
                self.run_state.set_artifacts(one.task, self.save_winner(one.task, one.leader))
            self.run_state.set_leader(one.task, one.leader)
        self.run_state.head.checked, self.run_state.head.verdict = verdict.overall(tasks)
        return tasks

    def _explain_differences(self) -> None:
        for check, cause in self.arbiter.new_causes(list(self.run_state.tasks.values())):
            self.run_state.set_cause(check, cause)

    def _take_over_disputed(self) -> None:
        """Has the main model redo each task of the cheap one whose result a check contradicts."""
        for one in agreement.verdicts(list(self.run_state.tasks.values())):
            task = self.run_state.tasks[one.task.id]  # It is pending if it needs a task that was just taken over.
            is_cheap = (
                not (task.reused_from or self.run_state.head.rerun_of)
                and self.roles.model_for(task) is not self.roles.main
            )
            if one.others and task is one.task and is_cheap:
                self.emit(Notice(f"A check disagrees with task {task.id}, so {self.roles.main.name} takes it over."))
                self.run_state.take_over(task)
        if self.run_state.with_status("pending"):
            self.scheduler.run()

    def _replan(self, gap: str | None) -> None:
        head = self.run_state.head
        self.emit(
            Notice(f"The results lack {gap}; planning more." if gap else "A task failed; looking for another way.")
        )
        before = self._planned()
        head.replan_reason = self.planner.replan_reason(agreement.settled(list(self.run_state.tasks.values())), gap)
        head.replans += 1
        head.plan_complete = False
        self._execute()
        if self._planned() == before:
            head.replans = self.most_replans  # The same question would get the same reply.

    def _execute(self) -> None:
        head = self.run_state.head
        if not head.plan_complete and self.approve is None:
            self.scheduler.run(self._planning())
            return
        if not head.plan_complete:
            planned: list[Task] = []  # They come from another thread, which may not change the run.
            self._planning()(planned.append)
            for task in planned:
                self.run_state.put(task)
            head.plan_complete = True
            self.run_state.commit()
        # Scripts are shown one by one in any case.
        is_worth_asking = any(task.given is None for task in self.run_state.with_status("pending"))
        if self.approve and is_worth_asking and not self.approve(Plan(question=head.question, tasks=self._planned())):
            raise NotApproved("The plan was not approved, so it did not run.")
        self.emit(PhaseChanged("running"))
        self.scheduler.run()

    def _planning(self) -> Planning:
        head = self.run_state.head
        self.emit(PhaseChanged("replanning" if head.replans else "planning"))
        replaceable = (
            [t.id for t in self.run_state.with_status("dead", "blocked") if not t.checks] if head.replans else []
        )
        question = head.question or ""
        lessons = self.learner.for_planning(question)
        request = PlanRequest(
            question,
            self.files(),
            self._planned(),
            replaceable,
            head.replans,
            head.replan_reason,
            lessons,
            self.history,
            may_split=not self.is_hasty and head.answer_schema is None,  # One script fills in all of a schema.
        )

        def plan(admit: Callable[[Task], object]) -> None:
            problems: list[str] = []
            try:
                self.planner.plan(request, admit, problems.append)
            except PlanError:
                self.learner.plans_rejected(question, request.round, problems, was_corrected=False)
                if not request.round:  # After a failed replan, what has been done can still be answered from.
                    raise
            else:
                self.learner.plans_rejected(question, request.round, problems, was_corrected=True)

        return plan

    def _planned(self) -> list[Task]:
        return [task.as_planned() for task in self.run_state.tasks.values() if not task.checks]

    def _end(self, cause: ChatbotError | None, status: RunStatus | None = None) -> Run:
        self.cancel.cancel()
        self.scheduler.save_after_interrupt()
        head, tasks = self.run_state.head, [task for task in self.run_state.tasks.values() if not task.checks]
        # An invalid plan or answer is not resumable: the stored replies would give the same error again.
        was_stopped = status is not None or (cause is not None and not isinstance(cause, PlanError | AnswerError))
        head.resumable = was_stopped or any(task.lost_its_model for task in [*tasks, *self.run_state.all_items])
        results = agreement.settled(list(self.run_state.tasks.values()))
        is_whole = self._answered == "yes" and all(task.is_whole and not task.output.is_partial for task in results)
        if status is None and cause is None and is_whole:
            status = "succeeded"
        has_results = any(t.status == "succeeded" and not t.reused_from for t in [*tasks, *self.run_state.all_items])
        head.status = status or ("partial" if has_results or self._answered == "partly" else "failed")
        has_some = (
            head.status == "partial" and self._answered != "no" and (head.answer is not None or not head.question)
        )
        head.answered = "yes" if head.status == "succeeded" else "partly" if has_some else "no"
        head.error = str(cause) if cause else None
        try:
            self.run_state.commit()
        except StoreError as error:
            cause, head.error, head.resumable = error, str(error), True
            if head.status == "succeeded":
                head.status, head.answered = "partial", "partly"
        log.info("Run %s is %s", head.run_id, head.status, exc_info=cause)
        run = self.run_state.report()
        self.emit(RunEnded(run, cause))
        return run
