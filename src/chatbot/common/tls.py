"""The certificates that HTTP clients trust."""

import functools
import ssl


@functools.cache
def context() -> ssl.SSLContext:
    """One for all clients, since loading the certificates can take longer than a request."""
    import httpx2

    return httpx2.create_ssl_context()
