"""Makes a report's text again in a rerun, with no model. Only what cannot have become false is kept."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from chatbot.agent import grounding
from chatbot.agent.context import RunContext
from chatbot.agent.environment import Environment
from chatbot.common.tabular import is_truncated
from chatbot.common.text import count
from chatbot.data.readers.plain import fingerprint
from chatbot.data.writers.blocks import CAPTION
from chatbot.models.attempt import Attempt, Outcome
from chatbot.models.state import TaskState
from chatbot.tools.report import finding, placed_tables
from chatbot.tools.report.closing import real_names, sources_of
from chatbot.tools.report.language import LANGUAGE_LINE, Language
from chatbot.tools.report.placed_tables import TABLE_LINE, PlacedTable
from chatbot.tools.report.tables import ShownTable
from chatbot.verify import lasting
from chatbot.verify.binding import bind
from chatbot.verify.formulas import fill
from chatbot.verify.lasting import ALWAYS

_HEADING = re.compile(r"(#{1,6}) +(.*)")
_PICTURE = re.compile(r"!\[(.*)\](\([^()]*\))(.*)")
_ITEM = re.compile(r" *(?:[-*+]|\d+[.)]) +")
_TYPED_TABLE = re.compile(r"^ *\|.*(?:\n *\|.*)*", re.MULTILINE)
_PART = re.compile(rf"{TABLE_LINE.pattern}|{_TYPED_TABLE.pattern}|^.*\S.*", re.MULTILINE)
"""A placed table, a table that the model wrote out, or any other line."""
_WITH_ITS_UNIT = re.compile(r"[$€£¥₹]?\0(?: ?[%€]|[kKmM]\b| (?:million|billion|thousand))?")


def without_marks(draft: str) -> str:
    """A draft without what it says only to code."""
    return ALWAYS.sub("", LANGUAGE_LINE.sub("", draft)).strip()


def basis_of(context: RunContext, needs: Sequence[TaskState]) -> str:
    """A hash of all that a report's text was written from."""
    files = [path for need in needs for path in need.output.files.values()]
    files += [need.output.value_file for need in needs if need.output.value_file and is_truncated(need.result)]
    contents = [fingerprint(context.workspace.folder / path) for path in files]
    basis = [[need.result for need in needs], contents, sources_of(context.head, needs)]
    return hashlib.sha256(repr(basis).encode(errors="replace")).hexdigest()


