import re

import pytest

from tests.support.model_server import plan, script
from tests.support.processes import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_examples_run(page, model, tmp_path):
    text = page.read_text()
    for target, heading in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", text):
        linked = (page.parent / target).read_text(errors="replace")
        assert not heading or heading in [
            re.sub(r"[^\w-]", "", h.lower().replace(" ", "-")) for h in re.findall(r"#+ (.+)", linked)
        ]
    model.on("plan", plan(script("a", "1")))
    (tmp_path / "work" / "orders.csv").write_text("n\n1\n")
    for example in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(example, {})
