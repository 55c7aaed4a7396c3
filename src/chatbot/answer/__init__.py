"""From results to an answer that can be checked."""
