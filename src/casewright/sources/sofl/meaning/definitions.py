"""Constants and functions."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from casewright.core.domains import normal
from casewright.core.evaluate import evaluate
from casewright.core.expressions import (
    TRUE,
    UNDEFINED,
    Binder,
    Binding,
    Bound,
    Conditional,
    Const,
    Definition,
    Expr,
    Not,
    Operation,
    conjunction,
    disjunction,
)
from casewright.core.operators import Undefined, Unevaluable
from casewright.sources.sofl.finite_domains import confined
from casewright.sources.sofl.meaning.lattice import Typed
from casewright.sources.sofl.meaning.narrowing import narrowing
from casewright.sources.sofl.meaning.scopes import Scope
from casewright.sources.sofl.meaning.surroundings import Informal, Surroundings
from casewright.sources.sofl.syntax.tree import Declaration, Node, Routine

if TYPE_CHECKING:
    from casewright.sources.sofl.meaning.expressions import Checker


class Function(NamedTuple):
    definition: Definition
    specified: bool
    """If not, each call stands for an unknown value."""


def _checker(scope: Scope) -> Checker:
    from casewright.sources.sofl.meaning.expressions import (
        Checker,  # Expressions use definitions in turn.
    )

    return Checker(scope, Surroundings(scope))


def constant(scope: Scope, name: Node) -> Typed | None:
    if not (found := scope.find("constants", name)):
        return None
    return read_constant(*found)


def read_constant(scope: Scope, declaration: Declaration) -> Typed:
    def read() -> Typed:
        assert declaration.body
        wanted = scope.type(declaration.base) if declaration.base else None
        try:
            expr, declared = _checker(scope).whole(declaration.body, wanted)
            value = evaluate(expr, {})
            if not wanted or value in wanted:
                declared = wanted or declared
                return Typed(Const(normal(value, declared), name=declaration.name), declared)
            why = f"it is outside {wanted}"
        except Informal as informal:
            why = f"`{scope.document.quote(informal.node.span)}` is not declared or not formal"
        except (Undefined, Unevaluable) as error:
            why = str(error) or "an operator in it is undefined"
        message = f"the constant '{declaration.name}' has no value: {why}"
        raise scope.document.error(declaration.span, "type", message, "give it a plain value")

    return scope.once(declaration, read)


def read_function(scope: Scope, routine: Routine) -> Function:
    def read() -> Function:
        assert routine.result
        parameters = {
            parameter.name: scope.type(parameter.body)
            for port in routine.inputs
            for parameter in port
            if parameter.body
        }
        definition = Definition(routine.name, parameters, scope.type(routine.result))
        definition.body = UNDEFINED
        meanings = scope.specification.meanings
        earlier = {*meanings}
        meanings[id(routine)] = Function(definition, True)  # For its own calls.
        try:
            if (body := _body(scope, routine, definition)) not in (None, UNDEFINED):
                definition.body = body
                return Function(definition, True)
            why = (
                "it has no body"
                if routine.body or not (routine.post or routine.clauses)
                else ("its post-condition does not confine its result")
            )
        except Informal as informal:
            why = f"`{scope.document.quote(informal.node.span)}` is not declared or not formal"
        for other in [key for key in meanings if key not in earlier]:
            del meanings[other]
        message = f"each call of {routine.name} stands for an unknown value, because {why}"
        scope.document.warn(routine.span, "informal", message, "define it with ==")
        return Function(definition, False)

    return scope.once(routine, read)


def _body(scope: Scope, routine: Routine, definition: Definition) -> Expr | None:
    checker = _checker(scope)
    for name, declared in definition.parameters.items():
        checker = checker.having(name, Typed(Bound(name), declared))
    pre = checker.whole(routine.pre).expr if routine.pre else TRUE
    body: Expr | None = None
    if routine.body:
        body, declared = checker.whole(routine.body, definition.result)
        checker.require_comparable(routine.body, declared, definition.result)
    elif routine.post or routine.clauses:
        body = _implicit(checker, routine, definition)
    return body if body in (None, UNDEFINED) or pre == TRUE else Conditional(pre, body, UNDEFINED)


def _implicit(checker: Checker, routine: Routine, definition: Definition) -> Expr | None:
    """The least result that the post-condition allows."""
    result = Bound(routine.name)
    checker = checker.having(routine.name, Typed(result, definition.result))
    guards = [checker.whole(clause.guard).expr for clause in routine.clauses if clause.guard]
    ways = [checker.whole(routine.post).expr] if routine.post else []
    for guard, clause in zip([*guards, Not(disjunction(*guards))], routine.clauses, strict=False):
        ways.append(conjunction(guard, checker.whole(clause.defines).expr))
    post = conjunction(disjunction(*ways), narrowing(result, definition.result, checker.scope))
    binders, loose = confined([Binder(routine.name, type=definition.result)], post)
    return None if loose else Operation("get", (Binding("set", (*binders,), post, (result,)),))
