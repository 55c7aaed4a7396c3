"""Plans and runs as users read and write them: the fields of `--json`."""

from datetime import date, datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from chatbot.common.errors import FailureKind

TaskStatus = Literal["pending", "running", "succeeded", "dead", "blocked"]
RunStatus = Literal["running", "succeeded", "partial", "failed", "interrupted"]
Strategy = Literal["retry", "install", "rule", "lesson", "shared", "model", "afresh", "replan"]
Checked = Literal["agreed", "disagreed", "unchecked"]
Shape = Literal["value", "record", "list", "table", "text", "file"]
Answered = Literal["yes", "partly", "no"]
Support = Literal["computed", "quoted", "none"]
CorrectionStatus = Literal["success", "partial", "failed"]


def _number_as_text(value: object) -> object:
    return str(value) if type(value) in (int, float) else value


TaskId = Annotated[str, BeforeValidator(_number_as_text), Field(min_length=1, max_length=100)]


class Task(BaseModel):
    """One step of a plan. `for_each` is a task that gives a list, or "files", or a pattern such as "*.csv"."""

    model_config = ConfigDict(extra="forbid")

    id: TaskId
    tool: str
    input: str = ""
    code: str | None = None
    needs: list[TaskId] = Field(default_factory=list)
    for_each: TaskId | None = None


class Plan(BaseModel):
    """Tasks, and the question that their results should answer."""

    model_config = ConfigDict(extra="forbid", validate_by_name=True, serialize_by_alias=True)

    question: str | None = None
    tasks: list[Task]
    continues: bool = Field(default=False, validation_alias="continue", serialization_alias="continue")
    """Whether the model plans again once these tasks end, with their results. In JSON it is `continue`."""


class Failure(BaseModel):
    """One failed attempt at a task. `source` is "model" when the model's server failed rather than the task.

    `strategy` is what was tried next, if anything, and `fix` says what a rule or a lesson changed.
    """

    at: datetime
    kind: FailureKind
    source: Literal["task", "model"]
    type: str
    message: str
    detail: str = ""
    code: str | None = None
    strategy: Strategy | None = None
    fix: str | None = None


class Items(BaseModel):
    """How far a `for_each` task has come. `problems` has a line for each of the first few items that are missing.

    `repairs` are the scripts that items ran where the task's own had failed.
    """

    total: int
    succeeded: int = 0
    missing: int = 0
    reused: int = 0
    seconds_left: float | None = None
    problems: list[str] = Field(default_factory=list)
    repairs: list[str] = Field(default_factory=list)


class Step(BaseModel):
    """One step that a model took for a task, such as a cell, a query or a search of a document, and what it showed."""

    code: str
    output: str


class Evidence(BaseModel):
    """What a result rests on, as recorded while its task ran."""

    files: list[str] = Field(default_factory=list)
    """The names of the files that it opened: attached ones, and those that earlier tasks made."""
    pages: list[str] = Field(default_factory=list)
    """The URLs of the pages and search results that it read."""
    varies: bool = False
    """Whether it used the clock, chance, a server or a person's reply, and so may give another result next time."""


class TaskRun(BaseModel):
    """A task and what became of it. `notes` say what was assumed, and `doubts` why its result may be wrong."""

    id: str
    tool: str
    input: str = ""
    needs: list[str] = Field(default_factory=list)
    status: TaskStatus = "pending"
    result: Any = None
    shape: Shape | None = None
    """What kind of thing its result is. None until it has one."""
    evidence: Evidence = Field(default_factory=Evidence)
    stdout: str = ""
    stderr: str = ""
    error: str | None = None
    artifacts: list[str] = Field(default_factory=list)
    started_at: datetime | None = None
    ended_at: datetime | None = None
    retry_count: int = 0
    was_fixed_by_llm: bool = False
    original_code: str | None = None
    final_code: str | None = None
    error_history: list[Failure] = Field(default_factory=list)
    installed: list[str] = Field(default_factory=list)
    notes: list[str] = Field(default_factory=list)
    reused_from: str | None = None
    """The earlier run that did this work, if it was not done again."""
    for_each: str | None = None
    items: Items | None = None
    steps: list[Step] = Field(default_factory=list)
    doubts: list[str] = Field(default_factory=list)
    checks: str | None = None
    """The task whose result this one works out again, in another way."""
    is_outvoted: bool = False
    """Whether the answer has the result of one of its checks in place of its own."""
    is_leader: bool = False
    """Whether it is the check whose result the answer has."""
    reused: bool = False
    """Whether its result came from an earlier run."""
    trail: list[str] = Field(default_factory=list)
    """What it read, and how many rows each filter and join left."""
    plan_round: int = 1
    """The round of planning that added it. Each later round was planned from the results of those before."""


