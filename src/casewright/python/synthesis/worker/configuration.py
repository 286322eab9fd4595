"""The names of the project's modules whose values came from the environment on import.

A test may find the module imported already, so setting variables is too late for these. It sets
each name instead. Where it cannot, the name is treated like a reading of the clock.
"""

import ast
import inspect
import logging
import os
import sys
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence, Set
from functools import reduce
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from casewright.core.scripts import Attribute, Call, Imported, Literal, Recipe
from casewright.python.bindings import bound_in
from casewright.python.decisions import is_main_guard
from casewright.python.outline import Function, first_line
from casewright.python.synthesis.worker.environment import Environment, ImportRead
from casewright.python.synthesis.worker.literals import recipe_of

_DEFAULTS = ("__defaults__", "__kwdefaults__")
_CONSTRUCTING = ("__new__", "__init__", "__post_init__")
_REFLECTING = {"getattr", "globals", "vars", "__dict__"}
_ABSENT = object()


class Setting(NamedTuple):
    module: str
    path: tuple[str, ...]
    """Such as `Config`, `DEBUG`; or `connect`, `__defaults__`."""

    @property
    def names(self) -> set[str]:
        """Code that uses it mentions one of these."""
        owners = (self._replace(path=self.path[:at]) for at in range(1, len(self.path) + 1))
        return {o.path[-1] for o in owners if not inspect.ismodule(o.value)} - {*_DEFAULTS}

    @property
    def owner(self) -> Any:
        return self._replace(path=self.path[:-1]).value

    @property
    def target(self) -> tuple[Recipe, ...]:
        """How `monkeypatch.setattr` finds it. A package may hide its module behind a namesake."""
        top, *inner = self.module.split(".")
        if Setting(top, tuple(inner)).value is sys.modules[self.module]:
            return (Literal(".".join((self.module, *self.path))),)
        module: Recipe = Call(Imported("importlib", "import_module"), (Literal(self.module),))
        return reduce(Attribute, self.path[:-1], module), Literal(self.path[-1])

    @property
    def value(self) -> Any:
        try:
            return reduce(getattr, self.path, sys.modules[self.module])
        except Exception:  # A property of the user's may raise anything.
            return _ABSENT


class Configuration(NamedTuple):
    values: Mapping[Setting, Recipe]
    """What a test can set."""
    varying: Set[str]
    """The names of what it cannot."""

    def needed_by(self, mentioned: Set[str]) -> dict[tuple[Recipe, ...], Recipe]:
        """What to set for code that mentions these names, by its target."""
        return {
            setting.target: value
            for setting, value in self.values.items()
            if mentioned & (setting.names | _REFLECTING)
        }


class _Statement(NamedTuple):
    """One that runs on import."""

    file: str
    lines: range
    reads: set[str]
    writes: set[Setting]


def configuration_of(environment: Environment) -> Configuration:
    if not (reads := environment.import_reads.copy()):
        return Configuration({}, set())
    files = {name: str(vars(module).get("__file__")) for name, module in _modules()}
    files = {n: f for n, f in files.items() if f.endswith(".py") and environment.is_project_file(f)}
    statements = list(_Project(files).statements())
    real = _dependent(statements, [read for read in reads if not read.made_up])
    values, varying = {}, set[str]()
    for setting in sorted(_dependent(statements, reads)):
        recipe = None if setting in real or not _can_set(setting) else recipe_of(setting.value)
        if recipe and not environment.holds_private(recipe):
            values[setting] = recipe
        else:
            varying |= {setting.path[-1]} if _is_plain_class(setting.owner) else setting.names
    return Configuration(values, varying)


def _modules() -> list[tuple[str, ModuleType]]:
    return [(name, module) for name, module in sys.modules.items() if type(module) is ModuleType]


def _dependent(statements: Sequence[_Statement], reads: Collection[ImportRead]) -> set[Setting]:
    """What these reads can flow into. A name is one variable, in whichever module it stands."""
    reached = [s for s in statements if any(r.file == s.file and r.line in s.lines for r in reads)]
    settings = set[Setting]()
    while more := {setting for statement in reached for setting in statement.writes} - settings:
        settings |= more
        names = {name for setting in more for name in setting.names}
        reached = [statement for statement in statements if statement.reads & names]
    return settings


def _can_set(setting: Setting) -> bool:
    """A dataclass has copied its defaults, and a decorator may hide those of a function."""
    if setting.path[-1] in _DEFAULTS:
        return inspect.isfunction(setting.owner) and setting.value is not None
    return not isinstance(setting.owner, type) or _is_plain_class(setting.owner)


def _is_plain_class(kind: object) -> bool:
    marks = ("__dataclass_fields__", "__attrs_attrs__", "_fields")
    return type(kind).__module__ in ("builtins", "abc") and (
        isinstance(kind, type) and not any(hasattr(kind, mark) for mark in marks)
    )