class Renewal(Environment):
    def __init__(self, context: RunContext, attempt: Attempt) -> None:
        super().__init__(context, attempt)
        assert self.task.draft
        self._draft = self.task.draft
        self._language = Language.of(self._draft.text)
        self._needs = attempt.as_known(attempt.needs)
        self._grounds = grounding.grounds_for(context, self._needs)
        self._rules = lasting.Rules(context.head.question or "", self._needs)
        self._left_out = 0

    def given(self) -> str:
        return self._draft.text

    def finish(self, draft: str) -> Outcome:
        is_unchanged = self._draft.basis == basis_of(self.context, self._needs)
        text, calls = placed_tables.taken_out(without_marks(draft) if is_unchanged else self._renewed(draft))
        bound = bind(text, self._grounds, has_formulas=self._draft.has_formulas)
        result, faults = placed_tables.put_in(bound.shown(with_marks=False), calls, self._needs, self._language)
        faults += [fault.reason for fault in bound.faults] if is_unchanged else []
        outcome = Outcome(result=result, shape="text", doubts=list(dict.fromkeys(faults)))
        outcome.output.claims, outcome.output.draft = bound.claims, self._draft
        if self._left_out:
            outcome.notes.append(
                f"The report leaves out {count(self._left_out, 'statement')} that the new figures may have made false. "
                "--with-model has its text written anew."
            )
        return outcome

    def _renewed(self, draft: str) -> str:
        for old, new in real_names(self.context.head).items():
            draft = re.sub(rf"(?<![\w.-]){re.escape(old)}(?!\w)", new.replace("\\", r"\\"), draft)
        parts = [found[0] for found in _PART.finditer(LANGUAGE_LINE.sub("", draft))]
        kept = [
            self._lasting(part, before, after)
            for before, part, after in zip(["", *parts], parts, [*parts[1:], ""], strict=False)
        ]
        kept = [without_marks(part) for part in _with_headings_that_fit(parts, kept)]
        title = [kept.pop(0)] if kept and kept[0].startswith("# ") else []
        return "\n\n".join([*title, *self._opened(kept, draft)])

    def _lasting(self, part: str, before: str, after: str) -> str:
        """What is kept of one part, which may be nothing."""
        if found := TABLE_LINE.match(part):
            return self._placed_table(found[1])
        if _TYPED_TABLE.match(part):
            is_kept = self._is_lasting_table(before, part)
            self._left_out += not is_kept
            return part if is_kept else ""
        if found := _HEADING.match(part):
            return part if self._is_lasting_label(found[2]) else ""
        if found := _PICTURE.match(part):
            return f"![{found[1] if self._is_lasting_label(found[1] + found[3]) else ''}]{found[2]}"
        if found := CAPTION.match(part):
            has_table = TABLE_LINE.match(after) or self._is_lasting_table(part, after)
            return part if has_table and self._is_lasting_label(part[found.end() :]) else ""
        return self._prose(part)

    def _prose(self, line: str) -> str:
        item = _ITEM.match(line)
        sentences = lasting.sentences_in(line[item.end() :] if item else line)
        kept = [one for one in sentences if self._rules.is_lasting(one) and self._is_borne_out(one)]
        self._left_out += len(sentences) - len(kept)
        text = " ".join(kept).replace("。 ", "。")
        text = text.replace("**", "") if text.count("**") % 2 else text
        return f"- {text}" if item and text else text

    def _is_lasting_label(self, text: str) -> bool:
        is_kept = self._rules.is_lasting_label(text) and not self._has_lost_a_cell(text)
        self._left_out += not is_kept
        return is_kept

    def _is_lasting_table(self, caption: str, rows: str) -> bool:
        is_marked = bool(CAPTION.match(caption) and ALWAYS.search(caption) and _TYPED_TABLE.match(rows))
        return is_marked and not (self._rules.has_own_figure(rows) or self._has_lost_a_cell(rows))

    def _is_borne_out(self, sentence: str) -> bool:
        return not bind(without_marks(sentence), self._grounds).faults

    def _has_lost_a_cell(self, text: str) -> bool:
        return any(formula.fault for formula in fill(text, self._grounds.cells).formulas)

    def _placed_table(self, call: str) -> str:
        """Where columns are named after the data, as in a table by month, the new ones are shown as they come."""
        try:
            placed = PlacedTable.read(call)
        except ValueError:
            return ""
        columns = [
            replace(one, heading="") if self._rules.has_own_figure(one.heading) else one for one in placed.columns
        ]
        is_as_before = placed_tables.columns_behind([call], self._needs)[call] == self._draft.columns.get(call)
        return replace(placed, columns=columns if is_as_before else ()).as_line()

    def _opened(self, kept: list[str], draft: str) -> list[str]:
        """The parts, with a finding first, and with the key figures whose sentences were left out."""
        end = next((place for place, part in enumerate(kept) if _is_exhibit(part)), len(kept))
        start = next((place for place, part in enumerate(kept[:end]) if not _HEADING.match(part)), None)
        figures = list(self._lost_figures(draft, "\n".join(kept)))[: finding.MOST_KEY_FIGURES]
        if start is not None:
            after = next((place for place in range(start, end) if _HEADING.match(kept[place])), end)
            return [*kept[:after], *figures, *kept[after:]]
        figures = figures or [line for need in self._needs for line in finding.key_figures(need, self._language)]
        first = self._first_table(kept)
        return [finding.extremes(first) if first else "", *figures, *kept]

    def _lost_figures(self, draft: str, kept: str) -> Iterator[str]:
        """The single values that only the old sentences gave, in the format that they had there."""
        cells = self._grounds.cells
        given = {cell for formula in fill(kept, cells).formulas if formula.is_one_cell for cell in formula.cells}
        old = fill(draft, cells)
        for formula in (one for one in old.formulas if one.is_one_cell):
            cell = formula.cells[0]
            if cell.sheet is cells.fields and formula.value == cell.number and cell not in given:
                given.add(cell)
                around = _WITH_ITS_UNIT.search(f"{old.text[: formula.start]}\0{old.text[formula.end :]}")
                figure = (around[0] if around else "\0").replace("\0", old.text[formula.start : formula.end])
                yield finding.key_figure(" ".join(cell.path) or "Result", figure)

    def _first_table(self, kept: list[str]) -> ShownTable | None:
        for part in kept:
            if found := TABLE_LINE.match(part):
                with suppress(LookupError, ValueError):
                    return PlacedTable.read(found[1]).shown(self._needs, self._language)
            elif _TYPED_TABLE.match(part):
                return None
        return None


def _is_exhibit(part: str) -> bool:
    return any(pattern.match(part) for pattern in (TABLE_LINE, _TYPED_TABLE, _PICTURE, CAPTION))


def _with_headings_that_fit(parts: list[str], kept: list[str]) -> list[str]:
    """The kept parts, without the heading of a section that is now empty.

    If a section has lost only its heading, it would seem to belong to the one before. Then none has a heading.
    """
    levels = {place: len(found[1]) for place, part in enumerate(parts) if (found := _HEADING.match(part))}
    sections = {place: level for place, level in levels.items() if (place, level) != (0, 1)}
    filled = set()
    for start, level in sections.items():
        end = next((place for place in sections if place > start and sections[place] <= level), len(parts))
        if any(kept[place] for place in range(start, end) if place not in sections):
            filled.add(start)
    shown = filled if all(kept[place] for place in filled) else set()
    return [part for place, part in enumerate(kept) if part and (place not in sections or place in shown)]
