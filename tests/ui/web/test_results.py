"""Results and their tasks in a real browser."""

from playwright.sync_api import expect

from tests.support.browser import ask, downloaded, press, second_tab
from tests.support.model_server import plan, script, task


def test_all_the_rows_of_a_long_result_are_sorted(page, model):
    model.on("plan", plan(script("a", "[{'n': n, 'v': None if n == 3 else n * 7 % 1201} for n in range(1201)]")))
    model.on("answer", "Here.")
    ask(page, "Rows?")
    first = page.locator(".turns tbody tr").first.locator("td")
    expect(page.locator(".turns .result-table")).to_contain_text("and 701 more rows")
    press(page, "v")
    expect(page.locator(".turns tbody tr").nth(1).locator("td")).to_have_text(["858", "1"])
    press(page, "v")
    expect(first).to_have_text(["343", "1,200"])
    assert len(downloaded(page, "↓ result-a.csv").splitlines()) == 1202


def test_a_table_is_shown_beside_its_chart_and_beside_the_models_own_table(page, model):
    draw = "from PIL import Image\nImage.new('RGB', (9, 9)).save('chart.png')\nlen(inputs['a'])"
    model.on("plan", plan(script("a", "{'North': 140, 'South': 120}"), script("b", draw, ["a"])))
    model.on("answer", "So:\n\n| Region | Total |\n|---|---|\n| North | 140 |\n| South | 120 |")
    ask(page, "A table and a chart")
    expect(page.locator("img.plot")).to_be_visible()
    expect(page.locator(".turns .prose td")).to_have_text(["North", "140", "South", "120"])
    press(page, "Value")
    expect(page.locator(".turns .result-table td")).to_have_text(["South", "120", "North", "140"])
    assert downloaded(page, "↓ result-a.csv") == "Label,Value\nNorth,140\nSouth,120\n"


def test_each_table_of_a_result_is_downloaded_with_its_labels(page, model):
    model.on("plan", plan(script("a", "{'total': 5, 'by year': {2024: 2, 2025: 3}, 'top': [{'who': 'Ada'}]}")))
    model.on("answer", "Here.")
    ask(page, "All of it")
    assert downloaded(page, "↓ result-a.csv") == "Label,Value\ntotal,5\n"
    assert downloaded(page, "↓ result-a-by_year.csv") == "Label,Value\n2024,2\n2025,3\n"


def test_a_task_that_is_clicked_in_a_long_conversation_comes_into_view(page, web, model):
    model.on("plan", plan())
    model.on("answer", "A line.\n\n" * 12)
    for _ in range(3):
        web.post("/ask", question="Talk", session_id="s")
    model.on("plan", plan(*(task(f"t{n}", "think", "Say it", [f"t{n - 1}"] * bool(n)) for n in range(9))))
    model.on("think", "It.")
    web.post("/ask", question="A tall graph", session_id="s")
    page.goto(f"{web.url}/#/ask/s")
    page.locator(".turns .node").first.click()
    expect(page.get_by_label("Task t0")).to_be_in_viewport(ratio=0.99)


def test_a_second_tab_follows_the_conversation(page, model):
    model.on("plan", plan())
    model.on("answer", "Hello to you.")
    expect(page.get_by_label("Question")).to_be_visible()
    other = second_tab(page)
    other.get_by_label("Question").fill("Half a thou")
    ask(page, "Hello")
    expect(other.locator(".turns .answer")).to_have_text("Hello to you.")
    expect(other.get_by_label("Conversations").locator("a")).to_have_text(["Hello"])
    expect(other.get_by_label("Question")).to_have_value("Half a thou")
