"""The tools of an MCP server. The client is asynchronous, so each connection has a thread and a loop of its own."""

import asyncio
import base64
import functools
import json
import mimetypes
import re
import tempfile
import threading
import time
from concurrent.futures import Future
from contextlib import AsyncExitStack, suppress
from typing import Any, TextIO

import httpx2
from mcp import Client, MCPError, SessionNotFoundError, StdioServerParameters, types
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from chatbot.common.errors import TaskError
from chatbot.common.redaction import redact
from chatbot.common.text import one_line
from chatbot.tools.custom.mcp_settings import McpServer
from chatbot.tools.custom.tool import CustomTool, WithFiles

_SECONDS_TO_START = 60
_SECONDS_TO_END = 3


class _OpenConnection:
    """One connection to a server, from start to close."""

    def __init__(self, server: McpServer) -> None:
        self.ready: Future[tuple[Client, list[types.Tool]]] = Future()
        self.last_words = ""
        self.due = time.monotonic() + _SECONDS_TO_START
        self.loop = asyncio.new_event_loop()
        self._life = self.loop.create_task(self._live(server))
        self._thread = threading.Thread(target=self._run, name="mcp", daemon=True)
        self._thread.start()

    def close(self) -> None:
        with suppress(RuntimeError):  # Its loop has ended already.
            self.loop.call_soon_threadsafe(self._life.cancel)
        self._thread.join(_SECONDS_TO_END)

    def _run(self) -> None:
        with suppress(asyncio.CancelledError):
            self.loop.run_until_complete(self._life)
        calls = asyncio.all_tasks(self.loop)
        for call in calls:  # Or their callers would wait for ever.
            call.cancel()
        if calls:
            self.loop.run_until_complete(asyncio.wait(calls))
        self.loop.close()

    async def _live(self, server: McpServer) -> None:
        with tempfile.TemporaryFile("w+", errors="replace") as complaints:
            try:
                async with AsyncExitStack() as stack:
                    client = await stack.enter_async_context(Client(await _transport(server, stack, complaints)))
                    self.ready.set_result((client, await _all_tools(client)))
                    await asyncio.Event().wait()
            except Exception as error:
                complaints.seek(0)
                self.last_words = complaints.read().strip().rpartition("\n")[2]
                if not self.ready.done():
                    self.ready.set_exception(error)


class McpConnection:
    """An MCP server. It starts to connect at once, and a server that dies is restarted at the next call."""

    def __init__(self, name: str, server: McpServer) -> None:
        self.name = name
        self._server = server
        self._link = _OpenConnection(server)
        self._lock = threading.Lock()

    def tools(self) -> list[CustomTool]:
        """The server's tools. Raises TaskError if it cannot be reached."""
        try:
            listed = self._link.ready.result(max(self._link.due - time.monotonic(), 0))[1]
        except Exception as error:
            raise self._lost(error) from error
        return [self._tool_of(tool) for tool in listed]

    def _tool_of(self, tool: types.Tool) -> CustomTool:
        name, call = re.sub(r"\W", "_", tool.name), functools.partial(self._call, tool.name)
        return CustomTool(name, tool.description or tool.name, tool.input_schema, call)

    def close(self) -> None:
        self._link.close()

    def _call(self, tool: str, arguments: dict[str, Any]) -> Any:
        link = self._link
        try:
            client = link.ready.result(_SECONDS_TO_START)[0]
            reply = asyncio.run_coroutine_threadsafe(client.call_tool(tool, arguments), link.loop).result()
        except Exception as error:
            is_lost = isinstance(error, SessionNotFoundError) or getattr(error, "code", None) == types.CONNECTION_CLOSED
            if isinstance(error, MCPError) and not is_lost:
                raise TaskError(
                    "repairable", "ToolError", redact(f"{tool} failed: {one_line(str(error), 500)}")
                ) from error
            with self._lock:
                if self._link is link:
                    link.close()
                    self._link = _OpenConnection(self._server)
            raise self._lost(error) from error
        return _result_of(tool, reply)

    def _lost(self, error: BaseException) -> TaskError:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        reason = redact(one_line(self._link.last_words or str(error) or type(error).__name__))
        return TaskError("transient", "McpError", f"The MCP server {self.name} cannot be reached: {reason}")


def _result_of(tool: str, reply: types.CallToolResult) -> Any:
    """A reply's value. Its resources and links become text, and its pictures and other binary parts become files."""
    texts: list[str] = []
    files: dict[str, bytes] = {}
    for block in reply.content:
        part: Any = block.resource if isinstance(block, types.EmbeddedResource) else block
        if isinstance(part, types.ResourceLink):
            texts.append(" ".join(filter(None, [f"{part.title or part.name}:", str(part.uri), part.description])))
        elif isinstance(part, types.TextContent | types.TextResourceContents):
            texts.append(part.text)
        else:
            suffix = mimetypes.guess_extension(part.mime_type or "") or ".bin"
            name = re.sub(r"\W", "_", f"{tool[:60]}_{len(files) + 1}") + suffix
            files[name] = base64.b64decode(part.blob if isinstance(part, types.BlobResourceContents) else part.data)
    if reply.is_error:
        raise TaskError("repairable", "ToolError", redact(f"{tool} failed: {one_line(' '.join(texts), 500)}"))
    value: Any = "\n".join(texts or files)
    structured = reply.structured_content
    if structured is not None:
        value = structured["result"] if isinstance(structured, dict) and structured.keys() == {"result"} else structured
    elif len(texts) == 1 and texts[0].lstrip().startswith(("{", "[")):
        with suppress(ValueError):
            value = json.loads(texts[0], parse_constant=lambda name: None)
    return WithFiles(value, files) if files else value


async def _all_tools(client: Client) -> list[types.Tool]:
    pages = [await client.list_tools()]
    while cursor := pages[-1].next_cursor:
        pages.append(await client.list_tools(cursor=cursor))
    return [tool for page in pages for tool in page.tools]


async def _transport(server: McpServer, stack: AsyncExitStack, complaints: TextIO) -> Any:
    if server.url:
        http = await stack.enter_async_context(httpx2.AsyncClient(headers=server.headers, timeout=None))
        return streamable_http_client(server.url, http_client=http)
    command = StdioServerParameters(command=server.command or "", args=server.args, env=server.env, cwd=server.cwd)
    return stdio_client(command, errlog=complaints)
