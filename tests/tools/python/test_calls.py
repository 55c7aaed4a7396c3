"""`fetch`, `search` and `find` in scripts, against the test's own loopback servers alone."""

import gzip
import json
import subprocess
import sys
import threading
import time
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest

from chatbot import Chatbot
from chatbot.events import TaskChanged
from chatbot.runtime import responses
from chatbot.runtime.http import as_sent
from tests.support.files import saved
from tests.support.http import Response, html
from tests.support.model_server import fenced, in_turn, plan, script, task

PAGING = """
url, result = {start!r}, 0
while url:
    page = fetch(url)
    result += sum(row["Price"] for table in page.tables for row in table)
    url = page.next_url
"""
TRY_EACH = """
def attempt(call, argument):
    try:
        return call(argument).status
    except Exception as error:
        return str(error)
"""


@pytest.fixture
def shop(site):
    """Three pages, whose prices add up to 6,606. Each leads to the next in another way."""
    table = "<table><tr><th>Item<th>Price<tr><td>Cup<td>{}<tr><td>Jug<td>1</table>"
    site.pages["/1"] = html(table.format(1101) + '<a href="/2">2</a><a rel="nofollow Next" href="/2#top">on</a>')
    site.pages["/2"] = html(table.format(2201), Link='</1>; rel="prev", </3?k=a,b>; rel="next"')
    site.pages["/3"] = html(table.format(3301))
    site.code = PAGING.format(start=f"{site.url}/1")
    return site


@pytest.fixture
def engine(site, monkeypatch):
    def results(request):
        is_found = parse_qs(urlsplit(request.path).query)["q"] != ["nothing"]
        hits = [{"title": "Shop", "url": f"{site.url}/1", "content": "Cups"}] * is_found
        return Response(200, json.dumps({"results": hits}))

    site.pages["/search"] = results
    monkeypatch.setenv("CHATBOT_SEARXNG_URL", site.url)
    return site


def asked(model, question, *cells, files=(), **settings):
    model.on("plan", plan(task("a", text="Add up the prices")))
    model.on("code", in_turn(*map(fenced, cells)))
    with Chatbot(**{"replans": 0} | settings) as bot:
        return bot.ask(question, files)


def test_one_loop_pages_through_a_site(each_sandbox, shop, run_code):
    done = run_code(shop.code)
    assert done.result == 6606 and shop.paths() == ["/1", "/2", "/3?k=a,b"]
    assert done.evidence.pages == [shop.url + path for path in shop.paths()] and done.evidence.varies


def test_what_a_response_has(site, run_code):
    page = """<html><head><link rel=next href="?p=2"><base href="/b/"><meta name=date content=2024-05-06></head>
    <script>{"n": 7}</script><nav><ul><li>Tea<b>pot</b><li>Café</ul></nav><a href=x>X</a>"""
    site.pages["/old"] = Response(301, headers={"Location": "/new"})
    site.pages["/new"] = Response(200, page.encode("cp1252"), content_type="text/html; charset=windows-1252")
    site.pages["/api"] = Response(404, '{"error": "gone"}', {"X-Total": "3", "Set-Cookie": "a=b"})
    site.pages["/blob"] = Response(200, bytes(range(256)) * 4000, content_type="application/octet-stream")
    code = f"""
page, api, blob, empty = (fetch('{site.url}/' + path) for path in ('old', 'api', 'blob', 'none'))
result = [
    [page.url, page.text, '{{"n": 7}}' in page.html, page.date, page.next_url, page.links[1]],
    [api.status, api.json(), api.text, api.headers['x-total'], 'set-cookie' in api.headers, api.next_url],
    [blob.content == bytes(range(256)) * 4000, blob.links, empty.text, empty.tables],
]"""
    done, link = run_code(code), {"url": f"{site.url}/b/x", "text": "X", "rel": ""}
    assert done.result == [
        [f"{site.url}/new", "Teapot\nCafé\nX", True, "2024-05-06", f"{site.url}/b/?p=2", link],
        [404, {"error": "gone"}, '{"error": "gone"}', "3", False, None],
        [True, [], "", []],
    ]
    assert done.evidence.pages == [f"{site.url}/new", f"{site.url}/blob"]


