"""Tools that users add: their own functions, and those of MCP servers. These run outside the sandbox."""
