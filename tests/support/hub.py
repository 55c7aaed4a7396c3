"""Files on a loopback stand-in for the Hugging Face hub."""

import hashlib

from tests.support.http import Response


def hub_file(content, cut_at=None):
    """A page that honours Range. With `cut_at`, no response gets past that byte."""

    def respond(request):
        start = int(request.headers.get("range", "bytes=0-").removeprefix("bytes=").rstrip("-"))
        headers = {"ETag": f'"{hashlib.sha256(content).hexdigest()}"', "X-Repo-Commit": "0" * 40}
        return Response(
            206 if start else 200, content[start:cut_at], headers | {"Content-Length": len(content) - start}
        )

    return respond
