"""Gives the results of a `for_each` task the names of their items, which its list of results lacks."""

from chatbot.answer.formatting import rows_by_item
from chatbot.checkpoint.archive import Stored
from chatbot.models import Run


def with_named_items(stored: Stored) -> Run:
    """The run for showing: each list of items' results is a table that names them."""
    head, tasks = stored
    lists = [task for task in tasks if task.shared.names and isinstance(task.result, list)]
    named = {task.id: rows_by_item(task) for task in lists if task.spec.calculates or task.spec.is_models_words}
    run = head.report(tasks)
    for task in run.tasks:
        task.result = named.get(task.id) or task.result
    return run
