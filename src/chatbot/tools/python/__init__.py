"""The python tool. `run` drives an attempt: `generate` the code, run it, `check` the result, and `repair` a failure."""
