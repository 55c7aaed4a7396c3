"""The MCP server and its tools. Their docstrings are what a client's model is told."""

import asyncio
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

import chatbot
from chatbot.api.background import awaited
from chatbot.api.chatbot import Chatbot, connect, runs_behind, without_default_servers
from chatbot.common.cancellation import Cancellation
from chatbot.common.config import load_settings
from chatbot.common.errors import ChatbotError
from chatbot.common.redaction import redact
from chatbot.models import Preview, Run
from chatbot.ui.mcp.answers import Answer, answer_of
from chatbot.ui.mcp.folders import Folders
from chatbot.ui.mcp.progress import Reporter
from chatbot.ui.unexpected import report_unexpected

T = TypeVar("T")


def build(folders: Folders, options: Mapping[str, Any]) -> MCPServer:
    """The working folder must be the first of the `folders`. While it runs, the SDK sends stray output to stderr."""
    instructions = (
        "Answers questions about data files and documents by running code, and says how far each answer was checked. "
        f"It reads only under: {folders}. Relative paths start at {folders.first}."
    )
    server = MCPServer("ask", version=chatbot.__version__, instructions=instructions, log_level="CRITICAL")
    tools = _Tools(folders, options)
    for tool in (tools.ask, tools.rerun, tools.preview):
        hints = ToolAnnotations(read_only_hint=tool == tools.preview)
        server.add_tool(tool, description=inspect.getdoc(tool), annotations=hints)
    return server


@dataclass(frozen=True)
class _Tools:
    folders: Folders
    options: Mapping[str, Any]

    async def ask(
        self,
        context: Context,
        question: str,
        files: Annotated[Sequence[str], Field(description="Paths of files or folders, or globs.")] = (),
        follows: Annotated[str | None, Field(description="The run whose files and results this builds on.")] = None,
        name: Annotated[str | None, Field(description="A name for the run, by which to rerun it.")] = None,
    ) -> Answer:
        """Answers a question about files: spreadsheets, CSV, databases, PDF, Word and more, of any size.

        It writes and runs code on them, and checks the result. Gives the answer, its verdict and its tables. It can
        also save charts, workbooks and reports. A question may take minutes.
        """

        def ask(bot: Chatbot) -> Run:
            self.folders.check_paths(files)
            return bot.conversation(self._permitted(bot, follows) if follows else None).ask(question, files)

        return await self._answer(context, ask, name=name)

    async def rerun(
        self,
        context: Context,
        run: Annotated[str, Field(min_length=1, description="A run's name or id.")],
        files: Annotated[
            Sequence[str], Field(description="Files in place of the earlier ones, each as PATH or OLD_NAME=PATH.")
        ] = (),
        accept_changes: Annotated[bool, Field(description="Go on even if the data's formats have changed.")] = False,
    ) -> Answer:
        """Runs an earlier run's scripts again, on its files as they are now or on new ones. It calls no model."""

        def rerun(bot: Chatbot) -> Run:
            self.folders.check_paths([*files, *(path.partition("=")[2] for path in files if "=" in path)])
            return bot.rerun(self._permitted(bot, run), files, accept_changes=accept_changes)

        return await self._answer(context, rerun)

    async def preview(
        self,
        context: Context,
        file: str,
        sheet: Annotated[str | None, Field(description="By default, the first that holds a table.")] = None,
    ) -> Preview:
        """Shows how a file is read: its tables, columns, types and first rows, and what was assumed."""

        def preview(bot: Chatbot) -> Preview:
            self.folders.check_paths([file])
            return bot.preview(file, sheet)

        return await self._call(context, Reporter(), preview)

    def _permitted(self, bot: Chatbot, run: str) -> str:
        """The run's id, since its name could pass to another run after the check."""
        heads = runs_behind(bot, run)
        self.folders.check_runs(run, heads, has_database=load_settings(self.options).db is not None)
        return heads[0].run_id

    async def _answer(self, context: Context, action: Callable[[Chatbot], Run], **options: Any) -> Answer:
        reporter = Reporter()
        run = await self._call(context, reporter, action, **options)
        answer = answer_of(run, reporter.notices)
        if run.status == "failed":
            raise ToolError("\n".join(filter(None, [answer.answer, *answer.notes])))
        return answer

    async def _call(self, context: Context, reporter: Reporter, action: Callable[[Chatbot], T], **options: Any) -> T:
        """Does the action on a thread, with a Chatbot of its own, which stops if the client cancels the call."""

        def act(cancel: Cancellation) -> T:
            with without_default_servers(connect(reporter, None, cancel, **self.options, **options)) as bot:
                return action(bot)

        sending = asyncio.create_task(reporter.send(context.report_progress))
        try:
            return await awaited(lambda listener, cancel: act(cancel))
        except ChatbotError as error:
            raise ToolError(redact(str(error))) from None
        except Exception as error:
            raise ToolError(report_unexpected(error)) from None
        finally:
            sending.cancel()
