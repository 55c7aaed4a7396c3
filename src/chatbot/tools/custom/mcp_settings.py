"""The file that names MCP servers."""

from pathlib import Path

import platformdirs
from pydantic import BaseModel, Field, ValidationError, model_validator

from chatbot.common import redaction
from chatbot.common.errors import UsageError
from chatbot.data.readers.plain import read_json


class McpServer(BaseModel):
    """A command to start, or a URL."""

    command: str | None = None
    args: list[str] = Field(default_factory=list)
    env: dict[str, str] = Field(default_factory=dict)
    cwd: str | None = None
    url: str | None = None
    headers: dict[str, str] = Field(default_factory=dict)
    disabled: bool = False

    @model_validator(mode="after")
    def _has_one_address(self) -> "McpServer":
        if bool(self.command) == bool(self.url):
            raise ValueError("it needs either a command or a url")
        for name, value in (self.env | self.headers).items():
            if any(word in name.lower() for word in ("key", "token", "secret", "password", "auth")):
                redaction.hide(value)
        return self


class _File(BaseModel):
    servers: dict[str, McpServer] = Field(alias="mcpServers")


def read_servers(path: Path | None) -> dict[str, McpServer]:
    """Reads the MCP settings file. The working folder is never searched for one, because it holds commands to run."""
    if path is None:
        path = platformdirs.user_config_path("ask") / "mcp.json"
        if not path.exists():
            return {}
    try:
        servers = _File.model_validate(read_json(path)).servers
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"]))
        raise UsageError(
            f"{path} is not valid at {place or 'its top'}: {problem['msg'].removeprefix('Value error, ')}."
        ) from None
    return {name: server for name, server in servers.items() if not server.disabled}
