"""Type-checks quantifiers, comprehensions and choices, giving each variable a finite domain."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from casewright.core import expressions as exp
from casewright.core.types import MapOf, SeqOf, SetOf, Type, unnamed
from casewright.sources.sofl.semantics import signatures
from casewright.sources.sofl.semantics.applications import is_of_type
from casewright.sources.sofl.semantics.checker import SoflChecker
from casewright.sources.sofl.semantics.finite_domains import confine_binders, negated
from casewright.sources.sofl.semantics.signatures import SEQ, SET, element, fitting_part
from casewright.sources.sofl.semantics.type_invariants import as_ancestor, type_invariant
from casewright.sources.sofl.semantics.type_lattice import ANY, BOOL, INT, REAL, Typed, is_integral
from casewright.sources.sofl.syntax.tree import SoflNode


def _names_type(checker: SoflChecker, node: SoflNode) -> bool:
    return not (node.form == "name" and checker.knows(node.value)) and checker.scope.is_type(node)


def _declare(
    checker: SoflChecker, nodes: Sequence[SoflNode]
) -> tuple[SoflChecker, list[exp.Binder], exp.Expr]:
    """The checker for the body, the binders, and what the invariants of their types ask."""
    binders, invariants = [], []
    for node in nodes:
        name, domain = node.value, node.parts[0]
        outer = {used for typed in checker.names.values() for used in exp.unbound_in(typed.expr)}
        while checker.knows(name) or name in outer:
            name += "'"
        if _names_type(checker, domain):
            declared = checker.scope.type(domain)
            binders.append(exp.Binder(name, type=declared))
            invariants.append(type_invariant(exp.Bound(name), declared, checker.scope))
        else:
            expr, collection = _check_domain(checker, domain)
            declared = element(collection)
            binders.append(exp.Binder(name, expr))
        # The second entry keeps the name taken, even if an inner `let` hides the first.
        variable = Typed(exp.Bound(name), declared)
        checker = checker.with_name(node.value, variable).with_name(f" {name}", variable)
    return checker, binders, exp.conjunction(*invariants)


def _check_domain(checker: SoflChecker, node: SoflNode) -> Typed:
    typed = checker.value(node, SET)
    if fitting_part(typed.type, SEQ) and not fitting_part(typed.type, SET):
        checker.depart(node, "a sequence as a domain is read as its elems")
        expr, sequence = checker.operand(node, SEQ)
        return Typed(exp.Apply("elems", (expr,)), SetOf(element(sequence)))
    return checker.operand(node, SET, "inset")


def _finite(
    checker: SoflChecker, node: SoflNode, binders: Sequence[exp.Binder], fact: exp.Expr
) -> tuple[exp.Binder, ...]:
    """The binders, each with a finite domain. Raises `InputError` if `fact` does not give one."""
    finite, loose = confine_binders(binders, fact)
    for binder in loose:
        message = f"'{binder.name}' runs over all of {binder.type}, and nothing confines it"
        hint = "give it a set as its domain, or bounds on both sides"
        raise checker.error(node, "unsupported", message, hint)
    return (*finite,)


def check_binding(checker: SoflChecker, node: SoflNode, want: Type | None) -> Typed:
    """The typed expression for a quantifier, a comprehension or `let x: D | P`."""
    if node.form == "comprehension":
        return _check_comprehension(checker, node)
    if node.form == "choose":
        test, body, binder = node.parts
        variable = SoflNode("name", (), binder.value, binder.span)
        candidates = replace(node, parts=(test, variable, binder), value="set")
        among = _check_comprehension(checker, candidates)
        chosen = Typed(exp.Apply("get", (among.expr,)), element(among.type))
        return checker.with_name(binder.value, chosen).branch(body, want)
    kind: Any = node.form
    inner, binders, invariants = _declare(checker, node.parts[1:])
    body_expr = inner.predicate(node.parts[0])
    if kind == "forall":
        condition = (
            body_expr if invariants == exp.TRUE else exp.Gate("implies", (invariants, body_expr))
        )
    else:
        condition = exp.conjunction(invariants, body_expr)
    finite = _finite(checker, node, binders, negated(condition) if kind == "forall" else condition)
    return Typed(exp.Binding(kind, finite, condition), BOOL)


def _implicit_binders(checker: SoflChecker, node: SoflNode) -> list[SoflNode]:
    """Binders for the undeclared names of `e` in `{e | P}`: by `x inset D`, or as numbers."""
    condition, result = node.parts
    callees = {part.parts[0].value for part in result.walk() if part.form == "apply"}
    facts = condition.parts if condition.form == "and" else (condition,)
    memberships = (fact.parts for fact in reversed(facts) if fact.form == "inset")
    domains = {parts[0].value: parts[1] for parts in memberships if parts[0].form == "name"}
    spans = {part.value: part.span for part in result.walk() if part.form == "name"}
    binders = []
    for name, span in spans.items():
        if name not in callees and not checker.knows(name):
            numbers = SoflNode("name", (), _number_type(checker, condition, name), span)
            binders.append(SoflNode("binder", (domains.get(name, numbers),), name, span))
    return binders


def _number_type(checker: SoflChecker, condition: SoflNode, name: str) -> str:
    """The name of the variable's type: `int`, unless the condition takes its value from reals."""
    facts = [(fact, *fact.parts) for fact in condition.walk() if fact.form in ("inset", "=")]
    mirrored = [(fact, right, left) for fact, left, right in facts if fact.form == "="]
    for fact, left, right in facts + mirrored:
        if left.form == "name" and left.value == name and all(map(checker.knows, right.names())):
            source = checker.value(right).type
            if fact.form == "inset" and isinstance(unnamed(source), SetOf):
                source = element(source)
            if fitting_part(source, REAL) and not is_integral(source) and source != ANY:
                return "real"
    return "int"


