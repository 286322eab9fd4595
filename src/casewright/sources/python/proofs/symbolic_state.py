"""What is known at a place in a function: the facts on the way there, and its locals."""

import ast
import copy
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache

from casewright.sources.python.bindings import bound_in
from casewright.sources.python.proofs.constraints import Fact
from casewright.sources.python.proofs.symbolic_values import Symbol

_LONGEST = 160
_MUTABLE = (ast.List, ast.Dict, ast.Set, ast.ListComp, ast.DictComp, ast.SetComp, ast.GeneratorExp)

Source = Callable[[], ast.expr | None]
"""Gives a local's value in terms of the inputs, or None where its own name says it better."""


@dataclass(frozen=True, slots=True)
class Local:
    symbol: Symbol = field(default_factory=Symbol)
    source: Source = lambda: None


@dataclass(frozen=True, slots=True)
class State:
    facts: tuple[Fact, ...]
    locals: Mapping[str, Local]

    def given(self, *facts: Fact) -> "State":
        return State((*self.facts, *facts), self.locals)

    def setting(self, changes: Mapping[str, Local]) -> "State":
        return State(self.facts, {**self.locals, **changes})

    def forgetting(self, nodes: Iterable[ast.AST]) -> "State":
        """After any part of this code may have run, any number of times."""
        return self.setting({name: Local() for name in bound_in(*nodes)})

    def rewritten(self, node: ast.expr) -> ast.expr:
        """With each local replaced by what it was computed from."""
        known, own = self.locals, set(bound_in(node))

        class Replacing(ast.NodeTransformer):
            def visit_Name(self, name: ast.Name) -> ast.expr:
                return (name.id in known and name.id not in own and known[name.id].source()) or name

        return Replacing().visit(copy.deepcopy(node))  # type: ignore[no-any-return]


def source_of(make: Callable[[], ast.expr]) -> Source:
    @cache
    def source() -> ast.expr | None:
        node = make()
        return None if isinstance(node, _MUTABLE) or len(ast.unparse(node)) > _LONGEST else node

    return source
