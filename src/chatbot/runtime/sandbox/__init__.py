"""Runs untrusted code in a child process, with separate packages and access only to the files that it is given."""
