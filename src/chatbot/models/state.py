"""What is checkpointed: the public models, plus what resuming needs.

The JSON of these classes is the stored format. A new field needs a default; any other change needs a migration.
"""

import re
from typing import Any, Literal

from pydantic import BaseModel, Field

from chatbot.common.text import as_text, one_line
from chatbot.models import Failure, Run, RunSummary, Source, Strategy, Task, TaskRun
from chatbot.models.tools import ToolSpec, spec_of

_OUTLASTING = (
    *("id", "tool", "input", "needs", "for_each", "position", "checks", "way", "is_taken_over"),
    *("given_code", "original_code", "final_code", "unedited_code", "aliases", "baseline"),
)
Way = Literal["sql", "pandas", "plain", "another", "careful"]


def is_from_earlier_turn(task: TaskRun) -> bool:
    return bool(task.reused_from and re.match(r"turn\d+_", task.id))


def is_all_none(value: Any) -> bool:
    """Whether it is None, or holds None and nothing else. A script's NaN arrives as None."""
    parts = list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else None
    return value is None if parts is None else bool(parts) and all(map(is_all_none, parts))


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


class FailureState(Failure):
    """A failure as it is stored."""

    clues: Clues = Field(default_factory=Clues)
    was_refused: bool = False
    """Whether its code was a repair that an earlier release refused to run."""

    def report(self) -> Failure:
        return Failure(**{name: getattr(self, name) for name in Failure.model_fields})


class Item(BaseModel):
    """What makes a task one item of the `for_each` task `of`."""

    of: str
    index: int
    value: Any
    value_file: str | None = None
    """Its exact value, if it is the result of another task's item."""
    version: int = 0
    """The index of the shared script that it last ran."""
    leads: bool = False
    """True if this item's repair is reused for the other items."""

    @property
    def label(self) -> str:
        return one_line(as_text(self.value), 80)


class Shared(BaseModel):
    """What the items of one task have in common."""

    versions: list[str] = Field(default_factory=list)
    """The script that each item starts with, then each repair of it that has worked."""
    leads_used: int = 0
    hopeless: list[str] = Field(default_factory=list)
    """The signatures of errors that no repair could cure."""
    gaps: list[int] = Field(default_factory=list)
    """The indexes of the missing items, once the task has ended."""
    names: list[Any] = Field(default_factory=list)
    """The items' values, once the task has ended, if they are short enough to label the results."""


class TaskState(TaskRun):
    """A task, or one item of a task, as it is stored. A `for_each` task has `items` once they are listed."""

    error_history: list[FailureState] = Field(default_factory=list)  # type: ignore[assignment]
    position: int
    given_code: str | None = None
    """The code that the plan gave, if any."""
    files: dict[str, str] = Field(default_factory=dict)
    """The files that the task made: each name, and its path inside the run's folder."""
    value_file: str | None = None
    """Where, in the run's folder, a result that JSON cannot hold exactly is kept for other scripts."""
    result_type: str | None = None
    """The name of the result's type in the script that made it."""
    profile: str | None = None
    """What models are shown in place of a result that is a whole table."""
    pages: dict[str, str] = Field(default_factory=dict)
    """Passages from the results of a search that were read, by URL."""
    provided: dict[str, str] = Field(default_factory=dict)
    """The package that was installed for each missing import."""
    unedited_code: str | None = None
    """Its code before the user first edited it; None if the code is not the user's edit."""
    remedy: Remedy | None = None
    retries_used: int = 0
    model_retries_used: int = 0
    remedies_used: int = 0
    needs_repair: bool = False
    model_changed_it: bool = False
    dropped: bool = False
    item: Item | None = None
    shared: Shared = Field(default_factory=Shared)
    wrote: str | None = None
    """The digest of the file that it wrote for the user, which it may therefore replace."""
    round: int = 0
    """How often it was started over, because what it was given had changed."""
    cells: list[str] = Field(default_factory=list)
    """The part of each step's code that ran successfully. Its script begins with these."""
    way: Way | None = None
    """For a check, the method that it is told to use."""
    aliases: dict[str, str] = Field(default_factory=dict)
    """The name by which its script knows a need, where that is not the need's id."""
    proof: Proof | None = None
    """What its result depends on, if running it again on the same would give the same."""
    matches: dict[str, Match] = Field(default_factory=dict)
    """Its script's filters and joins, by their place in the code."""
    is_cut: bool = False
    """Whether its result has only the rows that a limit allowed."""
    baseline: Baseline | None = None
    """Set only in a rerun."""
    conversions: list[Conversion] = Field(default_factory=list)
    """What its repair, its edit or its looks at the data showed of the user's tables."""
    is_taken_over: bool = False
    """Whether the main model does it, because a check disagreed with the cheap model's result."""

    @property
    def printed(self) -> str:
        """What its exploratory steps printed, or else what its script printed."""
        return "\n".join(step.output for step in self.steps[:-1]) or self.stdout

    @property
    def is_blank(self) -> bool:
        """Whether its script gave nothing but NaN or None."""
        is_value = self.tool == "python" and not self.for_each and self.result_type is not None
        return is_value and not self.files and is_all_none(self.result)

    @property
    def source(self) -> str | None:
        """The id of the task whose list it goes through, if any."""
        return self.for_each if self.for_each in self.needs else None

    @property
    def has_models_script(self) -> bool:
        """Whether a model wrote its script, rather than the plan or the user's edit giving it."""
        return self.given_code is None and self.unedited_code is None

    @property
    def by_item(self) -> str:
        """The name under which scripts get its items' results as a dict."""
        return f"{self.id}.by_item"

    @property
    def can_go_by_item(self) -> bool:
        return 0 < len(self.shared.names) == len(set(self.shared.names))

    @property
    def results_by_item(self) -> dict[Any, Any]:
        """Its results as a dict by item, without missing ones. Empty if the items cannot serve as keys."""
        if not self.can_go_by_item or not isinstance(self.result, list):
            return {}
        return {name: one for name, one in zip(self.shared.names, self.result, strict=True) if one is not None}

    @property
    def spec(self) -> ToolSpec:
        spec = spec_of(self.tool)
        is_users = spec.gives_table and self.status == "succeeded" and self.result_type != "DataFrame"  # Its namesake.
        return ToolSpec(self.tool) if is_users else spec

    @property
    def result_kind(self) -> str:
        """The tool whose kind of result it has. A list of items' results is plain data, as a script's is."""
        return "python" if self.for_each else self.tool

    @property
    def is_whole(self) -> bool:
        return self.status == "succeeded" and not (self.items and self.items.missing)

    @property
    def is_dead_letter(self) -> bool:
        return self.status == "dead" and not self.dropped and not self.checks

    @property
    def lost_its_model(self) -> bool:
        """Whether it is dead only because the model could not be reached."""
        return self.is_dead_letter and self.error_history[-1].source == "model"

    @property
    def own_failures(self) -> list[FailureState]:
        return [failure for failure in self.error_history if failure.source == "task"]

    def as_planned(self) -> Task:
        return Task(**self.model_dump(include=set(Task.model_fields)), code=self.given_code)

    def pending_copy(self, **changes: Any) -> "TaskState":
        """A pending copy of the task, with the same code."""
        return TaskState(**{name: getattr(self, name) for name in _OUTLASTING} | changes)

    def report(self) -> TaskRun:
        """A snapshot of the public fields."""
        failures = [one.report() for one in self.error_history]
        return TaskRun.model_validate(
            vars(self) | {"error_history": failures, "reused": self.reused or bool(self.reused_from)}
        )


