"""Turns a question, or a plan file, into valid tasks."""
