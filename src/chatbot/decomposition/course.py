"""How a plan is to be asked for. For a small model, as much as can be is settled beforehand."""

from collections.abc import Sequence
from dataclasses import dataclass

from chatbot.decomposition import shapes
from chatbot.decomposition.fanning import files_to_go_through
from chatbot.decomposition.narrowing import applies
from chatbot.readers.shelf import Shelf
from chatbot.text import find_urls

_MOST_TASKS = 10


@dataclass(frozen=True)
class Course:
    tools: list[str]
    shape: shapes.Shape
    is_watched: bool = False
    """Whether a small model's usual slips are mended as the reply comes in."""
    goes_through_files: bool = False


def for_small_model(question: str, files: Shelf, known: Sequence[str], *, is_replan: bool, follows_up: bool) -> Course:
    tools = [tool for tool in known if applies(tool, question, files, is_replan=is_replan)]
    if is_replan:
        return Course(tools, shapes.short_plan(tools, 0, _MOST_TASKS))
    if pattern := files_to_go_through(question, files):
        for_items = [tool for tool in tools if tool in ("python", "think")]
        return Course(tools, shapes.for_each_file(for_items, pattern), goes_through_files=True)
    # With no task, it would make up what a file or a page says. Given room in a follow-up, it would do the earlier
    # turn again; and splitting a question about tables would lose its conditions.
    has_material = bool(files.paths or find_urls(question))
    is_one_task = follows_up or tools == ["python", "think"]
    return Course(
        tools, shapes.short_plan(tools, int(has_material), 1 if is_one_task else _MOST_TASKS), is_watched=True
    )
