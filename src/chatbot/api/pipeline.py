"""Takes a run from its stored state to its end: plan and execute in rounds, replan if needed, check, answer.

Every step starts from the stored state, so a new run and a resumed one take the same path.
"""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from chatbot.agent.history import ChatHistory
from chatbot.agent.lessons.learner import Learner
from chatbot.answer.composer import Composer
from chatbot.answer.gaps import Gap
from chatbot.answer.rerun import without_model
from chatbot.answer.script_sources import with_script_sources
from chatbot.answer.work import Answer, Work
from chatbot.api.checks import Checker
from chatbot.api.disputes import Arbiter
from chatbot.api.rounds import RoundBudget
from chatbot.common.cancellation import Cancellation
from chatbot.common.errors import (
    AnswerError,
    BudgetReached,
    Cancelled,
    ChatbotError,
    ModelError,
    NotApproved,
    PlanError,
    StoreError,
    TaskError,
)
from chatbot.data.file_set import FileSet
from chatbot.decomposition.planner import Planner
from chatbot.decomposition.request import PlanRequest
from chatbot.events import Listener, Notice, PhaseChanged, RunEnded
from chatbot.executor import findings
from chatbot.executor.run_state import RunState
from chatbot.executor.scheduler import Planning, Scheduler
from chatbot.llm.roles import Roles
from chatbot.llm.wrappers import NEEDS_MODEL
from chatbot.models import Answered, Plan, Run, RunStatus, Task
from chatbot.models.state import TaskState
from chatbot.verify import agreement, verdict

