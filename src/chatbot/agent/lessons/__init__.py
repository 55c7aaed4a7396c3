"""The record of what was healed, and the lessons drawn from it."""
