"""What a module's text says for certain about its names."""

import ast
from collections import Counter
from collections.abc import Set

from casewright.sources.python.proofs.external_assignments import ANY
from casewright.sources.python.syntax.ast_queries import bound_in, constants_of

_METHOD_DECORATORS = ("property", "classmethod", "staticmethod")
_TRANSPARENT = {
    *_METHOD_DECORATORS,
    *("abc.abstractmethod", "typing.final", "typing.override", "contextlib.contextmanager"),
    *("functools.cache", "functools.lru_cache", "functools.cached_property"),
}
_ENUMS = {"enum.Enum", "enum.IntEnum", "enum.StrEnum"}


class ModuleNames:
    """A module's constants, enumerations and imports, trusted only if nothing else binds them.

    `assigned` are those that the project may set from outside, as `Codebase` finds them.
    """

    def __init__(self, module: ast.Module, assigned: Set[str] = frozenset()) -> None:
        self._bindings, self._assigned = Counter(bound_in(module)), assigned
        constants = {} if ANY in assigned else constants_of(module)
        self.constants = {name: value for name, value in constants.items() if name not in assigned}
        self.enums: dict[str, list[str]] = {}
        self._imports: dict[str, str] = {}
        for node in module.body:
            match node:
                case ast.ImportFrom(str(home), aliases, 0):
                    self._imports |= {a.asname or a.name: f"{home}.{a.name}" for a in aliases}
                case ast.Import(aliases):
                    self._imports |= {a.asname or a.name: a.name for a in aliases}
                case ast.ClassDef(name) if self._is_bound(name, 1) and ANY not in assigned:
                    self.enums |= {name: members} if (members := self._enum_members(node)) else {}

    def _is_bound(self, name: str, times: int) -> bool:
        is_closed = name not in self._assigned and not self._bindings["*"]
        return is_closed and self._bindings[name] == times

    def origin(self, node: ast.expr) -> str | None:
        """The full name that a node stands for, such as `len` or `enum.auto`, if that is sure."""
        match node:
            case ast.Name(name) if self._is_bound(name, 0):
                return name
            case ast.Name(name) if self._is_bound(name, 1):
                return self._imports.get(name)
            case ast.Attribute(value, name) if home := self.origin(value):
                return f"{home}.{name}"
        return None

    def preserves_arguments(self, decorator: ast.expr) -> bool:
        """Whether a decorator is known to pass arguments on as they are."""
        called = decorator.func if isinstance(decorator, ast.Call) else decorator
        return getattr(called, "attr", "") == "setter" or self.origin(called) in _TRANSPARENT

    def _enum_members(self, node: ast.ClassDef) -> list[str]:
        """The member names, if it is an enumeration of distinct values that compare as usual."""
        *mixins, base = [self.origin(base) for base in node.bases] or [None]
        decorators = set(map(self.origin, node.decorator_list)) - {"enum.unique"}
        if base not in _ENUMS or set(mixins) - {"str", "int"} or node.keywords or decorators:
            return []
        values: dict[str, object] = {}
        for statement in node.body:
            match statement:
                case ast.Assign([ast.Name(name)], ast.Constant(value)) if name[0] != "_":
                    values[name] = value
                case ast.Assign([ast.Name(name)], ast.Call(f, [], [])) if (
                    name[0] != "_" and self.origin(f) == "enum.auto"
                ):
                    values[name] = statement
                case ast.Expr(ast.Constant()):
                    pass
                case ast.FunctionDef(name) if name in ("__str__", "__repr__") or name[0] != "_":
                    origins = set(map(self.origin, statement.decorator_list))
                    if origins.difference(_METHOD_DECORATORS):
                        return []
                case _:
                    return []
        distinct = len(values) == len({*values.values()}) == len({*map(str.lower, values)})
        return [*values] if distinct and len(set(map(type, values.values()))) == 1 else []
