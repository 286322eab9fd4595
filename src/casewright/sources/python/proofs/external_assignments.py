"""The names of modules that one file can assign from outside, however it gets at them.

A module is known by the last part of its name. One that is used as a value, and not only to read
an attribute, can get anywhere, so any of its names may be assigned.
"""

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from casewright.sources.python.syntax.ast_queries import bound_in, last_name

ANY = "*"
"""For a module or a name that the text does not give."""
_SETTERS = {"setattr", "delattr", "object", "__setattr__", "__delattr__"}
"""The functions that take an object and a name. `object` is that of `mock.patch`."""
_READERS = {"getattr", "hasattr", "dir", "reload", "isinstance"}
_IMPORTERS = {"import_module", "__import__", "importorskip"}
_READING_METHODS = {"get", "items", "keys", "values", "copy"}
_DOTTED = re.compile(r"(?:[\w.]*\.)?(\w*)(?:\.|:\b)(\w*)")


class GlobalName(NamedTuple):
    module: str
    name: str


class AssignmentFinder:
    """Finds the module-level names that one file assigns. `module` is the file's own."""

    def __init__(self, tree: ast.Module, module: str) -> None:
        self._module, nodes = module, list(ast.walk(tree))
        self._parents = {child: node for node in nodes for child in ast.iter_child_nodes(node)}
        self.imports: defaultdict[str, set[str]] = defaultdict(set)
        """For each name that an import binds, the modules that it may stand for."""
        imported = Counter[str]()
        for alias in (node for node in nodes if isinstance(node, ast.alias)):
            first, last = alias.name.partition(".")[0], alias.name.rpartition(".")[2]
            self.imports[alias.asname or first].add(last if alias.asname else first)
            imported[alias.asname or first] += 1
        self._rebound = set(Counter(bound_in(tree)) - imported)
        self._looked_up_names: set[str] = set()
        self._looked_up_names |= {
            name
            for node in nodes
            if isinstance(node, ast.Assign | ast.NamedExpr) and self._looked_up(node.value) == ANY
            for name in bound_in(node)
        }
        """The variables that hold a module whose name is computed."""
        self.assignments = {name for node in nodes for name in self._assignments_by(node)}

    def _assignments_by(self, node: ast.AST) -> Iterator[GlobalName]:
        match node:
            case ast.Attribute(owner, name, ast.Store() | ast.Del()):
                yield from self._assignments_on(owner, name)
            case ast.Call(function, [owner, name, *_]) if last_name(function) in _SETTERS:
                yield from self._assignments_on(owner, _text(name))
            case ast.Call(ast.Name("vars"), [owner]) | ast.Attribute(owner, "__dict__"):
                if key := self._name_set_in(node, known=bool(self._modules(owner) - {ANY})):
                    yield from self._assignments_on(owner, key)
            case ast.Call(ast.Name("globals" | "vars" | "locals" as function), []):
                is_global = function == "globals" or self._is_module_level(node)
                if is_global and (key := self._name_set_in(node, known=True)):
                    yield GlobalName(self._module, key)
            case ast.Attribute(owner, "__globals__" | "f_globals"):
                if key := self._name_set_in(node, known=False):
                    yield GlobalName(ANY, key)
            case ast.Call(ast.Name("exec"), [_]):
                reached = {self._module}.union(*self.imports.values())
                yield from (GlobalName(module, ANY) for module in reached)
            case ast.Call(function, arguments, keywords) if last_name(function) == "multiple":
                targets = [*arguments[:1], *(k.value for k in keywords if k.arg == "target")]
                for module in (_text(target).rpartition(".")[2] for target in targets):
                    yield from (GlobalName(module, keyword.arg or ANY) for keyword in keywords)
            case ast.Constant(str(path)) if dotted := _DOTTED.fullmatch(path):
                yield from _patched(*dotted.groups())
        if (modules := self._modules(node) - {ANY}) and self._escapes(node):
            yield from (GlobalName(module, ANY) for module in modules)

    def _assignments_on(self, owner: ast.expr, name: str) -> Iterator[GlobalName]:
        """What setting `owner.name` assigns. A name in capitals makes any object a module."""
        modules = self._modules(owner)
        yield from (GlobalName(module, name) for module in modules)
        root = owner
        while isinstance(root, ast.Attribute):
            root = root.value
        unknown = not modules or last_name(root) in self._rebound
        is_instance = isinstance(owner, ast.Name) and owner.id in ("self", "cls")
        if unknown and not is_instance and name.isupper():
            yield GlobalName(ANY, name)

    def _modules(self, node: ast.AST) -> set[str]:
        """The modules that an expression is known to stand for, if it stands for any."""
        match node:
            case ast.Name(name, ast.Load()) if name in self._looked_up_names:
                return {ANY}
            case ast.Name(name, ast.Load()):
                # With `import *`, a name that nothing binds may be a module too.
                starred = ANY in self.imports and name not in self._rebound
                return self.imports.get(name) or ({name} if starred else set())
            case ast.Attribute(owner, name, ast.Load()) if self._modules(owner):
                return {name}
        return {module} if (module := self._looked_up(node)) else set()

    def _looked_up(self, node: ast.AST) -> str | None:
        """The module that an expression such as `sys.modules["a.b"]` or `getattr(a, "b")` finds."""
        match node:
            case ast.Subscript(table, key, ast.Load()) | ast.Call(
                ast.Attribute(table, "get"), [key, *_]
            ) if last_name(table) == "modules":
                pass
            case ast.Call(function, [key, *_]) if last_name(function) in _IMPORTERS:
                pass
            case ast.Call(ast.Name("getattr"), [package, key, *_]) | ast.Subscript(
                ast.Call(ast.Name("vars"), [package]) | ast.Attribute(package, "__dict__"),
                key,
                ast.Load(),
            ) if self._modules(package):
                return _text(key)
            case _:
                return None
        return self._module if last_name(key) == "__name__" else _text(key).rpartition(".")[2]

    def _escapes(self, node: ast.AST) -> bool:
        """Whether a module goes where the other rules cannot follow it."""
        match self._parents[node]:
            case ast.Attribute(_, name):
                return name in ("__setattr__", "__delattr__")
            case ast.Call(function, arguments):
                known = last_name(function) in {*_SETTERS, *_READERS, "vars"}
                return node is not function and not (known and arguments[:1] == [node])
        return not isinstance(self._parents[node], ast.Expr | ast.Compare)

    def _name_set_in(self, namespace: ast.AST, *, known: bool) -> str | None:
        """The name that this use of a dictionary of names sets, or None.

        That of a `known` module is taken to be changed by whatever it is handed to.
        """
        match self._parents[namespace]:
            case ast.Subscript(_, key, context):
                return None if isinstance(context, ast.Load) else _text(key)
            case ast.Attribute(_, method):
                return None if method in _READING_METHODS else ANY
            case ast.Call(ast.Attribute(_, "setitem"), [_, key, *_]):
                return _text(key)
            case ast.Call(ast.Attribute(_, "dict")):
                return ANY
            case ast.Compare() | ast.For() | ast.comprehension() | ast.keyword(None):
                return None
        return ANY if known else None

    def _is_module_level(self, node: ast.AST) -> bool:
        while not isinstance(node, ast.Module | ast.FunctionDef | ast.AsyncFunctionDef):
            node = self._parents[node]
        return isinstance(node, ast.Module)


def _patched(module: str, name: str) -> Iterator[GlobalName]:
    """What is assigned by patching a target such as "shop.limits.STRICT", or a piece of one."""
    if module or name.isupper():
        yield GlobalName(module or ANY, ANY if name in ("", "__dict__") else name)


def _text(node: ast.expr) -> str:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ANY
