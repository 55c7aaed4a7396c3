"""The `Chatbot` class, which the terminal, the workbench and users' programs all call."""

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from chatbot.agent.lessons.corrections import CorrectionLog
from chatbot.agent.lessons.schema import open_database
from chatbot.agent.lessons.store import Lessons
from chatbot.api.conversation import Conversation
from chatbot.api.editing import script_of
from chatbot.api.listeners import combine_listeners
from chatbot.checkpoint.archive import Archive, Stored, open_store
from chatbot.common.cancellation import Cancellation
from chatbot.common.config import load_settings
from chatbot.events import Event, Listener, Notice
from chatbot.models import Cluster, CorrectionReport, DeadLetter, Lesson, Plan, Preview, Run, RunSummary
from chatbot.models.state import RunHead
from chatbot.models.user import User

if TYPE_CHECKING:
    from chatbot.api.engine import Engine
    from chatbot.api.export.program import Program
    from chatbot.api.validation import Files
    from chatbot.tools.custom.collection import CustomTools

Schema = Mapping[str, Any] | str | Path | None
Function = TypeVar("Function", bound=Callable[..., Any])


class Chatbot:
    """Answers questions and runs plans.

    Each keyword is a setting, named like its variable in `.env.example` without the prefix (`model`, `workers`,
    `api_key`), or like its option (`yes`, `out`, `allow_network`). Bad input raises `UsageError`. A run that fails is
    returned, with its `status` and `error`. Ctrl-C stores the run and raises `KeyboardInterrupt`.
    `on_event` is called with each event of every run.
    """

    def __init__(self, *, on_event: Listener | None = None, **settings: Any) -> None:
        self._options = {name: value for name, value in settings.items() if value is not None}
        self._settings = load_settings(self._options)
        self._store = open_store(self._settings)
        self._archive = Archive(self._store, self._settings.home)
        self._learning = open_database(self._settings.home)
        self._on_event = on_event
        self._user: User | None = None
        self._cancel: Cancellation | None = None

    def ask(self, question: str, files: "Files" = (), *, schema: Schema = None) -> Run:
        """Plans, runs and answers the question. With `schema` (a JSON schema or its path), the answer is JSON."""
        return self._engine().ask(question, files, schema)

    async def ask_async(self, question: str, files: "Files" = (), *, schema: Schema = None) -> Run:
        """`ask`, to be awaited. Cancelling it stops the run, which can then be resumed."""
        from chatbot.api.background import awaited

        return await awaited(lambda listener, cancel: self._engine(listener, cancel).ask(question, files, schema))

    def stream(self, question: str, files: "Files" = (), *, schema: Schema = None) -> Iterator[Event]:
        """`ask`, as events. The last is `RunEnded`, with the run. Closing the iterator stops the run."""
        from chatbot.api.background import events_of

        return events_of(lambda listener, cancel: self._engine(listener, cancel).ask(question, files, schema))

    def conversation(self, run_id: str | None = None) -> Conversation:
        """A new conversation, or one that goes on from a stored run."""
        emit = combine_listeners(self._on_event)
        return Conversation(self._engine, self._archive, self._settings, emit, run_id and self._id(run_id))

    def tool(self, function: Function) -> Function:
        """A decorator that offers a typed function to the planner. Its docstring says what it is for."""
        from chatbot.tools.custom.functions import tool_of

        tool = tool_of(function)
        self._custom_tools.functions[tool.name] = tool
        return function

    def plan(self, question: str, files: "Files" = ()) -> Plan:
        """Plans the question, and runs nothing."""
        return self._engine().plan(question, files)

    def write(self, goal: str, files: "Files" = (), *, for_ray: bool = False) -> str:
        """A script for the goal, or a program that uses Ray itself. It runs nothing."""
        return self._engine().write(goal, files, for_ray=for_ray)

    def run(self, plan: Plan | Mapping[str, Any] | str | Path, files: "Files" = (), *, schema: Schema = None) -> Run:
        """Runs a plan, given as an object, as its JSON form, or as the path of a plan or a Python script."""
        return self._engine().run(plan, files, schema)

    def resume(self, run_id: str | None = None) -> Run:
        """Continues a run; by default the latest unfinished one."""
        return self._engine().resume(self._id(run_id) if run_id else self._archive.latest_unfinished())

    def rerun(
        self,
        run_id: str | None = None,
        files: "Files" = (),
        *,
        fresh: bool = False,
        with_model: bool = False,
        accept_changes: bool = False,
    ) -> Run:
        """Runs a run's final scripts again, on its files as they are now or on these, and calls no model.

        Results are reused where nothing has changed, unless `fresh`. Steps that need a model run only `with_model`.
        It stops if the data breaks what the first run established, unless `accept_changes`.
        """
        return self._engine().rerun(run_id, files, fresh=fresh, with_model=with_model, accept_changes=accept_changes)

    def preview(self, file: str | Path, sheet: str | None = None) -> Preview:
        """How a file is read."""
        from chatbot.data.preview import preview
        from chatbot.data.readers.base import Overrides

        emit = combine_listeners(self._on_event)
        return preview(Path(file).expanduser(), sheet, Overrides.of(self._settings, lambda text: emit(Notice(text))))

    def show(self, run_id: str | None = None) -> Run:
        """A stored run; by default the latest."""
        head, tasks = self._archive.find(run_id)
        return self._archive.with_current_status(head).report(tasks)

    def script(self, run_id: str | None = None, task_id: str | None = None) -> str:
        """A task's script, by default the run's last, with all that it needs to run by itself on new files."""
        from chatbot.api.export.script import as_script

        return as_script(self._program(run_id, task_id, is_whole=False))

    def notebook(self, run_id: str | None = None) -> str:
        """A run as a Jupyter notebook, with the questions, scripts and results of the turns that it came from."""
        from chatbot.api.export.notebook import as_notebook

        return as_notebook(self._program(run_id, None, is_whole=True))

    def name(self, name: str, run_id: str | None = None) -> RunSummary:
        """Names a run, by default the latest. The name can be given in place of its id, and keeps it from pruning."""
        return self._archive.name(run_id, load_settings({"name": name}).name or name)

    def definitions(self) -> list[str]:
        """The standing definitions of ASK.md, which every question is given."""
        from chatbot.data.definitions import Definitions

        return Definitions(self._settings.home, Path.cwd()).all()

    def remember(self, text: str) -> list[str]:
        """Adds a definition to the working folder's ASK.md, and returns them all."""
        from chatbot.data.definitions import Definitions

        Definitions(self._settings.home, Path.cwd()).add(text)
        return self.definitions()

    def set_definitions(self, texts: Iterable[str]) -> list[str]:
        """Makes these the standing definitions. Each is changed in, or removed from, the ASK.md that holds it."""
        from chatbot.data.definitions import Definitions

        Definitions(self._settings.home, Path.cwd()).replace_all(list(texts))
        return self.definitions()

    def history(self, limit: int | None = None, *, search: str = "") -> list[RunSummary]:
        """Stored runs, newest first. Each word of `search` must be in a run's question, answer, name, id or files."""
        return self._archive.history(limit, search)

    def dead_letters(self) -> list[DeadLetter]:
        """The tasks that have used their attempts, in all runs."""
        return self._archive.dead_letters()

    def retry(self, run_id: str, task_id: str | None = None) -> Run:
        """Gives a run's dead tasks, or one of them, new attempts, and completes the run."""
        return self._engine().retry(self._id(run_id), task_id)

    def drop(self, run_id: str, task_id: str | None = None) -> Run:
        """Takes a run's dead tasks, or one of them, off the dead-letter queue. Their history stays."""
        return self._engine().drop(self._id(run_id), task_id)

    def cluster(self) -> Cluster:
        """The status of the Ray cluster at `ray_address`. It returns within three seconds, even if that is down."""
        from chatbot.runtime.ray.status import status_of

        return status_of(self._settings.ray_address)

    def lessons(self) -> list[Lesson]:
        """What was learned from failures, the most trusted first."""
        return Lessons(self._learning).all()

    def forget(self, lesson_ids: Iterable[int] | None) -> list[Lesson]:
        """Deletes these lessons, or with None all of them."""
        return Lessons(self._learning).forget(lesson_ids)

    def corrections(self, limit: int = 50) -> CorrectionReport:
        """Totals of what was healed, the recurring errors, and the latest events."""
        return CorrectionLog(self._learning).report(limit)

    def prune(self, days: float = 30, *, unfinished: bool = False) -> list[RunSummary]:
        """Deletes runs older than `days`. Named runs are kept, and so are those with work left, unless `unfinished`."""
        pruned = self._archive.prune(days, unfinished)
        if pruned and self._learning.path.exists():
            CorrectionLog(self._learning).delete(run.run_id for run in pruned)
        return pruned

    def close(self) -> None:
        self._store.close()
        self._learning.close()
        if "_custom_tools" in vars(self):
            self._custom_tools.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _id(self, run_id: str) -> str:
        return self._archive.find(run_id)[0].run_id

    # Imports here are late, so that reading the history stays quick.

    @functools.cached_property
    def _custom_tools(self) -> "CustomTools":
        from chatbot.tools.custom.collection import CustomTools

        return CustomTools(self._settings.mcp_config)

    def _program(self, run_id: str | None, task_id: str | None, *, is_whole: bool) -> "Program":
        from chatbot.api.export.program import program_of
        from chatbot.api.lineage import trace
        from chatbot.data.readers.base import Overrides

        head, tasks = run = self._archive.find(run_id)
        lineage = trace(self._store, run, None if is_whole else script_of(head, tasks, task_id).id)
        files = {
            name: path
            for one in sorted(lineage.heads.values(), key=lambda one: one.turn)
            for name, path in self._archive.copies_of(one).items()
        }
        return program_of(head, lineage, files, Overrides.of(self._settings.model_copy(update=head.options)))

    def _engine(self, listener: Listener | None = None, cancel: Cancellation | None = None) -> "Engine":
        from chatbot.api.engine import Engine

        emit = combine_listeners(listener, self._on_event)
        tools = self._custom_tools.tools(lambda text: emit(Notice(text)))
        cancel = cancel or self._cancel or Cancellation()
        has_listener = listener is not None or self._on_event is not None
        return Engine(self._settings, self._options, self._store, emit, self._user, tools, cancel, has_listener)


