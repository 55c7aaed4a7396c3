"""A run is marked agreed only if all of it is borne out, and a right one is not marked in doubt."""

import json
from pathlib import Path

import pytest

from chatbot import Chatbot
from chatbot.models.results import account, beside_answer
from tests.support.http import html
from tests.support.model_server import error, fenced, in_turn, plan, script, task
from tests.support.processes import ask

SALES = "region,amount,refund\nNorth,100,0\nSouth,90,0\nEast,10,0\nNorth,40,1\nSouth,30,0\n"
TOTALS = "result = load('s.csv').groupby('region')['amount'].sum()"
TOTALS_IN_SQL = "result = sql('select region, sum(amount) as total from s group by region')"
WITHOUT_REFUNDS = "result = sql('select region, sum(amount) as total from s where refund = 0 group by 1')"
SUM, SUM_IN_SQL = "result = load('s.csv')['amount'].sum()", "result = sql('select sum(amount) from s').iloc[0, 0]"


@pytest.fixture
def asked(model):
    """The checks are given in turn, and the last is repeated."""

    def run(first, *checks, answer=None, table=SALES, more=(), files=(), **settings):
        Path("s.csv").write_text(table)
        model.on("plan", plan(task("a", text="The amounts"), *more))
        model.on("code", first if first.startswith("MISSING") else fenced(first))
        model.on("code", in_turn(*map(fenced, checks or [""])), when="independent check")
        if answer:
            model.on("answer", answer)
        with Chatbot(effort="normal", **settings) as bot:
            return bot.ask("What are the amounts?", ["s.csv", *files])

    return run


def cause(kind, why="", reading=""):
    return json.dumps({"kind": kind, "why": why, "reading": reading})


def test_figures_are_filled_in_and_listed_as_claims(asked):
    run = asked(TOTALS, TOTALS_IN_SQL, answer='North has {{cell("a", "North")}}, and South has 120.')
    assert (run.answer, run.checked) == ("North has 140, and South has 120.", "agreed")
    assert [(one.text, one.source, one.support, one.basis) for one in run.claims] == [
        ("North has 140", "a", "computed", "North"),
        ("South has 120", "a", "computed", "South"),
    ]
    assert account(run)[-1] == run.verdict == "Checked: a second calculation agreed."


def test_another_ranking_is_no_agreement(asked):
    ranked = f"{TOTALS}.sort_values(ascending=False).index.tolist()"
    run = asked(ranked, WITHOUT_REFUNDS.replace("1')", "1 order by 2 desc')['region'].tolist()"))
    assert run.checked == "disagreed" and "| place 1 | North | South |" in run.answer


def test_a_check_that_repeats_the_script_is_sent_back_and_has_no_vote(asked, model):
    run = asked(SUM, SUM)
    assert (run.checked, "only repeated the first script" in run.verdict) == ("unchecked", True)
    assert "Use another method" in model.calls("code")[2].text
    assert asked(SUM, SUM, SUM_IN_SQL).checked == "agreed"


@pytest.mark.parametrize("misshapen", [f"{TOTALS}.to_string()", f"{TOTALS} * float('nan')"])
def test_a_check_of_the_wrong_shape_is_repaired_and_has_no_vote(asked, misshapen):
    run = asked(TOTALS, misshapen, TOTALS_IN_SQL)
    assert (run.checked, len(run.tasks), "outvoted" in run.answer) == ("agreed", 2, False)
    assert asked(TOTALS, misshapen).checked == "unchecked"


READINGS = "id,amount\n" + "".join(f"{n},{-999 if n % 5 == 0 else 10 + n % 3}\n" for n in range(1, 21))
SUBTOTALS = "item,amount\na,1\nb,2\nSubtotal,3\nc,4\nd,5\nSubtotal,9\ne,6\n"
MARKED = "item,amount\na,900\nb,12k\nc,85\nd,pending\ne,7\n"
COERCED = "import pandas as pd\nresult = pd.to_numeric(load('s.csv')['amount'], errors='coerce').sum()"


@pytest.mark.parametrize(
    ("table", "first", "check", "doubt"),
    [
        (READINGS.replace("-999", "9999"), SUM, SUM_IN_SQL, "with that as a number, it is 4017"),
        (READINGS, SUM.replace("amount", "id"), SUM_IN_SQL.replace("amount", "id"), "only numbers the rows"),
        (SUBTOTALS.replace("9", "10"), SUM, SUM_IN_SQL, "own total of 'amount' in row 7 is 10"),
        (MARKED, COERCED, SUM_IN_SQL.replace("(amount)", "(try_cast(amount as double))"), "such as '12k'"),
    ],
    ids=["a possible placeholder", "an id", "a wrong subtotal", "a lossy parse"],
)
def test_two_scripts_that_fall_into_one_pit_are_not_agreed(asked, table, first, check, doubt):
    run = asked(first, check, table=table)
    assert (run.checked, doubt in run.answer) == ("unchecked", True)


