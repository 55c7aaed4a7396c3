"""Handing an answer on in a real browser: copying, exporting, naming, and running it again."""

import json
import re

from playwright.sync_api import expect

from tests.support.browser import ask, attach, downloaded, file, go, press, write
from tests.support.model_server import plan, script, task

JUNE, JULY = "region,amount\nNorth,400\nSouth,600\n", "region,amount\nNorth,31\nSouth,52\n"
BY_REGION = "load('june.csv').groupby('region').amount.sum()"


def clipboard(page, kind):
    return page.evaluate("async kind => (await (await navigator.clipboard.read())[0].getType(kind)).text()", kind)


def test_an_answer_is_copied_exported_named_and_run_again_on_a_new_file(page, web, model):
    model.on("plan", plan(script("a", BY_REGION)))
    model.on("answer", "South leads.")
    attach(page, "june.csv", JUNE)
    ask(page, "Totals by region?")
    press(page, "Copy answer")
    expect(page.get_by_role("alert")).to_have_text("Copied")
    text = clipboard(page, "text/plain")
    assert text.startswith("South leads.") and "| South | 600 |" in text and "Not checked" in text
    assert "<td>South</td>" in clipboard(page, "text/html")

    for label, words in {"Web page": "<h1>Totals by region?", "Script": "groupby", "Notebook": '"nbformat"'}.items():
        press(page, "Export")
        page.get_by_role("radio", name=re.compile(f"^{label}")).check()
        assert words in downloaded(page, "Download")

    press(page, "Name")
    page.get_by_label("Name", exact=True).fill("by/region")
    press(page, "Save")
    expect(page.get_by_role("dialog")).to_contain_text("a name has up to 80 letters")
    page.get_by_label("Name", exact=True).fill("by region")
    press(page, "Save")
    expect(page.locator(".turns footer")).to_contain_text("by region")

    calls = len(model.asked)
    press(page, "Run again")
    page.get_by_label("New files").set_input_files(file("other.csv", "who,n\nAda,1\n"))
    press(page, "Run")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("other.csv has no column")
    page.get_by_label("New files").set_input_files(file("july.csv", JULY))
    press(page, "Run")
    expect(page.locator(".turns td.number")).to_have_text(["31", "52"])
    expect(page.locator(".turns .answer")).to_contain_text("july.csv was read in place of june.csv")
    expect(page.locator(".chip button:first-child")).to_have_text(["july.csv"])
    expect(page.get_by_label("Conversations").locator("a")).to_contain_text(["Rerun: Totals", "Totals"])
    assert len(model.asked) == calls and web.get("/runs")[0]["rerun_of"] == web.get("/runs/by region")["run_id"]

    page.locator(".turns .node").click()
    press(page, "Edit")
    write(page, f"{BY_REGION} * 2")
    press(page, "Run")
    expect(page.get_by_label("Output").locator("td.number").last).to_have_text("104")


def test_a_figure_from_each_file_is_a_table_that_names_them_and_can_be_run_on_a_new_set(page, model):
    model.on("plan", plan(task("a", code="load(item).amount.sum()", for_each="files")))
    model.on("answer", "Here they are.")
    attach(page, "june.csv", JUNE)
    attach(page, "july.csv", JULY)
    ask(page, "The total of each file?")
    expect(page.locator(".turns td")).to_have_text(["june.csv", "1,000", "july.csv", "83"])
    assert downloaded(page, "↓ result-a.csv") == "Item,Result\njune.csv,1000\njuly.csv,83\n"
    press(page, "Export")
    assert "<td>july.csv</td>" in downloaded(page, "Download")

    press(page, "Run again")
    page.get_by_label("New files").set_input_files([file("aug.csv", JULY), file("sep.csv", JUNE)])
    press(page, "Run")
    expect(page.locator(".turns td")).to_have_text(["aug.csv", "83", "sep.csv", "1,000"])


def test_a_rerun_asks_which_file_a_new_one_replaces_and_whether_to_accept_a_change(page, model):
    model.on("plan", plan(script("a", "len(load('a.csv')) + 100 * len(load('b.csv').query('region == \"South\"'))")))
    attach(page, "a.csv", JUNE)
    attach(page, "b.csv", JULY)
    ask(page, "Count")
    press(page, "Run again")
    page.get_by_label("New files").set_input_files(file("c.csv", "region,amount\n"))
    press(page, "Run")
    problem = page.get_by_role("dialog").get_by_role("alert")
    expect(problem).to_have_text("Which file does c.csv replace? Choose one of: a.csv, b.csv.")
    page.get_by_label("c.csv replaces").select_option("a.csv")
    press(page, "Run")
    expect(problem).to_contain_text("run it again with “Accept changes in the data”")
    page.get_by_label("Accept changes in the data").check()
    press(page, "Run")
    expect(page.locator(".turns .answer strong").first).to_have_text("100")
    go(page, "History")
    expect(page.locator("summary .time").first).to_contain_text("rerun")


def test_programs_export_name_and_rerun_as_the_commands_do(web, model):
    model.on("plan", plan(script("a", "load('june.csv').amount.sum()")))
    web.attach("june.csv", JUNE)
    run_id = web.post("/ask", question="<b>Total</b>?", session_id="s")["run_id"]
    assert web.post(f"/runs/{run_id}/name", name="total")["name"] == "total"
    page = web.client.get("/runs/total/export?format=html")
    assert "&lt;b&gt;Total" in page.text and "sandbox" in page.headers["content-security-policy"]
    assert page.headers["content-disposition"] == f'attachment; filename="ask-{run_id}.html"'
    for name, start in {"markdown": "# ", "md": "# ", "mermaid": "flowchart"}.items():
        assert web.client.get(f"/runs/{run_id}/export?format={name}").text.startswith(start)
    assert json.loads(web.client.get(f"/runs/{run_id}/export?format=json").text) == web.get(f"/runs/{run_id}")

    assert web.post("/runs/total/rerun")["run"]["tasks"][0]["result"] == 1000
    web.attach("july.csv", JULY)
    assert web.post(f"/runs/{run_id}/rerun", session_id="s")["run"]["tasks"][0]["result"] == 83
    assert [turn["run_id"] for turn in web.get("/page/sessions/s")["turns"]] == [run_id]
    for response, status, words in [
        (web.client.get(f"/runs/{run_id}/export?format=doc"), 400, "Choose one of html, markdown"),
        (web.client.get("/runs/nope/export"), 404, "no run"),
        (web.client.post("/runs/nope/rerun"), 404, "no run"),
        (web.client.post(f"/runs/{run_id}/rerun", json={"files": ["../t.csv"]}), 400, "has not been uploaded"),
        (web.client.post(f"/runs/{run_id}/rerun", json={"only_uploads": True}), 400, "needs a session with uploads"),
        (web.client.post(f"/runs/{run_id}/refresh", json={}), 400, "not one of this session's"),
        (web.client.post("/sessions/s/reading", json={"encoding": "runes"}), 400, "no such encoding"),
        (web.client.put("/definitions", json=[" "]), 400, "cannot be empty"),
        (web.client.delete("/lessons/7"), 404, "no lesson 7"),
    ]:
        assert response.status_code == status and words in response.json()["detail"]
