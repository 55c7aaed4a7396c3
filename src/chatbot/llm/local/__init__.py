"""The model that answers when no key or server is set: llama.cpp, in a background process on loopback."""
