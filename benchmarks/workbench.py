"""How long the workbench takes to open a long conversation in Chromium, beside a short one.

Usage: python -m benchmarks.workbench
"""

import os
import tempfile
from contextlib import chdir, closing

from benchmarks.speed.timing import median_seconds
from tests.support.model_server import ModelServer, plan
from tests.support.workbench import Workbench, chromium


def seconds_to_open(browser, web, turns):
    for number in range(1, turns + 1):
        web.post("/ask", question=f"Turn {number}", session_id=f"of{turns}")
    page = browser.new_page()
    page.goto(web.link)
    page.goto(f"{web.url}/#/ask/of{turns}")

    def reload():
        page.reload()
        page.wait_for_function(f"() => document.body.innerText.includes('Turn {turns}')")

    return median_seconds(reload)


def main():
    with tempfile.TemporaryDirectory() as folder, chdir(folder), closing(ModelServer()) as model:
        model.on("plan", plan())
        model.on("answer", "A reply of some length. " * 20)
        os.environ.update(CHATBOT_HOME="home", CHATBOT_WEB="off", CHATBOT_MODEL="any", OPENAI_BASE_URL=model.base_url)
        with closing(Workbench()) as web, chromium() as browser:
            short, long = (seconds_to_open(browser, web, turns) for turns in (20, 500))
    print(f"20 turns: {short:.3f} s; 500 turns: {long:.3f} s; ratio {long / short:.2f}")


if __name__ == "__main__":
    main()
