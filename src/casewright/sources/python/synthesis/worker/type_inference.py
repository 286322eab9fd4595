"""Guesses the type of a parameter that has no annotation, from its default and its use."""

import ast
import inspect
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from keyword import iskeyword
from typing import Any, NamedTuple

from casewright.sources.python.syntax.ast_queries import find_all, last_name
from casewright.sources.python.syntax.decisions import fixed_truth
from casewright.sources.python.syntax.outline import Function, first_line
from casewright.sources.python.synthesis.worker.random_values import examples_in

_MOST_EXAMPLES = 12
_TYPES = (str, dict, list, set, datetime, float)
_ATTRIBUTES = {kind: {name for name in dir(kind) if name[0] != "_"} for kind in _TYPES}
_SIZED = (list[Any], str)
_BUILTINS: dict[str, tuple[Any, ...]] = {
    **dict.fromkeys(("len", "enumerate", "sorted", "reversed", "iter", "zip"), _SIZED),
    **dict.fromkeys(("list", "tuple", "set"), _SIZED),
    **dict.fromkeys(("abs", "round", "divmod", "sqrt", "floor", "ceil"), (int, float)),
    **dict.fromkeys(("sum", "any", "all"), (list[int],)),
    **dict.fromkeys(("int", "float"), (int, str)),
    **dict.fromkeys(("match", "search", "fullmatch", "sub", "findall"), (str,)),
    **dict.fromkeys(("range", "chr"), (int,)),
    **dict.fromkeys(("map", "filter", "reduce", "starmap"), (Callable, list[int])),
    "callable": (Callable,),
}


class DuckType(NamedTuple):
    """The type of any object that has these attributes, each with its guessed types."""

    attributes: tuple[tuple[str, tuple[Any, ...]], ...]


