"""The variables of a process, with the departures that authors make in naming them."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Literal

from casewright.core.expressions import Apply, Const, Expr, Var, names_in, unbound_in
from casewright.core.types import Type, Variable
from casewright.core.values import Mark
from casewright.sources.sofl.meaning.lattice import INT, Typed, comparable, is_integral, or_nil
from casewright.sources.sofl.meaning.scopes import Scope
from casewright.sources.sofl.meaning.surroundings import Surroundings
from casewright.sources.sofl.syntax.tree import Declaration, Node, Routine

Part = Literal["pre", "guard", "post", "defines"]
"""Of a process. A `post` has both guards and definitions in it."""


def _equations(*nodes: Node) -> Iterator[Node]:
    every = (part for node in nodes for part in node.walk())
    return (part for part in every if part.form == "=" and part.parts[0].form == "name")


class Variables(Surroundings):
    def __init__(self, scope: Scope, routine: Routine, given: Mapping[str, Type]) -> None:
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
        """As declared, before any of them could be nil."""
        self.calls: dict[str, tuple[Variable, Sequence[Expr]]] = {}
        """For each input that stands for a call: the function with its type, and the arguments."""
        self.in_doubt = False
        """Whether the author may have meant a store in another way than it was read."""
        self._after = [
            *filter(None, [routine.post]),
            *(clause.defines for clause in routine.clauses),
        ]
        self._targets = {id(equation.parts[0]) for equation in _equations(*self._after)}
        everything = [*self._after, *(clause.guard for clause in routine.clauses if clause.guard)]
        self._tilded = {name for condition in everything for name in condition.names("initial")}
        # In `x = x + 1`, with no `~x` anywhere, the tilde has been forgotten.
        self._untilded = {
            name
            for equation in _equations(*self._after)
            if (name := equation.parts[0].value) in equation.parts[1].names() - self._tilded
        }
        self._targets |= {*map(id, self._after_assignment())}
        self._nil_tested = {
            id(part)
            for node in (*everything, *filter(None, [routine.pre]))
            for test in node.walk()
            if test.form in ("=", "<>") and any(part.value is Mark.NIL for part in test.parts)
            for part in test.parts
        }
        speaks_of_nil = any(
            part.value is Mark.NIL or part.value == "bound"
            for node in self._after
            for part in node.walk()
        )
        self._declare(routine.inputs, self.inputs, len(routine.inputs) > 1)
        self._declare(routine.outputs, self.outputs, len(routine.outputs) > 1 or speaks_of_nil)
        self._declare([routine.locals], self.locals, False)
        for access in routine.accesses:
            self._list(access.store, access.written)

    def _after_assignment(self) -> Iterator[Node]:
        """In `x = x + 1 and y = x`, the last `x` is the final one."""
        for gate in (inner for node in self._after for inner in node.walk() if inner.form == "and"):
            assigned: set[str] = set()
            for part in gate.parts:
                yield from (
                    use for use in part.walk() if use.form == "name" and use.value in assigned
                )
                assigned |= {
                    equation.parts[0].value for equation in _equations(part) if equation is part
                } & self._untilded

    def _declare(
        self, ports: Sequence[Sequence[Declaration]], into: dict[str, Variable], optional: bool
    ) -> None:
        for variable in (item for port in ports for item in port):
            assert variable.body
            self._require_new(variable)
            declared = self.plain_types[variable.name] = self.scope.type(variable.body)
            into[variable.name] = Variable(
                variable.name, or_nil(declared) if optional else declared
            )

    def _require_new(self, declaration: Declaration) -> None:
        if declaration.name in self.declared:
            message = f"{self._routine.name} has two variables named '{declaration.name}'"
            raise self.document.error(declaration.span, "duplicate", message, "rename one")

    def _list(self, store: Declaration, written: bool) -> None:
        name, stated = store.name, self.scope.type(store.body) if store.body else None
        if name not in self.stores:
            self._require_new(store)
        if (declared := self.scope.store_type(name)) is None:
            message = f"the store '{name}' is not declared in a var section"
            if not stated:
                raise self.document.error(store.span, "unknown-name", message, "declare it there")
            self.document.depart(store.span, message)
        elif stated and not comparable(stated, declared):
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

    def variable(self, node: Node) -> Typed | None:
        name = node.value
        if name not in self.declared and not self.scope.find("constants", name):
            self._adopt(node)
        if name in self.stores:
            if name in self._tilded - self.written and id(node) in self._targets:
                message = f"{self._routine.name} only reads '{name}', so this is a test of it"
                self.document.warn(node.span, "departure", message, f"write ext wr {name}")
            if id(node) in self._nil_tested and Mark.NIL not in self.stores[name].type:
                message = f"the store '{name}' is never nil, since its type does not allow that"
                self.document.warn(node.span, "type", message, "add `| nil` to its type")
                self.in_doubt = True
            return Typed(
                Var(f"~{name}" if self._is_initial(node) else name), self.stores[name].type
            )
        if (
            not (found := (self.inputs | self.outputs | self.locals).get(name))
            or node.form != "name"
        ):
            return None
        if (name in self.outputs and self.part in ("pre", "guard")) or (
            name in self.locals and self.part == "pre"
        ):
            message = f"'{name}' has no value before the process runs"
            raise self.document.error(
                node.span, "type", message, "a guard or pre-condition is about inputs and stores"
            )
        return Typed(Var(name), found.type)

    def _adopt(self, node: Node) -> None:
        """Take in a store that `ext` does not list, or a name that has its type from outside."""
        name = node.value
        if self.scope.find("stores", name):
            in_clauses = _equations(*(clause.defines for clause in self._routine.clauses))
            assigned = name in {
                *self._tilded,
                *self._untilded,
                *(equation.parts[0].value for equation in in_clauses),
            }
            written = assigned or (self._routine.name == "Init" and self.part != "pre")
            self._list(Declaration(name, node.span, None), written)
            self.in_doubt |= not written and id(node) in self._targets
            mode = "wr" if written else "rd"
            message = f"{self._routine.name} does not list '{name}' after ext; it is read as {mode}"
            self.document.depart(node.span, message)
        elif name in self._given:
            self._add(node, Variable(name, self._given[name]))

    def _is_initial(self, node: Node) -> bool:
        name = node.value
        if name not in self.written:
            return False
        if node.form == "initial" or self.part == "pre":
            return True
        if self.part == "guard" or (name in self._untilded and id(node) not in self._targets):
            self.document.depart(
                node.span, f"'{name}' is read as '~{name}' in {self._routine.name}"
            )
            return True
        return False

    def _add(self, node: Node, variable: Variable) -> Typed:
        assigned = self.part == "defines" and id(node) in self._targets
        (self.outputs if assigned else self.inputs)[variable.name] = variable
        self.plain_types[variable.name] = variable.type
        return Typed(Var(variable.name), variable.type)

    def undeclared(self, node: Node, declared: Type) -> Typed:
        typed = self._add(node, Variable(node.value, declared, inferred=True))
        role = "an output" if node.value in self.outputs else "an input"
        if self._routine.name:
            message = f"'{node.value}' is not declared, and is read as {role} of type {declared}"
            self.document.warn(node.span, "departure", message, "declare it")
        return typed

    def restrict(self, value: Typed, needed: Type) -> Typed:
        """Only an operator that is undefined on fractions shows that a number is whole."""
        if not is_integral(needed):
            return value
        match value.expr:
            case Apply("+" | "-", (part, Const(int())) | (Const(int()), part)):
                return value._replace(type=self.restrict(Typed(part, value.type), INT).type)
            case Var(name):
                for own in (self.inputs, self.outputs, self.locals):
                    if name in own and own[name].prefers_whole:
                        own[name], self.plain_types[name] = replace(own[name], type=needed), needed
                        return value._replace(type=needed)
        return value

    def informal(self, node: Node, text: str, declared: Type, arguments: Sequence[Expr]) -> Typed:
        if any(map(unbound_in, arguments)):
            message = f"`{text}` is not specified, and is called on a bound variable"
            raise self.document.error(node.span, "unsupported", message, "define the function")
        if node.form == "prose":
            about_results = self.part == "defines" or (self.part == "post" and self._defines(node))
        else:
            about_results = not {*self.results, *self.locals}.isdisjoint(names_in(*arguments))
        into, other = (self.locals, self.inputs) if about_results else (self.inputs, self.locals)
        while text in other:
            text += "'"
        if text not in into and self._routine.name:
            fate = (
                "is not checked" if about_results else "is an input that the tester has to arrange"
            )
            self.document.warn(node.span, "informal", f"`{text}` is not formal, and {fate}")
        self.plain_types.setdefault(text, declared)
        declared = into.setdefault(text, Variable(text, declared, inferred=True)).type
        if arguments and into is self.inputs:
            self.calls[text] = Variable(text.partition("(")[0], declared), arguments
        return Typed(Var(text), declared)

    def _defines(self, words: Node) -> bool:
        """Whether prose in a post-condition names a result, or follows what does."""
        gates = (
            gate.parts
            for node in self._after
            for gate in node.walk()
            if gate.form == "and" and words in gate.parts
        )
        before = {
            name for parts in gates for part in parts[: parts.index(words)] for name in part.names()
        }
        alone = self._after[0] is words
        return alone or not self.results.isdisjoint({*before, *re.findall(r"\w+", words.value)})
