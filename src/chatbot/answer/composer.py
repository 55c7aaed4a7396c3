"""Composes the answer from what the tasks really produced."""

import functools
import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from chatbot.agent import grounding
from chatbot.agent.context import RunContext
from chatbot.agent.policies import MISSING, Policy, policy_for
from chatbot.agent.turns import is_answer
from chatbot.answer import caveats, citations, formatting, gaps, rows, structured
from chatbot.answer.free import FreeWording
from chatbot.answer.gaps import Gap
from chatbot.answer.guided import GuidedWording
from chatbot.answer.review import Review
from chatbot.answer.script_sources import fetched_by_scripts
from chatbot.answer.wording import Wording
from chatbot.answer.work import Answer, Work, joined
from chatbot.common.errors import ReplyCut
from chatbot.common.text import as_text, one_line
from chatbot.data.file_set import FileSet
from chatbot.events import AnswerDraft
from chatbot.llm import pictures, previews, prompts
from chatbot.llm.base import LLM, Message, OnText, Reply, Request, Schema
from chatbot.models import Answered, Source
from chatbot.models.state import TaskState
from chatbot.verify.binding import bind
from chatbot.verify.formulas import as_draft
from chatbot.verify.grounds import Grounds

_CUT_OFF = "*The answer is cut off here: it ran into the model's length limit.*"
_OWN_FIGURES = "no task was run, so its figures are the model's own"


@dataclass(frozen=True)
class _Draft:
    """A model's reply, held to the grounds. `lacks` is what it says is missing."""

    reply: str
    review: Review
    lacks: str = ""
    sources: Sequence[Source] = ()