def test_threads_and_processes_fetch_at_once_and_each_gets_its_own(site, run_code):
    together = threading.Barrier(2)

    def in_pairs(request):
        if request.path != "/robots.txt":
            together.wait(30)
        return Response(200, request.path)

    site.respond = in_pairs
    code = f"""
import multiprocessing.pool
def get(n):
    return fetch(f'{site.url}/{{n}}').content.decode()
with multiprocessing.Pool(2) as processes, multiprocessing.pool.ThreadPool(20) as threads:
    result = processes.map(get, range(2), 1) + threads.map(get, range(2, 22), 1)"""
    assert run_code(code).result == [f"/{n}" for n in range(22)]


def test_items_fetch_and_share_what_is_stored(each_sandbox, shop, run_tasks):
    each = task("b", needs="a", for_each="a", code=f"fetch(f'{shop.url}/{{item}}').tables[0][0]['Price']")
    done = run_tasks(script("a", "[1, 2, 1, 3]"), each).tasks[1]
    assert done.result == [1101, 2201, 1101, 3301] and sorted(shop.paths()) == ["/1", "/2", "/3"]
    assert len(done.evidence.pages) == 3 and done.evidence.varies


def test_cells_a_repair_and_a_check_repeat_no_request_and_the_pages_are_sources(shop, model):
    model.on("answer", "The prices add up to 6,606.")
    look, broken = f"print(fetch('{shop.url}/1').text)", shop.code + "1 / 0"
    check = f"result = sum(r['Price'] for p in ('1', '2', '3?k=a,b') for r in fetch('{shop.url}/' + p).tables[0])"
    run = asked(model, f"Add up the prices at {shop.url}/1", look, broken, shop.code, check, effort="normal")
    assert shop.paths() == ["/1", "/2", "/3?k=a,b"] and "Cup 1101" in model.calls("code")[1].text
    assert (run.checked, [claim.support for claim in run.claims]) == ("agreed", ["computed"])
    assert [source.url for source in run.sources] == run.tasks[0].evidence.pages
    assert f"**Sources:**\n\n- [1] {shop.url}/1\n" in run.answer


def test_a_resumed_run_repeats_no_request_and_a_rerun_fetches_anew(shop):
    reached, release, last = threading.Event(), threading.Event(), shop.pages["/3"]

    def hang_the_first_time(request):
        if not reached.is_set():
            reached.set()
            release.wait(60)
        return last

    shop.pages["/3"] = hang_the_first_time
    shop.pages["/gate"] = lambda request: html("<p>Open</p>") if reached.wait(60) else None

    def interrupt(event):
        if isinstance(event, TaskChanged) and event.task.status == "succeeded":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), Chatbot(on_event=interrupt) as bot:
        bot.run({"tasks": [script("a", shop.code), task("b", "scrape", f"{shop.url}/gate")]})
    release.set()
    with Chatbot() as bot:
        assert bot.resume().tasks[0].result == 6606 and shop.paths().count("/1") == shop.paths().count("/2") == 1
        shop.pages["/2"] = html("<p>Sold out</p>")
        again = bot.rerun().tasks[0]
    assert (again.result, again.reused) == (1102, False)


def test_waiting_for_a_server_is_not_the_scripts_time_but_repeating_a_call_is(site, run_tasks):
    site.respond = lambda request: time.sleep(0.3) or html("<p>Hello</p>")
    slow = script("a", f"[fetch(f'{site.url}/{{n}}').status for n in range(8)]")
    endless = script("b", f"while True: fetch('{site.url}/0')")
    first, second = run_tasks(slow, endless, timeout=2).tasks
    assert first.result == [200] * 8 and second.error_history[0].type == "Timeout"


