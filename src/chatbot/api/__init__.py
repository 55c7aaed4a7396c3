"""The `Chatbot` class, and the path of a run from its question to its answer."""
