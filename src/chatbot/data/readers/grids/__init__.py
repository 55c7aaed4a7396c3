"""Turns a grid of cells, from any format, into tables, and accounts for every cell. `tabulate.py` is the way in."""
