"""`ask` with no question: a conversation."""