def connect(listener: Listener, user: User | None, cancel: Cancellation | None = None, **settings: Any) -> Chatbot:
    """A Chatbot for one of our own front ends, which can ask its user things. With `cancel`, it serves one run."""
    bot = Chatbot(on_event=listener, **settings)
    bot._user, bot._cancel = user, cancel
    return bot


def use_reading(bot: Chatbot, reading: Mapping[str, Any]) -> Chatbot:
    """Says how a Chatbot reads files. An option that is None takes back the one that a stored run was started with."""
    bot._options |= reading
    bot._settings = load_settings(bot._options)
    return bot


def stored_run(bot: Chatbot, run_id: str | None) -> Stored:
    """A run with all that is stored of it, which is more than `show` gives."""
    head, tasks = bot._archive.find(run_id)
    return bot._archive.with_current_status(head), tasks


def scripts_of_lessons(bot: Chatbot) -> dict[int, list[str]]:
    """The scripts that each lesson runs in place of ones that fail."""
    return Lessons(bot._learning).scripts()


def without_default_servers(bot: Chatbot) -> Chatbot:
    """Leaves a Chatbot only the MCP servers that its settings name, and not those in the user's settings folder."""
    from chatbot.tools.custom.collection import CustomTools

    bot._custom_tools = CustomTools(bot._settings.mcp_config, use_default=False)
    return bot


def runs_behind(bot: Chatbot, run_id: str) -> list[RunHead]:
    """A run, and then every stored one that it follows or repeats."""
    heads = [bot._archive.find(run_id)[0]]
    for head in heads:
        earlier = {head.follows, head.rerun_of} - {known.run_id for known in heads}
        heads += [stored[0] for one in earlier if one and (stored := bot._store.load(one))]
    return heads


def last_run_here(bot: Chatbot) -> str | None:
    """The id of the working folder's last run. Another folder's may be about data that is not for this one's model."""
    return bot._archive.latest_in(Path.cwd())


def change_settings(bot: Chatbot, **settings: Any) -> None:
    """Gives a Chatbot other limits or another model. It keeps its store, its tools and its conversations."""
    options = {name: value for name, value in (bot._options | settings).items() if value is not None}
    bot._settings, bot._options = load_settings(options), options
