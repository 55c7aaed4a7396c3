"""Editing and retrying in a real browser: on which files, with which output, and without losing code."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import ask, attach, go, press, write
from tests.support.model_server import fenced, plan, script

TOTAL = "result = load('sales.csv').amount.sum()"


def code_box(page):
    return page.get_by_role("textbox", name="Code")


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
