"""Labelling rows in batches."""

import csv
import json
import re
import signal
import threading
from pathlib import Path

import pytest

from chatbot import Chatbot
from chatbot.api.chatbot import connect
from chatbot.tools.label.design import Job
from chatbot.tools.label.forms import LineForm
from tests.support.model_server import error, fenced, in_turn, plan, task
from tests.support.people import Person
from tests.support.processes import start, wait_until

COLUMN = {"name": "mood", "type": "choice", "choices": ["good", "bad"]}
LABEL = task("a", "label", "Judge each review")


def rows_in(asked):
    return {int(name): json.loads(text) for name, text in re.findall(r'(?m)^(\d+): (".*)$', asked.text)}


def honest(asked):
    return [{"id": name, "mood": text.split()[0]} for name, text in rows_in(asked).items()]


def answering(entries):
    return lambda asked: json.dumps({"rows": entries(asked)})


@pytest.fixture
def reviews(model):
    model.on("label_design", json.dumps({"table": "reviews.csv", "read": ["text"], "add": [COLUMN]}))
    model.on("label", answering(honest))

    def write(number, more=()):
        texts = [*(f"{'bad' if n % 4 else 'good'} for the reason number {n}" for n in range(number)), *more]
        with Path("reviews.csv").open("w") as file:
            csv.writer(file).writerows([["code", "text"], *([f"{n:05}", text] for n, text in enumerate(texts))])
        return ["reviews.csv"]

    return write


def are_right(rows):
    return all(row["mood"] == (row["text"] and row["text"].split()[0]) for row in rows)


def test_200_rows_take_a_few_calls_and_are_counted_by_code(model, reviews):
    model.on("plan", plan(LABEL, task("b", text="Count them", needs="a")))
    model.on("code", fenced("result = inputs['a']['mood'].value_counts()"))
    model.on("code", fenced("result = inputs['a'].groupby('mood').size()"), when="independent check")
    model.on("answer", "50 are good.")
    run = Chatbot(effort="normal").ask("How many are good?", reviews(200, ["bad for the reason number 1"] * 50 + [""]))
    assert (run.tasks[1].result, len(model.calls("label")), run.usage.calls) == ({"bad": 200, "good": 50}, 2, 7)
    assert are_right(run.tasks[0].result) and run.tasks[0].result[7]["code"] == "00007"
    assert "the reason number" not in model.calls("answer")[0].text and "number 150" not in model.calls("code")[0].text
    assert run.checked == "unchecked" and "the model's judgement" in run.answer and "bad (200), good (50)" in run.answer


def test_the_answer_gets_the_counts_and_the_saved_table_holds_no_formula(bot, model, reviews):
    model.on("label", answering(lambda asked: [{"id": name, "mood": "Good"} for name in rows_in(asked)]))
    model.on("answer", "All 13 are good.")
    run = bot.run({"question": "Label them", "tasks": [LABEL]}, reviews(12, ["=SUM(A1)"]))
    assert "'mood': good (13)" in model.calls("answer")[0].text and run.answer.startswith("All 13 are good.")
    assert Path(run.tasks[0].artifacts[0]).read_text().endswith("00012,'=SUM(A1),good\n")