class _Project:
    def __init__(self, files: Mapping[str, str]) -> None:
        self._files = files
        self._trees = {name: ast.parse(Path(file).read_bytes()) for name, file in files.items()}
        self._functions: defaultdict[str, list[tuple[str, Function]]] = defaultdict(list)
        """By the name that calls them, each with its module."""
        for module, tree in self._trees.items():
            for owners, node in _flattened(tree.body):
                if isinstance(node, Function):
                    name = owners[-1] if owners and node.name in _CONSTRUCTING else node.name
                    self._functions[name].append((module, node))

    def statements(self) -> Iterator[_Statement]:
        for module, tree in self._trees.items():
            for owners, node in _flattened(tree.body):
                yield from self._of(module, owners, node)

    def _of(self, module: str, owners: tuple[str, ...], node: ast.stmt) -> Iterator[_Statement]:
        file, lines = self._files[module], range(first_line(node), (node.end_lineno or 0) + 1)
        run = list(_run_on_import(node))
        for alias in (inner for inner in run if isinstance(inner, ast.alias)):
            for name in vars(sys.modules[module]) if alias.name == "*" else [alias.name]:
                copy = Setting(module, (*owners, alias.asname or name))
                yield _Statement(file, range(0), {name}, _existing({copy}))
        writes = {Setting(module, (*owners, *path)) for path in _written(run)}
        if isinstance(node, Function):
            given = (node.args.defaults, any(node.args.kw_defaults))
            kinds = (kind for kind, some in zip(_DEFAULTS, given, strict=True) if some)
            writes = {Setting(module, (*owners, node.name, kind)) for kind in kinds}
        for home, function in self._called(run):
            run += (body := list(ast.walk(function)))
            shared = {name for n in body if isinstance(n, ast.Global) for name in n.names}
            own = set(bound_in(function)) - shared
            writes |= {Setting(home, path) for path in _written(body) if path[0] not in own}
        reads = {_name(n) for n in run if isinstance(getattr(n, "ctx", None), ast.Load)}
        yield _Statement(file, lines, reads, _existing(writes))

    def _called(self, nodes: Sequence[ast.AST]) -> list[tuple[str, Function]]:
        """The functions of the project that this code calls, even at a remove."""
        found, waiting = list[tuple[str, Function]](), list(nodes)
        while waiting:
            if isinstance(call := waiting.pop(), ast.Call):
                new = [f for f in self._functions.get(_name(call.func), ()) if f not in found]
                found += new
                waiting += (node for _, function in new for node in ast.walk(function))
        return found


def _existing(settings: set[Setting]) -> set[Setting]:
    """Without modules and loggers, whose set-up changes no result, and `os.environ` itself."""
    values = ((setting, setting.value) for setting in settings)
    inert = (ModuleType, logging.Logger, type(os.environ))
    return {s for s, value in values if value is not _ABSENT and not issubclass(type(value), inert)}


def _flattened(
    body: Sequence[ast.stmt], owners: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], ast.stmt]]:
    """The statements of a module and of its classes, each with the classes that it is in."""
    for node in body:
        if isinstance(node, ast.ClassDef):
            yield from _flattened(node.body, (*owners, node.name))
        elif not (isinstance(node, ast.If) and is_main_guard(node.test)):
            yield owners, node


def _run_on_import(node: ast.AST) -> Iterator[ast.AST]:
    """Of a function, that is only the defaults."""
    yield node
    inner: list[ast.AST] = list(ast.iter_child_nodes(node))
    if isinstance(node, Function):
        inner = [*node.args.defaults, *filter(None, node.args.kw_defaults)]
    for child in inner:
        yield from _run_on_import(child)


def _written(nodes: Sequence[ast.AST]) -> Iterator[tuple[str, ...]]:
    """The dotted names that these nodes assign, or whose objects they plainly change."""
    for node in nodes:
        match node:
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                yield (name,)
            case ast.Expr(ast.Call(ast.Attribute(changed))) if path := _path(changed):
                yield path
            case ast.expr() if isinstance(getattr(node, "ctx", None), ast.Store):
                yield from filter(None, [_path(node)])


def _path(node: ast.expr) -> tuple[str, ...]:
    """`a`, `b` for `a.b[0].c`. Empty unless it starts from a name."""
    match node:
        case ast.Name(name):
            return (name,)
        case ast.Subscript(whole):
            return _path(whole)
        case ast.Attribute(owner, name) if path := _path(owner):
            is_item = any(isinstance(inner, ast.Subscript) for inner in ast.walk(owner))
            return path if is_item else (*path, name)
    return ()


def _name(node: ast.AST) -> str:
    return getattr(node, "id", "") or getattr(node, "attr", "")
