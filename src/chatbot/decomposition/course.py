"""How a plan is to be asked for. For a small model, the question's words settle as much as they can beforehand."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from chatbot import prompts
from chatbot.decomposition import shapes
from chatbot.decomposition.fanning import files_to_go_through
from chatbot.decomposition.narrowing import applies
from chatbot.phrasing import is_word_problem, lacks_its_figures
from chatbot.readers.shelf import Shelf
from chatbot.text import find_urls

_MOST_TASKS = 10


@dataclass(frozen=True)
class Course:
    tools: list[str]
    shape: shapes.Shape
    is_watched: bool = False
    """Whether a small model's usual slips are mended as the reply comes in."""
    examples: Sequence[Literal["each", "figures", "comparisons"]] = ()
    """Which further examples are shown. With those for figures, it takes any other question for a calculation too."""


def for_small_model(question: str, files: Shelf, known: Sequence[str], *, is_replan: bool, follows_up: bool) -> Course:
    tools = [tool for tool in known if applies(tool, question, files, is_replan=is_replan)]
    if is_replan:
        return Course(tools, shapes.short_plan(tools, 0, _MOST_TASKS))
    if pattern := files_to_go_through(question, files):
        for_items = [tool for tool in tools if tool in ("python", "think")]
        return Course(tools, shapes.for_each_file(for_items, pattern), examples=["each"])
    # With no task, it would make up what a file or a page says.
    has_material = bool(files.paths or find_urls(question))
    is_plain = tools == ["python", "search", "think"] and not has_material
    is_problem, lacks_figures = is_word_problem(question), lacks_its_figures(question)
    if follows_up:  # Given room, it would do the earlier turn again.
        shape = shapes.short_plan(tools, int(has_material), 1)
    elif is_plain and is_problem:  # Split up, its steps lose their figures.
        shape = shapes.one_script(prompts.load("plan").part("whole"))
    elif is_plain and lacks_figures:  # A script would make them up.
        shape = shapes.search_first(tools, _MOST_TASKS)
    else:
        shape = shapes.short_plan(tools, int(has_material), _MOST_TASKS)
    if lacks_figures:
        return Course(tools, shape, is_watched=True, examples=["figures", "comparisons"])
    return Course(tools, shape, is_watched=True, examples=["figures"] if is_problem else [])