class Usage(BaseModel):
    """What a run asked of its models. `cost` is in dollars, and None where the price is unknown."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None
    cached_tokens: int = 0
    """The input tokens that the server found in its cache."""


class RunSummary(BaseModel):
    """A run without its tasks."""

    run_id: str
    status: RunStatus = "running"
    question: str | None = None
    answer: Any = None
    """Markdown; or, if a schema was given, a JSON value that fits it."""
    error: str | None = None
    model: str = ""
    usage: Usage = Field(default_factory=Usage)
    started_at: datetime
    seconds: float = 0.0
    resumable: bool = True
    follows: str | None = None
    """The run before this one in its conversation."""
    checked: Checked = "unchecked"
    """Whether independent calculations gave the same results."""
    name: str | None = None
    """What the user calls it."""
    rerun_of: str | None = None
    """The run whose scripts it ran again."""
    title: str | None = None
    """What to list it as where its question does not tell: for a script, a plan, or a turn that was done anew."""
    answered: Answered = "no"
    """Whether it did all that was asked. Unless it did, its status is not "succeeded"."""


class Source(BaseModel):
    """A page or a search result that the run retrieved, under the number by which the answer cites it."""

    number: int
    title: str
    url: str


class Claim(BaseModel):
    """A figure or a cited statement of the answer, and what bears it out. `text` is the clause that it stands in."""

    text: str
    source: str | None
    """The id of a task, the URL of a page, or the name of a document with its page."""
    support: Support
    figure: str | None = None
    basis: str = ""
    """The cell's row and column, the calculation, or the quotation that was found in the source."""

    @property
    def is_calculation(self) -> bool:
        """Whether code worked its figure out for the answer, from other figures."""
        return self.support == "computed" and self.basis.endswith(f" = {self.figure}")


class Run(RunSummary):
    """One question or plan, and everything that was done for it."""

    tasks: list[TaskRun] = Field(default_factory=list)
    sources: list[Source] = Field(default_factory=list)
    claims: list[Claim] = Field(default_factory=list)
    verdict: str = ""
    """One line that says what was checked, and what was not."""
    notes: list[str] = Field(default_factory=list)
    """For an answer in JSON, what an answer in Markdown would say at its end."""
    definitions: list[str] = Field(default_factory=list)
    """The user's standing definitions, from ASK.md, that the model was given."""
    instructions: str = ""
    """The conversation's instructions, from `--system`, that the model was given."""
    has_dead_letters: bool = False
    """Whether `retry` has anything to try."""


class DeadLetter(BaseModel):
    """A task or an item that has used its attempts, and the tasks that wait for it."""

    run_id: str
    task_id: str
    tool: str
    input: str
    error: str | None
    error_history: list[Failure]
    blocks: list[str]
    item: Any = None


class ColumnProfile(BaseModel):
    """What a column holds. `top` has its commonest values, each with its count.

    `spellings` has groups of values that differ only by case or spaces.
    """

    type: str
    missing: int
    distinct: int
    min: Any = None
    max: Any = None
    top: list[tuple[Any, int]] = Field(default_factory=list)
    spellings: list[list[str]] = Field(default_factory=list)


Place = Literal["header", "data", "total", "title", "footnote", "left out"]


class LedgerRow(BaseModel):
    """A row that is not data, or a part of a cell that is not its value. `row` counts from 1."""

    row: int | None
    place: Place
    text: str
    reason: str


class Ledger(BaseModel):
    """Where a file's filled cells went. `more_rows` is how many more there are than `rows` lists."""

    cells: dict[Place, int] = Field(default_factory=dict)
    rows: list[LedgerRow] = Field(default_factory=list)
    more_rows: int = 0


class Preview(BaseModel):
    """How a file is read. For a document, `rows` and `head` are of its lines. `code` does the same in pandas."""

    file: str
    format: str
    size: int
    sheet: str | None = None
    sheets: list[str] = Field(default_factory=list)
    columns: list[str] = Field(default_factory=list)
    types: list[str] = Field(default_factory=list)
    rows: int = 0
    rows_estimated: bool = False
    head: list[Any] = Field(default_factory=list)
    notes: list[str] = Field(default_factory=list)
    code: str | None = None
    profile: dict[str, ColumnProfile] = Field(default_factory=dict)
    duplicate_rows: int = 0
    tables: list[str] = Field(default_factory=list)
    """The names of all the tables in the file."""
    ledger: Ledger | None = None


class Lesson(BaseModel):
    """What worked after a kind of failure, or what a column needed. `context` is the site or the file, if any."""

    id: int
    tool: str
    error_type: str
    signature: str
    context: str
    advice: str
    strategy: Strategy
    confidence: float
    successes: int
    failures: int
    retired: bool
    last_seen: datetime


class Correction(BaseModel):
    """One error, and what was done about it. It is `partial` if the error went away and another took its place."""

    at: datetime
    run_id: str
    task_id: str | None
    source: str
    intent: str
    error: str
    error_type: str
    strategy: Strategy | None
    outcome: str
    status: CorrectionStatus
    packages: list[str] = Field(default_factory=list)


class ErrorPattern(BaseModel):
    error_type: str
    count: int
    corrected: int
    last_seen: datetime


class CorrectionDay(BaseModel):
    day: date
    total: int
    success: int


class CorrectionStats(BaseModel):
    """Rates run from 0 to 1. `average_retries` is over the tasks that had an error.

    `by_day` holds the last 30 days, in UTC, on which there was one.
    """

    total: int
    success: int
    partial: int
    failed: int
    success_rate: float
    average_retries: float
    model_repairs: int
    model_fix_rate: float
    packages_installed: list[str]
    executions: int
    by_day: list[CorrectionDay] = Field(default_factory=list)


class CorrectionReport(BaseModel):
    stats: CorrectionStats
    patterns: list[ErrorPattern]
    events: list[Correction]


class Node(BaseModel):
    address: str
    alive: bool
    resources: dict[str, float]


class Cluster(BaseModel):
    """A Ray cluster. `resources` are those of its live nodes, and `detail` says what is wrong or not known."""

    connected: bool
    address: str | None = None
    version: str | None = None
    nodes: list[Node] = Field(default_factory=list)
    resources: dict[str, float] = Field(default_factory=dict)
    dashboard_url: str | None = None
    detail: str = ""
