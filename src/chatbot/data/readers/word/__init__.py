"""Reads Word files. mammoth turns them into HTML, once what it would miss has been written out as plain runs."""