@pytest.mark.parametrize(("table", "condition"), [(READINGS, "amount != -999"), (SUBTOTALS, "item != 'Subtotal'")])
def test_scripts_that_avoid_the_pit_are(asked, table, condition):
    first = f'result = load("s.csv").query("{condition}")["amount"].sum()'
    run = asked(first, f'result = sql("select sum(amount) from s where {condition}").iloc[0, 0]', table=table)
    assert (run.checked, len(run.tasks[0].error_history)) == ("agreed", 0)


def test_a_guess_at_the_order_of_dates_is_shared(asked):
    first = "result = load('s.csv')['day'].dt.month.max()"
    run = asked(
        first, "result = sql('select max(month(day)) from s').iloc[0, 0]", table="day,n\n01/02/2025,1\n03/04/2025,2\n"
    )
    assert (run.checked, len(run.tasks), "the same reading of 'day'" in run.verdict) == ("unchecked", 2, True)


@pytest.mark.parametrize(
    ("first", "check", "answer"),
    [
        (TOTALS, TOTALS_IN_SQL, "South leads with 140; North has 120."),
        (f"{SUM} - 400", f"{SUM_IN_SQL} - 400", "The profit was 130."),
        (SUM, SUM_IN_SQL, "It is 270, because of the summer promotion."),
        (f"{TOTALS}.idxmax()", TOTALS_IN_SQL + ".nlargest(1, 'total')", "It is South."),
    ],
)
def test_an_answer_that_says_something_else_is_sent_back_once_and_is_not_agreed(asked, model, first, check, answer):
    run = asked(first, check, answer=answer)
    assert (run.checked, run.verdict.startswith("Partly checked"), "**Doubt:**" in run.answer) == (
        "unchecked",
        True,
        True,
    )
    assert len(model.calls("answer")) == 2 and "{" not in run.answer


def test_a_mended_answer_is(asked):
    run = asked(TOTALS, TOTALS_IN_SQL, answer=in_turn("South has 140.", "North has 140."))
    assert (run.answer, run.checked) == ("North has 140.", "agreed")


def test_a_model_reviews_the_words_that_code_cannot_judge(asked, model):
    answer = "It is 270. Loyal customers keep coming back."
    model.on("review", json.dumps({"unsupported": ["Loyal customers keep coming back", "Not in it"], "unanswered": []}))
    run = asked(SUM, SUM_IN_SQL, answer=answer)
    assert (run.checked, [one.text for one in run.claims if one.support == "none"]) == ("unchecked", [answer[11:-1]])
    model.on("review", json.dumps({"unsupported": [], "unanswered": ["the mean"]}))
    run = asked(SUM, SUM_IN_SQL, answer=answer)
    assert (run.answered, run.checked, run.answer.endswith("- the mean")) == ("partly", "unchecked", True)
    model.on("review", error(400))
    assert asked(SUM, SUM_IN_SQL, answer=answer).checked == "agreed"


def test_a_result_that_the_answer_leaves_out_is_added(asked):
    run = asked(SUM, SUM_IN_SQL, answer="It is 270.", more=[script("b", "41.5") | {"input": "The mean"}])
    assert run.answer == "It is 270.\n\nThe mean: **41.5**"
    assert run.verdict.endswith("but “The mean” was calculated only once.")


def test_a_reading_beside_an_agreed_sum_is_the_weakest_part(asked, model):
    Path("lease.txt").write_text("The tenant must give 60 days of notice.")
    model.on("think", "The notice is 60 days [lease.txt].")
    more = [task("b", "think", "The notice")]
    run = asked(SUM, SUM_IN_SQL, answer="It is 270. The notice is 60 days.", more=more, files=["lease.txt"])
    assert (run.checked, "“The notice” is the model's own reading" in run.verdict) == ("unchecked", True)
    assert "From lease.txt: “The tenant must give 60 days of notice.”" in account(run)


def test_code_does_the_arithmetic_on_a_documents_figures(bot, model):
    Path("lease.txt").write_text("The monthly rent is $1,215.")
    model.on("plan", plan(task("a", "think", "The rent for a year")))
    model.on("think", in_turn("It is $14,500.", "It is ${{1215 * 12}}."))
    run = bot.ask("What is the rent for a year?", ["lease.txt"])
    assert (run.answer, "Calculated 1215 × 12 = $14,580" in account(run)) == ("It is $14,580.", True)
    assert run.verdict.startswith("Checked against the sources only")


def test_a_page_that_does_not_say_it_is_no_support(bot, model, site):
    site.pages |= {"/a": html("<p>The phone costs $499.</p>"), "/b": html("<p>The phone costs $669.</p>")}
    model.on("answer", "It costs $669 [1].")
    run = bot.run({"question": "The price?", "tasks": [task(name, "scrape", f"{site.url}/{name}") for name in "ab"]})
    assert run.answer.startswith("It costs $669 (unverified) [1].")
    assert [(one.source, one.support) for one in run.claims] == [(f"{site.url}/a", "none")]


