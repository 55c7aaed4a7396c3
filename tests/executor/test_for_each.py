"""One task over many items."""

import json
import random
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from chatbot import Chatbot, UsageError, events
from chatbot.api.chatbot import connect
from chatbot.runtime.sandbox import local
from chatbot.tools.for_each import listing
from tests.support.http import Response, html
from tests.support.model_server import decided, error, fenced, in_turn, plan, script, task
from tests.support.people import Person
from tests.support.processes import Terminal, ask, ask_json, start, wait_until

NUMBERS = script("c", "result = [1, 2, 0, 4]")


def each(code, over="c", task_id="d", **fields):
    return task(task_id, code=code, for_each=over, **fields)


def tables(count, **odd):
    Path("data").mkdir(exist_ok=True)
    for n in range(count):
        Path(f"data/t{n:02}.csv").write_text(odd.get(f"t{n:02}", f"who;amount\na;{n},5\nb;1,5\n"))
    return ["data"]


def test_results_come_in_order_and_items_are_no_tasks(run_tasks):
    slow_first = "import time\ntime.sleep(0.3 * (item == 2))\nitem ** 2"
    run = run_tasks(NUMBERS, each(slow_first), script("e", "sum(inputs['d'])", ["d"]))
    assert [(t.id, t.result) for t in run.tasks] == [("c", [1, 2, 0, 4]), ("d", [1, 4, 0, 16]), ("e", 21)]
    assert (run.status, run.tasks[1].needs, run.tasks[1].items.succeeded) == ("succeeded", ["c"], 4)


@pytest.mark.parametrize(
    ("source", "results"),
    [
        ("[]", []),
        ("range(2)", ["0", "1"]),
        ("{'a': 1, 2: 3}", ["['a', 1]", "[2, 3]"]),
        ("'x\\n\\ny'", ["'x'", "'y'"]),
        ("[(1, 2), {3}, None]", ["(1, 2)", "{3}", "None"]),
    ],
)
def test_what_can_be_gone_through(run_tasks, source, results):
    assert run_tasks(script("c", source), each("repr(item)")).tasks[1].result == results


def test_what_cannot(run_tasks, monkeypatch):
    monkeypatch.setattr(listing, "MOST_ITEMS", 3)
    run = run_tasks(NUMBERS, script("n", "5"), each("item"), each("item", "n", "e"), each("item", "*.csv", "f"))
    starts = ["Task c gave 4 items; the limit is 3", "for_each needs a list", "No file is attached"]
    assert [t.error[: len(start)] for t, start in zip(run.tasks[2:], starts, strict=True)] == starts
    with pytest.raises(UsageError, match="task 'd' has for_each 'nope'"):
        run_tasks(each("item", "nope"))


def test_exact_values_pass_through_two_steps(run_tasks):
    dates = each("import datetime\ndatetime.date(2030, 1, item + 1)")
    run = run_tasks(NUMBERS, dates, each("item.day", "d", "e"), script("f", "max(inputs['d']).day", ["d"]))
    assert [t.result for t in run.tasks[2:]] == [[2, 3, 1, 5], 5]


def test_each_file_gets_itself_and_what_is_common_but_no_other_item(run_tasks):
    Path("rates.txt").write_text("2")
    code = "import os\n[load(item).amount.sum() * int(open('rates.txt').read()), os.path.exists(f't0{1}.csv')]"
    run = run_tasks(each(code, "*.csv"), files=[*tables(3), "rates.txt"])
    assert run.tasks[0].result == [[2 * n + 4, n == 1] for n in range(3)]
    globbing = each("import glob\n[item, len(glob.glob('*.csv'))]", "*.csv")
    assert run_tasks(globbing, files=tables(3)).tasks[0].result[0] == ["t00.csv", 3]


def test_a_task_named_files_is_that_task(run_tasks):
    run = run_tasks(script("files", "['t01.csv']"), each("len(load(item))", "files"), files=tables(3))
    assert run.tasks[1].result == [2]


