"""How the page shows what the local model really gives, replayed through ask's own client for that model.

The replies are those of `fixtures/local-replies.toml`. Each test says which it has altered.
"""

import dataclasses
import json
import tomllib

import pytest
from playwright.sync_api import expect

from chatbot.common import system
from chatbot.llm.local import prefixes
from chatbot.llm.local.instance import Address
from chatbot.llm.local.process import ServerProcess
from tests.support.browser import ask, attach, downloaded, press
from tests.support.http import Response
from tests.support.model_server import delta, stream
from tests.support.processes import ROOT

RECORDED = tomllib.loads((ROOT / "tests/fixtures/local-replies.toml").read_text())


@pytest.fixture
def web(serve, model, monkeypatch, tmp_path):
    """A workbench that takes the scripted server for its local model's, already started."""
    cache, weights = tmp_path / "cache", tmp_path / "SmolLM3-3B.gguf"
    weights.write_bytes(b"GGUF")
    folder = ServerProcess.of(cache, weights)._folder
    (folder / prefixes.FOLDER).mkdir(parents=True)
    address = Address(url=model.base_url, key="the-tests-own-key", model=weights.stem)
    (folder / "address.json").write_text(json.dumps(dataclasses.asdict(address)))
    monkeypatch.setenv("CHATBOT_CACHE", str(cache))
    monkeypatch.setenv("CHATBOT_MODEL", f"local:{weights}")
    monkeypatch.delenv("CHATBOT_EFFORT")
    with system.locked(folder / "alive"):
        yield serve()


def replay(model, replies):
    """Gives each reply once, to a request of its kind and role. Returns the list of those that are left."""
    left = list(replies)

    def reply(asked):
        role = {name.lower(): value for name, value in asked.headers.items()}.get("x-ask-role")
        if role is None:  # It is only told to read its instructions.
            return Response(200, "{}")
        found = next(one for one in left if (one["kind"], one["role"]) == (asked.kind, role))
        left.remove(found)
        return stream(delta(found["text"])) if found.get("is_cut") else found["text"]  # A cut reply never ended.

    model.on(None, reply)
    return left


def ask_for_the_average(page):
    attach(page, "orders.csv", RECORDED["average"]["table"])
    ask(page, RECORDED["average"]["question"])


def test_a_check_that_failed(page, model):
    """Every reply is as recorded. The query's figure is wrong, and the check twice gave a figure for each customer."""
    left = replay(model, RECORDED["average"]["replies"])
    ask_for_the_average(page)
    expect(page.locator(".turns .answer")).to_contain_text("140.875")
    expect(page.locator(".turns .answer")).to_contain_text("A second calculation of task a failed")
    expect(page.get_by_label("How it was got")).to_contain_text("Not checked by a second calculation: the check failed")
    expect(page.locator(".turns footer")).to_contain_text("unchecked")
    page.locator(".turns .node").last.click()
    expect(page.get_by_label("Task a.check")).to_contain_text("it is a dict, where one value is wanted")
    expect(page.locator(".turns .node .state").last).to_contain_text("unusable")
    press(page, "Copy answer")
    expect(page.get_by_role("alert")).to_have_text("Copied")
    assert "its result is unconfirmed" in page.evaluate("navigator.clipboard.readText()") and left == []


def test_a_disagreement(page, model):
    """No disagreement was recorded. Both replies of the check are altered to give one figure; the rest are not."""
    replies = RECORDED["average"]["replies"]
    one_figure = "```python\ndf = orders\nresult = (df.price * df.units).groupby(df.customer).sum().mean()"
    replay(model, [one | {"text": one_figure} if one["role"] == "check" else one for one in replies])
    ask_for_the_average(page)
    expect(page.locator(".turns footer")).to_contain_text("checked: disagreed")
    expect(page.locator(".turns .answer")).to_contain_text("140.875")
    expect(page.locator(".turns .answer")).to_contain_text("281.75")
    expect(page.locator(".turns .node .state").last).to_contain_text("differs")


def test_replies_that_are_cut(page, model):
    """The plan, the script and the list of parts that repeats itself until it is cut are as recorded.

    The answer was not recorded. It is made up to repeat itself too, so that a cut answer is shown.
    """
    line = "The quarterly report is due on Friday."
    answer = {"kind": "answer", "role": "answer", "text": f"{line}\n" * 5, "is_cut": True}
    left = replay(model, [*RECORDED["repetition"]["replies"], answer])
    ask(page, RECORDED["repetition"]["question"])
    expect(page.locator(".turns footer .badge")).to_have_text("partial")
    cut_off = "The answer is cut off here: it ran into the model's length limit."
    expect(page.locator(".turns .answer p")).to_have_text([line, cut_off])
    assert downloaded(page, "↓ result-a.txt").count(line) == 40 and left == []
