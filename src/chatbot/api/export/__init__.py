"""Exports a run as Markdown, HTML, a picture or a standalone script."""
