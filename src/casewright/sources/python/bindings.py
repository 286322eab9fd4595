"""The names that some code binds."""

import ast
from collections import Counter
from collections.abc import Iterator


def bound_in(*nodes: ast.AST) -> Iterator[str]:
    """Each binding or deletion of a name, in any scope at or below these nodes."""
    for node in (node for top in nodes for node in ast.walk(top)):
        match node:
            case ast.Name(name, ast.Store() | ast.Del()) | ast.arg(name):
                yield name
            case ast.alias(name, other):
                yield other or name.partition(".")[0]
            case _:
                names = getattr(node, "name", None), getattr(node, "rest", None)
                yield from (name for name in names if isinstance(name, str))


def constants_of(module: ast.Module) -> dict[str, ast.expr]:
    """The names in capitals that the top of a module binds, and nothing else in it does."""
    counts, found = Counter(bound_in(module)), {}
    for node in module.body:
        match node:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                if value and name.isupper() and counts[name] == 1 and not counts["*"]:
                    found[name] = value
    return found
