"""Type-checks a module's invariants, and sorts them into those of types and those of the state."""

import contextlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from casewright.core.expressions import TRUE, Bound, Definition, Expr, conjuncts
from casewright.sources.sofl.semantics.environments import InvariantEnvironment, NotFormal
from casewright.sources.sofl.semantics.expressions import SoflExpressionChecker
from casewright.sources.sofl.semantics.scopes import BrokenDeclaration, ModuleScope
from casewright.sources.sofl.semantics.type_lattice import BOOL, Typed
from casewright.sources.sofl.syntax.tree import Declaration, SoflNode


@dataclass(slots=True)
class StateInvariants:
    """The conjuncts of a module's state invariants, and what could not be read of them."""

    facts: list[Expr] = field(default_factory=list)
    broken_stores: set[str] = field(default_factory=set)
    """The stores that an invariant with an error may be about."""
    informal: bool = False


def _type_invariant_binder(scope: ModuleScope, body: SoflNode | None) -> SoflNode | None:
    """The binder, if this is `forall[x: T] | P` for a named type and `P` is about no store."""
    if not body or body.form != "forall" or len(body.parts) != 2:
        return None
    binder, about = body.parts[1], body.names() - {body.parts[1].value}
    is_named = scope.find("types", binder.parts[0])
    return binder if is_named and about.isdisjoint(scope.names("stores")) else None


def read_invariants(scopes: Sequence[ModuleScope]) -> dict[ModuleScope, StateInvariants]:
    """The state invariants of each module. Those of types are entered in the specification."""
    states = {scope: StateInvariants() for scope in scopes}
    for scope in scopes:
        _declare_type_invariants(scope)
    for of_types in (True, False):  # State invariants can rest on those of any module's types.
        for scope in scopes:
            for invariant in scope.module.invariants:
                binder = _type_invariant_binder(scope, invariant.body)
                if of_types == bool(binder or not invariant.body):
                    _read_invariant(scope, invariant, binder, states[scope])
    for scope, state in states.items():
        for item in (*scope.module.constants, *scope.module.types, *scope.module.stores):
            if not item.body:  # It may be an invariant under a misspelt heading.
                state.broken_stores.update(re.findall(r"\w+", scope.document.quote(item.span))[1:])
    return states


def _declare_type_invariants(scope: ModuleScope) -> None:
    """Declare each type invariant before any is read, since one can mention another's type."""
    for invariant in scope.module.invariants:
        with contextlib.suppress(BrokenDeclaration):
            if binder := _type_invariant_binder(scope, invariant.body):
                declared = scope.type(binder.parts[0])
                definition = Definition(f"is_{declared}", {binder.value: declared}, BOOL)
                definition.body = TRUE
                named = binder.parts[0]
                is_own = named.form == "name" and named.value in scope.own["types"]
                invariants = scope.specification.type_invariants.setdefault(declared, [])
                invariants.append((definition, None if is_own else scope))
                scope.specification.meanings[id(invariant)] = definition


def _read_invariant(
    scope: ModuleScope, invariant: Declaration, binder: SoflNode | None, state: StateInvariants
) -> None:
    checker, body = SoflExpressionChecker(scope, InvariantEnvironment(scope)), invariant.body

    def read(body: SoflNode) -> None:
        try:
            if binder:
                variable = Typed(Bound(binder.value), scope.type(binder.parts[0]))
                predicate = checker.with_name(binder.value, variable).top_level(body.parts[0]).expr
                scope.specification.meanings[id(invariant)].body = predicate
            else:
                state.facts += conjuncts(checker.top_level(body).expr)
        except NotFormal as informal:
            message = "this invariant is not formal, and is neither assumed nor checked"
            scope.document.warn(informal.node.span, "informal", message, "write it as a formula")
            state.informal = True

    with contextlib.suppress(BrokenDeclaration):
        if body:
            return scope.guarded("the invariant", invariant.span, lambda: read(body))
    words = re.findall(r"\w+", scope.document.quote(invariant.span))
    if words[:1] == ["forall"] and words[2:] and words[2] in scope.names("types"):
        scope.specification.broken_types.add(words[2])
    state.broken_stores.update(words)
    return None
