"""What a run is given, what the model sees of it, and what code gets."""

from pathlib import Path

import pytest

from chatbot import Chatbot, UsageError
from chatbot.data import attachments
from tests.support.files import pdf, workbook
from tests.support.model_server import fenced, plan, script, task
from tests.support.processes import ask

MESSY = "Umsätze 2025\r\n\r\nRegion;Betrag;Tag\r\nNord;1.200,50;03/04/2025\r\nSüd;99,25;05/04/2025\r\n".encode("cp1252")
LISTING = "import pathlib\nsorted(str(p) for p in pathlib.Path().rglob('*') if p.is_file())"


@pytest.fixture
def messy():
    Path("m.csv").write_bytes(MESSY)
    return ["m.csv"]


@pytest.fixture
def tree(tmp_path):
    for name in (
        "data/a.csv",
        "data/sub/a.csv",
        "data/b.txt",
        "data/.env",
        "data/.git/x",
        "data/id_rsa",
        "../secret.csv",
    ):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text("x,y\n1,2\n")
    Path("data/empty.csv").touch()
    Path("data/link.csv").symlink_to(tmp_path / "secret.csv")


@pytest.mark.parametrize(
    ("given", "names"),
    [
        (["data"], ["a.csv", "b.txt", "sub/a.csv"]),
        (["data/*.csv"], ["a.csv"]),
        (["data/**/*.csv"], ["a.csv", "sub/a.csv"]),
        (["data/a.csv", "data/sub/a.csv", "data/a.csv"], ["a-2.csv", "a.csv"]),
    ],
)
def test_folders_and_globs_give_only_what_is_in_plain_sight(tree, run_code, given, names):
    assert run_code(LISTING, files=given).result == names


def test_a_glob_that_matches_nothing_or_too_much_is_refused(tree, bot, monkeypatch):
    with pytest.raises(UsageError, match="matches no file"):
        bot.ask("What?", ["*.nothing"])
    monkeypatch.setattr(attachments, "MOST_FILES", 2)
    with pytest.raises(UsageError, match="more than 2 files"):
        bot.ask("What?", ["data"])


def test_piped_input_is_read_by_its_content():
    Path("s.py").write_text("load('stdin.csv')['n'].sum()")
    assert ask("run", "s.py", "-f", "-", input="Title\nk;n\na;1,5\nb;2\nc;3\n").stdout == "6.5\n"


@pytest.mark.parametrize(
    "reading", ["pd.read_csv('m.csv')", "pd.read_csv(glob.glob('*.csv')[0])", "pd.read_excel('m.csv')"]
)
def test_a_models_plain_read_that_crashes_is_mended_with_no_call(messy, run_tasks, model, reading):
    model.on("code", fenced(f"import glob, pandas as pd\nresult = {reading}['Betrag'].sum()"))
    (done,) = run_tasks(task("a", text="Add up"), files=messy, retries=1).tasks
    assert (done.result, len(model.asked), done.error_history[0].strategy) == (1299.75, 1, "rule")
    assert Path("m.csv").read_bytes() == MESSY


def test_a_users_own_script_and_pandas_are_left_alone(run_code):
    Path("t.csv").write_text("a;b\n1;2\n")
    code = "import pandas as pd\n[list(pd.read_csv('t.csv')), list(load('t.csv'))]"
    done = run_code(code, files=["t.csv"])
    assert (done.result, done.final_code) == ([["a;b"], ["a", "b"]], code)


def test_a_users_read_is_changed_only_if_it_is_what_failed(messy, run_code, model):
    misread = run_code("import pandas as pd\npd.read_csv('m.csv')['Betrag'].sum()", files=messy, retries=1)
    assert (misread.result, misread.error_history[0].strategy) == (1299.75, "rule")
    Path("t.csv").write_text("k,n\na,$1\nb,$2\n")
    reading = "import pandas as pd\ndf = pd.read_csv('t.csv')\n"
    model.on("code", fenced(reading + "result = df['n'].str[1:].astype(int).mean()"))
    assert run_code(reading + "df['n'].mean()", files=["t.csv"], retries=1).result == 1.5


def test_load_reads_anew_what_the_script_has_overwritten(messy, run_code):
    code = "load('m.csv').to_csv('m.csv', index=False)\nload('m.csv')['Betrag'].sum()"
    assert run_code(code, files=messy).result == 1299.75


