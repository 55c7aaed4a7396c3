"""Reads files as people save them."""
