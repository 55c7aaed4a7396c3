"""Serves pages on loopback, with a search at /search that answers in SearXNG's JSON format."""

import contextlib
import html
import http.server
import json
import re
import sqlite3
import threading
from urllib.parse import parse_qs, quote, unquote, urlparse


@contextlib.contextmanager
def serving(pages):
    """Serves pages by their titles on a free port, and yields the base URL."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.site = _Site(pages, f"http://127.0.0.1:{server.server_port}")
        thread = threading.Thread(target=server.serve_forever, daemon=True)
        thread.start()
        try:
            yield server.site.base
        finally:
            server.shutdown()
            thread.join()


class _Site:
    def __init__(self, pages, base):
        self.pages, self.base = pages, base
        self._index, self._lock = sqlite3.connect(":memory:", check_same_thread=False), threading.Lock()
        self._index.execute("create virtual table pages using fts5(title, text, tokenize='porter unicode61')")
        texts = [(title, " ".join(page.paragraphs)) for title, page in pages.items()]
        self._index.executemany("insert into pages values (?, ?)", texts)

    def search(self, query):
        """The eight best pages by BM25. A snippet is a page's opening."""
        terms = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", query) or ["none"])
        with self._lock:
            best = "select title, text from pages(?) order by bm25(pages, 4, 1) limit 8"
            found = self._index.execute(best, [terms]).fetchall()
        return [
            {"title": title, "url": f"{self.base}/{quote(title, safe='')}", "content": text[:160]}
            for title, text in found
        ]

    def html(self, title):
        page, heading = self.pages[title], html.escape(title)
        date = f'<meta property="article:published_time" content="{page.published}">' if page.published else ""
        text = "".join(f"<p>{html.escape(paragraph)}</p>" for paragraph in page.paragraphs)
        head = f"<head><title>{heading}</title>{date}</head>"
        return f"<!doctype html><html>{head}<body><article><h1>{heading}</h1>{text}</article></body></html>"


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        url, site = urlparse(self.path), self.server.site
        if url.path == "/search":
            results = site.search(parse_qs(url.query).get("q", [""])[0])
            self._send("application/json", json.dumps({"results": results}))
        elif (title := unquote(url.path[1:])) in site.pages:
            self._send("text/html; charset=utf-8", site.html(title))
        else:
            self.send_error(404)

    def log_message(self, *_):
        """Keeps requests out of the benchmark's output."""

    def _send(self, content_type, text):
        body = text.encode()
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
