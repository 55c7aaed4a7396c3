"""The python tool: has code written, runs it in the sandbox, and heals it when it fails."""