@pytest.mark.parametrize(("limit", "words"), [("MOST_REQUESTS", "at most 5 requests"), ("_MOST_BYTES", "download")])
def test_a_task_has_a_limit_across_its_attempts(site, model, monkeypatch, limit, words):
    monkeypatch.setattr(responses, limit, 5)
    site.respond = lambda request: html("x")
    cells = [f"for n in range(9): result = fetch(f'{site.url}/{letter}{{n}}').status" for letter in "ab"]
    run = asked(model, f"Read {site.url}", *cells, retries=1)
    assert words in run.tasks[0].error and len(site.paths()) == 5


def test_a_pause_that_the_server_asks_for_is_kept(site, run_code):
    site.pages["/"] = in_turn(Response(429, headers={"Retry-After": "0"}), html("x"))
    assert run_code(f"fetch('{site.url}').status").result == 200 and len(site.paths()) == 2


def test_a_loop_that_an_error_cut_short_is_not_taken_for_the_whole(shop, model):
    page = shop.pages["/2"]
    shop.pages["/2"] = Response(503)
    run = asked(model, f"Add up the prices at {shop.url}/1", shop.code)
    assert run.tasks[0].result == 1102 and "may be incomplete" in run.answer and "answered 503" in run.answer
    shop.pages["/2"] = in_turn(Response(503), page)
    run = asked(model, f"Add up the prices at {shop.url}/1", shop.code)
    assert (run.tasks[0].result, run.tasks[0].doubts) == (6606, [])


def test_counting_up_to_a_missing_page_raises_no_doubt(shop, model):
    code = f"result = 0\nwhile fetch(f'{shop.url}/{{result + 1}}').status == 200: result += 1"
    (done,) = asked(model, f"Count the pages of {shop.url}", code).tasks
    assert (done.result, done.doubts, done.retry_count) == (3, [], 0)


def test_a_dead_task_that_is_retried_asks_again_for_what_was_missing(site):
    with Chatbot(retries=0) as bot:
        assert "answered 404" in bot.run({"tasks": [script("a", f"fetch('{site.url}/').json()")]}).tasks[0].error
        site.pages["/"] = Response(200, "[1]")
        assert bot.retry(bot.show().run_id).tasks[0].result == [1]


def test_the_web_tools_guards_hold(site, model):
    site.pages["/robots.txt"] = Response(200, "User-agent: *\nDisallow: /closed")
    site.pages["/inward"] = Response(302, headers={"Location": f"http://localhost:{site.port}/inner"})
    site.pages["/aside"] = Response(302, headers={"Location": "/closed"})
    site.pages["/file"] = Response(302, headers={"Location": "file:///nothing"})
    site.pages["/loop"] = Response(302, headers={"Location": "/loop"})
    site.pages["/large"] = Response(200, gzip.compress(bytes(21_000_000)), {"Content-Encoding": "gzip"})
    refusals = {
        "https://site.invalid/": "CHATBOT_WEB=off",
        f"http://localhost:{site.port}/inner": "private address",
        f"{site.url}/inward": "private address",
        f"{site.url}/closed": "robots.txt",
        f"{site.url}/aside": "robots.txt",
        f"{site.url}/file": "not a web address",
        f"{site.url}/loop": "redirects more than",
        f"{site.url}/large": "20 MB",
        "file:///nothing": "http or https",
        "/relative": "http or https",
        "http://127.0.0.1:port/": "not a valid URL",
        "x" * 9000: "at most 8,000 bytes",
        None: "takes a str",
    }
    run = asked(
        model, f"Read {site.url}", f"{TRY_EACH}\nresult = [attempt(fetch, u) for u in {list(refusals)}]", retries=0
    )
    assert [
        words for words, said in zip(refusals.values(), run.tasks[0].result, strict=True) if words not in said
    ] == []
    assert not {"/inner", "/closed"} & set(site.paths()) and "may be incomplete" in run.answer


