"""Stands in for `llama-server`, at a speed that the tests choose. Its replies name it."""

import json
import os
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer


def install(path, speed, *, checks_key=True):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\nexec '{sys.executable}' -P '{__file__}' {speed} {checks_key} \"$@\"\n")
    path.chmod(0o755)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.reply(200, {})

    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        speed, checks_key = float(sys.argv[1]), sys.argv[2] == "True"
        if checks_key and self.headers["authorization"] != f"Bearer {os.environ['LLAMA_API_KEY']}":
            return self.reply(401, {})
        said = f"The stand-in has tools: {'LLAMA_ARG_TOOLS' in os.environ}"
        choice = {"message": {"content": said}, "finish_reason": "stop"}
        timings = {"prompt_per_second": speed, "predicted_per_second": speed}
        return self.reply(200, {"choices": [choice], "timings": timings})

    def reply(self, status, body):
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


if __name__ == "__main__":
    HTTPServer((os.environ["LLAMA_ARG_HOST"], int(os.environ["LLAMA_ARG_PORT"])), Handler).serve_forever()
