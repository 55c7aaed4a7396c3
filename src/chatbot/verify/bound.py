"""What comes of holding an answer to its grounds."""

from dataclasses import dataclass, field

from chatbot.common.text import one_line
from chatbot.models import Claim
from chatbot.verify.cells import Cell

MARK = " (unverified)"
_LONGEST_CLAIM = 300


@dataclass(frozen=True)
class Fault:
    """Something that the answer says, and the grounds do not. `place` is where its mark goes, if it gets one."""

    reason: str
    place: int | None = None
    is_misplaced: bool = False
    """Whether it is a figure that a result has, but for something else."""


@dataclass
class Bound:
    """An answer with its figures filled in, and what became of each thing that it says."""

    text: str
    claims: list[Claim] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    stated: list[Cell] = field(default_factory=list)
    """The cells that it gives rightly."""
    only_printed: list[str] = field(default_factory=list)
    """The figures that a script printed, but that are in no result."""
    own_remarks: list[str] = field(default_factory=list)
    """The statements in words of the model's own, which code cannot judge."""
    causes: list[str] = field(default_factory=list)
    """The causes that it gives in such words."""
    unknown_names: list[str] = field(default_factory=list)
    edits: list[tuple[int, int, str]] = field(default_factory=list)
    """Stretches of the text, each with what is shown in its place."""

    def shown(self, *, with_marks: bool) -> str:
        marks = {(fault.place, fault.place, MARK) for fault in self.faults if fault.place is not None and with_marks}
        text = self.text
        for start, end, new in sorted({*self.edits, *marks}, reverse=True):
            text = text[:start] + new + text[end:]
        return text


def as_claim(text: str) -> str:
    return one_line(text.replace("**", ""), _LONGEST_CLAIM).strip(" ,;.")
