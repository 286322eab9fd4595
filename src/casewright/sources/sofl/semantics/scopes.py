"""Symbol tables: what a module declares and can see. A declaration is resolved on first use."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar, get_args

from casewright.core import types
from casewright.core.diagnostics import InputError, Span, suggestion
from casewright.core.expressions import Definition
from casewright.sources.sofl.semantics.type_lattice import BASIC
from casewright.sources.sofl.syntax.tree import Declaration, Routine, SoflModule, SoflNode

T = TypeVar("T")
Kind = Literal["constants", "types", "stores", "functions", "processes"]
_OTHER_NAMES = {"boolean": "bool", "integer": "int", "nat1": "nat", "character": "char"}


_TypeInvariant = tuple[Definition, "ModuleScope | None"]
"""A function of a value; and the module that states it, if that is not the type's own."""


class BrokenDeclaration(Exception):
    """A declaration is needed whose own error has been reported. The argument names it."""


@dataclass(slots=True)
class Specification:
    """The scopes of all modules, and what has been resolved in them."""

    scopes: dict[str, ModuleScope] = field(default_factory=dict)
    type_invariants: dict[types.Type, list[_TypeInvariant]] = field(default_factory=dict)

    broken_types: set[str] = field(default_factory=set)
    """The types that an invariant with an error may be about."""
    meanings: dict[int, Any] = field(default_factory=dict)
    """What each declaration was resolved to, by its identity."""

    def module(self, name: str) -> ModuleScope | None:
        return self.scopes.get(name) or self.scopes.get(f"SYSTEM_{name}")

    def forget_all_but(self, earlier: Set[int]) -> None:
        """Drop what was resolved since `earlier`: it may call a function that has now failed."""
        for key in self.meanings.keys() - earlier:
            del self.meanings[key]


_RESOLVING, _BROKEN = object(), object()


