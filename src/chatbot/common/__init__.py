"""Settings, errors and helpers that know nothing of runs."""
