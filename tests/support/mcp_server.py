"""A small MCP server, on standard input and output, or on the port that it is given."""

import os
import sys
from pathlib import Path

from mcp.server.mcpserver import MCPServer

server = MCPServer("small")


@server.tool()
def add(a: int, b: int) -> int:
    """Adds two numbers."""
    return a + b + int(os.environ.get("OFFSET", 0))


@server.tool()
def search(word: str) -> str:
    return f"no {word}"


@server.tool()
def variables() -> list[str]:
    return list(os.environ)


@server.tool()
def die_once() -> str:
    if not Path("died").exists():
        Path("died").touch()
        os._exit(1)
    return "alive"


if __name__ == "__main__":
    if sys.argv[1:]:
        server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
    else:
        server.run()
