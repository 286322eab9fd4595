"""Resolves the definitions of constants and functions, each when it is first used."""

from typing import NamedTuple

from casewright.core import expressions as exp
from casewright.core.domains import normalised
from casewright.core.evaluate import evaluate
from casewright.core.operators import Undefined, Unevaluable
from casewright.sources.sofl.semantics.checker import SoflChecker
from casewright.sources.sofl.semantics.environments import NotFormal
from casewright.sources.sofl.semantics.finite_domains import confine_binders
from casewright.sources.sofl.semantics.type_invariants import type_invariant
from casewright.sources.sofl.semantics.type_lattice import Typed
from casewright.sources.sofl.syntax.tree import Declaration, Routine, SoflNode


class ResolvedFunction(NamedTuple):
    definition: exp.Definition
    specified: bool
    """Whether it has a formal definition. If not, each call stands for an unknown value."""


def find_constant(checker: SoflChecker, name: SoflNode) -> Typed | None:
    """The value of the constant that `name` refers to, or None if there is no such constant."""
    if not (found := checker.scope.find("constants", name)):
        return None
    owner, declaration = found
    return resolve_constant(checker.in_module(owner), declaration)


def resolve_constant(checker: SoflChecker, declaration: Declaration) -> Typed:
    """The value of a constant. `checker` is for the top level of the module that declares it."""
    scope = checker.scope

    def read() -> Typed:
        assert declaration.body
        wanted = scope.type(declaration.base) if declaration.base else None
        try:
            expr, declared = checker.top_level(declaration.body, wanted)
            value = evaluate(expr, {})
            if not wanted or value in wanted:
                declared = wanted or declared
                constant = exp.Const(normalised(value, declared), name=declaration.name)
                return Typed(constant, declared)
            why = f"it is outside {wanted}"
        except NotFormal as informal:
            why = f"`{scope.document.quote(informal.node.span)}` is not declared or not formal"
        except (Undefined, Unevaluable) as error:
            why = str(error) or "an operator in it is undefined"
        message = f"the constant '{declaration.name}' has no value: {why}"
        raise scope.document.error(declaration.span, "type", message, "give it a plain value")

    return scope.resolve(declaration, read)


def resolve_function(checker: SoflChecker, routine: Routine) -> ResolvedFunction:
    """The definition of a function. `checker` is for the top level of its module."""
    scope = checker.scope

    def read() -> ResolvedFunction:
        assert routine.result
        parameters = {p.name: scope.type(p.body) for port in routine.inputs for p in port if p.body}
        definition = exp.Definition(routine.name, parameters, scope.type(routine.result))
        definition.body = exp.UNDEFINED
        meanings = scope.specification.meanings
        earlier = {*meanings}
        meanings[id(routine)] = ResolvedFunction(definition, True)  # For its own calls.
        try:
            if (body := _body(checker, routine, definition)) not in (None, exp.UNDEFINED):
                definition.body = body
                return ResolvedFunction(definition, True)
            implicit = not routine.body and (routine.post or routine.fsf_lines)
            why = "its post-condition does not confine its result" if implicit else "it has no body"
        except NotFormal as informal:
            why = f"`{scope.document.quote(informal.node.span)}` is not declared or not formal"
        scope.specification.forget_all_but(earlier)
        message = f"each call of {routine.name} stands for an unknown value, because {why}"
        scope.document.warn(routine.span, "informal", message, "define it with ==")
        return ResolvedFunction(definition, False)

    return scope.resolve(routine, read)


def _body(checker: SoflChecker, routine: Routine, definition: exp.Definition) -> exp.Expr | None:
    """The body of a function, undefined outside its pre-condition; None if it has none."""
    for name, declared in definition.parameters.items():
        checker = checker.with_name(name, Typed(exp.Bound(name), declared))
    pre = checker.top_level(routine.pre).expr if routine.pre else exp.TRUE
    body: exp.Expr | None = None
    if routine.body:
        body, declared = checker.top_level(routine.body, definition.result)
        checker.require_comparable(routine.body, declared, definition.result)
    elif routine.post or routine.fsf_lines:
        body = _least_result(checker, routine, definition)
    if body is None or body == exp.UNDEFINED or pre == exp.TRUE:
        return body
    return exp.Conditional(pre, body, exp.UNDEFINED)


def _least_result(
    checker: SoflChecker, routine: Routine, definition: exp.Definition
) -> exp.Expr | None:
    """The least result that the post-condition allows."""
    result = exp.Bound(routine.name)
    checker = checker.with_name(routine.name, Typed(result, definition.result))
    guards = [checker.top_level(line.guard).expr for line in routine.fsf_lines if line.guard]
    ways = [checker.top_level(routine.post).expr] if routine.post else []
    otherwise = exp.Not(exp.disjunction(*guards))
    for guard, line in zip([*guards, otherwise], routine.fsf_lines, strict=False):
        ways.append(exp.conjunction(guard, checker.top_level(line.defines).expr))
    invariant = type_invariant(result, definition.result, checker.scope)
    post = exp.conjunction(exp.disjunction(*ways), invariant)
    binders, loose = confine_binders([exp.Binder(routine.name, type=definition.result)], post)
    return None if loose else exp.Apply("get", (exp.Binding("set", (*binders,), post, (result,)),))
