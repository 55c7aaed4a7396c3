import json
import random
from pathlib import Path

import pytest

from chatbot import Chatbot, UsageError
from chatbot.common.errors import PlanError
from chatbot.decomposition.builder import PlanBuilder
from chatbot.decomposition.parsing import TaskScanner
from chatbot.models.tools import TOOLS
from tests.support.files import saved
from tests.support.model_server import decided, in_turn, plan, script, task

A = task("a", text='Print "}" and ]')


@pytest.fixture
def planned(bot, model):
    """The id, tool, input and needs of each task that these replies give."""

    def give(*replies):
        model.on("plan", in_turn(*replies))
        return [(t.id, t.tool, t.input, t.needs) for t in bot.plan("Do it").tasks]

    return give


@pytest.mark.parametrize(
    "reply",
    [
        plan(A),
        f"```json\n{json.dumps({'question': 'Do it', 'tasks': [A]}, indent=2)}\n```",
        f"Here is the plan [as asked]:\n{plan(A)}\nAnything else?",
        json.dumps([A]),
        json.dumps(A),
        str({"tasks": [A]}),
        plan(A)[:-2] + ",]",
        f"Perhaps {plan(task('x', text='draft'))}? No.</think>{plan(A)}",
    ],
    ids=["clean", "fenced", "prose", "bare list", "bare task", "single quotes", "unclosed", "draft in reasoning"],
)
def test_a_plan_is_found_however_it_is_wrapped(planned, reply):
    assert planned(reply) == [("a", "python", A["input"], [])]


def test_each_task_is_given_as_soon_as_it_is_whole():
    text, scanner = plan(A, task("b", text="{")), TaskScanner()
    ends = [end for end in range(len(text) + 1) for _ in scanner.feed(text[:end])]
    assert (ends, scanner.finish(text)) == ([len(plan(A)) - 2, len(text) - 2], [])


@pytest.mark.parametrize(
    ("tasks", "mended"),
    [
        ([task(2, text="y", needs=[1]), task(1, text="x")], [("1", "python", "x", []), ("2", "python", "y", ["1"])]),
        ([task("a", text="x", needs="a")], [("a", "python", "x", [])]),
        ([{"tool": "Web Search", "query": "x"}], [("t1", "search", "x", [])]),
        ([task("a", "read_file", "See https://example.org/x.")], [("a", "scrape", "https://example.org/x", [])]),
        ([task("a", "scrape", "the height of K2")], [("a", "search", "the height of K2", [])]),
        (
            [task("a", text="x"), task("a", text="y"), task("c", text="z", needs="a")],
            [("a", "python", "x", []), ("a2", "python", "y", []), ("c", "python", "z", ["a", "a2"])],
        ),
        (
            [task("a", "search", "x"), task("b", "search", "X?"), task("c", "think", "z", "b")],
            [("a", "search", "x", []), ("c", "think", "z", ["a"])],
        ),
        (
            [task("a", text="x"), task("b", text="x"), task("c", text="Add the results of a and b")],
            [
                ("a", "python", "x", []),
                ("b", "python", "x", []),
                ("c", "python", "Add the results of a and b", ["a", "b"]),
            ],
        ),
        (
            [task("a", text="x"), task("b", "write_file", "x.txt")],
            [("a", "python", "x", []), ("b", "write_file", "x.txt", ["a"])],
        ),
    ],
    ids=["order", "needs itself", "spelling", "URL", "no URL", "repeated id", "twin", "mention", "nothing to write"],
)
def test_what_code_can_mend_costs_no_call(planned, model, tasks, mended):
    assert (planned(plan(*tasks)), len(model.asked)) == (mended, 1)


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (plan(A, task("b", text="x", needs="c"), task("c", text="y", needs="b")), "'b' -> 'c' -> 'b' form a cycle"),
        (plan(A, task("b", "teleport", "x")), "unknown tool 'teleport'"),
        (plan(A, task("b", text="x", needs="z")), "needs 'z'"),
        (plan(A, task("b")), "has no input"),
        ("I would rather not [really].", "not JSON"),
    ],
    ids=["cycle", "tool", "need", "input", "prose"],
)
def test_a_bad_plan_is_asked_for_again_with_the_reason(planned, model, bad, reason):
    assert [t[0] for t in planned(bad, plan(A, task("b", text="x", needs="a")))] == ["a", "b"]
    assert reason in model.asked[1].text


@pytest.mark.parametrize(
    ("ids", "text", "needs"),
    [(["t1", "t2"], "Zeichne t1.", ["t1"]), (["a", "b"], "Draw a chart", []), (["1", "2"], "Sum 1 to 2 million", [])],
)
def test_an_id_in_a_goal_is_a_need_unless_it_may_be_a_word_or_a_number(planned, ids, text, needs):
    assert planned(plan(task(ids[0], text="x"), task(ids[1], text="y"), task("z", text=text)))[-1][3] == needs


def test_a_model_that_never_plans_fails_the_run_after_three_tries(bot, model):
    model.on("plan", "No.")
    run = bot.ask("Do it")
    assert (run.status, len(model.asked)) == ("failed", 3) and "no valid plan" in run.error


