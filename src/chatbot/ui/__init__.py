"""The terminal and the web workbench. Both call `api`, and draw events."""
