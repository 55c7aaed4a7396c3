import pytest

from chatbot.tools.python.source import extract_code
from tests.support.model_server import fenced, in_turn, task


@pytest.mark.parametrize(
    "reply",
    [
        "result = 1",
        "Here is the code:\n\nresult = 1\n\nThat is all.",
        "Sure: ```python\nresult = 1\n```",
        "```python\nresult = 1",
        "```Python\nresult = 1```",
        f"It will look like:\n{fenced('result = ...  # the answer')}\nSo:\n{fenced('result = 1')}",
        f"{fenced('result = 0')}\nThat was an example. The real code:\n{fenced('result = 1')}",
        f"```bash\npip install x\n```\n{fenced('result = 1')}\nIt prints:\n```\nthe answer is one\n```",
    ],
)
def test_the_real_code_is_found_in_a_reply(reply):
    assert extract_code(reply) == "result = 1"


def test_failing_code_goes_back_to_the_model_with_its_line_and_values(run_code, model):
    model.on("code", fenced("result = 42"))
    done = run_code("size = 0\nresult = 84 / size", retries=3)
    assert (done.result, done.retry_count, done.was_fixed_by_llm, done.error) == (42, 1, True, None)
    assert (done.original_code, done.final_code) == ("size = 0\nresult = 84 / size", "result = 42")
    assert [(f.type, f.code) for f in done.error_history] == [("ZeroDivisionError", done.original_code)]
    assert "Line 2: result = 84 / size" in model.asked[0].text and "size is the int 0" in model.asked[0].text


def test_a_repair_that_repeats_itself_changes_approach_and_then_stops(run_tasks, model):
    model.on("code", fenced("1 / 0"))
    (done,) = run_tasks(task("a", text="Divide"), retries=3).tasks
    assert (done.status, done.retry_count, done.was_fixed_by_llm, len(model.asked)) == ("dead", 3, False, 4)
    assert ["different approach" in asked.text for asked in model.asked] == [False, False, True, True]


def test_a_models_script_that_gives_nothing_is_repaired(run_tasks, model):
    model.on("code", in_turn(fenced("total = 42"), fenced("result = 42")))
    (done,) = run_tasks(task("a", text="Add"), retries=1).tasks
    assert (done.result, done.error_history[0].type) == (42, "NoResult")
