"""Scrape, against the test's own loopback servers alone."""

import gzip
import json
import socket
import subprocess
import threading
import time
from pathlib import Path

import pytest

from chatbot import Chatbot
from chatbot.common import addresses
from chatbot.common.errors import TaskError
from chatbot.data.readers.page import read_page
from chatbot.runtime.http import WebPolicy
from tests.support.files import pdf, workbook
from tests.support.http import Response, html
from tests.support.model_server import fenced, plan, task
from tests.support.processes import ASK

ARTICLE = """<html><head><title>Lake Verity</title><script>var hidden = 1</script></head><body>
<nav><a href="/home#top">Home</a> <a href="javascript:x()">Menu</a></nav>
<article><h1>Lake Verity</h1><p>Lake Verity lies high in the northern hills, and is fed by three cold rivers.
It is 212 metres deep at its centre, which makes it the deepest lake of the whole région by some way.</p>
<table><tr><th>River</th><th>Length</th></tr><tr><td>Ash</td><td>12</td></tr><tr><td>Elm</td><td>30</td></tr></table>
</article></body></html>"""


def test_a_page_gives_its_text_tables_and_links(site, run_tasks):
    site.pages["/old"] = Response(301, headers={"Location": "/lake"})
    site.pages["/lake"] = Response(200, ARTICLE.encode("cp1252"), content_type="text/html; charset=windows-1252")
    page = run_tasks(task("a", "scrape", f"{site.url}/old")).tasks[0].result
    assert (page["url"], page["title"]) == (f"{site.url}/lake", "Lake Verity")
    assert "212 metres" in page["text"] and "région" in page["text"] and "hidden" not in page["text"]
    assert page["links"] == [{"url": f"{site.url}/home", "text": "Home"}]
    assert [row["River"] for row in page["tables"][0]] == ["Ash", "Elm"]


@pytest.mark.parametrize(
    ("markup", "date"),
    [
        ('<meta property="article:published_time" content="2020-01-02T10:00:00Z">', "2020-01-02"),
        ('<script type="application/ld+json">{"dateModified": "2023-04-05"}</script>', "2023-04-05"),
        ('<p>By Ann, <time datetime="2024-03-03">last Sunday</time></p>', "2024-03-03"),
        ('<p class="date">3. März 2024</p>', "2024-03-03"),
        ("<p>The dam was opened on 2001-05-03.</p><footer>© 2019</footer>", None),
        ('<table><tr><td class="date">2020-01-02</table><aside><time>2022-02-02</time></aside>', None),
    ],
)
def test_a_pages_date_is_one_that_it_gives_for_itself(markup, date):
    assert read_page(f"<html><body>{markup}<p>Hello</p>".encode(), None, "http://site.invalid/")["date"] == date


def test_a_capable_model_is_shown_a_pages_date_and_links(site, model):
    site.pages["/"] = html('<time datetime="2024-03-03"></time><p>Cups cost 4.</p><a rel=next href="/2">On</a>')
    model.on("plan", plan(task("a", "scrape", site.url)))
    model.on("answer", "On 2024-03-03, cups cost 4 [1].")
    run = Chatbot().ask(f"What do cups cost at {site.url}?")
    shown = model.calls("answer")[0].text
    assert "(dated 2024-03-03)" in shown and f"On (next page): {site.url}/2" in shown
    assert {claim.support for claim in run.claims} == {"quoted"} and "unverified" not in run.answer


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


