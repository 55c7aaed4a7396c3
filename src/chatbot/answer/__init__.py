"""Turns the results of tasks into an answer that the user can check."""
