"""The workbench against a real cluster. It and the browser run in the head's network, which has no route out."""

from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.runtime.ray.conftest import HEAD
from tests.support.browser import attach, go, press, write
from tests.support.processes import wait_until
from tests.support.workbench import Workbench, chromium, page_of

pytestmark = pytest.mark.xdist_group("ray")
JOB = """import ray
ray.init()
print("<b>started</b>")
print(sum(ray.get([ray.remote(lambda line: int(line)).remote(line) for line in open("numbers.txt")])))"""


@pytest.fixture
def page(on_ray, model):
    with closing(Workbench()) as web, chromium() as browser, page_of(browser, web) as page:
        yield page


def test_the_cluster_is_shown_and_a_job_runs_on_it_only_after_a_yes(page):
    def is_connected():
        """The status has under three seconds to come, which a loaded machine can miss."""
        with page.expect_response("**/ray/status") as status:
            press(page, "Check again")
        return status.value.json()["connected"]

    def run_and_answer(last_word):
        press(page, "Run")
        expect(page.get_by_role("dialog")).to_contain_text("ray.init()")
        press(page, "Yes")
        expect(page.get_by_role("dialog")).to_contain_text("outside the sandbox")
        press(page, last_word)

    go(page, "Cluster")
    wait_until(is_connected)
    expect(page.locator(".row > span > .badge")).to_have_text("connected")
    expect(page.locator("tbody tr").filter(has_text=HEAD)).to_contain_text(["alive"])
    expect(page.locator(".tile").filter(has_text="CPUs").locator("b")).to_have_text("1")
    expect(page.get_by_title("Ray: connected")).to_be_visible()

    go(page, "Editor")
    attach(page, "numbers.txt", "20\n22\n")
    write(page, JOB)
    page.get_by_label("Where it runs").select_option("As a Ray job")
    run_and_answer("No")
    output = page.get_by_label("Output")
    expect(output).to_contain_text("It did not run")
    run_and_answer("Yes")
    expect(output.locator("h4:text('Result') + pre")).to_have_text("42")
    expect(output.locator("h4:text('Printed') + pre")).to_contain_text("<b>started</b>")
