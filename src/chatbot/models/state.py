"""What is checkpointed: the public models, plus what resuming needs.

The JSON of these classes is the stored format. A new field needs a default. Any other change is a new format, and
needs an upgrade in `checkpoint/formats.py`.
"""

import re
from collections.abc import Mapping
from typing import Any, Literal

from pydantic import BaseModel, Field

from chatbot.common.errors import KEPT_BY_USER, NOT_IN_DATA
from chatbot.common.source import ONLY_DRAWS
from chatbot.common.text import as_text, one_line
from chatbot.models import Claim, Run, RunSummary, Source, Step, Task, TaskRun
from chatbot.models.evidence import Baseline, Draft, EvidenceState, Output
from chatbot.models.repairs import Conversion, FailureState, Repairs
from chatbot.models.tools import ToolSpec, spec_of

FORMAT = 2
TABLE_TO_DRAW, TABLE_TO_SAVE, TABLE_TO_REPORT = "table", "rows", "findings"
"""The ids of a small model's tasks whose results code then draws, saves or makes a report of."""
_OUTLASTING = (
    *("id", "tool", "input", "needs", "for_each", "position", "checks", "way", "is_taken_over"),
    *("given", "edit", "original_code", "aliases", "baseline", "cause", "plan_round", "planned_from"),
    "draft",
)
READING_OPTIONS = ("date_order", "decimal", "encoding", "header_row")
"""The settings that change what is read from a file."""
Author = Literal["model", "planner", "user"]
"""Who wrote a script: the model that does its task, the model that wrote the plan, or the user."""
Way = Literal["sql", "pandas", "plain", "another", "careful"]


def is_from_earlier_turn(task: TaskRun) -> bool:
    return bool(task.reused_from and re.match(r"turn\d+_", task.id))


def is_all_none(value: Any) -> bool:
    """Whether it is None, or holds None and nothing else. A script's NaN arrives as None."""
    parts = list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else None
    return value is None if parts is None else bool(parts) and all(map(is_all_none, parts))


class GivenCode(BaseModel):
    """The code that a plan gave for a task."""

    text: str
    author: Author


class Edit(BaseModel):
    """The user's code for a task, and the code that the task had `before` their first edit."""

    text: str
    before: str


class Cause(BaseModel):
    """Why a check's result differs from its task's, as a model judged from both scripts.

    They differ only by a `convention`, they follow another `reading` of the task, or the `first` or `second` is wrong.
    """

    kind: Literal["convention", "reading", "first", "second", "unknown"]
    why: str = ""
    reading: str = ""
    """How the first script read the task."""


