"""`ask mcp`: ask as a tool of editors and assistants."""
