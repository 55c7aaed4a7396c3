"""A rerun is held to what the first run established."""

from contextlib import nullcontext
from pathlib import Path

import pytest

from chatbot import Chatbot, UsageError
from chatbot.common.errors import TaskError
from chatbot.data import workspace
from chatbot.models.attempt import Outcome
from chatbot.models.evidence import Baseline, EvidenceState, Match
from chatbot.verify import baseline
from tests.support.files import saved, workbook
from tests.support.model_server import plan, script, task
from tests.support.processes import ask

SUM = "load('t.csv').amount.sum()"
MONTHS = "load('t.csv').day.dt.month.tolist()"
SHOPS = "shop,town\nA,Ely\nB,Rye\n"
JOINS = [
    "o.merge(s, on='shop').groupby('town').n.sum()",
    "s.merge(o, how='right').n.sum()",
    "o.join(s.set_index('shop'), on='shop').n.sum()",
    "o.groupby(o.shop.map(dict(zip(s.shop, s.town)))).n.sum()",
    "sql('select town, sum(n) from o left join s using (shop) group by town', o=o, s=s)",
]
FILTERS = [
    "o[o.shop == 'A'].n.sum()",
    "(o.shop == 'A').sum()",
    "sql(\"select count(*) from o where shop != 'B'\", o=o)",
    "sql(\"select sum(case when shop = 'A' then n else 0 end) from o\", o=o)",
]


def orders(**rows):
    return "shop,n\n" + "".join(f"{shop},{n}\n" for shop, times in rows.items() for n in range(times))


def first_run(bot, codes, **rows):
    opening = "o, s = load('orders.csv'), load('shops.csv')\n"
    files = [saved("orders.csv", orders(**rows)), saved("shops.csv", SHOPS)]
    return bot.run({"tasks": [script(str(number), opening + code) for number, code in enumerate(codes)]}, files)


@pytest.mark.parametrize(
    ("code", "first", "second", "result"),
    [
        (SUM, "k,amount\na,1.234.567\n", "k,amount\na,1.250\nb,2.500\n", 3750),
        (SUM, "k;amount\na;1.5\n", "k;amount\na;1.250\nb;2\n", 3.25),
        (SUM, "rate;amount\n0,5;12\n", "rate,amount\n1,1.250\n", 1250),
        (MONTHS, "day,n\n25/01/2025,1\n", "day,n\n01/02/2025,1\n03/02/2025,1\n", [2, 2]),
    ],
)
def test_what_the_first_file_proved_settles_what_later_ones_leave_open(bot, code, first, second, result):
    bot.run({"tasks": [script("a", code)]}, [saved("t.csv", first)])
    for name in ("second.csv", "third.csv"):  # The third is a rerun of the second, which proves nothing itself.
        run = bot.rerun(files=[saved(name, second + "\n" * (name == "third.csv"))])
        assert (run.tasks[0].result, run.tasks[0].notes) == (result, [])


def test_an_option_and_a_workbooks_own_numbers_are_not_overruled(bot):
    old = bot.run({"tasks": [script("a", SUM)]}, [saved("t.csv", "k,amount\na,1.234.567\n")])
    book = saved("b.xlsx", workbook(Sheet=[["k", "amount"], ["a", 1.125], ["b", 0.5]]))
    assert bot.rerun(old.run_id, [book]).tasks[0].result == 1.625
    with Chatbot(decimal="point") as told:
        assert told.rerun(old.run_id, [saved("c.csv", "k,amount\na,1.250\n")]).tasks[0].result == 1.25


@pytest.mark.parametrize("is_large", [False, True])
def test_a_file_that_proves_another_format_stops_it(bot, monkeypatch, is_large):
    monkeypatch.setattr(workspace, "LARGEST_COPIED", 1 if is_large else 10**8)
    old = bot.run({"tasks": [script("a", MONTHS)]}, [saved("t.csv", "day,n\n25/01/2025,1\n")])
    saved("t.csv", "day,n\n02/25/2025,1\n02/03/2025,1\n")
    with pytest.raises(UsageError, match=r"'day' had the day first, and t\.csv has the month first"):
        bot.rerun()
    assert bot.rerun(accept_changes=True).tasks[0].result == [2, 2]
    saved("t.csv", "day,n\nsoon,1\n")
    with pytest.raises(UsageError, match="was dates and is now text"):
        bot.rerun(old.run_id)


def test_a_join_that_loses_rows_is_named_and_ordinary_change_is_not(bot):
    old = first_run(bot, JOINS, A=200, B=200)
    assert bot.rerun(files=[saved("orders.csv", orders(A=30))]).status == "succeeded"
    run = bot.rerun(files=[saved("orders.csv", orders(A=30, C=2))])
    assert all("matches 30 of 32 rows, against 400 of 400" in done.error for done in run.tasks)
    saved("orders.csv", orders(A=30)), saved("shops.csv", f"{SHOPS}A,Ely\n")
    errors = [done.error or "" for done in bot.rerun(old.run_id).tasks]
    assert ["makes 60 rows of 30" in error for error in errors] == [True, True, True, False, True]