class Outline(BaseModel):
    """A table's columns, each with its type, and the conventions that they proved."""

    sheet: str | None
    kinds: dict[str, str]
    conventions: dict[str, str]


class RunHead(RunSummary):
    """A run as it is stored, without its tasks."""

    origin: Literal["model", "file"]
    plan_complete: bool = False
    replans: int = 0
    replan_reason: str | None = None
    attachments: list[str] = Field(default_factory=list)
    """Names of the files in the run's `inputs` folder."""
    named_hosts: list[str] = Field(default_factory=list)
    """Hosts that the user wrote, which may be fetched even if they are private."""
    named_urls: list[str] = Field(default_factory=list)
    """Pages that the user wrote, which may be fetched whatever robots.txt says."""
    sources: list[Source] = Field(default_factory=list)
    notes: list[str] = Field(default_factory=list)
    answer_schema: dict[str, Any] | None = None
    definitions: list[str] = Field(default_factory=list)
    reuses: list[str] = Field(default_factory=list)
    """The runs whose scripts' results it takes, where nothing that such a script reads has changed."""
    may_use_model: bool = True
    """False for a rerun, unless the user asked for the steps that need a model."""
    changes: list[str] = Field(default_factory=list)
    """Notes on how its files differ from those that its scripts were written for."""
    folders: list[str] = Field(default_factory=list)
    """The folders and globs that were attached, so that a rerun finds the files that they hold by then."""
    turn: int = 1
    originals: dict[str, str] = Field(default_factory=dict)
    """Where each attached file came from."""
    versions: dict[str, str] = Field(default_factory=dict)
    """A key for what each attached file held."""
    linked: dict[str, tuple[int, int]] = Field(default_factory=dict)
    """The attached files that were too large to copy, each with its size and the time of its last change."""
    outlines: dict[str, list[Outline]] = Field(default_factory=dict)
    """The tables of each linked file, for a rerun to compare its own with."""
    conventions: dict[str, dict[str, str]] = Field(default_factory=dict)
    """By file and column, the decimal mark or the order of dates that the file which it replaces had proved."""
    database: str | None = None
    """The address of the run's database server, without its password."""
    working_folder: str
    options: dict[str, Any] = Field(default_factory=dict)
    """Options given when the run was started, which hold again when it is resumed."""

    def summary(self) -> RunSummary:
        return RunSummary(**{name: getattr(self, name) for name in RunSummary.model_fields})

    def report(self, tasks: list[TaskState]) -> Run:
        planned = [task.report() for task in sorted(tasks, key=lambda task: bool(task.checks)) if not task.item]
        for task in planned if self.status == "interrupted" else ():
            task.status = "pending" if task.status == "running" else task.status  # Its process was killed.
        return Run(
            **dict(self.summary()),
            tasks=planned,
            sources=self.sources,
            notes=self.notes,
            definitions=self.definitions,
            has_dead_letters=any(task.is_dead_letter for task in tasks),
        )


class ModelCall(BaseModel):
    """One call to a model. `text` is None if no whole reply came."""

    key: str
    model: str
    text: str | None
    input_tokens: int
    output_tokens: int
    cost: float | None
    cached_tokens: int = 0
    seconds: float = 0
