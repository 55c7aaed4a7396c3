"""Language models: one client for every OpenAI-compatible server, the local model included."""