@dataclass(frozen=True)
class Composer:
    llm: LLM
    context: RunContext
    retrying: Callable[[Callable[[], Reply]], Reply]
    affordable: Callable[[LLM], int]
    """How many characters of a prompt to this model the run's budgets still allow."""

    @property
    def files(self) -> FileSet:
        return self.context.file_set()

    @functools.cached_property
    def _policy(self) -> Policy:
        return policy_for(self.llm)

    @functools.cached_property
    def _wording(self) -> Wording:
        free: Wording = FreeWording()
        guided: Wording = GuidedWording(self.llm, self._ask)
        return self._policy.pick(free=free, guided=guided)

    def in_words(self, question: str, work: Work, *, may_find_gap: bool, planned: str = "") -> Answer | Gap:
        """`planned` is the reply that the model has already given, in a plan without tasks."""
        if work.is_all_lost:
            is_declined = all(task.is_declined or task.status == "blocked" for task in work.failed)
            cause = "the data lacks what was asked for" if is_declined else "no task succeeded"
            return Answer(f"There is no answer, because {cause}.\n\n{caveats.missing(work.failed)}", answered="no")
        if not work.tasks:
            self.show_draft(planned)
            return self._from_chat(question, work, planned or self._chat(question, work))
        if work.last and all(task.is_blank for task in work.last):  # Shown no value, a model would invent one.
            return Answer(work.whole(caveats.blank(work.last)), answered="no")
        # A small model would cut short what it has just made of an earlier answer.
        own = self._policy.pick(free=work.tasks, guided=[task for task in work.tasks if not is_answer(task.id)])
        if len(own) == 1 and own[0].result_kind == "think" and work.final == own:
            return self._from_thought(question, work, own[0])
        return self._wording.without_model(question, work, self.files) or self._worded(
            question, work, may_find_gap=may_find_gap
        )

    def as_json(self, question: str, work: Work, schema: dict[str, Any]) -> Answer:
        if work.is_all_lost:
            return Answer(None, notes=caveats.as_notes(work.failed, [], [], []))
        is_blank = all(task.is_blank for task in work.last)
        is_direct = is_blank or (not work.failed and work.final == work.last)
        ready = structured.from_result(schema, work.last, question) if is_direct else []
        if is_direct and not ready and len(work.last) == 1 and work.last[0].spec.calculates:
            ready = rows.from_table(schema, work.last[0].result, question, self._ask)
        if ready:
            value, claims, faults = ready[0], formatting.claims_of(work.last), []
        else:
            material, complete = self._material(question, work, {}), functools.partial(self._complete, work)
            value, bound = structured.fill(schema, material, self._grounds(work), complete)
            claims, faults = bound.claims, [fault.reason for fault in bound.faults]
        retrieved = enumerate(grounding.web_pages(work.done), 1)
        return Answer(
            value,
            [Source(number=number, title=one.title, url=one.name) for number, one in retrieved],
            [*caveats.as_notes(work.lacking, work.done, faults, work.verdicts), *work.notes],
            claims,
            ["the answer has figures that nothing bears out"] if faults else [],
        )

    def show_draft(self, text: str) -> None:
        """Shows a reply so far, unless it is empty or says what is missing."""
        if not MISSING.startswith(text.lstrip()[: len(MISSING)]):
            self.context.emit(AnswerDraft(text))

    def _chat(self, question: str, work: Work) -> str:
        system = Message(role="system", content=joined(prompts.load("answer").part(self._wording.chat), self._today))
        asked = Message(role="user", content="\n".join([*self._profiles(question), question]))
        return self._write([system, *self.context.history.as_messages(self._policy), asked], work, None)

    def _from_chat(self, question: str, work: Work, reply: str) -> Answer:
        """With no task behind it, an answer is general knowledge, and carries no marks."""
        text, lacks = gaps.split(reply)
        bound = bind(text, self._grounds(work), has_formulas=False)
        # What it repeats of an earlier turn's results is no general knowledge.
        bound.faults = [fault for fault in bound.faults if fault.is_misplaced]
        work.notes += self.files.doubts(question)
        body = bound.shown(with_marks=True) or "There is no answer."
        has_own_figures = any(claim.support == "none" for claim in bound.claims)
        return Answer(
            work.whole(body, [fault.reason for fault in bound.faults], [lacks] if lacks else []),
            claims=bound.claims,
            gaps=[_OWN_FIGURES] if has_own_figures else [],
            text=bound.shown(with_marks=False).removesuffix(_CUT_OFF).strip(),
            answered=self._answered(question, reply, is_lacking=bool(lacks)),
        )

    def _from_thought(self, question: str, work: Work, thought: TaskState) -> Answer:
        """The one task's own words are the answer. It has named its faults among its doubts."""
        reply = str(thought.result)
        text, lacks = gaps.split(reply)
        bound = bind(text, self._grounds(work), has_formulas=False)
        body = bound.shown(with_marks=bool(thought.doubts)) or "There is no answer."
        return Answer(
            work.whole(body, lacks=[lacks] if lacks else []),
            claims=thought.output.claims or bound.claims,
            text=bound.shown(with_marks=False),
            answered=self._answered(question, reply, is_lacking=bool(lacks)),
        )

    def _worded(self, question: str, work: Work, *, may_find_gap: bool) -> Answer | Gap:
        """Has the model word the answer. A capable one is shown its faults once."""
        grounds = self._grounds(work)
        numbers = self._wording.source_numbers(grounding.web_pages(work.done))
        material = self._material(question, work, numbers)
        messages = self._wording.messages(material, work, has_sources=bool(numbers), may_find_gap=may_find_gap)
        reply = self._write(messages, work, grounds)
        if may_find_gap and (gap := self._wording.gap_in(reply)):
            return gap
        draft = self._held(reply, question, work, grounds)
        if draft.review.faults and self._wording.can_judge and self.context.has_room(1):
            faults = "\n".join(f"- {fault}" for fault in draft.review.faults)
            rejected = prompts.load("binding").part("rejected", reply=reply, faults=faults)
            again = Message(role="user", content=f"{messages[-1]['content']}\n{rejected}")
            second = self._held(self._write([*messages[:-1], again], work, grounds), question, work, grounds)
            draft = second if second.review.bound.text else draft
        has_own_facts = draft.review.faults or draft.review.bound.unknown_names
        if has_own_facts and not draft.sources and (listed := self._wording.in_place_of_unverified(work)):
            return listed
        return self._finished(question, work, draft)

    def _held(self, reply: str, question: str, work: Work, grounds: Grounds) -> _Draft:
        text, lacks = gaps.split(reply)
        sources: list[Source] = []
        if any(task.spec.reads_web for task in work.tasks):
            retrieved = grounding.web_pages(work.done)
            data = "\n".join(as_text(task.result) for task in work.done if not task.spec.is_models_words)
            was_numbered = bool(self._wording.source_numbers(retrieved))
            fetched = fetched_by_scripts(work.done)
            text, sources = citations.cite(text, retrieved, question, data, was_numbered=was_numbered, fetched=fetched)
        bound = bind(text, grounding.numbered(grounds, sources) if sources else grounds)
        # Only a run that is to be called agreed pays for a review.
        is_agreed = bool(work.verdicts) and all(one.checked == "agreed" for one in work.verdicts)
        if is_agreed and bound.own_remarks and self._wording.can_judge and self.context.has_room(1):
            # The citations have been numbered anew, and the reviewer must see each page under its new number.
            material = self._material(question, work, {source.url: source.number for source in sources})
            return _Draft(reply, Review.by_model(bound, material, self._ask), lacks, sources)
        return _Draft(reply, Review.by_code(bound), lacks, sources)

    def _finished(self, question: str, work: Work, draft: _Draft) -> Answer:
        review = draft.review
        lacks = [draft.lacks] if draft.lacks else review.unanswered
        left_out = review.left_out(work.final)
        text = review.bound.shown(with_marks=True)
        body = joined(text or "There is no answer.", formatting.listed(left_out if text else []))
        words = review.bound.shown(with_marks=False).removesuffix(_CUT_OFF).strip()
        return Answer(
            joined(work.whole(body, review.faults, lacks), citations.listing(draft.sources)),
            list(draft.sources),
            text=joined(words, formatting.listed(left_out if text else []), citations.listing(draft.sources)),
            claims=[*review.claims, *formatting.claims_of(left_out)],
            gaps=[*review.gaps(left_out), *(["a part is missing"] if lacks and not work.lacking else [])],
            answered=self._answered(question, draft.reply, is_lacking=bool(lacks)),
        )

    def _answered(self, question: str, reply: str, *, is_lacking: bool) -> Answered:
        """How much of the question a model's reply says that it answers."""
        if is_lacking or reply.endswith(_CUT_OFF):
            return "partly" if gaps.split(reply)[0] else "no"
        return "no" if self._wording.admits_failure(question, reply) else "yes"

    def _grounds(self, work: Work) -> Grounds:
        return grounding.grounds_for(replace(self.context, llm=self.llm), work.done, reads_files=not work.done)

    def _material(self, question: str, work: Work, numbers: dict[str, int]) -> list[str]:
        prompt, room = prompts.load("answer"), self._policy.room
        if self.context.head.has_rounds:  # Those may have gathered more than there is budget left to read.
            room = min(room, self.affordable(self.llm) // 2)
        failures = [
            prompt.part("failed", id=task.id, goal=previews.goal_of(task), error=one_line(task.error or ""))
            for task in work.failed[: caveats.MOST_LISTED]
        ]
        history = self.context.history.as_text(self._policy, with_results=False)
        results = (
            [previews.results_block(work.done, room, question, numbers)] if work.done else self._profiles(question)
        )
        return [
            history if self._wording.shows_history(work) else "",
            *results,
            self._policy.pick(free=previews.links_block(work.last, room // 10, question), guided=""),
            *failures,
            *(prompt.part("disputed", id=one.task.id) for one in work.verdicts if one.checked == "disagreed"),
            *(prompt.part("shortfall", why=why) for why in work.shortfalls),
            prompt.part("question", question=question),
            self._today,
        ]

    @property
    def _today(self) -> str:
        return self._policy.pick(free=prompts.today(self.context.head.started_at), guided="")

    def _profiles(self, question: str) -> list[str]:
        files, prompt = self.files, prompts.load("answer")
        profiles = files.profiles(question, self.llm.profile.room // 2)
        described = [prompt.part("file", name=name, profile=text) for name, text in profiles.items()]
        return [*described, *filter(None, [files.describe_unread(profiles, question)])]

    def _ask(self, request: Request) -> Reply:
        return self.retrying(lambda: self.llm.complete(request))

    def _write(self, messages: list[Message], work: Work, grounds: Grounds | None) -> str:
        """The reply as the model wrote it. Meanwhile it is shown with its figures filled in from the grounds."""
        shown = ""

        def show(text: str) -> None:
            nonlocal shown
            if text != shown:
                shown = text
                self.show_draft(as_draft(text, grounds.cells) if grounds and "{{" in text else text)

        try:
            return self._complete(work, messages, on_text=show)
        except ReplyCut as cut:
            return f"{cut.text.strip()}\n\n{_CUT_OFF}"

    def _complete(
        self,
        work: Work,
        messages: list[Message],
        schema: Schema | None = None,
        temperature: float = 0,
        on_text: OnText | None = None,
    ) -> str:
        key = f"answer:{hashlib.sha256(repr([messages, temperature]).encode()).hexdigest()[:16]}"
        # Pictures that no task has looked at. A script's charts are left out, since its results say more.
        sources = [task for task in work.last if task.tool != "python"]
        files = self.context.file_set(sources)
        names = (
            pictures.sources_of(sources, files) if work.tasks else files.for_pictures(self.context.head.question or "")
        )

        def ask() -> Reply:
            shown = pictures.for_model(files, names, self.llm)
            last = Message(role="user", content="\n".join(filter(None, [shown.text, messages[-1]["content"]])))
            work.notes = shown.notes
            request = Request(
                key, [*messages[:-1], last], schema, temperature=temperature, pictures=shown.urls, role="answer"
            )
            return self.llm.complete(request, on_text)

        return self.retrying(ask).text.strip()
