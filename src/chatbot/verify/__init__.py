"""Pure functions over results: their shapes, whether two agree, and whether a figure is in one."""
