"""Runs a graph of tasks: scheduling, retries and the run's state."""
