"""What a module declares, and what it can see. Each declaration is read when it is first needed."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from casewright.core.diagnostics import InputError, Span, suggestion
from casewright.core.expressions import Definition
from casewright.core.types import (
    Composite,
    Enumeration,
    MapOf,
    Named,
    OneOf,
    SeqOf,
    SetOf,
    Type,
    unnamed,
)
from casewright.sources.sofl.meaning.lattice import BASIC
from casewright.sources.sofl.syntax.tree import Declaration, Module, Node, Routine

T = TypeVar("T")
Kind = Literal["constants", "types", "stores", "functions", "processes"]
_KINDS: tuple[Kind, ...] = ("constants", "types", "stores", "functions", "processes")
_OTHER_NAMES = {"boolean": "bool", "integer": "int", "nat1": "nat", "character": "char"}


class Spoilt(Exception):
    """Something is needed whose own error has been reported. The argument names it."""


@dataclass(slots=True)
class Specification:
    """What the modules share."""

    scopes: dict[str, Scope] = field(default_factory=dict)
    narrowings: dict[Type, list[tuple[Definition, Scope | None]]] = field(default_factory=dict)
    """The invariants of each named type, as functions of a value.

    One that is not in the type's own module has its module beside it.
    """
    spoilt_types: set[str] = field(default_factory=set)
    """Those that an invariant with an error may be about."""
    meanings: dict[int, Any] = field(default_factory=dict)
    """By the identity of each declaration that has been read."""

    def module(self, name: str) -> Scope | None:
        return self.scopes.get(name) or self.scopes.get(f"SYSTEM_{name}")


_READING, _SPOILT = object(), object()


class Scope:
    def __init__(self, module: Module, specification: Specification) -> None:
        self.module, self.document, self.specification = module, module.document, specification
        self.parent: Scope | None = None
        self.own: dict[Kind, dict[str, Any]] = {
            kind: self._by_name(getattr(module, kind)) for kind in _KINDS
        }

    def _by_name(self, items: Sequence[Declaration | Routine]) -> dict[str, Declaration | Routine]:
        by_name: dict[str, Declaration | Routine] = {}
        for item in items:
            if (first := by_name.setdefault(item.name, item)) is not item:
                message = f"'{item.name}' is already declared at {self.document.place(first.span)}"
                self.report(self.document.error(item.span, "duplicate", message, "rename one"))
                if isinstance(first, Declaration):  # Which of the two is meant cannot be known.
                    self.specification.meanings[id(first)] = _SPOILT
        return by_name

    def report(self, error: InputError) -> None:
        self.document.log.add(error.diagnostic)

    @property
    def lineage(self) -> Iterator[Scope]:
        yield self
        yield from self.parent.lineage if self.parent else ()

    def names(self, *kinds: Kind) -> list[str]:
        return [name for scope in self.lineage for kind in kinds for name in scope.own[kind]]

    def narrowings(self, declared: Type) -> list[Definition]:
        """What a module adds to the type of another holds only in it and below it."""
        every = self.specification.narrowings.get(declared, ())
        return [invariant for invariant, scope in every if scope is None or scope in self.lineage]

    def find(self, kind: Kind, name: Node | str) -> tuple[Scope, Any] | None:
        """The declaration of `Name` or `Module.Name`, and the module that has it."""
        scopes, word = [*self.lineage], name if isinstance(name, str) else name.value
        if isinstance(name, Node) and name.form != "name":
            qualified = name.form == "field" and name.parts[0].form == "name"
            owner = self.specification.module(name.parts[0].value) if qualified else None
            scopes = [owner] if owner else []
        return next(
            ((scope, scope.own[kind][word]) for scope in scopes if word in scope.own[kind]), None
        )

    def once(self, item: Declaration | Routine, read: Callable[[], T]) -> T:
        """The meaning of one of this module's declarations. Raises `Spoilt` if it has none."""
        meanings, key = self.specification.meanings, id(item)
        if meanings.get(key) is _READING:
            message = f"'{item.name}' is defined in terms of itself"
            hint = "only functions can be recursive; for a tree, use a map from keys to nodes"
            raise self.document.error(item.span, "unsupported", message, hint)
        if key not in meanings:
            earlier, meanings[key] = {*meanings}, _READING
            try:
                readable = item.readable if isinstance(item, Routine) else item.body
                meanings[key] = self.guarded(item.name, item.span, read) if readable else _SPOILT
            except Spoilt:
                # What was read meanwhile may call this function, and so must be read again.
                for other in [newer for newer in meanings if newer not in earlier]:
                    del meanings[other]
                meanings[key] = _SPOILT
        if meanings[key] is _SPOILT:
            raise Spoilt(f"'{item.name}'")
        meaning: T = meanings[key]
        return meaning

    def guarded(self, name: str, span: Span, read: Callable[[], T]) -> T:
        """Report whatever goes wrong in `read`, and then raise `Spoilt`."""
        try:
            return read()
        except InputError as error:
            self.report(error)
        except Spoilt as cause:
            message = f"{name} is left out, because it needs {cause}, which has an error"
            self.document.log.error(
                "skipped", message, self.document.place(span), "mend that first"
            )
        except RecursionError:
            message = f"{name} is too long or too deeply nested"
            self.report(self.document.error(span, "too-large", message, "split it with functions"))
        raise Spoilt(name)

    def is_type(self, node: Node) -> bool:
        if node.form in ("set of", "seq of", "map of", "composed"):
            return True
        return bool(self.find("types", node) or (node.form == "name" and _basic(node.value)))

    def type(self, node: Node, name: str = "") -> Type:
        """`name` is that of the declaration whose whole body `node` is."""
        match node:
            case Node("set of" | "seq of" as form, (inner,)):
                return (SetOf if form == "set of" else SeqOf)(self.type(inner))
            case Node("map of", (key, value)):
                return MapOf(self.type(key), self.type(value))
            case Node("set", values):
                return Enumeration((*dict.fromkeys(value.value for value in values),))
            case Node("union", members):
                return OneOf((*map(self.type, members),))
            case Node("product", parts):
                return Composite(name, (), (*map(self.type, parts),))
            case Node("composed", fields):
                return self._composite(name, node.span, {}, fields)
            case Node("name", value="given"):
                return Composite(name, ("given",), (BASIC["nat"],))
        if found := self.find("types", node):
            owner, declaration = found
            return owner.named_type(declaration)
        if node.form == "name" and (basic := _basic(node.value)):
            if basic != node.value:
                self.document.depart(node.span, f"'{node.value}' is read as '{basic}'")
            return BASIC[basic]
        message = f"the type '{self.document.quote(node.span)}' is not declared"
        hint = suggestion(node.value, [*self.names("types"), *BASIC])
        raise self.document.error(node.span, "unknown-name", message, hint)

    def _composite(
        self, name: str, span: Span, parts: dict[str, Type], fields: Sequence[Node]
    ) -> Type:
        for node in fields:
            if node.value in parts:
                message = f"the field '{node.value}' is declared twice"
                raise self.document.error(node.span, "duplicate", message, "rename one")
            parts[node.value] = self.type(node.parts[0])
        if not parts:
            raise self.document.error(span, "syntax", "a composite needs a field", "write f: T")
        return Composite(name, (*parts,), (*parts.values(),))

    def named_type(self, declaration: Declaration) -> Type:
        name, body, base = declaration.name, declaration.body, declaration.base

        def read() -> Type:
            assert body
            if not base:
                return Named(name, self.type(body, name), self.module.name)
            parent = unnamed(named := self.type(base))
            if not (isinstance(parent, Composite) and parent.fields and body.form == "composed"):
                message = "only a composite can inherit, and only from a composite"
                raise self.document.error(base.span, "type", message, "leave out the '/'")
            inherited = dict(zip(parent.fields, parent.parts, strict=True))
            composite = self._composite(name, body.span, inherited, body.parts)
            return Named(name, composite, self.module.name, named)

        return self.once(declaration, read)

    def store_type(self, name: str) -> Type | None:
        if not (found := self.find("stores", name)):
            return None
        owner, declaration = found
        return owner.once(declaration, lambda: owner.type(declaration.body))

    def symbols(self) -> set[str]:
        """The values of the enumerations that are written in what the module can see."""
        modules = [scope.module for scope in self.lineage]
        routines = [
            routine for module in modules for routine in (*module.processes, *module.functions)
        ]
        typed = [item for module in modules for item in (*module.types, *module.stores)]
        typed += [
            item
            for routine in routines
            for port in (*routine.inputs, *routine.outputs)
            for item in port
        ]
        return {value for item in typed if item.body for value in item.body.names("literal")}


def _basic(word: str) -> str | None:
    word = _OTHER_NAMES.get(word.lower(), word.lower())
    return word if word in BASIC else None