class TypeInference:
    def __init__(self, tree: ast.Module, names: dict[str, Any]) -> None:
        self.module, self._names, nodes = tree, names, list(ast.walk(tree))
        self._parents = {child: node for node in nodes for child in ast.iter_child_nodes(node)}
        self._functions = {node.name: node for node in tree.body if isinstance(node, Function)}
        self.by_line = {first_line(node): node for node in nodes if isinstance(node, Function)}
        shown = (node for example in examples_in(tree) for node in ast.walk(example))
        self._calls = [node for node in (*shown, *nodes) if isinstance(node, ast.Call)]
        self.type_checking_names: dict[str, Any] = {"__package__": names["__package__"]}
        """What the module imports only under `TYPE_CHECKING`."""
        skipped = (n for n in tree.body if isinstance(n, ast.If) and fixed_truth(n.test) is False)
        for node in (node for block in skipped for node in block.body):
            if isinstance(node, ast.Import | ast.ImportFrom):
                with suppress(Exception):
                    exec(ast.unparse(node), self.type_checking_names)

    def keys(self, mapping: str, within: ast.AST) -> list[str]:
        """The keys that code looks up in a mapping, as `depth` in `options.get("depth")`."""
        uses = (n for n in ast.walk(within) if isinstance(n, ast.Name) and n.id == mapping)
        parents = (self._parents[use] for use in uses)
        around = (self._parents[p] if isinstance(p, ast.Attribute) else p for p in parents)
        children = (child for parent in around for child in ast.iter_child_nodes(parent))
        texts = (text for child in children if isinstance(text := getattr(child, "value", 0), str))
        return [*dict.fromkeys(t for t in texts if t.isidentifier() and not iskeyword(t))]

    def definition(self, function: Any) -> Function | None:
        body = function.__init__ if isinstance(function, type) else function  # type: ignore[misc]
        code = getattr(inspect.unwrap(body), "__code__", None)
        here = code and code.co_filename == self._names["__file__"]
        return self.by_line.get(code.co_firstlineno) if code and here else None

    def examples(self, function: str, parameter: str, place: int) -> list[Any]:
        """The literals that the module, or a docstring in it, passes for a parameter."""
        literals = {}
        for call in (call for call in self._calls if last_name(call.func) == function):
            keywords = (keyword.value for keyword in call.keywords if keyword.arg == parameter)
            for node in (*call.args[place : place + 1], *keywords):
                with suppress(ValueError, TypeError):
                    literals[ast.dump(node)] = ast.literal_eval(node)
        return list(literals.values())[:_MOST_EXAMPLES]

    def guess(self, text: str, within: ast.AST, depth: int = 3) -> tuple[Any, ...]:
        """The likely types of the expression with this text, from its uses. None is sure."""
        nodes = (n for n in ast.walk(within) if isinstance(n, ast.Name | ast.Attribute) and depth)
        uses = [n for n in nodes if isinstance(n.ctx, ast.Load) and ast.unparse(n) == text]
        guesses = [kind for node in uses for kind in self._from_use(node, within, depth)]
        read = {p.attr for n in uses if isinstance(p := self._parents[n], ast.Attribute)}
        fitting = [kind for kind, names in _ATTRIBUTES.items() if read and read <= names]
        if read and not fitting:
            fitting = [kind for kind, names in _ATTRIBUTES.items() if read & names]
            attributes = ((a, self.guess(f"{text}.{a}", within, depth - 1)) for a in sorted(read))
            guesses.append(DuckType(tuple(attributes)))
        return tuple(dict.fromkeys([*fitting, *guesses]))

    def _from_use(self, node: ast.expr, within: ast.AST, depth: int) -> Iterator[Any]:
        match parent := self._parents[node]:
            case ast.Compare(left, [ast.In() | ast.NotIn()], [right]) if right is node:
                item = next(self._constant_types(left), str)
                yield from (list[item], dict[item, Any], str)  # type: ignore[valid-type]
            case ast.Compare(left, operators, rights):
                others = (side for side in (left, *rights) if side is not node)
                kinds = [kind for side in others for kind in self._constant_types(side)]
                is_ordering = isinstance(operators[0], ast.Lt | ast.LtE | ast.Gt | ast.GtE)
                yield from kinds or [int] * is_ordering
            case ast.BinOp(left, _, right):
                yield from [*self._constant_types(right if left is node else left)] or (int, float)
            case ast.UnaryOp(ast.USub()) | ast.AugAssign() | ast.Slice():
                yield int
            case ast.If() | ast.While() | ast.BoolOp() | ast.UnaryOp() | ast.IfExp() if (
                getattr(parent, "test", node) is node
            ):
                yield bool
            case ast.For(target, source) | ast.comprehension(target, source) if source is node:
                items = self.guess(ast.unparse(target), within, depth - 1)
                if isinstance(target, ast.Tuple):
                    items = (tuple[(Any,) * len(target.elts)],)  # type: ignore[misc]
                yield from [list[item] for item in items] + [str] * (str in items) or _SIZED  # type: ignore[valid-type]
            case ast.Subscript(whole, index) if whole is node:
                is_keyed = str in self._constant_types(index)
                yield from (dict[str, Any],) if is_keyed else (*_SIZED, dict[Any, Any])
            case ast.Subscript():
                yield from (int, str)
            case ast.Match(_, cases):
                values = (n.value for case in cases for n in find_all(case.pattern, ast.MatchValue))
                yield from (kind for value in values for kind in self._constant_types(value))
            case ast.Assign([ast.Name() | ast.Attribute() as target]):
                owner = self._parents.get(within) if isinstance(target, ast.Attribute) else None
                yield from self.guess(ast.unparse(target), owner or within, depth - 1)
            case ast.Call(function) if function is node:
                yield Callable
            case ast.Call(ast.Name("isinstance"), [first, kinds]) if first is node:
                named = map(self._evaluated, find_all(kinds, ast.Name, ast.Attribute))
                yield from (*(kind for kind in named if isinstance(kind, type)), None, int)
            case ast.Call(ast.Name(name), given) if name in self._functions:
                callee = self._functions[name]
                for argument, parameter in zip(given, callee.args.args, strict=False):
                    if argument is node:
                        note = parameter.annotation and self._evaluated(parameter.annotation)
                        yield from [note] if note else self.guess(parameter.arg, callee, depth - 1)
            case ast.Call(ast.Name(name) | ast.Attribute(_, name)):
                yield from _BUILTINS.get(name, ())

    def _constant_types(self, node: ast.expr) -> Iterator[Any]:
        """The type of a constant, or those of the members of a collection of constants."""
        for member in node.elts if isinstance(node, ast.Tuple | ast.List | ast.Set) else [node]:
            if isinstance(member, ast.Constant):
                yield type(member.value)
            elif isinstance(member, ast.UnaryOp):
                yield from self._constant_types(member.operand)
            elif (value := self._evaluated(member)) is not None and not callable(value):
                is_collection = isinstance(value, tuple | list | set | frozenset | dict)
                yield from dict.fromkeys(map(type, value if is_collection else [value]))

    def _evaluated(self, node: ast.expr) -> Any:
        """What a dotted name stands for in the module, if anything."""
        match node:
            case ast.Name(name):
                return self._names.get(name, self._names["__builtins__"].get(name))
            case ast.Attribute(of, name):
                return getattr(self._evaluated(of), name, None)
        return None
