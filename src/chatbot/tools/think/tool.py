"""The think tool: a model works on other tasks' results, documents and pictures.

Documents that fit the prompt are read whole. Longer ones are read in parts if all of them bears on the task. Otherwise
a capable model searches them, and a small one is given the best passages. Of many files, a model gets those that
bear most on the task, and a capable one can list, search and read the rest.
"""

import functools
import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from chatbot.agent import grounding
from chatbot.agent.context import RunContext
from chatbot.agent.environment import Brief, Doubt, Environment, shown
from chatbot.common import passages
from chatbot.common.errors import TaskError
from chatbot.data.file_set import MOST_DESCRIBED
from chatbot.llm import previews, prompts
from chatbot.models.attempt import Attempt, Outcome
from chatbot.tools.think.arithmetic import for_arithmetic
from chatbot.tools.think.browsing import OpenDocuments, commands_in
from chatbot.tools.think.documents import Documents, Parts
from chatbot.tools.think.folder import OpenFolder
from chatbot.tools.think.material import material_for, named
from chatbot.verify.binding import bind
from chatbot.verify.quotations import Document

_FEWEST_LOOKS = 8
"""The number of searches and readings that must fit in one prompt."""
_UNSUPPORTED = "Unsupported"
_LONGEST_SUM = 600
_MOST_PARTS, _MOST_PARTS_WHEN_GUIDED = 20, 5


