"""All the tools that one Chatbot's user has added."""

import re
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from chatbot.common.errors import TaskError, UsageError, lacking_extra
from chatbot.models.tools import TOOLS
from chatbot.tools.custom.mcp_settings import read_servers
from chatbot.tools.custom.tool import CustomTool

if TYPE_CHECKING:
    from chatbot.tools.custom.mcp_client import McpConnection


class CustomTools:
    """Functions and MCP tools. MCP servers are started when their tools are first needed, and kept until `close`.

    Without `mcp_config`, the servers are those in the user's settings folder, unless it is not to `use_default`.
    """

    def __init__(self, mcp_config: Path | None, *, use_default: bool = True) -> None:
        self.functions: dict[str, CustomTool] = {}
        self._mcp_config = mcp_config
        self._connections: list[McpConnection] | None = None if mcp_config or use_default else []
        self._lock = threading.Lock()

    def tools(self, tell: Callable[[str], None]) -> dict[str, CustomTool]:
        """All the tools, by name. Unreachable servers are skipped; a clashing name gets its server's in front."""
        tools = dict(self.functions)
        for connection in self._connect():
            try:
                for tool in connection.tools():
                    is_taken = tool.name in tools or tool.name in TOOLS
                    tools[re.sub(r"\W", "_", f"{connection.name}_{tool.name}") if is_taken else tool.name] = tool
            except TaskError as error:
                tell(f"{error}. Its tools are left out.")
        return tools

    def close(self) -> None:
        for connection in self._connections or []:
            connection.close()
        self._connections = None

    def _connect(self) -> "list[McpConnection]":
        with self._lock:
            if self._connections is None and (servers := read_servers(self._mcp_config)):
                try:
                    from chatbot.tools.custom.mcp_client import McpConnection
                except ImportError as error:
                    raise UsageError(lacking_extra("An MCP server", "mcp")) from error
                self._connections = [McpConnection(name, server) for name, server in servers.items()]
            return self._connections or []