class StepState(Step):
    """A step as it is stored."""

    kept: str | None = None
    """The part of its code with which the task's script begins; perhaps empty. None for the step that ends the task."""

    @property
    def is_last(self) -> bool:
        return self.kept is None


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

    format: int = FORMAT
    position: int
    given: GivenCode | None = None
    edit: Edit | None = None
    aliases: dict[str, str] = Field(default_factory=dict)
    """The name by which its script knows a need, where that is not the need's id."""
    way: Way | None = None
    """For a check, the method that it is told to use."""
    cause: Cause | None = None
    """For a check whose result differs, why."""
    baseline: Baseline | None = None
    """Set only in a rerun."""
    draft: Draft | None = None
    """In a rerun, the report that it wrote before."""
    planned_from: dict[str, str] = Field(default_factory=dict)
    """The tasks of earlier rounds whose findings may be written into its input, each with a hash of those."""
    item: Item | None = None
    shared: Shared = Field(default_factory=Shared)

    round: int = 0
    """How often it was started over, because what it was given had changed."""
    steps: list[StepState] = Field(default_factory=list)  # type: ignore[assignment]
    error_history: list[FailureState] = Field(default_factory=list)  # type: ignore[assignment]
    repairs: Repairs = Field(default_factory=Repairs)
    is_taken_over: bool = False
    """Whether the main model does it, because a check disagreed with the cheap model's result."""
    dropped: bool = False

    output: Output = Field(default_factory=Output)
    evidence: EvidenceState = Field(default_factory=EvidenceState)
    wrote: str | None = None
    """The digest of the file that it wrote for the user, which it may therefore replace."""
    provided: dict[str, str] = Field(default_factory=dict)
    """The package that was installed for each missing import."""
    conversions: list[Conversion] = Field(default_factory=list)
    """What its repair, its edit or its looks at the data showed of the user's tables."""

    @property
    def author(self) -> Author:
        """Who wrote the script that it started with, or is to write it."""
        if self.edit:
            return "user"
        return self.given.author if self.given else "model"

    def author_of(self, code: str) -> Author:
        """Who wrote this version of its script. A repair is the model's, whoever wrote what it repaired."""
        first = self.edit or self.given
        return self.author if first and first.text == code else "model"

    @property
    def code_to_run_again(self) -> str | None:
        """Its latest script. If the user's own has failed, that is the one, and not a repair that failed too."""
        own = self.edit or self.given
        return own.text if own and self.author == "user" and self.status == "dead" else self.final_code

    @property
    def cells(self) -> list[str]:
        """The code that its steps so far have kept."""
        return [step.kept for step in self.steps if step.kept is not None]

    @property
    def printed(self) -> str:
        """What its script's exploratory steps printed, or else what its script printed."""
        looks = self.steps[:-1] if self.spec.takes_code else []
        return "\n".join(step.output for step in looks) or self.stdout

    @property
    def is_blank(self) -> bool:
        """Whether its script gave nothing but NaN or None."""
        is_value = self.tool == "python" and not self.for_each and self.output.type is not None
        return is_value and not self.output.files and is_all_none(self.result)

    @property
    def only_delivers(self) -> bool:
        """Whether it only saves or draws what its needs gave."""
        is_as_written = not (self.edit or self.error_history)
        return self.tool == "write_file" or (is_as_written and (self.final_code or "").startswith(ONLY_DRAWS))

    @property
    def source(self) -> str | None:
        """The id of the task whose list it goes through, if any."""
        return self.for_each if self.for_each in self.needs else None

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
        return spec_of(self.tool)

    @property
    def result_kind(self) -> str:
        """The tool whose kind of result it has. A list of items' results is plain data, as a script's is."""
        return "python" if self.for_each else self.tool

    @property
    def is_whole(self) -> bool:
        return self.status == "succeeded" and not (self.items and self.items.missing)

    @property
    def is_declined(self) -> bool:
        """Whether it ended because the data lacks what it asks for. Trying again would not help."""
        return self.status == "dead" and any(failure.type == NOT_IN_DATA for failure in self.error_history[-1:])

    @property
    def may_have_another_way(self) -> bool:
        """Whether it failed, and a new plan could help. None should get round the user's no."""
        return self.is_dead_letter and all(failure.type != KEPT_BY_USER for failure in self.error_history[-1:])

    @property
    def is_dead_letter(self) -> bool:
        return self.status == "dead" and not (self.dropped or self.checks or self.is_declined)

    @property
    def lost_its_model(self) -> bool:
        """Whether it is dead only because the model could not be reached."""
        return self.is_dead_letter and self.error_history[-1].source == "model"

    @property
    def own_failures(self) -> list[FailureState]:
        return [failure for failure in self.error_history if failure.source == "task"]

    def as_planned(self) -> Task:
        return Task(**self.model_dump(include=set(Task.model_fields)), code=self.given.text if self.given else None)

    def pending_copy(self, **changes: Any) -> "TaskState":
        """A pending copy of the task, with the same code."""
        kept = {name: getattr(self, name) for name in _OUTLASTING}
        kept["final_code"] = self.code_to_run_again
        return TaskState(**kept | changes)

    def report(self) -> TaskRun:
        """A snapshot of the public fields."""
        public = {
            "steps": [Step(code=step.code, output=step.output) for step in self.steps],
            "error_history": [failure.report() for failure in self.error_history],
            "evidence": self.evidence.report(),
            "reused": self.reused or bool(self.reused_from),
        }
        return TaskRun.model_validate(vars(self) | public)


class Outline(BaseModel):
    """A table's columns, each with its type, and the conventions that they proved."""

    sheet: str | None
    kinds: dict[str, str]
    conventions: dict[str, str]


class RunHead(RunSummary):
    """A run as it is stored, without its tasks."""

    origin: Literal["model", "file"]
    plan_complete: bool = False
    plan_round: int = 1
    continues: bool = False
    """Whether the plan asks for another round after this one."""
    replans: int = 0
    replan_reason: str | None = None
    attachments: list[str] = Field(default_factory=list)
    """Names of the files in the run's `inputs` folder."""
    named_hosts: list[str] = Field(default_factory=list)
    """Hosts that the user wrote, which may be fetched even if they are private."""
    named_urls: list[str] = Field(default_factory=list)
    """Pages that the user wrote, which may be fetched whatever robots.txt says."""
    had_users_data: bool = False
    """Whether an earlier turn, or the run that it repeats, had the user's files or a database."""
    sources: list[Source] = Field(default_factory=list)
    claims: list[Claim] = Field(default_factory=list)
    verdict: str = ""
    answer_text: str | None = None
    """The answer as a model worded it, without our marks and notes."""
    notes: list[str] = Field(default_factory=list)
    answer_schema: dict[str, Any] | None = None
    definitions: list[str] = Field(default_factory=list)
    instructions: str = ""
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

    @property
    def has_users_data(self) -> bool:
        return bool(self.attachments or self.database or self.had_users_data)

    @property
    def has_rounds(self) -> bool:
        return self.continues or self.plan_round > 1

    @property
    def reading(self) -> dict[str, Any]:
        """The options by which it reads files, without those that leave the choice to the readers."""
        return {name: self.options[name] for name in READING_OPTIONS if self.options.get(name) not in (None, "auto")}

    def reads_otherwise(self, options: Mapping[str, Any]) -> bool:
        """Whether these options change how its files are read. One that they lack stays as it is."""
        after = self.model_copy(update={"options": self.options | dict(options)})
        return bool(self.attachments) and after.reading != self.reading

    def is_on_the_way(self, task: TaskState) -> bool:
        """Whether the task was planned so that more could be planned from its result."""
        return self.continues or task.plan_round < self.plan_round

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
            claims=self.claims,
            verdict=self.verdict,
            notes=self.notes,
            definitions=self.definitions,
            instructions=self.instructions,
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
