"""What is kept between runs, in a real browser: the history, dead letters, definitions and lessons."""

from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

from playwright.sync_api import expect

from chatbot.checkpoint.sqlite import SqliteStore
from chatbot.models.state import RunHead
from tests.support.browser import go, press
from tests.support.model_server import fenced, script


def test_one_run_is_found_among_300(page, home):
    special = {3: {"answer": "Leeds grew most."}, 5: {"name": "Überblick"}, 8: {"attachments": ["stock.xlsx"]}}
    with closing(SqliteStore(home)) as store:
        for number in range(300):
            at = datetime(2025, 1, 1, tzinfo=UTC) + timedelta(hours=number)
            common = {"status": "succeeded", "origin": "model", "working_folder": ".", "started_at": at}
            store.save(
                RunHead(run_id=f"r{number}", question=f"Case {number}?", **common, **special.get(number, {})), []
            )
    go(page, "History")
    expect(page.locator("summary")).to_have_count(50)
    for words, found in {"LEEDS case": 3, "überblick": 5, "stock.x": 8, "case 117?": 117}.items():
        page.get_by_label("Search").fill(words)
        expect(page.locator("summary .title")).to_have_text([f"Case {found}?"])
    page.get_by_label("Which runs").select_option("This conversation")
    expect(page.get_by_text("No run matches")).to_be_visible()


def test_a_double_click_drops_one_dead_letter(page, run_tasks, web):
    run_tasks(*(script(name, "1 / 0") for name in "abc"))
    go(page, "History")
    page.get_by_role("button", name="Drop").first.hover()
    for click in (1, 2):  # Between the two, the next letter moves under the pointer.
        page.mouse.down(click_count=click)
        page.mouse.up(click_count=click)
        expect(page.locator(".letter")).to_have_count(2)
    page.get_by_role("button", name="Drop").last.click()
    expect(page.locator(".letter b")).to_have_text(["b · python"])
    assert [letter["task_id"] for letter in web.get("/dead-letters")] == ["b"]


def test_definitions_are_changed_and_removed_and_the_rest_of_their_file_stays(page, bot):
    Path("ASK.md").write_text("# Ours\n\n- Revenue is net\n- A year starts in April\n\n<!-- by Ada -->\n")
    press(page, "Definitions")
    press(page, "Edit Revenue is net")
    bot.remember("Prices are in euros")  # The page has not seen this one.
    page.get_by_label("Definition", exact=True).fill("Revenue is gross")
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Edit Revenue is gross")).to_be_visible()
    press(page, "Remove A year starts in April")
    expect(page.locator("li span")).to_have_text(["Revenue is gross", "Prices are in euros"])
    assert Path("ASK.md").read_text() == "# Ours\n\n- Revenue is gross\n\n<!-- by Ada -->\n- Prices are in euros\n"


def test_lessons_of_unrelated_scripts_stay_apart_show_their_script_and_can_be_removed(page, model, run_code):
    for name, failing in {"rate": "5 / 0", "share": "n = 0\nshare = 9 / n"}.items():
        model.on("code", fenced(f"{name} = 1\nresult = {name}"))
        assert run_code(failing, retries=1).result == 1
    go(page, "Self-correction")
    expect(page.locator(".lesson")).to_have_count(2)
    wrong = page.locator(".lesson").filter(has_text="rate = 1")
    expect(wrong.locator("pre")).to_have_text("rate = 1\nresult = rate")
    page.once("dialog", lambda dialog: dialog.accept())
    wrong.get_by_role("button", name="Remove").click()
    expect(page.locator(".lesson")).to_have_count(1)
    expect(page.locator(".lesson pre")).to_contain_text("share = 1")
    model.on("code", fenced("result = 2"))
    assert run_code("5 / 0", retries=1).result == 2