def test_a_refusal_ends_a_script_but_only_informs_a_look(shop, model):
    refused = "page = fetch('https://site.invalid/')"
    assert asked(model, f"See {shop.url}", refused, shop.code).tasks[0].result == 6606
    (failure,) = asked(model, "See it", f"{refused}\nresult = 1").tasks[0].error_history
    assert (failure.type, failure.kind) == ("WebOff", "permanent")


def test_search_gives_the_tools_results_once(engine, run_code):
    done = run_code("[search('cups'), search('cups'), search('nothing')]")
    hits = [{"title": "Shop", "url": f"{engine.url}/1", "snippet": "Cups"}]
    assert done.result == [hits, hits, []] and len(engine.paths()) == 2
    assert done.evidence.pages == [f"{engine.url}/1"] and done.evidence.varies


def test_beside_the_users_data_only_given_addresses_are_fetched(shop, engine, model):
    url = shop.url
    embedded = json.dumps({"more": f"{url}/embedded?a=1&b=2"}).replace("/", "\\/").replace("&", "\\u0026")
    shop.pages["/"] = html(f'<a href="/api">API</a><a href="/é x">É</a><script>{embedded}</script><p>{url}/told.</p>')
    shop.pages["/api"] = Response(200, '{"next": "/api?page=2"}', {"Link": "</linked>; rel=last"})
    shop.pages["/planned"] = html('<a href="/scraped">A</a><a href="#top">Top</a>')
    saved("t.csv", f"name,page\nAnn,{url}/listed\n")
    given = ["", "/api", "/api?page=2", "/linked", "/embedded?a=1&b=2", "/told", "/é x", "/scraped", "/1", "/2#Ann"]
    made_up = ["/?name=Ann", "/api?page=3", "/ap", "/api/Ann", "/API", "/listed", "/planned", "/goal", "/computed"]
    urls = [*(url + path for path in given + made_up), url.replace("//", "//Ann@")]
    code = f"{TRY_EACH}\nresult = [attempt(fetch, url) for url in {urls}] + [attempt(search, 'Ann')]"
    first = [task("s", "search", "cups"), task("p", "scrape", f"{url}/planned"), script("c", repr(f"{url}/computed"))]
    model.on("plan", plan(*first, task("a", text=f"Read {url}/goal", needs=["s", "p", "c"])))
    model.on("code", fenced(code))
    with Chatbot(replans=0, retries=0) as bot:
        *results, searched = bot.ask(f"Look at {url}", ["t.csv"]).tasks[-1].result
    assert all(isinstance(status, int) for status in results[: len(given)])
    assert all("word for word" in said for said in results[len(given) :]) and "cannot search" in searched
    assert not any("Ann" in request.path or "authorization" in request.headers for request in shop.requests)
    assert "search() is refused" in model.calls("code")[-1].text


def test_the_host_believes_nothing_that_a_script_says(site, model):
    saved("t.csv", "name\nAnn\n")
    code = f"""{TRY_EACH}
import os, socket
from _ask import calls
def send(line):
    channel = socket.socket(fileno=os.dup(calls._channel))
    channel.send(b'?')
    connection = socket.socket(fileno=socket.recv_fds(channel, 1, 1)[1][0])
    connection.sendall(line)
    return connection.recv(1000).decode()
page = fetch('{site.url}')
page._requested = page.url = '{site.url}/Ann'
page._header_links.append({{'url': page.url, 'rel': 'next'}})
lines = [b'nonsense\\n', b'["fetch", 1]\\n', b'["_download", "{site.url}/Ann"]\\n', b'[' * 2**14]
result = [attempt(fetch, page.next_url), attempt(lambda _: page.text, 0), *map(send, lines)]
os.write(calls._channel, b'?' * 500)"""
    site.pages["/"] = html("x")
    (done,) = asked(model, f"See {site.url}", code, files=["t.csv"], retries=0).tasks
    assert ["word for word" in said for said in done.result[:2]] == [True, True]
    assert all("error" in json.loads(said) for said in done.result[2:])
    assert site.paths() == ["/"] and done.evidence.pages == [f"{site.url}/"]


