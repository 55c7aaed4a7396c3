"""The page, in a real browser."""

import itertools
import re
import threading
from datetime import UTC, datetime
from pathlib import Path

import openpyxl
from playwright.sync_api import expect

from tests.support.browser import ask, go, press, write
from tests.support.http import html
from tests.support.model_server import fenced, in_turn, plan, script, task
from tests.support.processes import PATIENCE, start, wait_until

TABLE = {"name": "sales.csv", "mimeType": "text/csv", "buffer": b"region;amount\n" + b"Nord;1,5\nSued;2\n" * 4}
PLOT = (
    "import matplotlib.pyplot as plt\nplt.bar(list(inputs['a']), list(inputs['a'].values()))\nsum(inputs['a'].values())"
)


def test_upload_ask_watch_edit_rerun_history_and_dashboard(page, model):
    page.get_by_label("Files to attach").set_input_files(TABLE)
    expect(page.get_by_label("Preview of sales.csv").locator("tbody tr")).to_have_count(5)

    seen = threading.Event()
    model.on("plan", plan(task("a", text="Total by region"), script("b", PLOT, ["a"])))
    model.on("code", fenced("result = dict(load('sales.csv').groupby('region').cost.sum())"))
    fix = fenced("result = dict(load('sales.csv').groupby('region').amount.sum())")
    model.on("code", lambda asked: seen.wait(PATIENCE) and fix, when="failed")
    ask(page, "Totals?")
    expect(page.locator(".node").first).to_contain_text("repairing the code")
    page.reload()
    page.locator(".node").first.click()
    expect(page.get_by_label("Task a")).to_contain_text("AttributeError")
    seen.set()
    expect(page.locator(".turns .answer")).to_contain_text("14")
    expect(page.locator(".turns .diff .added")).to_contain_text("amount")
    expect(page.locator("img.plot")).not_to_have_js_property("naturalWidth", 0)
    with page.expect_download() as download:
        press(page, "↓ figure-1.png")
    assert Path(download.value.path()).read_bytes().startswith(b"\x89PNG")

    press(page, "Edit")
    expect(page.locator(".cm-editor .tok-string").first).to_be_visible()
    for amount in (50, 60):
        write(page, f"result = dict(Nord={amount}, Sued=50)")
        press(page, "Run")
        expect(page.get_by_label("Output").locator(".answer").last).to_contain_text(str(amount + 50))
        expect(page.get_by_role("button", name="Stop")).to_be_hidden()
    press(page, "Reset")
    expect(page.get_by_role("textbox", name="Code")).to_contain_text("cost")

    go(page, "History")
    expect(page.locator("summary .badge")).to_have_text(["succeeded"] * 3)
    page.locator("summary").last.click()
    expect(page.get_by_label("Task a")).to_contain_text("Repaired by the model")
    go(page, "Self-correction")
    expect(page.locator(".tile").nth(1)).to_contain_text("100%")
    expect(page.locator(".correction").filter(has_text="AttributeError")).to_contain_text("Total by region")
    go(page, "Cluster")
    expect(page.get_by_text("No cluster is set")).to_be_visible()

    page.get_by_role("link", name="Ask", exact=True).click()
    expect(page.locator(".turns .answer")).to_have_count(1)
    press(page, "Remove sales.csv")
    expect(page.locator(".chip")).to_have_count(0)