def test_files_that_items_make_keep_their_names_unless_they_clash(run_tasks):
    code = "open('out.txt', 'w').write(item)\nopen(item + '.log', 'w').write('')"
    run = run_tasks(script("c", "['x', 'y']"), each(code), script("e", "open('y-out.txt').read()", ["d"]))
    assert sorted(Path(path).name for path in run.tasks[1].artifacts) == ["x-out.txt", "x.log", "y-out.txt", "y.log"]
    assert run.tasks[2].result == "y"


@pytest.mark.slow
def test_code_is_written_once_and_its_repair_is_shared(bot, model):
    model.on("plan", plan(task("d", text="Total the amount", for_each="*.csv"), script("e", "sum(inputs['d'])", ["d"])))
    model.on("code", in_turn(fenced("load(item).amount.sum().nope"), fenced("load(item).amount.sum()")))
    run = bot.ask("Total?", tables(12))
    assert (run.tasks[1].result, run.usage.calls) == (sum(n + 2 for n in range(12)), 4)
    assert run.tasks[0].was_fixed_by_llm and [f.type for f in run.tasks[0].error_history] == ["AttributeError"]
    assert "load(item) gives" in model.calls("code")[0].text and "t01" not in model.calls("code")[0].text


def test_a_repair_for_some_items_serves_their_like_and_leaves_the_rest(run_tasks, model):
    model.on("code", fenced("result = item['cost']"))
    rows = script("c", "[{'cost' if n % 2 else 'amount': n} for n in range(12)]")
    run = run_tasks(rows, each("result = item['amount']"), retries=2)
    assert (run.tasks[1].result, run.usage.calls) == (list(range(12)), 1)


@pytest.mark.parametrize("code", ["1 / (item % 3 == 0)", "{0: 0}[str(item) * item if item else 0]"])
@pytest.mark.slow
def test_model_calls_do_not_grow_with_hopeless_items(run_tasks, model, code):
    model.on("code", fenced(code))
    calls = [run_tasks(script("c", f"range({n})"), each(code), retries=2).usage.calls for n in (12, 30)]
    assert calls[0] == calls[1] <= 8


def test_a_repair_may_not_give_every_item_the_first_ones_value(run_tasks, model):
    model.on("code", in_turn(fenced("item = 1\nresult = item + 1"), fenced("result = item + 1")))
    assert run_tasks(NUMBERS, each("result = item.plus(1)"), retries=3).tasks[1].result == [2, 3, 1, 5]


def test_a_bad_first_item_does_not_stop_the_rest(run_tasks):
    run = run_tasks(script("c", "[0, 1, 2]"), each("2 // item"))
    assert (run.status, run.tasks[1].result) == ("partial", [None, 2, 1])


def test_dead_items_are_counted_listed_and_retried_by_themselves(bot, model, site):
    site.pages |= {f"/{n}": html(f"<p>{n}</p>") for n in (1, 2, 4)}
    tasks = [
        NUMBERS,
        task("d", "scrape", site.url + "/{item}", for_each="c"),
        each("int(item['text']) + 10", "d", "e"),
        script("f", "sum(inputs['e'])", ["e"]),
        task("g", "think", "Say it", ["f"]),
    ]
    model.on("think", lambda asked: asked.text)
    run = bot.run({"question": "Sum?", "tasks": tasks})
    assert (run.status, run.tasks[2].result, run.tasks[3].result) == ("partial", [11, 12, None, 14], 37)
    assert "1 of 4 items is missing" in run.answer and "d.2 (0)" in run.answer
    assert [(letter.task_id, letter.item) for letter in bot.dead_letters()] == [("d.2", 0)]

    site.pages["/0"] = html("<p>100</p>")
    fetched = len(site.requests)
    run = bot.retry(run.run_id, "d.2")
    assert (run.status, run.tasks[3].result, bot.dead_letters()) == ("succeeded", 147, [])
    assert "147" in run.tasks[4].result and "Missing" not in run.answer
    assert [r.path for r in site.requests[fetched:] if r.path != "/robots.txt"] == ["/0"]


def test_if_every_item_dies_the_task_does_and_stands_for_them(run_tasks, bot):
    run = run_tasks(NUMBERS, each("item.nope"), script("e", "1", ["d"]))
    assert [t.status for t in run.tasks] == ["succeeded", "dead", "blocked"]
    assert [letter.task_id for letter in bot.dead_letters()] == ["d"]
    bot.drop(run.run_id, "d")
    assert bot.dead_letters() == []


