"""Search and scrape, against the test's own loopback servers alone."""

import gzip
import json
import socket
import time
from urllib.parse import parse_qs, urlsplit

import pytest
from ddgs.engines import ENGINES

from chatbot import Chatbot, addresses
from chatbot.errors import TaskError
from chatbot.tools.web import WebPolicy
from tests.support.http import Response, html
from tests.support.model_server import in_turn, plan, script, task

ARTICLE = """<html><head><title>Lake Verity</title><script>var hidden = 1</script></head><body>
<nav><a href="/home#top">Home</a> <a href="javascript:x()">Menu</a></nav>
<article><h1>Lake Verity</h1><p>Lake Verity lies high in the northern hills, and is fed by three cold rivers.
It is 212 metres deep at its centre, which makes it the deepest lake of the whole région by some way.</p>
<table><tr><th>River</th><th>Length</th></tr><tr><td>Ash</td><td>12</td></tr><tr><td>Elm</td><td>30</td></tr></table>
</article></body></html>"""
HIT = '<div class="body"><h2>Lake Verity</h2><a href="https://example.org/lake">It is deep</a></div>'


@pytest.fixture
def ddgs(site, monkeypatch):
    engine = ENGINES["text"]["duckduckgo"]
    monkeypatch.setattr(engine, "search_url", f"{site.url}/html")
    monkeypatch.setitem(ENGINES, "text", {"duckduckgo": engine})
    site.pages["/html"] = html(HIT)
    return site


def searxng(*urls):
    return Response(200, json.dumps({"results": [{"title": "T", "url": url, "content": "S"} for url in urls]}))


def test_a_page_gives_its_text_tables_and_links(site, run_tasks):
    site.pages["/old"] = Response(301, headers={"Location": "/lake"})
    site.pages["/lake"] = Response(200, ARTICLE.encode("cp1252"), content_type="text/html; charset=windows-1252")
    page = run_tasks(task("a", "scrape", f"{site.url}/old")).tasks[0].result
    assert (page["url"], page["title"]) == (f"{site.url}/lake", "Lake Verity")
    assert "212 metres" in page["text"] and "région" in page["text"] and "hidden" not in page["text"]
    assert page["links"] == [{"url": f"{site.url}/home", "text": "Home"}]
    assert [row["River"] for row in page["tables"][0]] == ["Ash", "Elm"]


@pytest.mark.parametrize(
    ("page", "kind", "words"),
    [
        (Response(404), "permanent", "404"),
        (Response(503), "transient", "503"),
        (Response(302, headers={"Location": "/"}), "permanent", "redirects more than"),
        (Response(302, headers={"Location": "file:///secret"}), "permanent", "not a web address"),
        (Response(200, b"\0\1\2", content_type="image/png"), "permanent", "image/png"),
        (Response(200, gzip.compress(bytes(30_000_000)), {"Content-Encoding": "gzip"}), "permanent", "20 MB"),
    ],
    ids=["missing", "down", "loop", "scheme", "binary", "inflates"],
)
def test_a_page_that_cannot_be_read_says_why(site, run_tasks, page, kind, words):
    site.pages["/"] = page
    (failure,) = run_tasks(task("a", "scrape", site.url)).tasks[0].error_history
    assert failure.kind == kind and words in failure.message


def test_a_page_that_trickles_is_given_up_on(site, run_tasks):
    site.pages["/"] = lambda request: html(time.sleep(0.05) or b"x" for _ in range(400))
    assert run_tasks(task("a", "scrape", site.url), timeout=0.5).tasks[0].error_history[0].type == "Timeout"


def test_with_the_web_off_not_even_a_name_is_looked_up(run_tasks, monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *arguments, **options: 1 / 0)
    run = run_tasks(task("a", "scrape", "https://site.invalid/"), task("b", "search", "lake"))
    assert [t.error_history[0].type for t in run.tasks] == ["WebOff", "WebOff"]