def test_sheets_and_documents_are_loaded_by_name(run_tasks, model):
    Path("b.xlsx").write_bytes(
        workbook(Cover=[["Ours"]], One=[["n", "m"], [1, 1]], Two=[["Title"], [], ["n", "m"], [2, 2], [3, 3]])
    )
    Path("d.pdf").write_bytes(pdf("Deep"))
    reads = "load('b.xlsx'), load('b.xlsx', 'Two'), load('b.xlsx', 2), sql('FROM Two'),"
    reads += "load('b.xlsx', sheet_name=None)['Two']"
    model.on("code", fenced(f"import pandas as pd\nresult = [t['n'].sum() for t in ({reads})], load('d.pdf')"))
    assert run_tasks(task("a", text="Add up"), files=["b.xlsx", "d.pdf"]).tasks[0].result == [[1, 5, 5, 5, 5], "Deep"]
    assert "sheet='Two'" in model.asked[0].text


def test_the_answer_says_what_was_assumed_about_the_columns_that_it_used(messy, model):
    def answer(column, **settings):
        model.on("plan", plan(script("a", f"load('m.csv')[{column!r}].max()")))
        return Chatbot(**settings).ask("Which is the last?", messy).answer

    assert "2025-04-05" in answer("Tag") and "--date-order mdy" in answer("Tag")
    assert "--date-order" not in answer("Betrag")
    assert "2025-05-04" in (told := answer("Tag", date_order="mdy")) and "--date-order" not in told


def test_the_model_gets_a_profile_and_never_the_whole_file(bot, model):
    Path("t.csv").write_text("name,n\n" + "".join(f"row{n},{n}\n" for n in range(500)))
    model.on(
        "plan",
        plan(task("a", "read_file", "t.csv"), task("b", text="Add up n", needs="a"), task("c", "think", "Look", "a")),
    )
    model.on("code", fenced("result = load('t.csv')['n'].sum()"))
    model.on("think", "Seen")
    assert bot.ask("What is the sum in t.csv?").tasks[1].result == 124750
    assert {asked.kind for asked in model.asked} == {"plan", "code", "think", "answer"}
    for asked in model.asked:
        assert (
            all(words in asked.text for words in ("500 rows", "'n': integer, 0 to 499", "row4,4"))
            and "row9" not in asked.text
        )


def test_a_table_that_a_task_read_reaches_the_scripts_that_need_it(messy, bot, model):
    model.on("plan", plan(task("a", "read_file", "m.csv"), script("b", "load('m.csv')['Betrag'].sum()", "a")))
    read, added = bot.ask("What do my sales come to?").tasks
    assert (added.result, read.artifacts) == (1299.75, [])


def test_a_long_document_gives_its_passages_or_is_worked_through_in_parts(model):
    filler = [f"Paragraph {n} speaks of the weather, and of nothing else at all." for n in range(300)]
    Path("d.md").write_text("\n\n".join([*filler[:170], "The warranty lasts for 26 months.", *filler[170:]]))
    bot, reading = Chatbot(context_tokens=2000), task("a", "read_file", "d.md")
    assert "26 months" in bot.run({"question": "How long is the warranty?", "tasks": [reading]}).answer
    model.on("think", "Weather.")
    bot.run({"tasks": [reading, task("b", "think", "Summarise it", "a")]})
    parts = "".join(asked.text for asked in model.calls("think"))
    assert all(paragraph in parts for paragraph in filler) and max(len(asked.text) for asked in model.asked) < 3500


def test_a_small_model_is_offered_only_the_tools_that_apply(messy, model):
    def offered(question, files=(), **settings):
        Chatbot(model="tiny-1b", **settings).plan(question, files)
        tasks = model.asked[-1].body["response_format"]["json_schema"]["schema"]["properties"]["tasks"]
        return tasks["minItems"], tasks["items"]["properties"]["tool"]["enum"]

    model.on("plan", plan())
    for question in ("What is the sum?", "Average the latest online orders, e.g. in m.csv"):
        (only,) = Chatbot(model="tiny-1b").plan(question, messy).tasks
        assert (only.tool, only.input, model.asked) == ("python", question, [])
    assert offered("Save the sum to s.txt", messy) == (1, ["python", "write_file"])
    assert offered("What does https://example.org/ say?") == (1, ["python", "scrape", "think"])
    Path("d.md").write_text("Some words.")
    assert offered("How many ERROR entries are there?", ["d.md"]) == (1, ["python", "read_file", "think"])
    with_search = offered("How many ERROR entries are there?", ["d.md"], searxng_url="http://127.0.0.1:9")
    assert with_search == (1, ["python", "search", "read_file", "think"])
    Path("r.csv").write_text("stars,review\n1,The lid broke on the very first day\n2,It came two weeks too late\n")
    assert offered("What do they complain about?", ["r.csv"]) == (1, ["python", "think", "label"])
    assert offered("Who wrote Emma?") == (0, ["python", "search", "think"])
