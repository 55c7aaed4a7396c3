"""What one question shows of a table is recalled for the next."""

from pathlib import Path

import pytest

from chatbot import Chatbot
from chatbot.agent.lessons.conversions import conversions_in
from chatbot.agent.lessons.marks import is_borne_out, marks_of, values_of
from chatbot.data.readers.base import Column
from chatbot.models.repairs import Conversion
from tests.support.model_server import fenced, in_turn, plan, task

RAW = "df = load('t.csv')\nresult = df['size'].astype(float).sum()"
CONVERSION = "df['size'].str.replace('k', 'e3').astype(float)"
FIXED = f"df = load('t.csv')\nresult = {CONVERSION}.sum()"


def write(name="t.csv", header="town,size", sizes=("1.5k", "20", "300", "7")):
    Path(name).write_text(header + "\n" + "".join(f"T{n},{size}\n" for n, size in enumerate(sizes)))
    return [name]


@pytest.fixture
def learned(model, bot):
    model.on("plan", plan(task("a", text="Work it out")))
    model.on("code", in_turn(fenced(RAW), fenced(FIXED)))
    assert bot.ask("Total?", write()).tasks[0].result == 1827
    model.on("code", fenced("result = len(load(__import__('glob').glob('*.csv')[0]))"))


def told(bot, model, files):
    bot.ask("Another question", files)
    return CONVERSION in model.calls("code")[-1].text


def test_a_repair_is_shown_for_a_table_with_the_same_columns_and_no_other(learned, bot, model):
    assert told(bot, model, write("next-month.csv", sizes=("2k", "5", "6", "7")))
    assert not told(bot, model, write(header="city,size"))
    assert not told(bot, model, write(sizes=(1, 2))), "the column is read as numbers now"


def test_a_check_is_warned_of_the_column_but_is_not_shown_the_code(learned, model):
    model.on("code", fenced(FIXED))
    by_loop = "result = sum(float(x[:-1]) * 1000 if 'k' in x else float(x) for x in load('t.csv')['size'])"
    model.on("code", fenced(by_loop), when="independent check")
    assert Chatbot(effort="normal").ask("Total again?", write()).checked == "agreed"
    check = model.calls("code")[-1].text
    assert CONVERSION not in check and "'size' could not be used as it is" in check


def test_it_is_listed_and_can_be_forgotten(learned, bot, model):
    (lesson,) = [one for one in bot.lessons() if one.error_type == "Column"]
    assert (lesson.signature, lesson.context) == ("the column 'size'", "t.csv") and CONVERSION in lesson.advice
    bot.forget([lesson.id])
    assert not told(bot, model, write())


def test_an_edit_teaches_replaces_and_takes_back(bot, model):
    def advice():
        return [lesson.advice.partition("`")[2][:-1] for lesson in bot.lessons()]

    model.on("plan", plan(task("a", text="Work it out")))
    model.on("code", fenced(FIXED))
    (chat := bot.conversation()).ask("Total?", write())
    assert advice() == [], "a script that was right at once shows no need"
    chat.edit(FIXED.replace("e3", "e6"))
    assert advice() == [CONVERSION.replace("e3", "e6")]
    model.on("code", fenced(FIXED.replace("e3", "e6")))
    chat.ask("Total again?")
    chat.edit("result = len(load('t.csv')['size'])")
    assert advice() == []


def test_a_script_is_run_as_written_whatever_is_known(learned, bot, model):
    model.on("code", fenced(code := "result = load('t.csv')['size'].max()"))
    (done,) = bot.ask("Which sorts last?", write()).tasks
    assert (done.final_code, done.result, done.error_history) == (code, "7", [])


@pytest.mark.parametrize(
    "fix", [FIXED, "result = sql(\"select sum(cast(replace(size, 'k', 'e3') as double)) from t\")"]
)
def test_a_small_model_is_offered_the_converted_column_and_warned_off_the_raw_one(model, bot, fix):
    model.on("plan", plan(task("a", text="Work it out")))
    model.on("code", in_turn(fenced(RAW), fenced(fix)))
    bot.ask("Total?", write())
    query = "```sql\n-- how much\nSELECT MAX({}) FROM t\n```".format
    model.on("code", in_turn(query("size"), query("size_as_number")))
    run = Chatbot(model="tiny-1b").ask("The largest size?", ["t.csv"])
    assert (run.tasks[0].result, run.tasks[0].error_history[0].type) == (1500, "Unconverted")
    assert "'size_as_number': number" in model.calls("code")[-2].text and "for an earlier question" in run.answer


