"""What a module's text says for certain about its names."""

import ast
from collections import Counter
from collections.abc import Set

from casewright.sources.python.bindings import bound_in, constants_of
from casewright.sources.python.proofs.external_assignments import ANY

_HARMLESS = {
    *(
        "staticmethod",
        "classmethod",
        "property",
        "abc.abstractmethod",
        "typing.final",
        "typing.override",
    ),
    *(
        "functools.cache",
        "functools.lru_cache",
        "functools.cached_property",
        "contextlib.contextmanager",
    ),
}
_ENUMS = {"Enum", "IntEnum", "StrEnum"}


class Names:
    """A name is trusted only if nothing else binds it, so nothing can shadow or change it.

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
                    self.enums |= {name: members} if (members := self._members(node)) else {}

    def _is_bound(self, name: str, times: int) -> bool:
        is_own = name not in self._assigned and not self._bindings["*"]
        return is_own and self._bindings[name] == times

    def origin(self, node: ast.expr) -> str | None:
        """Such as `len` for the built-in, or `enum.auto`."""
        match node:
            case ast.Name(name) if self._is_bound(name, 0):
                return name
            case ast.Name(name) if self._is_bound(name, 1):
                return self._imports.get(name)
            case ast.Attribute(value, name) if home := self.origin(value):
                return f"{home}.{name}"
        return None

    def is_harmless(self, decorator: ast.expr) -> bool:
        """Whether it is known to pass arguments on as they are."""
        called = decorator.func if isinstance(decorator, ast.Call) else decorator
        return getattr(called, "attr", "") == "setter" or self.origin(called) in _HARMLESS

    def _members(self, node: ast.ClassDef) -> list[str]:
        """Of an enumeration whose members all differ, and that compares in the usual way."""
        *mixins, base = [self.origin(base) for base in node.bases] or [None]
        plain = not node.keywords and all(
            self.origin(d) == "enum.unique" for d in node.decorator_list
        )
        if (
            base not in {f"enum.{name}" for name in _ENUMS}
            or set(mixins) - {"str", "int"}
            or not plain
        ):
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
                    if any(
                        self.origin(d) not in ("property", "classmethod", "staticmethod")
                        for d in statement.decorator_list
                    ):
                        return []
                case _:
                    return []
        distinct = (
            len(set(values.values())) == len(values) == len({name.lower() for name in values})
        )
        return [*values] if distinct and len(set(map(type, values.values()))) == 1 else []
