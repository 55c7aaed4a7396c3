"""The think task whose text is saved as a report. It is told how to write one, and is shown the pages."""

from collections.abc import Iterator
from dataclasses import replace

from chatbot.agent import grounding
from chatbot.agent.context import RunContext
from chatbot.agent.environment import Brief, Doubt, Environment
from chatbot.common.prose import unfenced
from chatbot.data.writers import REPORTS
from chatbot.data.writers.blocks import pictures_named
from chatbot.llm import prompts
from chatbot.models.attempt import Attempt, Outcome
from chatbot.models.evidence import Draft
from chatbot.tools.report import placed_tables, review
from chatbot.tools.report.language import Language
from chatbot.tools.report.layout import Layout, charts_of
from chatbot.tools.report.renewal import Renewal, basis_of, without_marks
from chatbot.tools.think.tool import Think

_MISPLACED = "Misplaced"
_RECORDED = ("result", "output", "evidence")


def environment_for(context: RunContext, attempt: Attempt) -> Environment:
    names = [name for name in attempt.saved_as if name.lower().endswith(REPORTS)]
    if not names:
        return Think(context, attempt)
    is_from_scripts = bool(attempt.needs) and all(need.spec.calculates for need in attempt.needs)
    if attempt.task.draft and is_from_scripts and not context.head.may_use_model:
        return Renewal(context, attempt)
    return ReportWriter(context, attempt, names[0])


class ReportWriter(Think):
    def __init__(self, context: RunContext, attempt: Attempt, name: str) -> None:
        super().__init__(context, attempt)
        self._name = name
        self._charts = charts_of(context, attempt.upstream)
        self._reply = ""
        self._lost_tables: list[str] = []

    def briefs(self) -> Iterator[Brief]:
        """A report is corrected, not begun again, so the model is shown what it wrote."""
        failure = self.task.own_failures[-1] if self.task.repairs.is_due else None
        for brief in super().briefs():
            if failure and failure.clues.reply and not brief.always_looks:
                text = prompts.load("report").part("failed", reply=failure.clues.reply, error=failure.message)
                brief = replace(brief, failure=text)
            yield brief

    def how_to_write(self) -> list[str]:
        parts, needs = prompts.load("report").parts, self.attempt.needs
        has_results = any(need.spec.calculates for need in needs)
        wanted = {"form": True, "tables": has_results, "lasting": has_results}
        charts = prompts.load("report").part("charts", names=", ".join(self._chart_names())) if self._charts else ""
        binding = grounding.how_to_bind(needs, has_sources=self._material.has_sources)
        return [*binding, *(parts[name].strip() for name, is_wanted in wanted.items() if is_wanted), charts]

    def finish(self, answer: str) -> Outcome:
        draft = self._reply = unfenced(answer)
        needs = self.attempt.needs
        text, calls = placed_tables.taken_out(without_marks(draft))
        outcome = super().finish(text)
        outcome.result, self._lost_tables = placed_tables.put_in(outcome.result, calls, needs, Language.of(draft))
        if all(need.spec.calculates for need in needs):  # It saw their charts, but its figures are bound to cells.
            outcome.notes = [note for note in outcome.notes if note not in self._material.pictures.notes]
        is_of_printed = any(claim.basis == "printed" for claim in outcome.output.claims)
        outcome.output.draft = Draft(
            text=draft,
            has_formulas=self._is_told_of_formulas,
            basis="" if is_of_printed else basis_of(self.context, needs),
            columns=placed_tables.columns_behind(calls, needs),
        )
        return outcome

    def doubts(self, outcome: Outcome) -> list[Doubt]:
        unknown = [name for name in pictures_named(outcome.result) if name.rpartition("/")[2] not in self._charts]
        found = [
            *super().doubts(outcome),
            *(Doubt(_MISPLACED, fault) for fault in self._lost_tables),
            *(Doubt(_MISPLACED, f"there is no chart {name}", is_for_user=False) for name in unknown),
        ]
        if any(self.may_send_back(doubt.label) for doubt in found) or not self._may_review():
            return found
        self.context.tell(self.attempt, "looking at the pages")
        done = self.task.model_copy(update={name: getattr(outcome, name) for name in _RECORDED})
        report = Layout(self.context, self._name, [done], [*self.attempt.upstream, done]).report()
        return [*review.review(self.context, self.task, report), *found]

    def may_send_back(self, label: str) -> bool:
        return Environment.may_send_back(self, label) if label == review.LABEL else super().may_send_back(label)

    def conclude(self, outcome: Outcome) -> None:
        outcome.clues.reply = self._reply

    def _may_review(self) -> bool:
        """The budget must allow that call, a correction and the answer."""
        sees = bool(self.context.llm.profile.sees_images) and self.context.policy.pick(free=True, guided=False)
        return sees and self.may_send_back(review.LABEL) and self.context.has_room(3)

    def _chart_names(self) -> Iterator[str]:
        """One name for each chart. Where two tasks gave theirs the same name, that is the one with the task's id."""
        yield from {path: name for name, path in self._charts.items()}.values()
