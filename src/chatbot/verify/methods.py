"""Whether two scripts work in the same way, whatever their variables are called and however they are laid out."""

import ast
import functools
import re

from chatbot.common.source import bound_names, parse

_READS_OR_SHOWS = {
    *("load", "read_csv", "read_excel", "print", "float", "int", "round", "list", "dict"),
    *("to_dict", "tolist", "to_list", "reset_index", "item", "iloc", "loc", "copy"),
}
_ALIAS = re.compile(r"\bas\s+(\"[^\"]*\"|\w+)|--.*", re.IGNORECASE)


@functools.lru_cache(maxsize=64)
def ingredients(code: str) -> frozenset[str]:
    """The functions, operators, columns and constants that a script or a query calculates with."""
    tree = parse(code)
    if tree is None:
        return frozenset(_words_of(code))
    own, found = bound_names(tree), set()
    steps = [one for one in tree.body if not isinstance(one, ast.Assert) and not ast.unparse(one).startswith("print(")]
    for node in ast.walk(ast.Module(steps or tree.body, [])):
        match node:
            case ast.Attribute(attr=name):
                found.add(name.casefold())
            case ast.Name(id=name) if name not in own:
                found.add(name.casefold())
            case ast.Constant(value=value):
                found.update(_words_of(str(value)))
            case ast.operator() | ast.cmpop() | ast.unaryop() | ast.For() | ast.While() | ast.comprehension():
                found.add(type(node).__name__)
    return frozenset(found - _READS_OR_SHOWS)


def _words_of(text: str) -> set[str]:
    aliases = {alias.strip('"').casefold() for alias in _ALIAS.findall(text)}
    words = set(re.findall(r"[\w.]+|[-+*/<>=]", _ALIAS.sub("", text).casefold()))
    return words - aliases or words