def test_the_planner_can_replace_such_a_task(model):
    model.on("plan", in_turn(plan(NUMBERS, each("item.nope")), plan(script("s", "[5]"), each("item + 1", "s"))))
    with Chatbot(retries=0) as bot:
        run = bot.ask("Go")
        assert (run.status, run.tasks[1].result, bot.dead_letters()) == ("succeeded", [6], [])
    assert Path(run.tasks[1].artifacts[0]).read_text() == "item,result\n5,6\n"


def test_every_tool_and_items_stay_text(model, site):
    site.pages["/search"] = lambda request: Response(
        200, json.dumps({"results": [{"url": f"{site.url}/p", "title": request.path, "content": "In 1999 it was."}]})
    )
    site.pages["/p"] = lambda request: html(f"<p>at {request.path}</p>")
    model.on("think", lambda asked: asked.text.splitlines()[1].upper())
    model.on("answer", "Done.")
    Path("one.txt").write_text("first")
    tasks = [
        script("c", """['a&b=c', '../"x']"""),
        task("s", "search", "about", for_each="c"),
        task("p", "scrape", site.url + "/p?q={item}", for_each="c"),
        task("r", "read_file", for_each="files"),
        task("t", "think", "Shout", for_each="files"),
        task("w", "write_file", "{item}.out", for_each="t"),
        task("v", "write_file", "names/{item}.txt", for_each="c"),
        task("u", "twice", '{"text": "{item}"}', for_each="c"),
    ]
    with Chatbot(searxng_url=site.url) as bot:

        @bot.tool
        def twice(text: str) -> str:
            """Doubles."""
            return text * 2

        run = bot.run({"question": "All?", "tasks": tasks}, ["one.txt"])
    got = {t.id: t.result for t in run.tasks}
    assert run.status == "succeeded" and len(model.asked) == 2
    assert "about+a%26b%3Dc" in got["s"][0][0]["title"].replace("%20", "+")
    assert [page["text"] for page in got["p"]] == ["at /p?q=a%26b%3Dc", "at /p?q=..%2F%22x"]
    assert (got["r"], got["t"], Path("one.txt.out").read_text()) == (["first"], ["FIRST"], "FIRST")
    assert sorted(path.name for path in Path("names").iterdir()) == ["__x-1.txt", "a_b_c-0.txt"]
    assert got["u"] == ["a&b=ca&b=c", '../"x../"x']


def test_scripts_are_held_to_the_cores_and_waiting_is_not(monkeypatch):
    monkeypatch.setattr(local, "usable_cores", lambda: 2)
    everyone = threading.Barrier(20, timeout=60)
    with Chatbot(workers=4, retries=0) as bot:

        @bot.tool
        def meet(n: int) -> int:
            """Waits for the others."""
            everyone.wait()
            return n

        timed = each("import time\nstart = time.time()\ntime.sleep(0.1)\n[start, time.time(), item]")
        run = bot.run({"tasks": [script("c", "range(20)"), timed, task("m", "meet", for_each="c")]})
    spans = run.tasks[1].result
    assert max(sum(a <= start < b for a, b, _ in spans) for start, _, _ in spans) <= 2
    assert run.tasks[2].result == list(range(20))


def test_a_model_that_is_down_stops_the_items_and_resuming_finishes_them(model):
    model.on("think", error(503))
    with Chatbot(retries=0, workers=1) as bot:
        run = bot.run({"tasks": [script("c", "range(30)"), task("d", "think", "Go", for_each="c")]})
        assert run.resumable and len(model.asked) == 3
        model.on("think", "fine")
        assert bot.resume().tasks[1].result == ["fine"] * 30


def test_one_yes_serves_all_items():
    person = Person()
    with connect(lambda event: None, person, approve=True) as bot:
        assert bot.run({"tasks": [NUMBERS, each("item + 1")]}).status == "succeeded"
    assert person.asked == [NUMBERS["code"], "item + 1"]