class Think(Environment):
    role = "think"

    def __init__(self, context: RunContext, attempt: Attempt) -> None:
        super().__init__(context, attempt)
        if attempt.needs and all(need.is_blank for need in attempt.needs):
            raise TaskError("permanent", "NoValue", f"Task {attempt.needs[0].id} gave no value to work on.")
        self._query = f"{self.task.input} {context.head.question or ''}"
        self._material = material_for(context, attempt, self._query)
        self._documents = Documents(self._material.documents, self._material.beside, context.policy)
        self._is_searching = False
        self._faults: list[str] = []
        self._can_mend = self._is_told_of_formulas = False

    def briefs(self) -> Iterator[Brief]:
        for brief in self._briefs(self._free_brief, self._for_searching):
            yield self._with_folder(brief) if self._material.folder else brief

    def guided_briefs(self) -> Iterator[Brief]:
        is_mending = self.task.repairs.is_due and self.task.own_failures[-1].type == _UNSUPPORTED
        for brief in self._briefs(self._guided_brief, self._from_passages):
            if is_mending and (calculating := for_arithmetic(brief, self.task.input)):
                self._is_told_of_formulas = True
                yield calculating
            yield brief

    def how_to_write(self) -> list[str]:
        """What a capable model is told about the form of its reply."""
        is_bound = self.context.head.question and not self.task.item
        return grounding.how_to_bind(self.attempt.needs, has_sources=self._material.has_sources) if is_bound else []

    def can_look(self) -> bool:
        if self._material.folder:
            whole = sum(map(len, self._material.documents.values()))
            used = whole if self._documents.fit else self._documents.room_for_excerpts // 4
            used += len(self._material.beside) + sum(len(step.output) for step in self.task.steps)
            return used + self._room_for_a_look <= self.context.policy.document_room
        room = self._documents.room_for_excerpts
        used = room // 4 + sum(len(step.output) for step in self.task.steps)
        return bool(self._material.documents) and used <= room - room // _FEWEST_LOOKS

    def is_look(self, reply: str) -> bool:
        return self._is_searching and bool(commands_in(reply))

    def look(self, reply: str) -> Outcome:
        if not self._is_searching and self._parts:
            return shown(self._parts.name(len(self._findings(self._parts)) + 1), reply)
        commands = commands_in(reply)
        self.context.tell(self.attempt, commands[0])
        opened = OpenFolder(self._material.folder) if self._material.folder else self._opened
        results = opened.carry_out(commands, self._room_for_a_look)
        return shown("\n".join(commands), "\n".join(results))

    def finish(self, answer: str) -> Outcome:
        material, looked_at = self._material, self._looked_at()
        read = list(dict.fromkeys([*looked_at, *material.evidence.files]))
        notes = [*material.notes, *(material.folder.notes_on_unread(read) if material.folder else [])]
        evidence = material.evidence.model_copy(update={"files": read})
        outcome = Outcome(result=answer, shape="text", notes=notes, evidence=evidence)
        if self.task.item:
            return outcome
        done = [task for task in self.context.finished() if not task.checks]
        grounds = grounding.grounds_for(self.context, done, reads_files=not self.attempt.needs, read=read)
        known = {document.name for document in grounds.documents}
        rows = [Document(name, ("\n".join(texts),)) for name, texts in looked_at.items() if name not in known]
        grounds = replace(grounds, documents=[*grounds.documents, *rows])
        bound = bind(answer, grounds, has_formulas=self._is_told_of_formulas)
        outcome.result, outcome.output.claims = bound.shown(with_marks=False), bound.claims
        self._faults = list(dict.fromkeys(fault.reason for fault in bound.faults))
        # With nothing to go by, it has no way to do better.
        self._can_mend = not grounds.is_empty and self.context.policy.pick(free=True, guided=self._is_a_sum(answer))
        return outcome

    def doubts(self, outcome: Outcome) -> list[Doubt]:
        return [Doubt(_UNSUPPORTED, fault) for fault in self._faults]

    def may_send_back(self, label: str) -> bool:
        return self._can_mend and super().may_send_back(label)

    def _looked_at(self) -> dict[str, list[str]]:
        """What its looks showed of each of many files. The steps hold that only as one text, so they are repeated."""
        if not self._material.folder:
            return {}
        opened = OpenFolder(self._material.folder)
        for step in self.task.steps:
            if not Parts.is_step(step.code) and (commands := commands_in(step.code)):
                opened.carry_out(commands, self._room_for_a_look)
        return opened.shown

    @property
    def _room_for_a_look(self) -> int:
        room = self.context.policy.room if self._material.folder else self._documents.room_for_excerpts
        return room // _FEWEST_LOOKS

    def _is_a_sum(self, answer: str) -> bool:
        """Whether a small model's reply may be one calculation that it got wrong."""
        return self._material.has_sources and len(answer) <= _LONGEST_SUM and self.context.llm.profile.follows_grammars

    def _briefs(self, brief_of: Callable[..., Brief], for_long_documents: Callable[[], Brief]) -> Iterator[Brief]:
        if not self._material.documents:
            yield brief_of(self._material.beside)
            return
        is_begun = any(Parts.is_step(step.code) or not self._material.folder for step in self.task.steps)
        if self._documents.fit and not is_begun:  # Their text may yet take more tokens than was estimated.
            whole = brief_of(*self._documents.whole(), self._material.beside)
            yield replace(whole, options={**whole.options, "may_shrink": False}, name="whole")
        yield self._for_parts(self._parts, brief_of) if self._parts else for_long_documents()

    @functools.cached_property
    def _parts(self) -> Parts | None:
        most = self.context.policy.pick(free=_MOST_PARTS, guided=_MOST_PARTS_WHEN_GUIDED)
        # A last task must answer the question, whose own words may point at a passage where the planner's do not.
        return self._documents.parts(self._query if self.attempt.is_last else self.task.input, most)

    @functools.cached_property
    def _opened(self) -> OpenDocuments:
        return OpenDocuments(self._material.documents)

    def _for_parts(self, parts: Parts, brief_of: Callable[..., Brief]) -> Brief:
        """Each part is a step. The last step is given what the model found in them all."""
        self._is_searching = False
        findings = self._findings(parts)
        if len(findings) >= parts.total:
            return replace(brief_of(*parts.summary(findings), self._material.beside), notes=parts.notes)
        self.context.tell(self.attempt, f"reading part {len(findings) + 1} of {parts.total}")
        return replace(brief_of(*parts.part(len(findings) + 1), is_part=True), always_looks=True, options={})

    def _findings(self, parts: Parts) -> list[str]:
        """What it has found in these parts so far. A run that is resumed with another model may have others."""
        names = {parts.name(number) for number in range(1, parts.total + 1)}
        return [step.output for step in self.task.steps if step.code in names]

    def _with_folder(self, brief: Brief) -> Brief:
        """Lets the model look at the other files too, unless it is reading in parts."""
        if brief.always_looks or any(Parts.is_step(step.code) for step in self.task.steps):
            return brief
        self._is_searching = True
        return replace(
            brief,
            how_to_look=_say("browse"),
            closing=_say("answer_now"),
            room_for_steps=self.context.policy.document_room * 2,  # None is cut: `can_look` ends the search first.
        )

    def _for_searching(self) -> Brief:
        self._is_searching = True
        names, room = list(self._material.documents), self._documents.room_for_excerpts
        notes = [f"{name} is too long to read whole, so the model searched it." for name in names]
        if len(names) > MOST_DESCRIBED:
            notes = [f"The {len(names):,} documents are too long to read whole, so the model searched them."]
        return replace(
            self._free_brief(*self._opened.excerpts(self._query, room // 4), self._documents.beside_excerpts),
            how_to_look=_say("read_on", name=names[0]),
            closing=_say("answer_now"),
            room_for_steps=room * 2,  # None is cut: `can_look` ends the search before they fill the room.
            notes=notes,
        )

    def _from_passages(self) -> Brief:
        documents, texts, notes = self._material.documents, [], []
        allowed = previews.shares(list(map(len, documents.values())), self._documents.room_for_excerpts)
        for (name, text), most in zip(documents.items(), allowed, strict=True):
            texts.append(named(name, passages.relevant(text, self._query, most)))
            if pages := dict.fromkeys(re.findall(r"\[page (\d+)\]", texts[-1])):
                notes.append(f"Of {name}, the model read passages on page {', '.join(pages)}.")
        return replace(self._guided_brief(*texts, self._documents.beside_excerpts), notes=notes)

    def _free_brief(self, *material: str, is_part: bool = False) -> Brief:
        """A capable model cites pages itself, and says what it lacks."""
        has_question = bool(self.context.head.question)
        is_the_answer = has_question and self.attempt.is_last and not (self.task.item or self.task.needs or is_part)
        cite = _say("cite") if self._material.has_sources and has_question else ""
        how = [] if is_part else self.how_to_write()
        self._is_told_of_formulas = bool(how)
        today = prompts.today(self.context.head.started_at)
        return self._brief("full", [*material, cite, *how, _say("lacks") if is_the_answer else "", today])

    def _guided_brief(self, *material: str, is_part: bool = False) -> Brief:
        """A small model writes slowly, and invents more the longer it goes on."""
        return self._brief("brief", list(material))

    def _brief(self, length: str, material: list[str]) -> Brief:
        context, task = self.context, self.task
        question = None if task.item else context.head.question  # It is about all the items.
        sections = [
            context.history.as_text(context.policy, with_results=False),
            *material,
            _say("question", question=question) if question and question != task.input else "",
            _say("task", goal=task.input),
        ]
        prompt = prompts.load("think").filled(length=_say(length))
        return Brief(prompt, sections, room_for_steps=0, options={"pictures": self._material.pictures.urls})


def _say(part: str, **values: object) -> str:
    return prompts.load("think").part(part, **values)