def test_a_filter_that_matches_otherwise_is_named_and_ordinary_change_is_not(bot):
    first_run(bot, FILTERS, A=300, B=100)
    assert bot.rerun(files=[saved("orders.csv", orders(A=220, B=160))]).status == "succeeded"
    run = bot.rerun(files=[saved("orders.csv", orders(a=300, b=100))])
    found = [done.error.partition(" matches ")[2].partition(" rows")[0] for done in run.tasks]
    assert found == ["0 of 400", "0 of 400", "400 of 400", "0 of 400"]


def test_items_are_held_together_and_what_is_not_watched_may_not_become_empty(bot):
    tasks = [script("each", "t = load(item)\nlen(t[t.shop == 'A'])") | {"for_each": "*.csv"}]
    tasks += [script("plain", "[line for line in open('1.csv') if line[0] == 'B']")]
    bot.run({"tasks": tasks}, [saved("1.csv", orders(A=5, B=5)), saved("2.csv", orders(A=5))])
    saved("1.csv", orders(B=5))
    assert bot.rerun().status == "succeeded"
    saved("1.csv", orders(C=5)), saved("2.csv", orders(C=5))
    each, plain = bot.rerun().tasks
    assert "matches 0 of 10 rows" in each.error and "the result is empty" in plain.error


def test_last_months_file_is_kept_until_the_change_is_accepted():
    code = "load('orders.csv').merge(load('shops.csv')).groupby('town').n.sum()"
    saved("plan.json", plan(script("a", code), task("b", "write_file", "out.csv", ["a"])))
    files = ["-f", saved("orders.csv", orders(A=400)), "-f", saved("shops.csv", SHOPS)]
    assert ask("run", "plan.json", *files).returncode == 0
    before = Path("out.csv").read_text()
    saved("orders.csv", orders(C=399, B=1))
    done = ask("rerun")
    assert (done.returncode, "1 of 400 rows" in done.stderr, Path("out.csv").read_text()) == (1, True, before)
    assert (ask("rerun", "--accept-changes").returncode, Path("out.csv").read_text()) == (0, "Rye,0\n")


def test_a_file_that_the_run_wrote_does_not_become_its_input(bot):
    saved("a.csv", "n\n1\n")
    tasks = [script("a", "load('*.csv')[['n']].sum().to_frame().T"), task("b", "write_file", "total.csv", ["a"])]
    bot.run({"tasks": tasks}, ["."])
    assert bot.rerun(fresh=True).tasks[0].result == [{"n": 1}]


def test_a_mark_that_another_column_now_proves_stops_it_and_so_does_a_file_without_rows(bot):
    bot.run({"tasks": [script("a", SUM)]}, [saved("t.csv", "k;amount;fee\na;1.234.567;0\n")])
    with pytest.raises(UsageError, match="has a decimal point"):
        bot.rerun(files=[saved("b.csv", 'k,amount,fee\na,"1,250",3.50\n')])
    with pytest.raises(UsageError, match="'amount' has no values"):
        bot.rerun(files=[saved("c.csv", "k;amount;fee\n")])


@pytest.mark.parametrize(
    ("kind", "was", "now", "is_broken"),
    [
        ("join", ([400, 1000], [400, 200], 400), ([400, 1000], [200, 200], 200), True),
        ("join", ([200, 1000], [200, 200], 200), ([120, 1000], [120, 120], 120), False),
        ("join", ([1000, 200], [200, 200], 200), ([1000, 201], [200, 201], 201), False),
        ("join", ([400, 4], [380, 4], 380), ([400, 4], [372, 4], 372), False),
        ("join", ([400, 4], [380, 4], 380), ([400, 4], [280, 3], 280), True),
        ("filter", ([200], [100]), ([500], [100]), False),
        ("filter", ([400], [300]), ([400], [90]), True),
        ("filter", ([400], [2]), ([400], [0]), False),
        ("drop", ([400], [300]), ([400], [400]), False),
    ],
)
def test_what_counts_as_a_break(kind, was, now, is_broken):
    def matches(figures):
        return {
            "place": Match(step="step", kind=kind, **dict(zip(("rows", "matched", "pairs"), figures, strict=False)))
        }

    with pytest.raises(TaskError) if is_broken else nullcontext():
        baseline.check(
            Baseline(matches=matches(was), has_value=True),
            Outcome(result=1, evidence=EvidenceState(matches=matches(now))),
        )


def test_the_change_is_named_even_if_the_script_crashes_on_it(bot):
    first_run(bot, ["o.merge(s).iloc[0].town"], A=9)
    assert "matches 0 of 9 rows" in bot.rerun(files=[saved("orders.csv", orders(C=9))]).tasks[0].error
