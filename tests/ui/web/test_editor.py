"""Editing and retrying in a real browser: on which files, with which output, and without losing code."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.browser import ask, attach, code_box, go, press, second_tab, write
from tests.support.model_server import fenced, plan, script, task
from tests.support.processes import ask as ask_in_terminal

TOTAL = "result = load('sales.csv').amount.sum()"


def edit(page, turn=0):
    page.locator(".turns article").nth(turn).locator(".node").last.click()
    press(page, "Edit")
    expect(code_box(page)).to_be_visible()


def test_an_edit_runs_on_the_files_that_are_shown(page, model):
    model.on("plan", plan(script("a", TOTAL), script("b", "result = inputs['a']", ["a"])))
    attach(page, "sales.csv", "day,amount\n1,400\n2,600\n")
    ask(page, "Total?")
    expect(page.locator(".turns .answer")).to_contain_text("1000")
    edit(page)
    attach(page, "sales.csv", "day,amount\n1,3\n2,4\n")
    press(page, "Run")
    output = page.get_by_label("Output").locator(".run:has(> footer .badge)")
    expect(output).to_contain_text("read again: sales.csv")
    expect(output.locator(".node .outcome")).to_have_text(["7", "7"])
    attach(page, "extra.csv", "day,amount\n1,50\n")
    write(page, "result = inputs['a'] + load('extra.csv').amount.sum()")
    press(page, "Run")
    expect(output.locator(".node .outcome")).to_have_text(["7", "57"])


def test_a_retry_runs_on_the_files_that_are_shown_and_keeps_its_place(page, model):
    model.on("plan", plan(script("a", TOTAL), script("b", "result = 70 // int(inputs['a'])", ["a"])))
    model.on("code", fenced("result = 70 // int(inputs['a'])"))
    attach(page, "sales.csv", "day,amount\n1,0\n")
    ask(page, "Share?")
    expect(page.locator(".turns footer .badge")).to_have_text("partial")
    model.on("plan", plan())
    ask(page, "Hello")
    expect(page.locator(".turns footer .badge")).to_have_text(["partial", "succeeded"])
    attach(page, "sales.csv", "day,amount\n1,3\n2,4\n")
    press(page, "Retry what failed")
    expect(page.locator(".turns .node .outcome")).to_have_text(["7", "10"])
    expect(page.locator(".turns .question")).to_have_text(["Share?", "Hello"])


def test_an_edit_of_an_earlier_turn_shows_that_turn_and_clears_its_dead_letter(page, model):
    model.on("plan", plan(script("a", "1 / 0")))
    model.on("code", fenced("1 / 0"))
    ask(page, "First")
    expect(page.locator(".turns footer .badge")).to_have_text("failed")
    model.on("plan", plan(script("a", "222")))
    ask(page, "Second")
    expect(page.locator(".turns footer .badge")).to_have_text(["failed", "succeeded"])
    edit(page)
    expect(page.get_by_label("Output").locator(".node .outcome")).to_contain_text("ZeroDivisionError")
    write(page, "111")
    press(page, "Run")
    expect(page.get_by_label("Output").locator(".run:has(> footer .badge) .node .outcome")).to_have_text("111")
    go(page, "History")
    expect(page.locator("summary .title")).to_have_text(["Edited: First", "Second", "First"])
    expect(page.locator(".letter")).to_have_count(0)


@pytest.mark.parametrize("way", ["Generate", "Open"])
def test_code_that_was_never_run_is_replaced_only_after_a_yes(page, model, way):
    def replace(answer):
        with page.expect_event("dialog"):
            page.once("dialog", lambda dialog: getattr(dialog, answer)())
            if way == "Generate":
                press(page, "Generate")
            else:
                file = {"name": "a.py", "mimeType": "text/plain", "buffer": b"theirs = 2"}
                page.get_by_label("Script to open").set_input_files(file)

    model.on("code", fenced("theirs = 2"))
    go(page, "Editor")
    write(page, "mine = 1")
    page.get_by_label("What the script should do").fill("Two")
    replace("dismiss")
    expect(code_box(page)).to_have_text("mine = 1")
    assert model.asked == []
    replace("accept")
    expect(code_box(page)).to_have_text("theirs = 2")


def test_undo_on_entering_the_editor_keeps_the_draft(page):
    go(page, "Editor")
    write(page, "mine = 1")
    page.reload()
    code_box(page).press("Control+z")
    page.reload()
    expect(code_box(page)).to_have_text("mine = 1")


def test_ask_says_that_a_script_is_running_and_can_stop_it(page):
    go(page, "Editor")
    write(page, "import time\n# Wait for long\ntime.sleep(600)")
    press(page, "Run")
    expect(page.get_by_role("button", name="Stop")).to_be_visible()
    page.get_by_role("link", name="Ask", exact=True).click()
    expect(page.get_by_text("A script from the Editor is running")).to_be_visible()
    press(page, "Stop")
    expect(page.get_by_role("button", name="Ask", exact=True)).to_be_enabled()
    go(page, "History")
    expect(page.locator("summary .title")).to_have_text("Script: Wait for long")


def test_code_that_was_never_run_can_be_had_back_after_the_healed_code_or_a_reset(page, model):
    set_aside = page.get_by_label("Code that was set aside").locator("code")
    model.on("code", fenced("result = 2"))
    go(page, "Editor")
    page.get_by_label("Script to open").set_input_files({"name": "a.py", "mimeType": "text/plain", "buffer": b"2 / 0"})
    expect(code_box(page)).to_have_text("2 / 0")
    press(page, "Run")
    expect(page.get_by_role("button", name="Use the healed code")).to_be_visible()
    write(page, "first = 1")
    press(page, "Use the healed code")
    expect(code_box(page)).to_have_text("result = 2")
    write(page, "second = 2")
    press(page, "Reset")
    expect(code_box(page)).to_have_text("2 / 0")
    page.reload()
    expect(set_aside).to_have_text(["second = 2", "first = 1"])
    write(page, "third = 3")
    page.get_by_role("button", name="Bring back").last.click()
    expect(code_box(page)).to_have_text("first = 1")
    expect(set_aside).to_have_text(["third = 3", "second = 2"])
    page.get_by_role("button", name="Discard").first.click()
    expect(set_aside).to_have_text(["second = 2"])


def test_two_tabs_share_one_script_and_neither_loses_the_others_code(page):
    go(page, "Editor")
    other = second_tab(page)
    expect(code_box(other)).to_be_visible()
    write(page, "mine = 1")
    expect(code_box(other)).to_have_text("mine = 1")
    attach(other, "t.csv", "n\n1\n")  # It draws itself again, which must not store older code.
    page.reload()
    expect(code_box(page)).to_have_text("mine = 1")
    write(page, "mine = 2")
    expect(code_box(other)).to_have_text("mine = 2")
    write(other, "theirs = 3")
    expect(code_box(page)).to_have_text("theirs = 3")
    press(other, "Bring back")
    expect(code_box(page)).to_have_text("mine = 2")
    expect(page.get_by_label("Code that was set aside").locator("code")).to_have_text(["theirs = 3"])


def test_standard_error_is_shown(page):
    go(page, "Editor")
    write(page, "import sys\nprint('3 rows', 'skipped', file=sys.stderr)\nresult = 1")
    press(page, "Run")
    expect(page.locator("h4:text('Standard error') + pre")).to_have_text("3 rows skipped")


def test_a_failed_script_of_ones_own_is_edited_and_retried_as_it_was_written(page, model):
    own = "result = 10 // int(load('t.csv').n.sum())"
    model.on("code", fenced("result = 99 // int(load('t.csv').n.sum())"))
    go(page, "Editor")
    attach(page, "t.csv", "n\n0\n")
    write(page, own)
    press(page, "Run")
    expect(page.get_by_label("Output").locator("footer .badge")).to_have_text("failed")
    attach(page, "t.csv", "n\n5\n")
    go(page, "History")
    page.locator("summary").click()
    press(page, "Edit")
    expect(code_box(page)).to_have_text(own)
    go(page, "History")
    press(page, "Retry")
    expect(page.locator("summary .badge")).to_have_text(["succeeded", "failed"])
    page.locator("summary").first.click()
    expect(page.locator("h4:text('Result') + pre")).to_have_text("2")


def test_a_script_of_the_terminal_is_edited_with_its_own_files_read_as_it_read_them(page):
    Path("t.csv").write_text("day\n03/04/2025\n")
    Path("month.py").write_text("result = load('t.csv').day[0].month")
    assert ask_in_terminal("run", "month.py", "-f", "t.csv", "--date-order", "dmy").returncode == 0
    attach(page, "t.csv", "day\n2025-12-25\n")  # Another file of that name, which is not the script's.
    go(page, "History")
    page.locator("summary").click()
    press(page, "Edit")
    expect(page.locator(".editor .chip")).to_contain_text("t.csv")
    for factor in (10, 100):
        write(page, f"result = load('t.csv').day[0].month * {factor}")
        press(page, "Run")
        expect(page.locator("h4:text('Result') + pre")).to_have_text(str(4 * factor))


def test_a_check_cannot_be_edited(model, monkeypatch, request):
    monkeypatch.setenv("CHATBOT_EFFORT", "normal")
    page, web = map(request.getfixturevalue, ("page", "web"))
    model.on("plan", plan(task("a", text="Double 21")))
    model.on("code", fenced("result = 21 * 2"))
    model.on("code", fenced("result = sum([21, 21])"), when="independent check")
    ask(page, "Double it")
    page.locator(".turns .node").last.click()
    expect(page.get_by_label("Task a.check")).to_contain_text("sum")
    expect(page.get_by_role("button", name="Edit")).to_have_count(0)
    run_id = web.get("/runs")[0]["run_id"]
    refused = web.client.post("/execute", json={"code": "7", "run_id": run_id, "task_id": "a.check"})
    assert refused.status_code == 400 and "only checks task a" in refused.json()["detail"]