@pytest.mark.parametrize("store", ["sqlite", "redis"])
@pytest.mark.slow
def test_after_kills_no_finished_item_runs_again(site, store, request, monkeypatch):
    if store == "redis":
        monkeypatch.setenv("CHATBOT_STORE", request.getfixturevalue("redis_server").url)
    site.pages["/n"] = lambda request: time.sleep(0.02) or html(f"<p>{request.path}</p>")
    tasks = [script("c", "range(60)"), task("d", "scrape", site.url + "/n?{item}", for_each="c")]
    Path("plan.json").write_text(plan(*tasks))
    chance, command = random.Random(1), ["run", "plan.json"]
    for _ in range(2):
        wanted = len(site.requests) + chance.randint(8, 20)
        process = start(*command, "--io-workers", 2)
        wait_until(lambda wanted=wanted: len(site.requests) >= wanted)
        process.kill()
        process.communicate()
        command = ["resume"]
    run = ask_json("resume")
    assert [page["text"] for page in run["tasks"][1]["result"]] == [f"/n?{n}" for n in range(60)]
    assert sum(r.path != "/robots.txt" for r in site.requests) <= 60 + 2 * 2


def test_progress_is_told_with_an_estimate():
    seen = []
    with Chatbot(on_event=seen.append) as bot:
        bot.run({"tasks": [script("c", "range(8)"), each("item")]})
    tallies = [e.task.items for e in seen if isinstance(e, events.TaskChanged) and e.task.items]
    assert any(0 < tally.succeeded < 8 and tally.seconds_left is not None for tally in tallies)
    assert {e.task.id for e in seen if isinstance(e, events.TaskChanged)} == {"c", "d"}


@pytest.mark.slow
def test_at_the_terminal():
    Path("plan.json").write_text(plan(NUMBERS, each("import time\ntime.sleep(0.4)\n4 // item")))
    terminal = Terminal("run", "plan.json", "--retries", 0)
    terminal.expect("━━━━──────────── 1 of 4 done")
    assert terminal.finish() == 3 and "3 of 4 done, 1 missing" in terminal.text and "dlq retry" in terminal.text
    assert "d.2 (0): ZeroDivisionError" in ask("show").stdout and "0: ZeroDivisionError" in ask("dlq").stdout


def test_alike_tables_load_as_one_and_others_are_refused(run_code):
    files = tables(3)
    assert run_code("load('*.csv').groupby('file').amount.sum()", files=files).result["t02.csv"] == 4
    tables(3, t01="who,cost\na,1\n")
    assert "t01.csv has the columns ['who', 'cost']" in run_code("load('*.csv')", files=files).error


@pytest.mark.parametrize(
    ("tasks", "printed"),
    [
        ([each("result = load(item).amount.sum()", "*.csv")], "t00.csv 2.0\nt01.csv 3.0\n"),
        ([each("len(open(item).read())", "*.csv"), script("e", "max(inputs['d.by_item'])", ["d"])], "t01.csv\n"),
        ([script("a", "result = load('*.csv').amount.sum()")], "5.0\n"),
    ],
)
def test_a_saved_script_runs_by_itself(run_tasks, bot, tasks, printed):
    run_tasks(*tasks, files=tables(2))
    assert subprocess.run([sys.executable, "-c", bot.script()], capture_output=True, text=True).stdout == printed


def test_a_saved_script_stacks_tables_as_the_run_did(run_code, bot):
    files = tables(2, t00="file,amount\nmine,1\n", t01="file,amount\nyours,2\n")
    result = run_code("load('*.csv').drop(columns='amount').values.tolist()", files=files).result
    assert result == [["mine", "t00.csv"], ["yours", "t01.csv"]]
    assert subprocess.check_output([sys.executable, "-c", bot.script()], text=True) == f"{result}\n"


def test_an_edit_and_a_follow_up(bot, model):
    model.on("plan", in_turn(plan(NUMBERS, each("item + 1")), plan(each("item * 10", "turn1_d", "a"))))
    talk = bot.conversation()
    talk.ask("Add one")
    assert talk.edit("item + 2").tasks[1].result == [3, 4, 2, 6]
    assert talk.ask("Now times ten").tasks[-1].result == [30, 40, 20, 60]


