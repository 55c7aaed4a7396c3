"""Serves the made-up pages on loopback, with a search at /search that answers in SearXNG's JSON format."""

import contextlib
import html
import http.server
import json
import re
import sqlite3
import threading
from urllib.parse import parse_qs, urlparse

from benchmarks.accuracy.jobs.pages import PAGES

_PATHS = {title: "/" + "-".join(re.findall(r"\w+", title.lower())) for title in PAGES}
_TITLES = {path: title for title, path in _PATHS.items()}


@contextlib.contextmanager
def serving():
    """Serve the site on a free port, and yield its base URL."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        thread = threading.Thread(target=server.serve_forever, daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
            thread.join()


def _search(query, base):
    """The eight best pages by BM25. The index is so small that each search builds its own, and threads share none."""
    terms = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", query))
    if not terms:
        return []
    with contextlib.closing(sqlite3.connect(":memory:")) as index:
        index.execute("create virtual table pages using fts5(title, text, tokenize='porter unicode61')")
        texts = [(title, " ".join(page.paragraphs)) for title, page in PAGES.items()]
        index.executemany("insert into pages values (?, ?)", texts)
        found = index.execute("select title, text from pages(?) order by bm25(pages, 4, 1) limit 8", [terms])
        return [{"title": title, "url": base + _PATHS[title], "content": text[:160]} for title, text in found]


def _html(title):
    page, heading = PAGES[title], html.escape(title)
    date = f'<meta property="article:published_time" content="{page.published}">' if page.published else ""
    text = "".join(f"<p>{html.escape(paragraph)}</p>" for paragraph in page.paragraphs)
    head = f"<head><title>{heading}</title>{date}</head>"
    return f"<!doctype html><html>{head}<body><article><h1>{heading}</h1>{text}</article></body></html>"


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self._reply("")

    def do_POST(self):
        self._reply(self.rfile.read(int(self.headers.get("Content-Length", 0))).decode())

    def log_message(self, *_):
        """Keep requests out of the benchmark's output."""

    def _reply(self, form):
        url = urlparse(self.path)
        if url.path.rstrip("/") == "/search":
            query = (parse_qs(url.query) | parse_qs(form)).get("q", [""])[0]
            results = _search(query, f"http://127.0.0.1:{self.server.server_port}")
            self._send("application/json", json.dumps({"query": query, "results": results}))
        elif url.path in _TITLES:
            self._send("text/html; charset=utf-8", _html(_TITLES[url.path]))
        else:
            self.send_error(404)

    def _send(self, content_type, text):
        body = text.encode()
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