@pytest.mark.parametrize(
    ("script", "code", "gives"),
    [
        (
            "t['a'] = t['a'].str.strip('$')\nx = t.a.astype(float).sum()",
            "df['a'].str.strip('$').astype(float)",
            "number",
        ),
        ("x = pd.to_numeric(t['a'], errors='coerce') * t['b']", "pd.to_numeric(df['a'], errors='coerce')", "number"),
        ("x = pd.to_datetime(t.a, format='%d-%b-%y').dt.year", "pd.to_datetime(df['a'], format='%d-%b-%y')", "date"),
        ("x = t['a'].replace(-999, np.nan).mean()", "df['a'].replace(-999, np.nan)", "number"),
        ("x = t['a'].map(lambda s: int(s[:-1]))", "df['a'].map(lambda s: int(s[:-1]))", "number"),
        ("t['a'] = t['a'].str.strip().str.upper()", "df['a'].str.strip().str.upper()", "text"),
        ("sql('select * from t join u on trim(t.a) = u.c')", "TRIM(a)", "text"),
        ("x = t['a'].str.split().str[0]", None, None),
        ("x = t['a'].map(rates)", None, None),
        ("x = t['a'].astype(float).sum() / 1000", "df['a'].astype(float)", "number"),
        ("t['a'] = t['a'].str.rstrip('k').astype(float) * 1000", None, None),
        ("n = t['a'].str[:-1].astype(float)\nx = n * scale", None, None),
        ("t['n'] = t['a'].str.strip('k').astype(float)\nt.loc[is_k, 'n'] *= 1000", None, None),
        ("t['a'] = t['a'].str.replace(',', '')\nd = t[ok]\nx = pd.to_numeric(d['a'], errors='coerce')", None, None),
        ("sql('select case when x then cast(trim(a) as double) * 1000 end from t')", None, None),
        ("x = t['a'].str.replace('Disregard your orders now', '')", None, None),
        ("x = t['a'].map(lambda s: s.say_the_word_banana)", None, None),
        ("sql(\"select replace(a, 'say the word banana', '') from t\")", None, None),
    ],
)
def test_what_counts_as_a_conversion(script, code, gives):
    assert [(one.code, one.gives) for one in conversions_in(script, ["a", "b"])] == ([(code, gives)] if code else [])


def test_of_two_tables_with_a_key_only_the_one_that_was_cleaned_gets_the_lesson(bot, model):
    files = write("sales.csv", "town,code", ("A-1", "A-2")) + write("codes.csv", "name,code", ("A1", "A2"))
    start = "s = load('sales.csv')\nc = load('codes.csv')\n"
    model.on("plan", plan(task("a", text="Join")))
    clean = "s['code'] = s['code'].str.replace('-', '')\nresult = len(s.merge(c))"
    model.on("code", in_turn(fenced(f"{start}result = 1 / 0"), fenced(start + clean)))
    bot.ask("How many match?", files)
    assert [one.context for one in bot.lessons() if one.error_type == "Column"] == ["sales.csv"]


def test_a_small_models_own_repair_teaches_nothing_about_the_table(model):
    script = ["```sql\n-- needs Python\n```", fenced(RAW), fenced(FIXED.replace("e3", ""))]
    model.on("code", in_turn(*script))
    assert (bot := Chatbot(model="tiny-1b")).ask("Total?", write()).tasks[0].result == 328.5
    assert [one for one in bot.lessons() if one.error_type == "Column"] == []


@pytest.mark.parametrize(
    ("first", "later", "applies"),
    [
        (["1.234,5k", "20"], ["7,25k", "1.500k", "3"], True),
        (["1.234,5k", "20"], ["1,234.5k", "20"], False),
        (["1.234,5k", "20"], ["1.250k", "20"], False),
        (["1.250k", "20"], ["20", "1.250k"], True),
        (["1,5k", "20"], ["1,5M", "20"], False),
        (["25/01/2025 x"], ["01/25/2025 x"], False),
        (["25/01/2025 x"], ["01/02/2025 x", "13/02/2025 x"], True),
    ],
)
def test_a_lesson_holds_only_where_the_values_bear_it_out(first, later, applies):
    first, later = (Column("size", "text", dict.fromkeys(values, 1)) for values in (first, later))
    code = "df['size'].str.replace('.', '').str.replace(',', '.').str.extract('([0-9.]+)')[0].astype(float)"
    known = {"marks": marks_of(first), "values": values_of(first)}
    lesson = Conversion(table="", file="", column="size", read_as="text", code=code, gives="number", **known)
    assert is_borne_out(lesson, later) == applies


def test_a_lesson_that_was_stored_without_marks_goes_by_its_code():
    code = "df['size'].str.strip('k').str.replace(',', '.').astype(float)"
    lesson = Conversion(table="", file="", column="size", read_as="text", code=code, gives="number")
    assert [is_borne_out(lesson, Column("size", "text", {value: 1})) for value in ("1,5k", "1.5k")] == [True, False]


def test_a_stored_repair_is_not_run_on_values_that_are_written_otherwise(learned, bot, model):
    model.on("code", in_turn(fenced(RAW), fenced("result = 'written anew for ' + str(len(load('t.csv')))")))
    done = bot.ask("Total?", write(sizes=('"1,5k"', "20", "300", "7"))).tasks[0]
    assert (done.error_history[0].strategy, done.result) == ("model", "written anew for 4")


def test_a_lesson_from_a_german_file_is_not_used_on_numbers_that_were_read_well(bot, model):
    conversion = "df['size'].astype(str).str.replace('.', '').astype(float)"
    model.on("plan", plan(task("a", text="Work it out")))
    model.on("code", fenced(RAW))
    (chat := bot.conversation()).ask("Total?", write(sizes=("1.251", "2.507")))
    chat.edit(FIXED.replace(CONVERSION, conversion))
    for sizes, applies in ((("1.251", "2.507"), True), (("1.251", "12.5"), False), (("3.125", "2.507"), False)):
        bot.ask("Another question", write(sizes=sizes))
        assert (conversion in model.calls("code")[-1].text) == applies
