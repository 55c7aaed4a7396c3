"""How files are read, in a real browser: the preview, and the controls that stand in for flags."""

from pathlib import Path

import pandas
from playwright.sync_api import expect

from tests.support.browser import ask, attach, go, press
from tests.support.model_server import plan, script
from tests.support.processes import ask as ask_in_terminal

DAYS = "day,n\n03/04/2025,1\n05/04/2025,2\n"
MONTHS = "sum(day.month for day in load('t.csv').day)"


def test_a_preview_has_every_digit_and_a_control_for_what_was_assumed(page):
    pandas.DataFrame({"id": [9007199254740993]}).to_parquet("ids.parquet")
    attach(page, "ids.parquet", Path("ids.parquet").read_bytes())
    expect(page.get_by_label("Preview of ids.parquet").locator("td")).to_have_text("9007199254740993")
    attach(page, "t.csv", "id;day;price\n9007199254740993;03/04/2025;1,250\n1234567890123456789;05/04/2025;2,500\n")
    preview = page.get_by_label("Preview of t.csv")
    expect(preview.locator("td:first-child")).to_have_text(["9007199254740993", "1234567890123456789"])
    expect(preview).not_to_contain_text("--")
    preview.get_by_label("Dates").select_option("Month first")
    expect(preview.locator("td").nth(1)).to_contain_text("2025-03-04")
    preview.get_by_label("Numbers").select_option("Decimal point")
    expect(preview.locator("td").nth(2)).to_have_text("1250")
    preview.get_by_label("Numbers").select_option("Decimal comma")
    expect(preview.locator("td").nth(2)).to_have_text("1.25")
    page.reload()
    expect(page.get_by_role("button", name="Reading: Month first, Decimal comma")).to_be_visible()


def test_the_encoding_and_the_header_can_be_chosen_and_taken_back(page):
    attach(page, "t.csv", "a,b\nx,y\ntown,n\nŁódź,1\n".encode("cp852"))
    preview, panel = page.get_by_label("Preview of t.csv"), page.get_by_label("How files are read", exact=True)
    press(page, "Reading")
    for setting, wrong, right in [("Encoding", "runes", "cp852"), ("Header", "-1", "3")]:
        panel.get_by_label(setting).select_option("Another…")
        page.get_by_role("dialog").locator("input").fill(wrong)
        press(page, "Use it")
        expect(page.get_by_role("dialog").get_by_role("alert")).to_be_visible()
        page.get_by_role("dialog").locator("input").fill(right)
        press(page, "Use it")
        expect(page.get_by_role("dialog")).to_have_count(0)
    expect(preview.locator("> .scrolls td")).to_have_text(["Łódź", "1"])
    expect(preview.locator(".ledger")).to_contain_text("4 title")
    panel.get_by_label("Header").select_option("Automatic")
    expect(page.get_by_role("button", name="Reading: cp852", exact=True)).to_be_visible()


def test_a_note_under_an_answer_has_a_control_that_answers_again(page, model):
    outcome = page.locator(".turns .node .outcome")
    model.on("plan", plan(script("a", MONTHS)))
    model.on("answer", "Done.")
    attach(page, "t.csv", DAYS + "06/04/2025,3\n")
    ask(page, "Months?")
    press(page, "Show both")
    expect(outcome).to_have_text("14")
    expect(page.locator(".turns .answer")).to_contain_text("If the day comes first, choose “Day first”.")
    page.locator(".turns").get_by_label("Dates").select_option("Day first")
    expect(outcome).to_have_text("12")
    expect(page.locator(".turns .notice")).to_contain_text("Read again, with the new settings: t.csv.")
    ask(page, "Once more?")
    expect(outcome).to_have_text(["12", "12"])

    press(page, "Reading: Day first")
    page.get_by_label("How files are read", exact=True).get_by_label("Dates").select_option("Automatic")
    expect(page.get_by_role("button", name="Answer again")).to_have_count(2)
    page.get_by_role("button", name="Answer again").first.click()
    page.get_by_role("dialog").get_by_label("Read with the month first, the result is 14.").check()
    press(page, "Use it")
    expect(outcome).to_have_text(["14", "12"])


def test_a_run_of_the_terminal_is_read_again_in_a_conversation_of_its_own(page):
    Path("t.csv").write_text(DAYS + "06/04/2025,3\n")
    Path("months.py").write_text(MONTHS)
    assert ask_in_terminal("run", "months.py", "-f", "t.csv").returncode == 0
    go(page, "History")
    page.locator("summary").click()
    page.get_by_label("Dates").select_option("Day first")
    expect(page.locator(".turns .node .outcome")).to_have_text("12")


def test_a_choice_overrules_the_order_of_dates_that_a_rerun_took_from_the_first_file(web):
    def result(started):
        return started["run"]["tasks"][0]["result"]

    web.attach("t.csv", "day\n25/04/2025\n", "first")
    run_id = web.post("/execute", code=MONTHS, session_id="first")["run_id"]
    web.attach("new.csv", "day\n03/04/2025\n")
    rerun = web.post(f"/runs/{run_id}/rerun", session_id="s")
    assert web.post("/sessions/s/reading", date_order="mdy")["date_order"] == "mdy"
    assert (result(rerun), result(web.post(f"/runs/{rerun['run_id']}/refresh", session_id="s"))) == (4, 3)


def test_a_preview_shows_where_each_cell_went(page):
    ledger = {
        "cells": {"header": 4, "data": 1200, "total": 8, "left out": 0},
        "rows": [
            {"row": 7, "place": "total", "text": "Subtotal 140", "reason": "it is the sum of rows 3 to 6"},
            {"row": None, "place": "footnote", "text": "<b>Estimated</b>", "reason": "it is below the table"},
        ],
        "more_rows": 3,
    }
    attach(page, "t.csv", DAYS)
    press(page, "Hide")
    page.route("**/preview?*", lambda route: route.fulfill(json=route.fetch().json() | {"ledger": ledger}))
    press(page, "t.csv")
    shown = page.locator(".ledger")
    expect(shown.locator("> p")).to_have_text("Cells: 4 header · 1,200 data · 8 total")
    expect(shown.locator("table")).to_be_hidden()
    shown.get_by_text("What is not data (5)").click()
    first = ["7", "total", "Subtotal 140", "it is the sum of rows 3 to 6"]
    expect(shown.locator("td")).to_have_text([*first, "", "footnote", "<b>Estimated</b>", "it is below the table"])
    expect(shown.get_by_text("and 3 more rows")).to_be_visible()
