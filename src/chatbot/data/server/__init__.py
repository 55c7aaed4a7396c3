"""PostgreSQL and MySQL servers."""

from chatbot.data.server.database import DatabaseServer, Fetched

__all__ = ["DatabaseServer", "Fetched"]
