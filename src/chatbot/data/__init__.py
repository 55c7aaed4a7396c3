"""Users' files: attaching, reading and profiling them."""
