"""Reads mail: its headers, its body and its attachments."""
