"""Finds and changes the cells of a JSON result, without any of the verifier's own code."""

import copy


def leaves(value, path=()):
    """Each single value, with the keys that lead to it."""
    if isinstance(value, dict | list):
        for key, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(part, (*path, key))
    else:
        yield path, value


def numbers(value):
    return [(path, one) for path, one in leaves(value) if type(one) in (int, float) and one]


def with_cell(value, path, new):
    if not path:
        return new
    changed = copy.copy(value)
    changed[path[0]] = with_cell(value[path[0]], path[1:], new)
    return changed


def mapped(value, on_cell=lambda key, cell: cell, on_key=lambda key: key, key=""):
    """The value with every cell and every key changed. A cell is given with the key above it."""
    if isinstance(value, dict):
        return {on_key(name): mapped(part, on_cell, on_key, name) for name, part in value.items()}
    return [mapped(part, on_cell, on_key, key) for part in value] if isinstance(value, list) else on_cell(key, value)


def in_order(value, order):
    """A list or a mapping with only the entries at these places."""
    entries = list(value.items()) if isinstance(value, dict) else value
    return type(value)(entries[place] for place in order)