FAULTS = {
    "skipped": lambda entries: entries[:3] + entries[4:],
    "an unknown id": lambda entries: [entries[0] | {"id": 5}, *entries[1:]],
    "an id twice": lambda entries: [*entries, entries[0] | {"mood": "bad"}],
    "no such choice": lambda entries: [entries[0] | {"mood": "fine"}, *entries[1:]],
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_row_is_asked_again_alone(run_tasks, model, reviews, fault):
    model.on("label", in_turn(answering(lambda asked: FAULTS[fault](honest(asked))), answering(honest)))
    assert are_right(run_tasks(LABEL, files=reviews(20)).tasks[0].result)
    assert [len(rows_in(asked)) for asked in model.calls("label")] == [20, 1]


@pytest.mark.parametrize(
    "fault",
    [answering(lambda asked: [one | {"id": n} for n, one in enumerate(honest(asked)[1:])]), error(413), "Sorry"],
    ids=["renumbered", "too long", "prose"],
)
def test_a_bad_batch_is_halved(run_tasks, model, reviews, fault):
    model.on("label", in_turn(fault, answering(honest)))
    assert are_right(run_tasks(LABEL, files=reviews(20)).tasks[0].result)
    assert [len(rows_in(asked)) for asked in model.calls("label")] == [20, 10, 10]


def test_a_row_that_the_cheap_model_cannot_label_goes_to_the_main_one_and_else_is_named(run_tasks, model, reviews):
    is_main = lambda asked: asked.body["model"] == "scripted"  # noqa: E731
    model.on(
        "label",
        lambda asked: json.dumps({"id": min(rows_in(asked)), "mood": "good"}) if is_main(asked) else None,
        when="hard",
    )
    (done,) = run_tasks(LABEL, files=reviews(9, ["hard one", "hopeless one"]), cheap_model="cheap").tasks
    assert [row["mood"] for row in done.result[-2:]] == ["good", None] and done.doubts == ["1 of the rows got no label"]


def test_a_small_model_gets_short_batches_and_its_script_counts_the_new_column(model, reviews):
    model.on("plan", plan(LABEL, task("b", text="Count the good ones", needs="a")))
    model.on("code", fenced("result = (table_a['mood'] == 'good').sum()"))
    run = Chatbot(model="tiny-1b").ask("How many are good?", reviews(40))
    assert (run.tasks[1].result, len(model.calls("label"))) == (10, 2)


def test_lines_carry_every_type_of_value():
    kinds = [{"name": kind, "type": kind, "choices": ["a|b", "c"]} for kind in ("choice", "text", "number", "boolean")]
    form = LineForm(Job(read=["x", "y"], add=kinds), 2)
    assert form.line("1", ["two\n2 lines", "z"]) == "1 x: two 2 lines; y: z;"
    assert form.entries("1 a/b | 12 Mill Road | -2.5 | true\n2 c | null | null | false") == [
        ("1", {"choice": "a|b", "text": "12 Mill Road", "number": -2.5, "boolean": True}),
        ("2", {"choice": "c", "text": None, "number": None, "boolean": False}),
    ]


def test_a_needs_list_is_labelled(run_tasks, model, reviews):
    model.on("label_design", json.dumps({"read": ["value"], "add": [COLUMN]}))
    run = run_tasks({"id": "z", "tool": "python", "code": "['good a', 'bad b']"}, LABEL | {"needs": ["z"]})
    assert run.tasks[1].result == [{"value": "good a", "mood": "good"}, {"value": "bad b", "mood": "bad"}]


def test_a_costly_job_shows_an_estimate_and_a_sample_and_waits_for_a_yes(model, reviews):
    prices, heard = {"input_price": 5000, "output_price": 0}, []
    stopped = Chatbot(**prices).run({"tasks": [LABEL]}, reviews(300))
    assert "300 different rows" in stopped.error and "about $1.5" in stopped.error and "--yes" in stopped.error
    assert connect(heard.append, Person(agrees=False), **prices).resume().resumable and len(model.calls("label")) == 1
    assert any('Sample: good for the reason number 0 -> {"mood": "good"}' in getattr(e, "text", "") for e in heard)
    assert connect(heard.append, Person(), **prices).resume().status == "succeeded" and len(model.calls("label")) == 3


def test_a_dead_batch_is_named_and_retried_by_itself(bot, model, reviews):
    model.on("label", "Sorry", when="the last")
    run = bot.run({"tasks": [LABEL]}, reviews(100, ["good the last"]))
    assert (run.status, run.tasks[0].doubts) == ("partial", ["1 of the rows got no label"])
    model.on("label", answering(honest))
    calls = len(model.asked)
    assert are_right(bot.retry(run.run_id).tasks[0].result) and len(model.asked) == calls + 1


@pytest.mark.slow
def test_10000_rows_killed_half_way_pay_for_no_finished_batch_twice(model, reviews):
    answered, gate = [], threading.Semaphore(50)

    def until_half_way(asked):
        if not gate.acquire(timeout=0):
            threading.Event().wait(120)  # Until it is killed.
        answered.append(asked.text)
        return answering(honest)

    model.on("label", until_half_way)
    Path("plan.json").write_text(plan(LABEL))
    process = start("run", "plan.json", "-f", *reviews(10_000))
    wait_until(lambda: len(model.calls("label")) == 58)  # Each worker has stored its last batch, and waits.
    process.send_signal(signal.SIGKILL)
    process.wait()
    gate.release(100)
    (done,) = Chatbot().resume().tasks
    assert len(answered) == len(set(answered)) == 100 and len(done.result) == 10_000 and are_right(done.result)
