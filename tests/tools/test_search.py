"""Search, against the test's own loopback servers alone."""

import json
import os
import threading
from urllib.parse import parse_qs, urlsplit

import pytest
from ddgs.engines import ENGINES

from chatbot import Chatbot
from chatbot.common.errors import Deferred
from chatbot.tools.search import rate_limit
from tests.support.http import Response, html, unused_port
from tests.support.model_server import fenced, in_turn, script, task

HIT = '<div class="body"><h2>Lake Verity</h2><a href="https://example.org/lake">It is deep</a></div>'


@pytest.fixture
def ddgs(site, monkeypatch):
    engine = ENGINES["text"]["duckduckgo"]
    monkeypatch.setattr(engine, "search_url", f"{site.url}/html")
    monkeypatch.setitem(ENGINES, "text", {"duckduckgo": engine})
    monkeypatch.setattr(rate_limit, "_GAP_FOR_DDGS", 0)
    site.pages["/html"] = html(HIT)
    return site


def searxng(*urls, snippet="S"):
    return Response(200, json.dumps({"results": [{"title": "T", "url": url, "content": snippet} for url in urls]}))


def test_ddgs_gives_titles_urls_and_snippets(ddgs, run_tasks):
    (found,) = run_tasks(task("a", "search", "lake depth")).tasks
    assert found.result == [{"title": "Lake Verity", "url": "https://example.org/lake", "snippet": "It is deep"}]


@pytest.mark.parametrize("page", [html(""), Response(429), Response(202)], ids=["empty", "429", "202"])
def test_when_every_search_fails_the_answer_says_so_and_cites_nothing(ddgs, page):
    ddgs.pages["/html"] = page
    run = Chatbot(retries=1).run({"question": "How deep?", "tasks": [task("a", "search", "lake")]})
    assert run.status == "failed" and "found nothing, or was rate-limited" in run.answer and "http" not in run.answer


def test_a_query_that_leans_on_a_need_is_made_concrete(ddgs, run_tasks, model):
    model.on("resolve_input", '"depth of Lake Verity"\nI hope this helps.', when="Lake Verity")
    run_tasks(script("a", "'Lake Verity'"), task("b", "search", "depth of that lake", "a"))
    assert parse_qs(ddgs.requests[0].body.decode())["q"] == ["depth of Lake Verity"]


def test_an_empty_search_is_reworded_and_the_query_stays_text(site, run_tasks, model):
    choose = in_turn(searxng(), searxng("https://example.org/"))
    site.pages["/search"] = choose
    model.on("resolve_input", "plainer words")
    run = run_tasks(task("a", "search", "a&format=x #b"), searxng_url=site.url, retries=1)
    queries = [parse_qs(urlsplit(path).query) for path in site.paths()]
    assert queries == [{"q": [q], "format": ["json"]} for q in ("a&format=x #b", "plainer words")]
    assert run.tasks[0].result == [{"title": "T", "url": "https://example.org/", "snippet": "S"}]


def test_when_one_engine_fails_another_answers(ddgs, run_tasks, monkeypatch):
    first = ENGINES["text"]["duckduckgo"]
    other = type("Other", (first,), {"name": "other", "provider": "other", "search_url": f"{ddgs.url}/other"})
    monkeypatch.setitem(ENGINES["text"], "other", other)
    ddgs.pages |= {"/html": Response(429), "/other": html(HIT)}
    assert run_tasks(task("a", "search", "lake")).tasks[0].result[0]["title"] == "Lake Verity"


def test_with_no_network_a_search_fails_at_once_and_the_answer_says_so(ddgs, monkeypatch, bot):
    monkeypatch.setattr(ENGINES["text"]["duckduckgo"], "search_url", f"http://127.0.0.1:{unused_port()}/")
    run = bot.run({"question": "How deep?", "tasks": [task("a", "search", "lake")]})
    assert run.tasks[0].retry_count == 0 and "Could not search" in run.answer


def test_a_search_is_made_once_while_it_is_fresh(ddgs, run_tasks, home):
    run_tasks(task("a", "search", "lake"), task("b", "search", "Lake "))
    run_tasks(task("a", "search", "lake"))
    assert len(ddgs.requests) == 1
    os.utime(next((home / "searches").iterdir()), (0, 0))
    run_tasks(task("a", "search", "lake"))
    assert len(ddgs.requests) == 2


def test_searches_take_turns_without_holding_a_worker():
    pace = rate_limit.RateLimiter(60)
    pace.take_turn()
    with pytest.raises(Deferred):
        pace.take_turn()


def test_where_snippets_are_not_enough_the_best_pages_are_read_at_once(site):
    together = threading.Barrier(2)
    site.pages["/a"] = site.pages["/b"] = lambda request: (together.wait(30), html("<p>It is 212 metres deep.</p>"))[1]
    site.pages["/search"] = searxng(f"{site.url}/a", f"{site.url}/b", f"{site.url}/gone", snippet="All about the lake")
    run = Chatbot(searxng_url=site.url).run({"question": "How deep?", "tasks": [task("a", "search", "lake depth")]})
    assert run.answer.count("212 metres") == 2 and run.sources


def test_pages_are_read_whatever_their_snippets_say_and_the_model_sees_their_dates(site, model):
    dated = '<meta property="article:published_time" content="2021-03-01">'
    site.pages["/a"] = html(f"<html><head>{dated}</head><body><p>A new survey found 230 metres.</p></body></html>")
    site.pages["/search"] = searxng(f"{site.url}/a", f"{site.url}/b", snippet="The lake has a depth of 212 metres.")
    Chatbot(searxng_url=site.url).run({"question": "How deep?", "tasks": [task("a", "search", "lake depth")]})
    shown = model.calls("answer")[0].text
    assert "230 metres" in shown and "/a; dated 2021-03-01" in shown and "/b; only a snippet" in shown


def test_a_script_is_written_with_what_the_pages_said_in_view(site, model):
    site.pages["/a"] = html("<p>It is 212 metres deep.</p>")
    site.pages["/search"] = searxng(f"{site.url}/a", snippet="All about the lake")
    model.on("code", fenced("result = 212 * 2"))
    tasks = [task("a", "search", "lake depth"), task("b", text="Double the depth", needs="a")]
    assert Chatbot(searxng_url=site.url).run({"tasks": tasks}).tasks[1].result == 424
    assert "212 metres" in model.asked[0].text


def test_an_engine_that_cannot_be_reached_beside_throttled_ones_is_transient(ddgs, run_tasks, monkeypatch):
    gone = {"name": "gone", "provider": "gone", "search_url": f"http://127.0.0.1:{unused_port()}/"}
    monkeypatch.setitem(ENGINES["text"], "gone", type("Gone", (ENGINES["text"]["duckduckgo"],), gone))
    ddgs.pages["/html"] = Response(429)
    assert run_tasks(task("a", "search", "lake")).tasks[0].error_history[0].kind == "transient"


@pytest.mark.parametrize(
    ("page", "kind", "words"),
    [
        (Response(403), "permanent", "Add json to search.formats"),
        (Response(200, '{"results": [], "unresponsive_engines": [["bing", "timeout"]]}'), "transient", "bing: timeout"),
    ],
)
def test_searxng_says_why_it_gave_nothing(site, run_tasks, page, kind, words):
    site.pages["/search"] = page
    (failure,) = run_tasks(task("a", "search", "lake"), searxng_url=site.url).tasks[0].error_history
    assert failure.kind == kind and words in failure.message