def test_the_editor_generates_asks_for_input_and_keeps_its_draft(page, model):
    go(page, "Editor")
    reloaded, code = threading.Event(), "result = int(input('Width?')) * int(input('Height?'))"
    model.on("code", lambda asked: reloaded.wait(PATIENCE) and fenced(code))
    page.get_by_label("What the script should do").fill("An area")
    press(page, "Generate")
    expect(page.get_by_text("Writing…")).to_be_visible()
    page.reload()
    expect(page.get_by_text("Writing…")).to_be_visible()
    reloaded.set()
    expect(page.get_by_role("textbox", name="Code")).to_contain_text("Width?")
    expect(page.get_by_text("Nothing has run yet")).to_be_visible()
    press(page, "Run")
    page.get_by_label("Width?").fill("6")
    page.get_by_label("Height?").fill("7")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Output").locator("pre").last).to_have_text("42")

    code = "for _ in 'a': print('Hello', input('Name?'))"
    page.get_by_label("Script to open").set_input_files(
        {"name": "a.py", "mimeType": "text/plain", "buffer": code.encode()}
    )
    expect(page.get_by_role("textbox", name="Code")).to_have_text(code)
    press(page, "Run")
    expect(page.get_by_label("Name?")).to_be_visible()
    page.reload()
    page.get_by_label("Name?").fill("Ada")
    page.route("**/reply", lambda route: route.abort(), times=1)
    press(page, "Send")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    press(page, "Send")
    expect(page.get_by_label("Output")).to_contain_text("Hello Ada")
    press(page, "Copy")
    with page.expect_download() as download:
        press(page, "Save")
    assert Path(download.value.path()).read_text().strip() == page.evaluate("navigator.clipboard.readText()") == code


def test_stop_resume_and_a_dead_letter(page, model, site):
    stopped = threading.Event()
    model.on("plan", lambda asked: stopped.wait(PATIENCE) and plan(task("a", "scrape", f"{site.url}/p")))
    ask(page, f"What is at {site.url}/p")
    expect(page.get_by_role("status").filter(has_text="Planning")).to_be_visible()
    press(page, "Stop")
    expect(page.locator(".turns .badge")).to_have_text("interrupted")
    stopped.set()
    press(page, "Resume")
    expect(page.locator(".turns footer .badge")).to_have_text("failed")
    go(page, "History")
    expect(page.locator(".letter")).to_contain_text("404")
    site.pages["/p"] = html("<p>Here now.</p>")
    press(page, "Retry")
    expect(page.locator("summary .badge")).to_have_text("succeeded")
    expect(page.locator(".letter")).to_have_count(0)


def test_a_dropped_connection_is_taken_up_again(page, model):
    dropped = threading.Event()
    model.on("plan", lambda asked: dropped.wait(PATIENCE) and plan(script("a", "6 * 7")))
    page.route("**/events", lambda route: route.continue_() if dropped.is_set() else route.abort())
    ask(page, "Go")
    expect(page.get_by_text("The connection was lost")).to_be_visible()
    dropped.set()
    expect(page.locator(".turns .answer")).to_contain_text("42")


def test_text_stays_text(page, model, site):
    trap = f"<img src={site.url}/x onerror=alert()>"
    page.get_by_label("Files to attach").set_input_files(
        TABLE | {"name": "<b>.csv", "buffer": f"{trap},b\n{trap},2\n".encode()}
    )
    expect(page.locator(".preview td").first).to_have_text(trap)
    model.on("plan", plan(task("<i>", text=trap, code=f"print({trap!r})\n[{{{trap!r}: {trap!r}}}]")))
    model.on("answer", f"{trap} ![a]({site.url}/y) [b](javascript:alert()) **bold**")
    ask(page, trap)
    expect(page.locator(".turns .answer strong")).to_have_text("bold")
    page.locator(".turns .node").click()
    expect(page.get_by_label("Task <i>")).to_contain_text(trap)
    assert page.locator("main img, main i, a[href^=javascript]").count() == 0 and site.requests == []


def test_without_the_token_it_asks_for_it(browser, web):
    page = browser.new_page()
    page.goto(web.url)
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("That token is wrong.")
    page.get_by_label("Token").fill(web.link.partition("=")[2])
    page.keyboard.press("Enter")
    expect(page.get_by_text("What would you like to know?")).to_be_visible()
    assert "token" not in page.url and page.get_by_role("alert").count() == 0


