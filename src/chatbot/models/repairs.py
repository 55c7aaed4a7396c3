"""What is stored about a task's failures, and about what is being done to repair them."""

from typing import Literal

from pydantic import BaseModel, Field

from chatbot.models import Failure, Strategy


class Clues(BaseModel):
    """What repairs and lessons need to know of a failure."""

    tool: str = ""
    signature: str = ""
    """The error, without the particulars that vary."""
    context: str = ""
    """The website's host, if any."""
    line: int | None = None
    fingerprint: str = ""
    """The same only for the same goal, code and error, on inputs of the same schema."""
    advised: list[int] = Field(default_factory=list)
    """The lessons that the next attempt followed."""
    is_doubt: bool = False
    """Whether the script ran to its end, and only its result was in doubt."""
    reply: str = ""
    """For a report, the text that was sent back."""


class Remedy(BaseModel):
    """Code for the next attempt, found with no model call."""

    strategy: Strategy
    code: str
    change: str
    lessons: list[int] = Field(default_factory=list)


class Conversion(BaseModel):
    """Code that a column of a user's table needed. `table` is a hash of its columns, and `code` calls it `df`."""

    table: str
    file: str
    column: str
    read_as: str
    code: str
    gives: Literal["number", "date", "text"]
    is_sql: bool = False
    marks: list[str] = Field(default_factory=list)
    """How the column wrote its values; see `agent/lessons/marks.py`."""
    values: str = ""
    """A hash of those values."""
    is_undone: bool = False
    """Whether a repair or an edit took it out of a script, rather than put it in."""

    @property
    def key(self) -> str:
        return f"column {self.table} {self.column}"


class FailureState(Failure):
    """A failure as it is stored."""

    clues: Clues = Field(default_factory=Clues)

    def report(self) -> Failure:
        return Failure(**{name: getattr(self, name) for name in Failure.model_fields})


class Repairs(BaseModel):
    """How far the repair of a task has come."""

    is_due: bool = False
    """Whether its last failure was one that another script or input may mend."""
    remedy: Remedy | None = None
    retries_used: int = 0
    model_retries_used: int = 0
    """The retries after failures of the model's server, which are counted apart."""
    remedies_used: int = 0
    model_changed_it: bool = False
