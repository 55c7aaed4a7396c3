"""Which words of a report may be repeated when its figures change.

Code cannot tell what a sentence implies, so the model that wrote it must have marked it as true of any figures. Code
then overrules the mark wherever it sees a reason to.
"""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass

from chatbot.common.passages import terms_of
from chatbot.common.periods import periods_in
from chatbot.common.tabular import tables_in
from chatbot.models.state import TaskState
from chatbot.verify import words
from chatbot.verify.figures import KnownFigures, figures_in
from chatbot.verify.statements import statements_in

ALWAYS = re.compile(r" *\{\{ *always *\}\}")
"""The model's mark."""
_FORMULA = re.compile(r"\{\{.*?\}\}")
_BY_NUMBER = re.compile(r"""cell\(["']([^"']+)["'][^()]*, *\d{1,3} *[,)]""")
"""A cell that is named by its row's number. The group is its task."""
_COMMENT = re.compile(r"(?m)(?:#|--).*")
_LIMIT = re.compile(r"(?i)(?:[<>]=?|[=!]=|\b(?:between|limit|head|nlargest|nsmallest|days ?=))[ ('\"]*(\d[\d.]*)")
"""A number in a script that picks rows, such as the 30 of `age > 30`."""
_YEAR = re.compile(r"(?:19|20)\d\d")
_COUNT = re.compile(rf"(?i)\b(?:{'|'.join(word for number, word in words.COUNTS.items() if number > 1)})\b")
_OF_CHANGE = (words.RISES, words.FALLS, words.BEATS, words.TRAILS)
_OF_JUDGEMENT = (*_OF_CHANGE, words.GREATEST, words.LEAST, words.DENIES, words.NEGATIVE, words.JUDGES)


def sentences_in(line: str) -> list[str]:
    """A line's sentences, each with its mark if it has one. A mark also ends a sentence."""
    sentences: list[str] = []
    for piece in filter(str.strip, re.findall(rf".*?{ALWAYS.pattern}[.!?。*]*|.+", line)):
        masked = _FORMULA.sub(lambda found: "0" * len(found[0]), ALWAYS.sub(lambda mark: " " * len(mark[0]), piece))
        starts = [one.start for one in statements_in(masked) if any(map(str.isalnum, one.text))][1:]
        sentences += [piece[start:end].strip() for start, end in zip([0, *starts], [*starts, None], strict=True)]
    return sentences


@dataclass(frozen=True)
class Rules:
    """For a text that answers the `question` from these tasks' results."""

    question: str
    tasks: Sequence[TaskState]

    def is_lasting(self, sentence: str) -> bool:
        unsorted = {task.id for task in self.tasks if not task.output.is_ordered}
        is_ranked_by_chance = not unsorted.isdisjoint(_BY_NUMBER.findall(sentence))
        hides_a_sign = "abs(" in sentence
        may_change = (
            is_ranked_by_chance or hides_a_sign or self.has_own_figure(sentence) or self._says(sentence, _OF_CHANGE)
        )
        return bool(ALWAYS.search(sentence)) and not may_change

    def is_lasting_label(self, label: str) -> bool:
        """A heading or a caption needs no mark if it only names a subject, in words of the request or the results."""
        if ALWAYS.search(label):
            return self.is_lasting(label)
        typed = words.OF_ANY_REPORT.sub(" ", _FORMULA.sub(" ", label))
        is_judgement = self._says(typed, _OF_JUDGEMENT)
        return set(terms_of(typed)) <= self._subjects and not (is_judgement or self.has_own_figure(label))

    def has_own_figure(self, text: str) -> bool:
        """Whether it has a period or a number typed out, other than one by which rows are picked."""
        typed = _FORMULA.sub(" ", text)
        if any(periods_in(typed)) or any(word.lower() not in self.question.lower() for word in _COUNT.findall(typed)):
            return True
        return not all(self._limits.has(figure) for figure in figures_in(typed))

    def _says(self, text: str, kinds: Sequence[re.Pattern[str]]) -> bool:
        """A word such as "profit" or "growth" says nothing by itself if a result has it as a name."""
        found = (word for kind in kinds for word in kind.findall(_FORMULA.sub(" ", text)))
        return any(not (terms := set(terms_of(word))) or not terms <= self._names for word in found)

    @functools.cached_property
    def _limits(self) -> KnownFigures:
        """A year in the question is left out: it may only say what the first file was of."""
        scripts = (_COMMENT.sub("", task.final_code or "") for task in self.tasks)
        asked = [figure.text for figure in figures_in(self.question) if not _YEAR.fullmatch(figure.text)]
        return KnownFigures([*asked, *(number for script in scripts for number in _LIMIT.findall(script))])

    @functools.cached_property
    def _names(self) -> set[str]:
        """The words in the results' keys and column names."""
        tables = [table for task in self.tasks for table in tables_in(task.result)]
        keys = [
            key for task in self.tasks if isinstance(task.result, dict) and task.shape != "table" for key in task.result
        ]
        return set(terms_of(" ".join([*keys, *(name for table in tables for name in table.names)])))

    @functools.cached_property
    def _subjects(self) -> set[str]:
        return self._names | set(terms_of(" ".join([self.question, *(task.input for task in self.tasks)])))
