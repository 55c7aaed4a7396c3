"""Runs code that nobody has read: in a child process, in packages of its own, seeing only what it was given."""
