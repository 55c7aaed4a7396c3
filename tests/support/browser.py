"""What a user does on the workbench's page."""

from pathlib import Path

from playwright.sync_api import expect


def ask(page, question):
    page.get_by_label("Question").fill(question)
    page.keyboard.press("Enter")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def go(page, view):
    page.get_by_role("link", name=view).click()
    expect(page.get_by_role("heading", name=view, exact=True)).to_be_visible()


def write(page, code):
    page.get_by_role("textbox", name="Code").fill(code)


def code_box(page):
    return page.get_by_role("textbox", name="Code")


def file(name, content):
    return {"name": name, "mimeType": "text/csv", "buffer": content.encode() if isinstance(content, str) else content}


def attach(page, name, content):
    page.get_by_label("Files to attach").set_input_files(file(name, content))
    expect(page.get_by_label(f"Preview of {name}")).to_be_visible()


def downloaded(page, name):
    """The text of the file that a button gives."""
    with page.expect_download() as download:
        press(page, name)
    return Path(download.value.path()).read_text()


def second_tab(page):
    tab = page.context.new_page()
    tab.goto(page.url)
    return tab