def _comprehension_parts(
    checker: SoflChecker, node: SoflNode
) -> tuple[SoflChecker, list[exp.Binder], exp.Expr, list[Typed]]:
    """A comprehension's inner checker, binders, condition, and result or key and value."""
    condition, result, *written = node.parts
    inner, binders, invariants = _declare(checker, written or _implicit_binders(checker, node))
    is_map = node.value == "set" and result.form == "maplet"
    results = [*map(inner.value, result.parts if is_map else [result])]
    return inner, binders, exp.conjunction(invariants, inner.predicate(condition)), results


def _check_comprehension(checker: SoflChecker, node: SoflNode) -> Typed:
    inner, binders, condition, results = _comprehension_parts(checker, node)
    exprs, types = zip(*results, strict=True)
    finite = _finite(checker, node, binders, condition)
    if node.value == "set":
        kind: Any = "map" if types[1:] else "set"
        collection = MapOf(*types) if types[1:] else SetOf(*types)
        return Typed(exp.Binding(kind, finite, condition, exprs), collection)
    variables = [inner.names[f" {binder.name}"] for binder in finite]
    if len(variables) != 1 or not signatures.always_fits(variables[0].type, REAL):
        message = "a sequence needs one variable, a number, to put its elements in order"
        raise checker.error(node, "type", message, "write [s(i) | i: inds(s) & P]")
    return Typed(exp.Binding("seq", finite, condition, exprs), SeqOf(*types))


def check_membership(checker: SoflChecker, node: SoflNode) -> Typed:
    """The typed `inset` or `notin`. Ranges, types and infinite sets are not listed for it."""
    left, right = node.parts
    if checker.is_unknown(left) and not _names_type(checker, right):
        item = checker.value(left, element(checker.operand(right, SET, "inset").type))
    else:
        item = checker.value(left, INT if checker.is_unknown(left) else None)
    test: exp.Expr | None = None
    if _names_type(checker, right):
        test = is_of_type(checker, item, checker.scope.type(right)).expr
    elif right.form == "set range":
        checker.require_comparable(node, item.type, INT)
        ends = (checker.operand(part, INT).expr for part in right.parts)
        test = exp.Apply("between", (item.expr, *ends))
    elif right.form == "comprehension" and right.value == "set":
        _, binders, condition, results = _comprehension_parts(checker, right)
        if confine_binders(binders, condition)[1] and len(results) == 1:
            fact = exp.conjunction(exp.Compare("=", results[0].expr, item.expr), condition)
            test = exp.Binding("exists", _finite(checker, right, binders, fact), fact)
    if test:
        return Typed(test if node.form == "inset" else exp.Not(test), BOOL)
    among = checker.operand(right, SET, "inset", SetOf(item.type))
    item = as_ancestor(item, element(among.type))
    for member in right.parts if right.form == "set" else ():
        checker.matching(member, item.type)
    return checker.combined(node, node.form, signatures.OPERATORS[node.form], [item, among])
