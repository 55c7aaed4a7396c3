"""What workers do for a `for_each` task: list its items, ready each for its tool, and gather their results."""