@pytest.mark.parametrize(
    "address",
    ["127.0.0.1", "10.0.0.1", "192.168.1.1", "169.254.1.1", "100.64.0.1", "0.0.0.0", "::1", "fe80::1", "fd00::1",
     "::ffff:10.0.0.1", "64:ff9b::a00:1", "224.0.0.1"],
)  # fmt: skip
def test_the_rule_for_private_addresses(address):
    WebPolicy(True, ["named.test"]).check_address("named.test", address)
    WebPolicy(True, []).check_address("other.test", "93.184.216.34")
    with pytest.raises(TaskError, match="private address"):
        WebPolicy(True, ["named.test"]).check_address("other.test", address)


def test_loopback_goes_by_spelling():
    hosts = ["localhost", "127.1.2.3", "::1", "localhost.example.org", "127.0.0.1.example.org", ""]
    assert list(map(addresses.is_loopback, hosts)) == [True, True, True, False, False, False]


def test_a_private_host_is_fetched_only_if_the_user_wrote_it(site, model):
    site.pages["/"] = html(ARTICLE)
    model.on("plan", plan(task("a", "scrape", site.url)))
    assert "private address" in Chatbot(replans=0).ask("How deep is it?").answer and site.requests == []
    assert "212 metres" in Chatbot().ask(f"How deep is it? See {site.url}.").answer


def test_a_redirect_to_a_private_host_that_the_user_did_not_write_is_refused(site, run_tasks):
    site.pages["/"] = Response(302, headers={"Location": f"http://localhost:{site.port}/inner"})
    assert "private address" in run_tasks(task("a", "scrape", site.url)).tasks[0].error
    assert site.paths() == ["/"]


def test_the_address_really_connected_to_is_checked(site, model, monkeypatch):
    real = socket.getaddrinfo
    # The check's own look-up, which names no port, is told a public address; the connection's gets the truth.
    lie = [(socket.AF_INET, socket.SOCK_STREAM, 0, "", ("93.184.216.34", 0))]
    monkeypatch.setattr(socket, "getaddrinfo", lambda host, port, *a, **k: real(host, port, *a, **k) if port else lie)
    model.on("plan", plan(task("a", "scrape", site.url)))
    assert "private address" in Chatbot(replans=0).ask("Read it").answer and site.requests == []


def test_ddgs_gives_titles_urls_and_snippets(ddgs, run_tasks):
    (found,) = run_tasks(task("a", "search", "lake depth")).tasks
    assert found.result == [{"title": "Lake Verity", "url": "https://example.org/lake", "snippet": "It is deep"}]


@pytest.mark.parametrize("page", [html(""), Response(429), Response(202)], ids=["empty", "429", "202"])
def test_when_every_search_fails_the_answer_says_so_and_cites_nothing(ddgs, page):
    ddgs.pages["/html"] = page
    run = Chatbot(retries=1).run({"question": "How deep?", "tasks": [task("a", "search", "lake")]})
    assert run.status == "failed" and "found nothing, or was rate-limited" in run.answer and "http" not in run.answer


def test_a_query_that_leans_on_a_need_is_made_concrete(ddgs, run_tasks, model):
    model.on("concrete", '"depth of Lake Verity"\nI hope this helps.', when="Lake Verity")
    run_tasks(script("a", "'Lake Verity'"), task("b", "search", "depth of that lake", "a"))
    assert parse_qs(ddgs.requests[0].body.decode())["q"] == ["depth of Lake Verity"]


def test_an_empty_search_is_reworded_and_the_query_stays_text(site, run_tasks, model):
    choose = in_turn(searxng(), searxng("https://example.org/"))
    site.pages["/search"] = choose
    model.on("concrete", "plainer words")
    run = run_tasks(task("a", "search", "a&format=x #b"), searxng_url=site.url, retries=1)
    queries = [parse_qs(urlsplit(path).query) for path in site.paths()]
    assert queries == [{"q": [q], "format": ["json"]} for q in ("a&format=x #b", "plainer words")]
    assert run.tasks[0].result == [{"title": "T", "url": "https://example.org/", "snippet": "S"}]