def test_a_small_model_is_offered_only_the_tools_that_apply_and_its_lone_task_gets_the_question(model):
    model.on("plan", plan(task("a", text="roughly that")))
    questions = ["What is 2.5 squared?", "Read https://example.org/a.html", "Put a poem into poem.txt"]
    plans = [Chatbot(model="tiny-1b").plan(question) for question in questions]
    schemas = [asked.body["response_format"]["json_schema"]["schema"] for asked in model.asked]
    offered = [set(s["properties"]["tasks"]["items"]["properties"]["tool"]["enum"]) for s in schemas]
    assert [tools - {"python", "search", "think"} for tools in offered] == [
        set(),
        {"scrape"},
        {"read_file", "write_file"},
    ]
    assert [p.tasks[0].input for p in plans] == questions
    assert model.asked[0].body["messages"][:-1] == model.asked[1].body["messages"][:-1]


def test_whatever_a_model_writes_tasks_are_admitted_once_and_after_their_needs():
    for seed in range(300):
        rng, admitted = random.Random(seed), []
        builder = PlanBuilder({name: TOOLS[name] for name in ("python", "search")}, [], [], admitted.append)
        for _ in range(2):
            builder.begin_reply()
            for _ in range(rng.randint(0, 6)):
                needs = rng.choice([None, "a, b", 7, {"a": 1}, rng.sample("abcd", 2), rng.sample("abcd", 1), []])
                tool = rng.choice(["python", "python", "search", "other", None])
                builder.offer(
                    {"id": rng.choice([*"abcd", None]), "tool": tool, "input": rng.choice("xyz"), "needs": needs}
                )
            try:
                builder.end_reply()
            except PlanError as error:
                assert "task" in str(error)
        ids = [t.id for t in admitted]
        assert len(set(ids)) == len(ids) and all(set(t.needs) <= set(ids[:n]) for n, t in enumerate(admitted))


@pytest.mark.parametrize(
    ("tasks", "words"),
    [
        ([script("a", "1", "b"), script("b", "1", "a")], "'a' -> 'b' -> 'a' form a cycle"),
        ([script("a", "1", "a")], "task 'a' needs itself"),
        ([task("a", "teleport", "x")], "task 'a' has the unknown tool"),
        ([script("a", "1", "z")], "task 'a' needs 'z'"),
        ([script(1, "1"), script("1", "2")], "id '1' is used by more than one"),
        ([{"id": "a", "tool": "python", "code": "1", "need": []}], "task 'a' has the unknown field 'need'"),
        ([{"tool": "python"}], "task number 1 has no 'id'"),
        (["a"], "task number 1 must be a JSON object"),
        ([], "no tasks and no question"),
    ],
)
def test_a_bad_plan_in_a_file_is_refused_naming_the_task(bot, tasks, words):
    Path("plan.json").write_text(plan(*tasks))
    with pytest.raises(UsageError) as caught:
        bot.run("plan.json")
    assert words in str(caught.value) and bot.history() == []


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_plan_file_is_read_as_editors_save_it(bot, encoding):
    text = json.dumps({"tasks": [script("a", "'café'")]}, indent=1, ensure_ascii=False)
    Path("plan.json").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert bot.run("plan.json").tasks[0].result == "café"


@pytest.mark.parametrize(
    ("second", "decision", "needs"),
    [
        ("Find the gcd of 84 and 126", "stands alone", []),
        ("Find 15% of the total", "needs earlier", ["a"]),
        ("Find 15% of the total", "neither", ["a"]),
        ("Count the cubes above 50", "stands alone", ["a"]),
        ("Round the value", "stands alone", ["a"]),
    ],
)
def test_a_need_that_a_small_model_adds_idly_is_dropped(model, second, decision, needs):
    tasks = task("a", text="Sum the cubes"), task("b", text=second, needs="a"), task("c", text="Add", needs="ab")
    model.on("plan", plan(*tasks))
    model.on("uses_results", decided(decision), when=second)
    assert Chatbot(model="tiny-1b").plan("Do it").tasks[1].needs == needs


@pytest.mark.parametrize(
    ("last", "decision", "needs"),
    [
        ("Suma los dos", "needs earlier", ["a", "b"]),
        ("Draw a cat", "stands alone", []),
        ("Add 2 and 3", "needs earlier", []),
    ],
)
def test_a_need_that_a_small_model_forgets_is_added(model, last, decision, needs):
    model.on("plan", plan(task("a", text="x"), task("b", text="y"), task("c", text=last)))
    model.on("uses_results", decided(decision))
    assert [t.needs for t in Chatbot(model="tiny-1b").plan("Do it").tasks] == [[], [], needs]


@pytest.mark.parametrize(("decision", "for_each"), [("each file", "*.csv"), ("all together", None)])
def test_a_small_model_decides_whether_a_question_is_about_each_file(model, decision, for_each):
    files = [saved(f"{name}.csv", "n\n1\n") for name in "abc"]
    model.on("plan", plan(task("a", text="Total", for_each="*.csv")))
    model.on("each_file", decided(decision), when="jeder Datei")
    assert Chatbot(model="tiny-1b").plan("Summe in jeder Datei?", files).tasks[0].for_each == for_each


def test_a_small_models_last_step_after_look_ups_alone_gets_the_question_and_all_of_them(model):
    model.on("plan", plan(task("a", "search", "x"), task("b", "search", "y"), task("c", text="Roughly", needs="b")))
    last = Chatbot(model="tiny-1b").plan("Which is 10% more, x or y?").tasks[-1]
    assert (last.input, last.needs) == ("Which is 10% more, x or y?", ["a", "b"])