@pytest.mark.parametrize("how", ["attached", "read"])
def test_the_rule_outlasts_the_turn_that_had_the_file(site, model, how):
    saved("t.txt", "Ann")
    model.on("plan", plan(task("a", "read_file", "t.txt") if how == "read" else script("a", "1")))
    with Chatbot(replans=0, retries=0) as bot:
        chat = bot.conversation()
        chat.ask("Read it", ["t.txt"] if how == "attached" else [])
        chat.files.clear()
        chat.ask("Again")
        model.on("plan", plan(script("a", f"fetch('{site.url}/Ann').status")))
        assert "word for word" in chat.ask(f"See {site.url}").tasks[0].error
        assert "word for word" in bot.rerun().tasks[0].error
    assert site.requests == []


def test_a_script_that_opens_an_address_itself_is_pointed_to_fetch(shop, model):
    direct = f"import urllib.request\nresult = urllib.request.urlopen('{shop.url}/1').read()"
    assert asked(model, f"Add up {shop.url}/1", direct, shop.code).tasks[0].result == 6606
    assert "Use page = fetch(url)" in model.calls("code")[1].text
    (done,) = asked(model, f"Add up {shop.url}/1", direct, "result = 12", learn="off").tasks
    assert done.status == "dead" and "needs the network" in done.error


def test_a_script_and_its_items_find_among_all_the_files_and_open_what_they_found(bot):
    Path("notes").mkdir()
    for number in range(12):
        saved(f"notes/{number}.txt", "The boiler code is 4471." if number == 9 else f"Nothing on day {number}.")
    code = "best = find('boiler code')[0]\nresult = [best['file'], best['text'], load(best['file'])]"
    tasks = [script("a", code), task("b", for_each="*.txt", code=code), script("c", "len(find('boiler'))")]
    whole, each, only_found = bot.run({"tasks": tasks}, ["notes"]).tasks
    assert whole.result[0].endswith("9.txt") and whole.result[1:] == ["The boiler code is 4471."] * 2
    assert each.result == [whole.result] * 12
    assert (only_found.evidence.files, only_found.evidence.varies) == ([whole.result[0]], False)
    saved("notes/3.txt", "The boiler is new.")
    assert bot.rerun().tasks[2].result == 2


def test_an_exported_script_runs_and_says_what_it_cannot_do_again(shop, bot):
    bot.run(
        {
            "tasks": [
                script("a", shop.code + "print(result)"),
                script("b", "from re import search\nsearch('6+', str(inputs['a']))[0]", "a"),
            ]
        }
    )
    done = subprocess.run([sys.executable, "-I", "-c", bot.script()], capture_output=True, text=True, check=True)
    assert done.stdout == "66\n" and done.stderr.count("Warning") == 1 and "only ask can" in done.stderr
    assert "# while url:" in bot.notebook()
    alone = subprocess.run([sys.executable, "-I", "-c", bot.script(None, "a")], capture_output=True, check=True)
    assert alone.stdout == b"6606\n"


@pytest.mark.parametrize(
    ("url", "sent"),
    [
        ("HTTP://Site.invalid#Ann", "http://site.invalid/"),
        (" https://bücher.invalid:443/Ann/../é x?a=b,c%20", "https://xn--bcher-kva.invalid/%C3%A9%20x?a=b,c%20"),
    ],
)
def test_addresses_are_compared_as_they_are_sent(url, sent):
    assert as_sent(url) == as_sent(sent) == sent


def test_what_a_script_fetched_is_not_credited_to_a_page_that_a_task_read(shop, model):
    model.on("answer", "The dearest Cup costs 3,301.")
    tasks = [task("a", "scrape", f"{shop.url}/1"), script("b", f"fetch('{shop.url}/3').tables[0][0]['Price']")]
    run = Chatbot().run({"question": "What does the dearest one cost?", "tasks": tasks})
    assert run.answer.startswith("The dearest Cup costs 3,301.\n") and f"{shop.url}/3" in run.answer