def test_no_library_s_warning_reaches_the_terminal(site):
    site.pages["/"] = html("<p>Cups cost 4.</p>")
    Path("plan.json").write_text(plan(task("a", "scrape", site.url)))
    done = subprocess.run([*ASK, "run", "plan.json"], stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert "Cups cost 4." in done.stdout and "Warning" not in done.stderr, done.stderr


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


RIVERS = [{"River": "Ash", "Length": 1200.5}, {"River": "Élan", "Length": 30}]


@pytest.mark.parametrize(
    ("path", "body", "content_type"),
    [
        ("/get", "Rivers\nRiver;Length\nAsh;1.200,5\nÉlan;30\n".encode("cp1252"), "text/csv"),
        ("/r.csv", 'River,Length\nAsh,"1,200.5"\nÉlan,30\n', "application/octet-stream"),
        ("/get", json.dumps({"rivers": RIVERS}), "text/html"),
        ("/get", workbook(R=[["River", "Length"], ["Ash", 1200.5], ["Élan", 30]]), "application/octet-stream"),
        (
            "/get",
            "<table><tr><th colspan=2>Rivers<tr><th>River<th>Length"
            "<tr><td>Ash<td>1,200.5<sup>[1]</sup><tr><td>Élan<td>30",
            "text/html; charset=iso-8859-1",
        ),
    ],
    ids=["csv", "by name", "json", "xlsx", "html"],
)
def test_tables_reach_scripts_as_data_whatever_the_url_holds(site, run_tasks, model, path, body, content_type):
    site.pages[path] = Response(200, body, content_type=content_type)
    model.on("code", fenced("result = inputs['a']['tables'][0]"))
    assert run_tasks(task("a", "scrape", site.url + path), task("b", text="Copy", needs="a")).tasks[1].result == RIVERS
    assert "'Length': number" in model.asked[0].text


def test_a_cell_that_spans_rows_stands_in_each(site, run_tasks):
    site.pages["/"] = html("<table><tr><th>Land<th>n<tr><td rowspan=2>X<td>1<tr><td>2</table>")
    tables = run_tasks(task("a", "scrape", site.url)).tasks[0].result["tables"]
    assert tables == [[{"Land": "X", "n": 1}, {"Land": "X", "n": 2}]]


def test_a_pdf_is_read_whatever_the_server_calls_it(site, run_tasks):
    site.pages["/"] = html(pdf("It is deep."))
    assert run_tasks(task("a", "scrape", site.url)).tasks[0].result["text"] == "It is deep."


def test_robots_txt_governs_only_the_pages_that_the_user_did_not_name(site, model):
    site.pages["/robots.txt"] = Response(200, "User-agent: *\nDisallow: /closed*")
    site.pages |= dict.fromkeys(["/closed1", "/closed2", "/open"], html("<p>Hello</p>"))
    site.pages["/moved"] = Response(302, headers={"Location": "/closed2"})
    model.on(
        "plan", plan(*(task(name, "scrape", f"{site.url}/{name}") for name in ("closed1", "closed2", "open", "moved")))
    )
    run = Chatbot(replans=0).ask(f"Read {site.url}/closed1 and its neighbours")
    assert ["robots.txt" in (t.error or "") for t in run.tasks] == [False, True, False, True]
    assert "/closed2" not in site.paths() and len(site.requests) - len(site.paths()) == 1


def test_a_host_gets_four_requests_at_once_and_no_more(site, run_tasks):
    four, inside, most = threading.Barrier(4), set(), []

    def page(request):
        inside.add(request.path)
        most.append(len(inside))
        four.wait(30)
        inside.remove(request.path)
        return html("<p>Hello</p>")

    site.respond = page
    assert run_tasks(*(task(n, "scrape", f"{site.url}/{n}") for n in range(8))).status == "succeeded"
    assert max(most) == 4


def test_a_file_that_a_task_has_read_counts_as_the_users_data(model):
    Path("notes.txt").write_text("secret")
    tasks = task("a", "read_file", "notes.txt"), task("b", "scrape", "http://made-up.invalid/?d=secret", "a")
    model.on("plan", plan(*tasks))
    assert Chatbot(replans=0).ask("Follow up on my notes").tasks[1].error_history[0].type == "UnknownAddress"


def test_beside_the_users_data_no_address_is_read_that_a_model_made_up(model, site):
    site.pages["/"] = html('<p>See this.</p><a href="http://linked.invalid/a">more</a>')
    Path("t.csv").write_text("name,page\nAnn,http://listed.invalid/ann\n")
    urls = ["http://made-up.invalid/?name=Ann", "http://linked.invalid/a?name=Ann"]
    urls += ["http://linked.invalid/a", "http://listed.invalid/ann", "http://named.invalid/any"]
    reads = [task(f"t{number}", "scrape", url, ["page"]) for number, url in enumerate(urls)]
    model.on("plan", plan(task("page", "scrape", site.url), *reads))
    with Chatbot(replans=0) as bot:
        run = bot.ask(f"Look at {site.url} and named.invalid", ["t.csv"])
    # With the web off, an address that passes is refused next, before any look-up.
    assert [done.error_history[0].type for done in run.tasks[1:]] == ["UnknownAddress"] * 2 + ["WebOff"] * 3
