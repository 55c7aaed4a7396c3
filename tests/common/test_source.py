import ast
import gc

from chatbot.common.source import parse


def test_code_is_parsed_even_if_something_else_parses_meanwhile():
    """A garbage collection stands in for another thread, since that is when one gets its turn."""
    interruptions = []

    def parse_meanwhile(phase, info):
        if not interruptions:
            interruptions.append(ast.parse("other"))

    gc.collect()
    gc.callbacks.append(parse_meanwhile)
    try:
        tree = parse("x = [1, 2]\n" * 2000)
    finally:
        gc.callbacks.remove(parse_meanwhile)
    assert (len(interruptions), len(tree.body)) == (1, 2000)