def test_steps_and_the_check_are_shown(model, monkeypatch, request):
    monkeypatch.setenv("CHATBOT_EFFORT", "normal")
    page = request.getfixturevalue("page")
    model.on("plan", plan(task("a", text="Look, then double")))
    model.on("code", fenced("n = 21\nprint('n is <b>21')"))
    model.on("code", fenced("result = n * 2"), when="You ran")
    model.on("code", fenced("result = 42"), when="independent check")
    ask(page, "Double it")
    expect(page.locator(".turns footer")).to_contain_text("checked: agreed")
    page.locator(".node").first.click()
    expect(page.get_by_label("Task a", exact=True)).to_contain_text(re.compile("Step 1.*n is <b>21.*Code", re.DOTALL))


def test_calculations_that_differ_are_shown_side_by_side_above_the_result(model, monkeypatch, request):
    monkeypatch.setenv("CHATBOT_EFFORT", "normal")
    page = request.getfixturevalue("page")
    model.on("plan", plan(task("a", text="The totals")))
    model.on("code", fenced("result = {'North': 140, 'South': 120}"))
    model.on(
        "code", in_turn(fenced("result = {'North': 100, 'South': 120}"), fenced("1 / 0")), when="independent check"
    )
    model.on("answer", "North leads with 140.")
    ask(page, "The totals?")
    expect(page.locator(".answer tbody td")).to_have_text(["North", "140", "100"])
    expect(page.locator(".turns table").last.locator("td.number")).to_have_text(["140", "120"])


def test_a_result_table_is_sorted_and_downloaded_and_a_definition_is_named(page, model):
    press(page, "Definitions")
    page.get_by_label("New definition").fill("<b>Net</b> of refunds")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Definitions", exact=True).locator("li span")).to_have_text("<b>Net</b> of refunds")

    model.on("plan", plan(script("a", "[{'who': 'Ann', 'sales': 900.0}, {'who': '=Bo', 'sales': 271215.0}]")))
    model.on("answer", "Here they are.")
    ask(page, "Sales?")
    expect(page.get_by_label("How it was got")).to_contain_text("<b>Net</b> of refunds")
    for order in (["900", "271,215"], ["271,215", "900"]):
        press(page, "sales") if order[0] == "900" else page.locator("th[aria-sort] button").click()
        expect(page.locator(".turns td.number")).to_have_text(order)
    with page.expect_download() as download:
        press(page, "↓ result-a.csv")
    assert Path(download.value.path()).read_text() == "who,sales\nAnn,900.0\n'=Bo,271215.0\n"


def test_a_long_conversation_opens_with_its_last_turns(page, web, model):
    model.on("plan", plan())
    model.on("answer", "Hello.")
    for number in range(1, 22):
        web.post("/ask", question=f"Turn {number}", session_id="s")
    page.goto(f"{web.url}/#/ask/s")
    expect(page.locator(".turns .question").first).to_have_text("Turn 2")
    press(page, "Show earlier turns (1)")
    expect(page.locator(".turns .question").first).to_have_text("Turn 1")


def test_stop_ends_a_run_whose_model_is_silent_before_the_answer(page, model):
    released = threading.Event()
    model.on("plan", plan(script("a", "6 * 7")))
    model.on("answer", lambda asked: released.wait(PATIENCE) and "It is 42.")
    ask(page, "Go")
    wait_until(lambda: model.calls("answer"))
    press(page, "Stop")
    expect(page.locator(".turns footer .badge")).to_have_text("interrupted")
    released.set()
    press(page, "Resume")
    expect(page.locator(".turns .answer")).to_have_text("It is 42.")


def test_a_second_enter_asks_nothing_and_shows_no_error(page, model):
    held = []
    model.on("plan", plan())
    page.route("**/ask", lambda route: held.append(route))
    ask(page, "Hello")
    page.keyboard.press("Enter")
    wait_until(lambda: page.evaluate("1") and held)
    held[0].continue_()
    expect(page.locator(".turns .answer")).to_be_visible()
    assert len(held) == 1 and page.get_by_role("alert").count() == 0


def test_a_repair_that_did_not_work_is_not_called_one(page, model):
    model.on("plan", plan(script("a", "1 / 0")))
    model.on("code", in_turn(fenced("2 / 0"), fenced("result = 3")))
    ask(page, "Go")
    page.locator(".turns .node").click()
    expect(page.locator(".turns .then")).to_have_text(["The model suggested a repair", "Written afresh by the model"])


