"""What is recorded about a result as its task runs."""

from typing import Literal

from pydantic import BaseModel, Field

from chatbot.models import Claim, Evidence

Use = Literal["clock", "chance", "user", "server", "unseen"]
"""Something other than its files that a task depended on. What could not be watched is "unseen"."""


class Read(BaseModel):
    """One file that a script read, or one table of it. It was read `by` our helpers, by pandas, or in another way."""

    file: str
    table: str | None = None
    by: Literal["load", "sql", "pandas", "open"]


class Match(BaseModel):
    """How many rows one step of a script was given, and how many of them it matched.

    A join has both figures for each of its two tables, and the number of `pairs` that it found. A `drop` is a step
    such as dropna, which matches the rows that it keeps.
    """

    step: str
    kind: Literal["filter", "drop", "join"]
    rows: list[int] = Field(min_length=1)
    matched: list[int] = Field(min_length=1)
    pairs: int = 0


class Baseline(BaseModel):
    """What a task's first run established, and its reruns are held to."""

    matches: dict[str, Match]
    has_value: bool


class Proof(BaseModel):
    """What a result depends on: a hash of its script and inputs, and one of each file that it may have read."""

    given: str
    files: dict[str, str]


class EvidenceState(Evidence):
    """A task's evidence as it is stored."""

    uses: list[Use] = Field(default_factory=list)
    reads: list[Read] = Field(default_factory=list)
    has_queried: bool = False
    """Whether its script called `sql`."""
    matches: dict[str, Match] = Field(default_factory=dict)
    """Its script's filters and joins, by their place in the code."""
    guesses: list[str] = Field(default_factory=list)
    """The columns that it used by a reading that is in doubt, or by a conversion that it was handed."""
    answers: dict[str, dict[str, bool]] = Field(default_factory=dict)
    """The user's choices between two readings: by a file's version and a choice's key, whether it is the other."""
    proof: Proof | None = None
    """What its result depends on, if running it again on the same would give the same."""

    @classmethod
    def from_server(cls, pages: list[str], *uses: Use) -> "EvidenceState":
        return cls(pages=pages, uses=["server", *uses], varies=True)

    @property
    def can_be_repeated(self) -> bool:
        """Whether a second calculation, made straight away, should give the same result."""
        return not {"clock", "chance", "user"}.intersection(self.uses)

    @property
    def has_read_tables(self) -> bool:
        return self.has_queried or any(read.by != "open" for read in self.reads)

    def report(self) -> Evidence:
        return Evidence(files=self.files, pages=self.pages, varies=self.varies)


class Draft(BaseModel):
    """A report's text as a model wrote it, before code filled it in. A rerun fills it in again."""

    text: str
    has_formulas: bool
    basis: str
    """A hash of the results that it was written from."""
    columns: dict[str, list[str]] = Field(default_factory=dict)
    """For each table that it places, the names of the columns that the result had."""


class Changes(BaseModel):
    """How a workbook differs from the `original` that it was made from, in a line for each sheet."""

    original: str
    digests: tuple[str, str]
    """The SHA-256 of the original, and that of the workbook."""
    lines: list[str]


class Output(BaseModel):
    """What a task gave beside the JSON value of its result. Paths are relative to the run's folder."""

    type: str | None = None
    """The name of the result's type in the script that made it."""
    part_types: dict[str, str] = Field(default_factory=dict)
    """For a dict, the types of those values that their JSON disguises, such as a DataFrame."""
    is_ordered: bool = False
    """For a table or a list, whether its order is part of the answer."""
    is_cut: bool = False
    """Whether it has only the rows that a limit allowed."""
    lacks_a_part: bool = False
    """Whether it has fewer values than its task asks for."""
    value_file: str | None = None
    """Where a result that JSON cannot hold exactly is kept for other scripts."""
    files: dict[str, str] = Field(default_factory=dict)
    """The files that the task made: each name, and its path."""
    changes: dict[str, Changes] = Field(default_factory=dict)
    """For those of the files that are edited workbooks, by name."""
    profile: str | None = None
    """What models are shown in place of a result that is a whole table."""
    passages: dict[str, str] = Field(default_factory=dict)
    """For a search, what was read of its results' pages, by URL."""
    dates: dict[str, str] = Field(default_factory=dict)
    """The dates of those pages that have one."""
    titles: dict[str, str] = Field(default_factory=dict)
    """For a look-up, whose result is no list of pages, their titles."""
    claims: list[Claim] = Field(default_factory=list)
    """For a model's own words, its figures and cited statements."""
    draft: Draft | None = None

    @property
    def is_partial(self) -> bool:
        return self.is_cut or self.lacks_a_part
