"""What a policy decides about an answer; see `free.py` and `guided.py`."""

from collections.abc import Sequence
from typing import Protocol

from chatbot.answer.gaps import Gap
from chatbot.answer.work import Answer, Work
from chatbot.data.file_set import FileSet
from chatbot.llm.base import Message
from chatbot.verify.quotations import Document


class Wording(Protocol):
    chat: str
    """The part of the prompt `answer` that instructs the model when no task was run."""
    can_judge: bool
    """Whether the model can review an answer, and mend one whose faults it is shown."""

    def without_model(self, question: str, work: Work, files: FileSet) -> Answer | None:
        """The answer, if code writes it better than the model would."""

    def in_place_of_unverified(self, work: Work) -> Answer | None:
        """The answer to give instead of one that states a figure or a name of the model's own, if there is one."""

    def shows_history(self, work: Work) -> bool: ...

    def source_numbers(self, retrieved: Sequence[Document]) -> dict[str, int]:
        """The number by which the model is to cite each URL. With none, code matches its claims to their sources."""

    def messages(self, material: list[str], work: Work, *, has_sources: bool, may_find_gap: bool) -> list[Message]: ...

    def gap_in(self, reply: str) -> Gap | None:
        """What the reply says that the results lack, so that more can be planned."""

    def admits_failure(self, question: str, reply: str) -> bool:
        """Whether a reply that has no mark of a gap still says that it could not do what was asked."""