def test_a_preview_fits_a_phone_and_names_no_flag_that_the_page_lacks(page, tmp_path):
    page.set_viewport_size({"width": 360, "height": 700})
    book, name = openpyxl.Workbook(), "quarterly_sales_by_region_and_product_final_version_2025.xlsx"
    for sheet in (book.active, book.create_sheet("Second")):
        sheet.append(["day", "n"])
        sheet.append(["03/04/2025", 1])
    book.save(tmp_path / name)
    page.get_by_label("Files to attach").set_input_files(tmp_path / name)
    expect(preview := page.get_by_label(f"Preview of {name}")).to_contain_text("It also holds 'Second'.")
    assert "pass --" not in preview.inner_text() and "choose “Day first”" in preview.inner_text()
    boxes = [part.bounding_box() for part in preview.locator("> .row:first-child > *").all()]
    assert all(left["x"] + left["width"] <= right["x"] for left, right in itertools.pairwise(boxes))
    assert boxes[-1]["x"] + boxes[-1]["width"] <= 360
    assert preview.evaluate(
        "one => [...one.querySelectorAll('.row > span')].every(p => p.scrollWidth <= p.clientWidth)"
    )


def test_history_follows_a_run_of_the_terminal_to_its_end(page, model):
    released = threading.Event()
    model.on("plan", lambda asked: released.wait(PATIENCE) and plan())
    start("From the terminal")
    wait_until(lambda: model.asked)
    go(page, "History")
    expect(page.locator("summary .badge")).to_have_text("running")
    released.set()
    expect(page.locator("summary .badge")).to_have_text("succeeded")


def test_a_killed_run_has_no_running_task_and_its_pause_is_not_counted(page, bot, site):
    released = threading.Event()
    site.pages["/p"] = lambda request: released.wait(PATIENCE) and html("<p>Here.</p>")
    Path("plan.json").write_text(plan(task("a", "scrape", f"{site.url}/p")))
    process = start("run", "plan.json")
    wait_until(lambda: "/p" in site.paths())
    process.kill()
    process.wait()
    go(page, "History")
    expect(page.locator("summary .title")).to_have_text("Plan: plan.json")
    page.locator("summary").click()
    expect(page.get_by_label("Task a").locator(".badge")).to_have_text("pending")
    released.set()
    resumed_at = datetime.now(UTC)
    press(page, "Resume")
    expect(page.locator("summary .badge")).to_have_text("succeeded")
    assert bot.show().tasks[0].started_at > resumed_at


def test_a_dropped_task_is_not_offered_for_a_retry(page, model):
    model.on("plan", plan(script("a", "1 / 0")))
    model.on("code", fenced("1 / 0"))
    ask(page, "Go")
    expect(page.get_by_role("button", name="Retry what failed")).to_be_visible()
    go(page, "History")
    page.locator("summary").click()
    expect(page.get_by_role("button", name="Retry what failed")).to_be_visible()
    press(page, "Drop")
    expect(page.get_by_role("button", name="Retry what failed")).to_have_count(0)
    page.get_by_role("link", name="Ask", exact=True).click()
    expect(page.locator(".turns footer .badge")).to_have_text("failed")
    expect(page.get_by_role("button", name="Retry what failed")).to_have_count(0)


def test_a_question_waits_for_a_file_that_is_still_uploading(page, model):
    model.on("plan", plan(script("a", "load('sales.csv').amount.sum()")))
    page.get_by_label("Files to attach").set_input_files(TABLE)
    expect(page.get_by_label("Preview of sales.csv")).to_be_visible()
    held = []
    page.route("**/upload-csv", lambda route: held.append(route))
    page.get_by_label("Files to attach").set_input_files(TABLE | {"buffer": b"region;amount\nNord;777\n"})
    ask(page, "Total?")
    page.wait_for_timeout(500)
    assert model.asked == []
    held[0].continue_()
    expect(page.locator(".turns .answer")).to_contain_text("777")
