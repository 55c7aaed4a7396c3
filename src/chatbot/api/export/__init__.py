"""A run in forms that stand by themselves."""
