"""A real `ask serve` on loopback, a client for it, and a browser."""

import re
from contextlib import contextmanager

import httpx2

from tests.support.processes import PATIENCE, start
from tests.support.programs import program

# It can resolve no name, so nothing that it does leaves the machine.
_BROWSER_ARGUMENTS = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


class Workbench:
    def __init__(self, *options):
        self.process = start("serve", *(options or ("--port", 0)))
        said = self.process.stdout.readline()
        assert "http" in said, self.process.stderr.read()
        self.link = re.search(r"http[^\s;]+", said)[0]
        self.url, _, token = self.link.partition("/#token=")
        self.client = httpx2.Client(
            base_url=self.url, headers={"authorization": f"Bearer {token or 'none'}"}, timeout=PATIENCE, trust_env=False
        )

    def post(self, path, **body):
        response = self.client.post(path, json=body)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def get(self, path):
        response = self.client.get(path)
        assert response.is_success, response.text
        return response.json()

    def attach(self, name, content, session="s"):
        return self.client.post("/upload-csv", files={"file": (name, content)}, data={"session_id": session})

    def close(self):
        self.client.close()
        self.process.terminate()
        return self.process.communicate(timeout=PATIENCE)


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    path = program("chromium-headless-shell", "chromium-headless-shell", "chromium", "chromium-browser")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=_BROWSER_ARGUMENTS)


@contextmanager
def page_of(browser, web):
    """It fails the test if a script throws in any of its tabs, or the page itself asks for anything from elsewhere."""
    from playwright.sync_api import expect

    def watch(request):
        if web.url not in request.url and request.frame.parent_frame is None:
            problems.append(request.url)

    expect.set_options(timeout=PATIENCE * 500)
    context, problems = browser.new_context(permissions=["clipboard-read", "clipboard-write"]), []
    context.set_default_timeout(PATIENCE * 500)
    context.on("weberror", lambda error: problems.append(error.error))
    context.on("request", watch)
    try:
        page = context.new_page()
        page.goto(web.link)
        yield page
    finally:
        context.close()
    assert problems == []
