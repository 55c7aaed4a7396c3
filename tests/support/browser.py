"""What a user does on the workbench's page."""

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


def attach(page, name, text):
    page.get_by_label("Files to attach").set_input_files(
        {"name": name, "mimeType": "text/csv", "buffer": text.encode()}
    )
    expect(page.get_by_label(f"Preview of {name}")).to_be_visible()