class ModuleScope:
    """The declarations of one module by kind and name, and the types that they resolve to."""

    def __init__(self, module: SoflModule, specification: Specification) -> None:
        self.module, self.document, self.specification = module, module.document, specification
        self.parent: ModuleScope | None = None
        self.own: dict[Kind, dict[str, Any]] = {
            kind: self._by_name(getattr(module, kind)) for kind in get_args(Kind)
        }

    def _by_name(self, items: Sequence[Declaration | Routine]) -> dict[str, Declaration | Routine]:
        by_name: dict[str, Declaration | Routine] = {}
        for item in items:
            if (first := by_name.setdefault(item.name, item)) is not item:
                message = f"'{item.name}' is already declared at {self.document.place(first.span)}"
                self.report(self.document.error(item.span, "duplicate", message, "rename one"))
                if isinstance(first, Declaration):  # Which of the two is meant cannot be known.
                    self.specification.meanings[id(first)] = _BROKEN
        return by_name

    def report(self, error: InputError) -> None:
        self.document.log.add(error.diagnostic)

    @property
    def ancestry(self) -> Iterator[ModuleScope]:
        """This scope and its ancestors, the nearest first."""
        yield self
        yield from self.parent.ancestry if self.parent else ()

    def names(self, *kinds: Kind) -> list[str]:
        return [name for scope in self.ancestry for kind in kinds for name in scope.own[kind]]

    def type_invariants(self, declared: types.Type) -> list[Definition]:
        """The invariants of a type that hold here. One added by a module holds in and below it."""
        invariants = self.specification.type_invariants.get(declared, ())
        return [invariant for invariant, scope in invariants if scope in (None, *self.ancestry)]

    def find(self, kind: Kind, name: SoflNode | str) -> tuple[ModuleScope, Any] | None:
        """The declaration of `Name` or `Module.Name`, and the module that has it."""
        scopes, word = [*self.ancestry], name if isinstance(name, str) else name.value
        if isinstance(name, SoflNode) and name.form != "name":
            qualified = name.form == "field" and name.parts[0].form == "name"
            owner = self.specification.module(name.parts[0].value) if qualified else None
            scopes = [owner] if owner else []
        owner = next((scope for scope in scopes if word in scope.own[kind]), None)
        return (owner, owner.own[kind][word]) if owner else None

    def resolve(self, item: Declaration | Routine, read: Callable[[], T]) -> T:
        """What `read` resolves a declaration to, cached. Raises `BrokenDeclaration` on an error."""
        meanings, key = self.specification.meanings, id(item)
        if meanings.get(key) is _RESOLVING:
            message = f"'{item.name}' is defined in terms of itself"
            hint = "only functions can be recursive; for a tree, use a map from keys to nodes"
            raise self.document.error(item.span, "unsupported", message, hint)
        if key not in meanings:
            earlier, meanings[key] = {*meanings}, _RESOLVING
            try:
                readable = item.readable if isinstance(item, Routine) else item.body
                meanings[key] = self.guarded(item.name, item.span, read) if readable else _BROKEN
            except BrokenDeclaration:
                self.specification.forget_all_but(earlier)
                meanings[key] = _BROKEN
        if meanings[key] is _BROKEN:
            raise BrokenDeclaration(f"'{item.name}'")
        meaning: T = meanings[key]
        return meaning

    def guarded(self, name: str, span: Span, read: Callable[[], T]) -> T:
        """The result of `read`. Any error in it is reported, and becomes `BrokenDeclaration`."""
        try:
            return read()
        except InputError as error:
            self.report(error)
        except BrokenDeclaration as cause:
            message = f"{name} is left out, because it needs {cause}, which has an error"
            place = self.document.place(span)
            self.document.log.error("skipped", message, place, "mend that first")
        except RecursionError:
            message = f"{name} is too long or too deeply nested"
            self.report(self.document.error(span, "too-large", message, "split it with functions"))
        raise BrokenDeclaration(name)

    def is_type(self, node: SoflNode) -> bool:
        if node.form in ("set of", "seq of", "map of", "composed"):
            return True
        basic = node.form == "name" and _basic_type_name(node.value)
        return bool(basic or self.find("types", node))

    def type(self, node: SoflNode, name: str = "") -> types.Type:
        """The type that a node denotes. `name` is of the declaration whose whole body it is."""
        match node:
            case SoflNode("set of" | "seq of" as form, (inner,)):
                return (types.SetOf if form == "set of" else types.SeqOf)(self.type(inner))
            case SoflNode("map of", (key, value)):
                return types.MapOf(self.type(key), self.type(value))
            case SoflNode("set", values):
                return types.Enumeration((*dict.fromkeys(value.value for value in values),))
            case SoflNode("union", members):
                return types.OneOf((*map(self.type, members),))
            case SoflNode("product", parts):
                return types.Composite(name, (), (*map(self.type, parts),))
            case SoflNode("composed", fields):
                return self._composite(name, node.span, {}, fields)
            case SoflNode("name", value="given"):
                return types.Composite(name, ("given",), (BASIC["nat"],))
        if found := self.find("types", node):
            owner, declaration = found
            return owner.named_type(declaration)
        if node.form == "name" and (basic := _basic_type_name(node.value)):
            if basic != node.value:
                self.document.depart(node.span, f"'{node.value}' is read as '{basic}'")
            return BASIC[basic]
        message = f"the type '{self.document.quote(node.span)}' is not declared"
        hint = suggestion(node.value, [*self.names("types"), *BASIC])
        raise self.document.error(node.span, "unknown-name", message, hint)

    def _composite(
        self, name: str, span: Span, parts: dict[str, types.Type], fields: Sequence[SoflNode]
    ) -> types.Type:
        for node in fields:
            if node.value in parts:
                message = f"the field '{node.value}' is declared twice"
                raise self.document.error(node.span, "duplicate", message, "rename one")
            parts[node.value] = self.type(node.parts[0])
        if not parts:
            raise self.document.error(span, "syntax", "a composite needs a field", "write f: T")
        return types.Composite(name, (*parts,), (*parts.values(),))

    def named_type(self, declaration: Declaration) -> types.Type:
        name, body, base = declaration.name, declaration.body, declaration.base

        def read() -> types.Type:
            assert body
            if not base:
                return types.Named(name, self.type(body, name), self.module.name)
            parent = types.unnamed(named := self.type(base))
            if not (
                isinstance(parent, types.Composite) and parent.fields and body.form == "composed"
            ):
                message = "only a composite can inherit, and only from a composite"
                raise self.document.error(base.span, "type", message, "leave out the '/'")
            inherited = dict(zip(parent.fields, parent.parts, strict=True))
            composite = self._composite(name, body.span, inherited, body.parts)
            return types.Named(name, composite, self.module.name, named)

        return self.resolve(declaration, read)

    def store_type(self, name: str) -> types.Type | None:
        """The type of a store that is visible here, or None if there is no such store."""
        if not (found := self.find("stores", name)):
            return None
        owner, declaration = found
        return owner.resolve(declaration, lambda: owner.type(declaration.body))

    def symbols(self) -> set[str]:
        """The values of the enumerations that are written in what the module can see."""
        modules = [scope.module for scope in self.ancestry]
        routines = [r for module in modules for r in (*module.processes, *module.functions)]
        typed = [item for module in modules for item in (*module.types, *module.stores)]
        typed += [item for r in routines for port in (*r.inputs, *r.outputs) for item in port]
        return {value for item in typed if item.body for value in item.body.names("literal")}


def _basic_type_name(word: str) -> str | None:
    word = _OTHER_NAMES.get(word.lower(), word.lower())
    return word if word in BASIC else None
