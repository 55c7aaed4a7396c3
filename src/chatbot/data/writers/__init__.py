"""Writes reports and workbooks. Whatever text they are given stays text."""
