"""The workers' part of a `for_each` task: listing its items, preparing each for its tool, and gathering results."""
