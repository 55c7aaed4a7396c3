"""Writes reports and workbooks. Whatever text they are given stays text."""

REPORTS = (".docx", ".pdf", ".html", ".htm")
"""The extensions of the files that are laid out as reports."""
