"""A small MCP server, on standard input and output."""

import os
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
    server.run()