def test_a_convention_is_agreed_once_the_cause_is_found_and_code_bears_it_out(asked, model):
    model.on("dispute", cause("convention"))
    run = asked(SUM, SUM_IN_SQL.replace("sum(", "-sum("))
    assert (run.checked, len(run.tasks), "the value: 270 / -270" in model.calls("dispute")[0].text) == (
        "agreed",
        2,
        True,
    )
    assert asked(SUM, SUM_IN_SQL + " + 1").checked == "disagreed"


def test_after_another_reading_the_first_one_is_confirmed_and_the_other_is_told(asked, model):
    model.on("dispute", cause("reading", "One counts refunds.", "Count refunded rows too."))
    run = asked(TOTALS, WITHOUT_REFUNDS, TOTALS_IN_SQL)
    assert run.checked == "agreed" and "Count refunded rows too." in model.calls("code")[-1].text
    assert run.answer.endswith("*The task can be read in another way, which gives 100 for North. One counts refunds.*")


def test_tables_that_differ_are_shown_cell_by_cell_with_the_cause(asked, model):
    model.on("dispute", cause("first", "One counts refunds."))
    run = asked(TOTALS, WITHOUT_REFUNDS, "result = 1 / 0", answer="See below.")
    assert (
        "One counts refunds.\n\n|  | This answer | Other calculation |\n| --- | --- | --- |\n| North | 140 | 100 |\n"
        in run.answer
    )
    assert "{" not in run.answer and [task.id for task in beside_answer(run)] == ["a"]


def test_the_table_that_wins_is_shown_and_saved(asked):
    long = "import pandas as pd\nn = len(load('s.csv'))\nresult = pd.DataFrame({'k': range(25), 'v': [%s] * 25})"
    run = asked(long % "n", long % "n + 2", long % "n * 7 // 5", answer="See below.")
    assert (run.checked, [task.id for task in beside_answer(run)]) == ("agreed", ["a.check"])
    (saved,) = Path("outputs").rglob("*.csv")
    assert run.tasks[0].artifacts == [str(saved.resolve())] and saved.read_text().startswith("k,v\n0,7\n")


def test_what_the_data_lacks_is_declined_with_nothing_in_its_place(asked, bot, model):
    run = asked("MISSING: There is no cost. The data has region, amount and refund.")
    assert (run.answered, run.has_dead_letters, len(model.asked), bot.dead_letters()) == ("no", False, 2, [])
    assert run.answer.startswith("There is no answer, because the data lacks") and "has region, amount" in run.answer


@pytest.mark.slow
def test_a_declined_question_has_an_exit_status_and_no_advice_to_retry(asked):
    asked("MISSING: There is no cost.")
    done = ask("-f", "s.csv", "What is the cost?")
    assert done.returncode == 1 and "There is no cost" in done.stdout and "dlq" not in done.stderr


def test_a_stand_in_is_stated_first_and_is_not_what_was_checked(asked, model):
    run = asked(f"# Instead: amounts stand in for profit\n{SUM}", SUM_IN_SQL, answer="It is 270.")
    assert (run.answer, run.checked) == ("**Assumed:** amounts stand in for profit\n\nIt is 270.", "unchecked")
    assert "amounts stand in for profit" in model.calls("code")[1].text


def test_general_knowledge_carries_no_mark(bot, model):
    model.on("answer", "It is 36.")
    run = bot.run({"question": "What is 15% of 240?", "tasks": []})
    assert (run.answer, account(run)) == (
        "It is 36.",
        ["Not checked: no task was run, so its figures are the model's own."],
    )


def test_the_reviewer_sees_each_page_under_the_number_that_the_answer_cites(model, site):
    site.pages["/lake"] = html("<title>Lake</title><p>Lake Verity is deep.</p>")
    site.pages["/town"] = html("<title>Town</title><p>Its mayor is Ada Quill.</p>")
    pages = [task(name, "scrape", f"{site.url}/{name}") for name in ("lake", "town")]
    model.on("plan", plan(task("a", text="The amounts"), *pages))
    model.on("code", fenced(SUM))
    model.on("code", fenced(SUM_IN_SQL), when="independent check")
    model.on("answer", "It is 270. Its mayor is Ada Quill [2]. Loyal customers come back.")
    model.on("review", json.dumps({"unsupported": [], "unanswered": []}))
    Path("s.csv").write_text(SALES)
    Chatbot(effort="normal").ask(f"Add up the amounts, and read {site.url}/lake and {site.url}/town", ["s.csv"])
    shown = model.calls("review")[0].text
    assert "Ada Quill [1]" in shown and "[1] Town" in shown and "[1] Lake" not in shown
