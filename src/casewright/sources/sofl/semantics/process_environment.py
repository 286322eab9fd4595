"""The typing environment of a process, with the departures that authors make in naming."""

import itertools
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Literal

from casewright.core.expressions import Apply, Const, Expr, Var, names_in, unbound_in
from casewright.core.types import Type, Variable
from casewright.core.values import Mark
from casewright.sources.sofl.semantics import type_lattice
from casewright.sources.sofl.semantics.environments import TypingEnvironment
from casewright.sources.sofl.semantics.scopes import ModuleScope
from casewright.sources.sofl.semantics.type_lattice import INT, Typed, is_integral, or_nil
from casewright.sources.sofl.syntax.tree import Declaration, Routine, SoflNode

Part = Literal["pre", "guard", "post", "defines"]
"""The part of a process that is being checked. A `post` has both guards and definitions in it."""


def _walk(nodes: Iterable[SoflNode]) -> Iterator[SoflNode]:
    return (part for node in nodes for part in node.walk())


def _equations(*nodes: SoflNode) -> Iterator[SoflNode]:
    """The equations with a name on the left, anywhere in the nodes."""
    return (part for part in _walk(nodes) if part.form == "=" and part.parts[0].form == "name")


class ProcessEnvironment(TypingEnvironment):
    """The inputs, outputs, locals and stores of a process, declared or inferred from their use."""

    def __init__(self, scope: ModuleScope, routine: Routine, given: Mapping[str, Type]) -> None:
        """`given` has types for names that the text does not declare."""
        super().__init__(scope)
        self._routine, self._given = routine, given
        self.part: Part = "pre"
        self.inputs: dict[str, Variable] = {}
        self.outputs: dict[str, Variable] = {}
        self.locals: dict[str, Variable] = {}
        self.stores: dict[str, Variable] = {}
        self.written: set[str] = set()
        self.plain_types: dict[str, Type] = {}
        """The type of each variable as declared, before ports allowed it to be nil."""
        self.calls: dict[str, tuple[Variable, Sequence[Expr]]] = {}
        """For each input that stands for a call: the function with its type, and the arguments."""
        self.in_doubt = False
        """Whether the author may have meant a store in another way than it was read."""
        lines = routine.fsf_lines
        self._post_conditions = [*filter(None, [routine.post]), *(line.defines for line in lines)]
        conditions = [*self._post_conditions, *(line.guard for line in lines if line.guard)]
        self._with_tilde = {name for condition in conditions for name in condition.names("initial")}
        sides = [equation.parts for equation in _equations(*self._post_conditions)]
        # In `x = x + 1`, with no `~x` anywhere, the tilde has been forgotten.
        self._missing_tilde = {left.value for left, right in sides if left.value in right.names()}
        self._missing_tilde -= self._with_tilde
        self._targets = {id(left) for left, _ in sides} | {*map(id, self._uses_after_assignment())}
        """The identities of the names that stand for a final value."""
        self._nil_tested = {
            id(part)
            for test in _walk(filter(None, [*conditions, routine.pre]))
            if test.form in ("=", "<>") and any(part.value is Mark.NIL for part in test.parts)
            for part in test.parts
        }
        speaks_of_nil = any(n.value in (Mark.NIL, "bound") for n in _walk(self._post_conditions))
        self._declare(routine.inputs, self.inputs, len(routine.inputs) > 1)
        self._declare(routine.outputs, self.outputs, len(routine.outputs) > 1 or speaks_of_nil)
        self._declare([routine.locals], self.locals, False)
        for access in routine.accesses:
            self._add_store(access.store, access.written)

    def _uses_after_assignment(self) -> Iterator[SoflNode]:
        """The uses of a store after its assignment, as the last `x` in `x = x + 1 and y = x`."""
        for conjuncts in self._conjunctions():
            assigned: set[str] = set()
            for part in conjuncts:
                yield from (n for n in part.walk() if n.form == "name" and n.value in assigned)
                if part in _equations(part):
                    assigned |= {part.parts[0].value} & self._missing_tilde

    def _conjunctions(self) -> Iterator[tuple[SoflNode, ...]]:
        return (node.parts for node in _walk(self._post_conditions) if node.form == "and")

    def _declare(
        self, ports: Sequence[Sequence[Declaration]], into: dict[str, Variable], optional: bool
    ) -> None:
        for variable in itertools.chain(*ports):
            assert variable.body
            self._require_new(variable)
            name, declared = variable.name, self.scope.type(variable.body)
            self.plain_types[name] = declared
            into[name] = Variable(name, or_nil(declared) if optional else declared)

    def _require_new(self, declaration: Declaration) -> None:
        if declaration.name in self.declared:
            message = f"{self._routine.name} has two variables named '{declaration.name}'"
            raise self.document.error(declaration.span, "duplicate", message, "rename one")

    def _add_store(self, store: Declaration, written: bool) -> None:
        name, stated = store.name, self.scope.type(store.body) if store.body else None
        if name not in self.stores:
            self._require_new(store)
        if (declared := self.scope.store_type(name)) is None:
            message = f"the store '{name}' is not declared in a var section"
            if not stated:
                raise self.document.error(store.span, "unknown-name", message, "declare it there")
            self.document.depart(store.span, message)
        elif stated and not type_lattice.comparable(stated, declared):
            message = f"the store '{name}' is declared as {declared}, and not as {stated}"
            raise self.document.error(store.span, "type", message, "leave out the type here")
        declared = declared or stated
        assert declared
        self.stores[name], self.plain_types[name] = Variable(name, declared), declared
        self.written |= {name} if written else set()

    def names(self) -> Collection[str]:
        return {*self.declared, *self._given}

    @property
    def declared(self) -> Collection[str]:
        return self.inputs | self.outputs | self.locals | self.stores

    @property
    def results(self) -> set[str]:
        return {*self.outputs, *self.written}

    def variable(self, node: SoflNode) -> Typed | None:
        name = node.value
        if name not in self.declared and not self.scope.find("constants", name):
            self._adopt(node)
        if name in self.stores:
            if name in self._with_tilde - self.written and id(node) in self._targets:
                message = f"{self._routine.name} only reads '{name}', so this is a test of it"
                self.document.warn(node.span, "departure", message, f"write ext wr {name}")
            if id(node) in self._nil_tested and Mark.NIL not in self.stores[name].type:
                message = f"the store '{name}' is never nil, since its type does not allow that"
                self.document.warn(node.span, "type", message, "add `| nil` to its type")
                self.in_doubt = True
            variable = Var(f"~{name}" if self._is_initial(node) else name)
            return Typed(variable, self.stores[name].type)
        known = (self.inputs | self.outputs | self.locals).get(name)
        if not known or node.form != "name":
            return None
        unset = {"pre": self.outputs | self.locals, "guard": self.outputs}.get(self.part, {})
        if name in unset:
            message = f"'{name}' has no value before the process runs"
            hint = "a guard or pre-condition is about inputs and stores"
            raise self.document.error(node.span, "type", message, hint)
        return Typed(Var(name), known.type)

    def _adopt(self, node: SoflNode) -> None:
        """Take in a store that `ext` does not list, or a name that has its type from outside."""
        name = node.value
        if self.scope.find("stores", name):
            equations = _equations(*(line.defines for line in self._routine.fsf_lines))
            equated = {equation.parts[0].value for equation in equations}
            assigned = name in self._with_tilde | self._missing_tilde | equated
            written = assigned or (self._routine.name == "Init" and self.part != "pre")
            self._add_store(Declaration(name, node.span, None), written)
            self.in_doubt |= not written and id(node) in self._targets
            mode = "wr" if written else "rd"
            message = f"{self._routine.name} does not list '{name}' after ext; it is read as {mode}"
            self.document.depart(node.span, message)
        elif name in self._given:
            self._add(node, Variable(name, self._given[name]))

    def _is_initial(self, node: SoflNode) -> bool:
        name = node.value
        if name not in self.written:
            return False
        if node.form == "initial" or self.part == "pre":
            return True
        if self.part == "guard" or (name in self._missing_tilde and id(node) not in self._targets):
            message = f"'{name}' is read as '~{name}' in {self._routine.name}"
            self.document.depart(node.span, message)
            return True
        return False

    def _add(self, node: SoflNode, variable: Variable) -> Typed:
        assigned = self.part == "defines" and id(node) in self._targets
        (self.outputs if assigned else self.inputs)[variable.name] = variable
        self.plain_types[variable.name] = variable.type
        return Typed(Var(variable.name), variable.type)

    def undeclared(self, node: SoflNode, declared: Type) -> Typed:
        typed = self._add(node, Variable(node.value, declared, inferred=True))
        role = "an output" if node.value in self.outputs else "an input"
        if self._routine.name:
            message = f"'{node.value}' is not declared, and is read as {role} of type {declared}"
            self.document.warn(node.span, "departure", message, "declare it")
        return typed

    def restrict(self, value: Typed, needed: Type) -> Typed:
        """The value, with an undeclared number in it made an integer if `needed` is integral."""
        if not is_integral(needed):
            return value
        match value.expr:
            case Apply("+" | "-", (part, Const(int())) | (Const(int()), part)):
                return value._replace(type=self.restrict(Typed(part, value.type), INT).type)
            case Var(name):
                for group in (self.inputs, self.outputs, self.locals):
                    if name in group and group[name].prefers_whole:
                        group[name] = replace(group[name], type=needed)
                        self.plain_types[name] = needed
                        return value._replace(type=needed)
        return value

    def informal(
        self, node: SoflNode, text: str, declared: Type, arguments: Sequence[Expr]
    ) -> Typed:
        if any(map(unbound_in, arguments)):
            message = f"`{text}` is not specified, and is called on a bound variable"
            raise self.document.error(node.span, "unsupported", message, "define the function")
        if node.form == "prose":
            defining = self.part == "post" and self._is_defining(node)
            about_results = defining or self.part == "defines"
        else:
            about_results = not {*self.results, *self.locals}.isdisjoint(names_in(*arguments))
        into, other = (self.locals, self.inputs) if about_results else (self.inputs, self.locals)
        while text in other:
            text += "'"
        if text not in into and self._routine.name:
            to_arrange = "is an input that the tester has to arrange"
            fate = "is not checked" if about_results else to_arrange
            self.document.warn(node.span, "informal", f"`{text}` is not formal, and {fate}")
        self.plain_types.setdefault(text, declared)
        declared = into.setdefault(text, Variable(text, declared, inferred=True)).type
        if arguments and into is self.inputs:
            self.calls[text] = Variable(text.partition("(")[0], declared), arguments
        return Typed(Var(text), declared)

    def _is_defining(self, words: SoflNode) -> bool:
        """Whether prose in a post-condition names a result, or follows what does."""
        earlier = (parts[: parts.index(words)] for parts in self._conjunctions() if words in parts)
        before = {name for parts in earlier for part in parts for name in part.names()}
        alone = self._post_conditions[0] is words
        return alone or not self.results.isdisjoint({*before, *re.findall(r"\w+", words.value)})