@pytest.mark.slow
def test_a_small_model_fans_out_when_asked_about_each_file_and_the_table_is_written_by_rule(model):
    model.on("plan", plan(task("a", text="Total", for_each="*.csv")))
    model.on("code", fenced("result = load(item).amount.sum()"))
    model.on("each_file", decided("each file"))
    with Chatbot(model="tiny-1b") as bot:
        run = bot.ask("What is the total in each file?", tables(21))
    assert '"for_each": {"const": "*.csv"}' in json.dumps(model.calls("plan")[0].body["response_format"])
    assert "| t03.csv | 5 |" in run.answer and "And 1 more row." in run.answer and run.usage.calls == 3


def test_a_retry_brings_files_and_all_that_was_made_from_them_up_to_date(bot, site):
    site.pages["/1"] = html("<p>1</p>")
    total = "open('t.txt', 'w').write(str(sum(int(page['text']) for page in inputs['d'] if page)))\n['t.txt']"
    tasks = [
        script("c", "[1, 2]"),
        task("d", "scrape", site.url + "/{item}", for_each="c"),
        script("e", total, ["d"]),
        each("int(open(item).read())", "e", "f"),
        task("w", "write_file", "sum.json", ["f"]),
        script("g", "1", ["d"]),
    ]
    edited = bot.conversation(bot.run({"tasks": tasks}).run_id).edit("2", "g")
    site.pages["/2"] = html("<p>100</p>")
    run = bot.retry(edited.run_id)
    assert (run.status, json.loads(Path("sum.json").read_text())) == ("succeeded", [101])
    assert {path.name: path.read_text() for path in Path("outputs", run.run_id).iterdir()} == {"t.txt": "101"}


def test_a_repair_for_an_odd_item_never_becomes_the_script_of_all(bot, model):
    model.on("code", fenced("result = float(item.replace('.', '').replace(',', '.'))"))
    run = bot.run({"tasks": [script("c", "['1.5', '2,5']"), each("result = float(item)")]})
    assert (run.tasks[1].final_code, len(run.tasks[1].items.repairs)) == ("result = float(item)", 1)
    assert bot.conversation(run.run_id).edit("['1.5', '2,5'][:]", "c").tasks[1].result == [1.5, 2.5]


def test_items_that_died_for_want_of_a_repair_are_resumed_with_their_lead(model):
    model.on("code", error(503))
    with Chatbot(retries=1) as bot:
        assert bot.run({"tasks": [NUMBERS, each("result = item.plus")]}).resumable
        model.on("code", fenced("result = item + 1"))
        assert bot.resume().tasks[1].result == [2, 3, 1, 5]


def test_a_retry_during_the_trial_of_another_item_does_not_stall(model):
    model.on("code", fenced("result = [1][item] + 'x'"))
    with Chatbot(retries=1, max_calls=1) as bot:
        run = bot.run({"tasks": [script("c", "[0, 1]"), each("result = {1: item.nope}[1] if item == 0 else [][item]")]})
    model.on("code", fenced("result = item"))
    with Chatbot(max_calls=9) as bot:
        assert bot.retry(run.run_id).tasks[1].result == [0, 1]


def test_nan_is_a_result_and_repeated_items_are_not_merged(run_tasks):
    tasks = script("c", "[5, 5]"), each("float('nan') * item"), script("e", "repr(inputs['d'])", ["d"])
    run = run_tasks(*tasks, script("f", "inputs['d.by_item']", ["d"]))
    assert run.tasks[2].result == "[nan, nan]" and "KeyError" in run.tasks[3].error


@pytest.mark.parametrize(("decision", "source"), [("names", "inputs['a.by_item']"), ("values", "inputs['a']")])
def test_a_small_model_decides_whether_it_needs_the_items_names(model, run_tasks, decision, source):
    model.on("names", decided(decision), when="Wer hat")
    model.on("code", fenced("result = 1"))
    tasks = [script("n", "['x', 'yy']"), each("len(item)", "n", "a"), task("b", text="Wer hat mehr?", needs=["a"])]
    run_tasks(*tasks, model_size="small")
    assert model.calls("code")[0].text.startswith(f"{source} is the ")