log = logging.getLogger(__name__)
_NOT_PLANNED = "The work is unfinished: more was to follow, but it could not be planned."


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
    budget: RoundBudget
    is_hasty: bool
    """Whether the user has asked for the least effort."""
    save_winner: Callable[[TaskState, TaskState], list[str]]
    """Saves the result of the check that has outvoted a task, where it is too long to show."""
    approve: Callable[[Plan], bool] | None = None
    """If given, the plan is completed first, and runs only if this returns true."""
    _answered: Answered = "yes"
    _is_out_of_budget: bool = False
    _planned_answer: str = ""
    """The answer that a plan without tasks gave. After a crash it is gone, and the model is asked for one."""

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
        if not head.question:
            self._execute()
            self._drop_skipped()
            self._check()
            head.notes = list(head.changes)
            return
        while isinstance(answer := self._answer(self._run_plan()), Gap):
            self._begin_replan(answer.text)
        answer = with_script_sources(answer, self._ended_tasks(), is_prose=head.answer_schema is None)
        head.answer, head.sources, head.notes = answer.value, answer.sources, answer.notes
        head.notes = [*head.changes, *head.notes] if head.may_use_model else head.notes
        head.claims, head.answer_text, self._answered = answer.claims, answer.text, answer.answered
        head.checked, head.verdict = verdict.overall(self._ended_tasks(), answer.claims, answer.gaps)

    def _run_plan(self) -> bool:
        """Plans, runs and checks tasks until it is time to answer. Returns whether the plan may still be added to."""
        self.budget.is_answering = False
        try:
            while True:
                self._execute()
                self._drop_skipped()
                has_model = self._has_model()
                if has_model and self._wants_a_round() and self._begin_round():
                    continue
                may_replan = has_model and self._may_replan()
                # A planner that saw a failure, and then added nothing, has no other way.
                if may_replan and self._has_new_tasks() and any(task.may_have_another_way for task in self._tasks()):
                    self._begin_replan(None)
                    continue
                self._check()
                return may_replan and not any(task.is_declined for task in self._tasks())  # No plan adds to the data.
        except BudgetReached:
            self.scheduler.save_after_interrupt()
            if not (self.budget.spares_the_answer() and self.run_state.with_status("succeeded")):
                raise
            self._is_out_of_budget = self._is_unfinished()
            return False

    def _answer(self, may_replan: bool) -> Answer | Gap:
        head, tasks = self.run_state.head, self._ended_tasks()
        self.budget.is_answering = True
        self._save_what_is_cut()
        self.emit(PhaseChanged("answering"))
        work = Work(tasks, head.is_on_the_way, self._shortfalls(tasks))
        if not head.may_use_model:
            return work.qualified(without_model(head, tasks), is_json=head.answer_schema is not None)
        if head.answer_schema is not None:
            return work.qualified(self.composer.as_json(head.question or "", work, head.answer_schema), is_json=True)
        may_find_gap = may_replan and (not head.has_rounds or self.budget.has_room(3))
        answer = self.composer.in_words(
            head.question or "", work, may_find_gap=may_find_gap, planned=self._planned_answer
        )
        return answer if isinstance(answer, Gap) else work.qualified(answer, is_json=False)

    def _tasks(self) -> list[TaskState]:
        return list(self.run_state.tasks.values())

    def _ended_tasks(self) -> list[TaskState]:
        """All the tasks, checks included, but for those that the budget left undone."""
        return self.run_state.with_status("succeeded", "dead", "blocked")

    def _has_model(self) -> bool:
        """False if a task could not reach the model. Raises ModelError if trying again would not help."""
        lost = [task.error_history[-1] for task in self._tasks() if task.lost_its_model]
        if lost and lost[0].kind == "permanent":
            raise ModelError(lost[0].kind, lost[0].type, lost[0].message)
        return not lost

    def _may_replan(self) -> bool:
        head = self.run_state.head
        return head.origin == "model" and head.replans < self.most_replans and not head.continues

    def _has_new_tasks(self) -> bool:
        return any(task.plan_round == self.run_state.head.plan_round for task in self._tasks())

    def _wants_a_round(self) -> bool:
        head = self.run_state.head
        return head.continues and not head.rerun_of and (head.plan_round == 1 or self._has_new_tasks())

    def _is_unfinished(self) -> bool:
        head = self.run_state.head
        has_undone = any(not task.checks for task in self.run_state.with_status("pending"))
        return head.continues or has_undone or not head.plan_complete

    def _shortfalls(self, tasks: list[TaskState]) -> list[str]:
        """Why the results do not answer the whole question, even if no task failed."""
        lines = [
            f"Task {task.id} was planned from the result of task {source.id}, which has since changed. "
            "It may now ask the wrong thing, so ask the question again."
            for task, source in findings.outdated(agreement.settled(tasks), self.run_state.head.question or "")
        ]
        if self._is_out_of_budget:
            return [self.budget.shortfall, *lines]
        return [_NOT_PLANNED, *lines] if self.run_state.head.continues else lines

    def _begin_round(self) -> bool:
        """Checks the results so far, since the next round builds on them. False if the budget allows no such round."""
        if self.budget.allows_a_round:
            self._check()
        self._is_out_of_budget = not self.budget.allows_a_round
        if self._is_out_of_budget:
            return False
        for one in agreement.verdicts(self._tasks()):
            if one.leader is not one.task:
                self.run_state.promote(one.task, one.leader, agreement.as_won(one))
        head = self.run_state.head
        head.plan_round += 1
        head.continues, head.plan_complete, head.replan_reason = False, False, None
        self.run_state.commit()
        return True

    def _save_what_is_cut(self) -> None:
        """A result on the way, which no later task came to need, is shown to the user after all."""
        tasks, head = self._tasks(), self.run_state.head
        needed = {need for task in tasks for need in task.needs}
        for task in self.run_state.with_status("succeeded"):
            is_shown = task.spec.calculates and not (task.id in needed or task.checks or task.is_outvoted)
            if is_shown and head.is_on_the_way(task):
                with suppress(TaskError):
                    saved = self.save_winner(task, task)
                    self.run_state.set_artifacts(task, list(dict.fromkeys([*task.artifacts, *saved])))

    def _drop_skipped(self) -> None:
        """Takes the steps that a rerun left out, for want of a model, off the dead-letter queue."""
        for task in self.run_state.with_status("dead"):
            if task.error_history[-1].type == NEEDS_MODEL:
                self.run_state.drop(task)

    def _check(self) -> None:
        """Runs checks until none is left to run."""
        self._take_over_disputed()
        self._explain_differences()
        while checks := self.checker.next_checks(self._tasks()):
            for check in checks:
                self.run_state.add_check(check)
            self.emit(PhaseChanged("checking"))
            self.scheduler.run()
            self._take_over_disputed()
            self._explain_differences()
        for one in agreement.verdicts(tasks := self._with_winners_delivered()):
            if one.leader is not one.task:
                self.run_state.set_artifacts(one.task, self.save_winner(one.task, one.leader))
            self.run_state.set_leader(one.task, one.leader)
        self.run_state.head.checked, self.run_state.head.verdict = verdict.overall(tasks)

    def _with_winners_delivered(self) -> list[TaskState]:
        """Makes each chart and file again whose result the checks have outvoted. Returns all the tasks."""
        for one in agreement.winners_over_delivered(self._tasks()):
            self.run_state.promote(one.task, one.leader, agreement.as_won(one))
            self.scheduler.run()
        return self._tasks()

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

    def _begin_replan(self, gap: str | None) -> None:
        head = self.run_state.head
        self.emit(
            Notice(f"The results lack {gap}; planning more." if gap else "A task failed; looking for another way.")
        )
        head.replan_reason = self.planner.replan_reason(agreement.settled(list(self.run_state.tasks.values())), gap)
        head.replans += 1
        head.plan_complete = False

    def _execute(self) -> None:
        head, before = self.run_state.head, self._planned()
        is_replan = not head.plan_complete and head.replan_reason is not None
        self._plan_and_run()
        if is_replan and self._planned() == before:
            head.replans = max(head.replans, self.most_replans)  # The same question would get the same reply.

    def _plan_and_run(self) -> None:
        head = self.run_state.head
        if not head.plan_complete and self.approve is None:
            self.scheduler.run(self._planning())
            return
        if not head.plan_complete:
            planned: list[Task] = []  # They come from another thread, which may not change the run.
            head.continues = self._planning()(planned.append)
            for task in planned:
                self.run_state.put(task)
            head.plan_complete = True
            self.run_state.commit()
        # Scripts are shown one by one in any case.
        is_worth_asking = any(task.given is None for task in self.run_state.with_status("pending"))
        ended = {task.id for task in self._ended_tasks() if head.plan_round > 1}
        to_come = [task for task in self._planned() if task.id not in ended]
        plan = Plan(question=head.question, tasks=to_come, continues=head.continues)
        if self.approve and is_worth_asking and not self.approve(plan):
            raise NotApproved("The plan was not approved, so it did not run.")
        self.emit(PhaseChanged("running"))
        self.scheduler.run()

    def _planning(self) -> Planning:
        head, request = self.run_state.head, self._plan_request()
        is_replan = head.replan_reason is not None
        is_further_round = head.plan_round > 1 and not is_replan
        had_tasks = self._has_new_tasks() and not is_replan  # After a crash, the reply's tasks are already there.
        self.emit(PhaseChanged("replanning" if is_replan else "planning", head.plan_round))

        def plan(admit: Callable[[Task], object]) -> bool:
            problems: list[str] = []
            added: list[Task] = []

            def add(task: Task) -> None:
                added.append(task)
                admit(task)

            try:
                continues = self.planner.plan(request, add, problems.append)
            except PlanError:
                self.learner.plans_rejected(request.question, request.round, problems, was_corrected=False)
                if not request.round:  # After a failed replan, what has been done can still be answered from.
                    raise
                return is_further_round  # The work that the last plan promised is still to do.
            self.learner.plans_rejected(request.question, request.round, problems, was_corrected=True)
            return continues and (had_tasks or is_replan or bool(added))

        return plan

    def _plan_request(self) -> PlanRequest:
        head, tasks = self.run_state.head, agreement.settled(self._tasks())
        question, reason, number = head.question or "", head.replan_reason, head.replans + head.plan_round - 1
        if reason is None and head.plan_round > 1:
            disputed = [one.task.id for one in agreement.verdicts(self._tasks()) if one.checked == "disagreed"]
            earlier = [task for task in tasks if task.plan_round < head.plan_round]
            begun = [task.as_planned() for task in tasks if task.plan_round == head.plan_round]
            reason = self.planner.round_reason(question, earlier, disputed, begun)
        failed = [task for task in tasks if task.status in ("dead", "blocked") and number]
        return PlanRequest(
            question,
            self.files(),
            self._planned(),
            [task.id for task in failed if head.origin == "model" or task.plan_round > 1],
            number,
            reason,
            self.learner.for_planning(question),
            self.history,
            may_split=not self.is_hasty and head.answer_schema is None,  # One script fills in all of a schema.
            finished=[task.id for task in tasks if task.status == "succeeded" and task.plan_round < head.plan_round],
            asked_at=head.started_at,
            on_answer=self._take_answer if self._may_answer_in_plan() else None,
        )

    def _may_answer_in_plan(self) -> bool:
        is_one_model = self.roles.model("plan") is self.roles.model("answer")
        return is_one_model and self.run_state.head.answer_schema is None

    def _take_answer(self, text: str) -> None:
        if text != self._planned_answer and not self.run_state.tasks:  # An answer from results comes later.
            self._planned_answer = text
            self.composer.show_draft(text)

    def _planned(self) -> list[Task]:
        return [task.as_planned() for task in self.run_state.tasks.values() if not task.checks]

    def _end(self, cause: ChatbotError | None, status: RunStatus | None = None) -> Run:
        self.cancel.cancel()
        self.scheduler.save_after_interrupt()
        head, tasks = self.run_state.head, [task for task in self.run_state.tasks.values() if not task.checks]
        # An invalid plan or answer is not resumable: the stored replies would give the same error again.
        was_stopped = status is not None or (cause is not None and not isinstance(cause, PlanError | AnswerError))
        was_stopped |= self._is_out_of_budget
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
