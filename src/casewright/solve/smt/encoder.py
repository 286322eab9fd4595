"""Encodes expressions in a universe, with the meaning that `core.evaluate` gives them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import NamedTuple, TypeVar, assert_never

from casewright.core import types
from casewright.core.definedness import may_fail
from casewright.core.domains import every_value
from casewright.core.expressions import (
    Apply,
    Binder,
    Binding,
    Bound,
    Call,
    Compare,
    Conditional,
    Const,
    Defined,
    Definition,
    Expr,
    Gate,
    Member,
    Not,
    Relation,
    Var,
    children,
    unbound_in,
)
from casewright.core.values import SetValue
from casewright.solve.smt.operations import Operations, Partial
from casewright.solve.smt.shapes import VOID, Family, Many, Shape, number, pair, truth
from casewright.solve.smt.terms import Node, Term
from casewright.solve.smt.universe import Universe, Unsupported

T = TypeVar("T")


class Verdict(NamedTuple):
    """Where a predicate is true, and where it is false. Elsewhere it is undefined."""

    true: Term
    false: Term


@dataclass(frozen=True, slots=True)
class _Scope:
    values: Mapping[str, Shape] = field(default_factory=dict)
    context: tuple[Node, ...] = ()
    """The variables of the quantifiers around it."""
    calls: tuple[Definition, ...] = ()


class _Way(NamedTuple):
    """A family of ways to bind some variables, in which a domain is undefined unless `defined`."""

    family: Family
    scope: _Scope
    defined: bool = True


class Encoder:
    def __init__(self, universe: Universe, declared: Mapping[str, types.Type]) -> None:
        self.u, self.t, self._operations = universe, universe.t, Operations(universe)
        self.declared = declared
        self.variables: dict[str, Shape] = {}
        """Those that have been met."""
        self._closed: dict[int, tuple[Expr, bool]] = {}
        self._verdicts: dict[Expr, Verdict] = {}
        self._values: dict[Expr, Partial] = {}

    def variable(self, name: str) -> Shape:
        if name not in self.variables:
            self.variables[name] = self.u.variable(name, self.declared[name])
        return self.variables[name]

    def true(self, expr: Expr) -> Term:
        return self._verdict(expr, _Scope()).true

    def value(self, expr: Expr) -> Partial:
        return self._value(expr, _Scope())

    @contextmanager
    def _where(self, test: Term) -> Iterator[None]:
        outer = self.u.path
        self.u.path = self.t.and_(outer, test)
        try:
            yield
        finally:
            self.u.path = outer

    def _is_closed(self, expr: Expr) -> bool:
        # Keyed by identity, to spare hashing a whole tree; the entry keeps `expr` alive.
        if id(expr) not in self._closed:
            self._closed[id(expr)] = expr, not unbound_in(expr)
        return self._closed[id(expr)][1]

    def _shared(
        self, encode: Callable[[Expr, _Scope], T], known: dict[Expr, T], expr: Expr, scope: _Scope
    ) -> T:
        """An expression with no bound variable is encoded once, unless that rests on the path."""
        if scope.values and not self._is_closed(expr):
            return encode(expr, scope)
        if (result := known.get(expr)) is not None:
            return result
        before = len(self.u.assumed)
        result = encode(expr, _Scope(calls=scope.calls))
        if len(self.u.assumed) == before:
            known[expr] = result
        return result

    def _verdict(self, expr: Expr, scope: _Scope) -> Verdict:
        return self._shared(self._decide, self._verdicts, expr, scope)

    def _value(self, expr: Expr, scope: _Scope) -> Partial:
        return self._shared(self._compute, self._values, expr, scope)

    def _decide(self, expr: Expr, scope: _Scope) -> Verdict:
        t = self.t
        try:
            match expr:
                case Not(operand):
                    return Verdict(*reversed(self._verdict(operand, scope)))
                case Gate():
                    return self._gate(expr, scope)
                case Binding("forall" | "exists"):
                    return self._quantifier(expr, scope)
                case Defined(operand):
                    return Verdict(defined := self._value(operand, scope)[0], t.not_(defined))
            defined, value = self._value(expr, scope)
        except Unsupported:
            return Verdict(*self.u.opaque(scope.context))
        term = self.u.term(value, "truth")
        return Verdict(t.and_(defined, term), t.and_(defined, t.not_(term)))

    def _gate(self, gate: Gate, scope: _Scope) -> Verdict:
        t = self.t
        if gate.kind in ("iff", "xor"):
            a, b = (self._verdict(operand, scope) for operand in gate.operands)
            alike = t.or_(t.and_(a.true, b.true), t.and_(a.false, b.false))
            unlike = t.or_(t.and_(a.true, b.false), t.and_(a.false, b.true))
            return Verdict(alike, unlike) if gate.kind == "iff" else Verdict(unlike, alike)
        # Each is a conjunction, of its operands or of their negations.
        first, *rest = gate.operands
        operands = (
            gate.operands
            if gate.kind == "and"
            else (first if gate.kind == "implies" else Not(first), *map(Not, rest))
        )
        true: Term = True
        false: Term = False
        for each in operands:
            if false is not True:
                with self._where(t.not_(false)):
                    verdict = self._verdict(each, scope)
                true, false = t.and_(true, verdict.true), t.or_(false, verdict.false)
        return Verdict(true, false) if gate.kind == "and" else Verdict(false, true)

    def _ways(self, binders: Sequence[Binder], way: _Way) -> Iterator[_Way]:
        if not binders:
            yield way
            return
        outer, scope, _ = way
        with self._where(outer.guard):
            defined, domain = self._domain(binders[0], scope)
        if defined is not True:
            guard = self.t.and_(outer.guard, self.t.not_(defined))
            yield _Way(outer._replace(guard=guard), scope, defined=False)
        for each in self.u.inside(outer._replace(guard=self.t.and_(outer.guard, defined)), domain):
            values = {**scope.values, binders[0].name: each.element}
            context = tuple(dict.fromkeys(scope.context + each.variables))
            if each.guard is not False:
                yield from self._ways(
                    binders[1:], _Way(each, replace(scope, values=values, context=context))
                )

    def _domain(self, binder: Binder, scope: _Scope) -> tuple[Term, Many]:
        if binder.domain:
            defined, shape = self._value(binder.domain, scope)
            domain = self._operations.as_set(shape)
        elif binder.type and (listed := every_value(binder.type)) is not None:
            return True, self._operations.as_set(self.u.constant(SetValue(listed)))
        elif binder.type and isinstance(numbers := types.unnamed(binder.type), types.Number):
            variable = self.t.variable("Int" if numbers.integral else "Real")
            defined, domain = True, Many("set", (Family(True, number(variable), (variable,)),))
        else:
            raise Unsupported
        if wanted := binder.type:
            domain = self.u.keeping(domain, lambda each: self.u.conforms(each, wanted))
        return defined, domain

    def _tried(self, binding: Binding, scope: _Scope) -> list[tuple[_Way, Verdict]]:
        tried = []
        for way in self._ways(binding.binders, _Way(Family(True, Many("set")), scope)):
            with self._where(way.family.guard):
                verdict = (
                    self._verdict(binding.condition, way.scope)
                    if way.defined
                    else Verdict(False, False)
                )
            tried.append((way, verdict))
        return tried

    def _somewhere(self, way: _Way, test: Term) -> Term:
        return self.t.exists(way.family.variables, self.t.and_(way.family.guard, test))

    def _quantifier(self, binding: Binding, scope: _Scope) -> Verdict:
        t, tried = self.t, self._tried(binding, scope)
        if binding.kind == "forall":
            tried = [(way, Verdict(verdict.false, verdict.true)) for way, verdict in tried]
        found = t.any_(self._somewhere(way, verdict.true) for way, verdict in tried)
        none = t.not_(t.any_(self._somewhere(way, t.not_(verdict.false)) for way, verdict in tried))
        return Verdict(found, none) if binding.kind == "exists" else Verdict(none, found)

    def _comprehension(self, binding: Binding, scope: _Scope) -> Partial:
        t, u, families, failures = self.t, self.u, [], []
        names = [Bound(binder.name) for binder in binding.binders]
        parts = {"seq": (*names, *binding.results), "exists!": names}.get(
            binding.kind, binding.results
        )
        for way, verdict in self._tried(binding, scope):
            failures.append(self._somewhere(way, t.not_(t.or_(*verdict))))
            if verdict.true is not False:
                with self._where(guard := t.and_(way.family.guard, verdict.true)):
                    defined, shapes = self._all(parts, way.scope)
                failures.append(self._somewhere(way, t.and_(verdict.true, t.not_(defined))))
                families.append(way.family._replace(guard=guard, element=reduce(pair, shapes)))
        defined, found = t.not_(t.any_(failures)), Many("set", tuple(families))
        match binding.kind:
            case "seq":
                return defined, u.ordered(found)
            case "map":
                single, mapping = self._operations.mapping(replace(found, kind="map"))
                return t.and_(defined, single), mapping
            case "exists!":
                several = u.some(found, lambda a: u.some(found, lambda b: t.not_(u.same(a, b))))
                return t.or_(defined, several), truth(
                    t.and_(u.some(found, lambda _: True), t.not_(several))
                )
        return defined, found

    def _all(self, exprs: Sequence[Expr], scope: _Scope) -> tuple[Term, list[Shape]]:
        values = [self._value(expr, scope) for expr in exprs]
        return self.t.all_(defined for defined, _ in values), [shape for _, shape in values]

    def _compute(self, expr: Expr, scope: _Scope) -> Partial:
        t, u = self.t, self.u
        match expr:
            case Const(value):
                return True, u.constant(value)
            case Bound(name):
                return True, scope.values[name]
            case Var(name):
                return True, self.variable(name)
            case Binding(kind) if kind not in ("forall", "exists"):
                return self._comprehension(expr, scope)
            case Not() | Gate() | Defined() | Binding():
                true, false = self._verdict(expr, scope)
                return not may_fail(expr) or t.or_(true, false), truth(true)
            case Conditional():
                return self._conditional(expr, scope)
        defined, shapes = self._all(children(expr), scope)
        match expr:
            case Compare(relation):
                return defined, truth(self._compare(relation, *shapes))
            case Call(function):
                with self._where(defined):
                    own, shape = self._call(function, shapes, scope)
            case Member():
                return defined, truth(t.any_(u.same(shapes[0], option) for option in shapes[1:]))
            case Apply(name, arguments, detail):
                if name == "pow" and isinstance(exponent := arguments[1], Var):
                    detail = self.declared[exponent.name]
                with self._where(defined):
                    own, shape = self._operations.apply(name, detail, shapes, scope.context)
            case _:
                assert_never(expr)
        return t.and_(defined, own), shape

    def _compare(self, relation: Relation, left: Shape, right: Shape) -> Term:
        if relation in ("=", "!="):
            equal = self.u.same(left, right)
            return equal if relation == "=" else self.t.not_(equal)
        low, high = map(self.u.term, (left, right) if "<" in relation else (right, left))
        return self.t.at_most(low, high) if "=" in relation else self.t.less(low, high)

    def _conditional(self, expr: Conditional, scope: _Scope) -> Partial:
        t, test, branches = self.t, self._verdict(expr.test, scope), list[Partial]()
        for taken, branch in zip(test, (expr.then, expr.otherwise), strict=True):
            with self._where(taken):
                defined, shape = (False, VOID) if taken is False else self._value(branch, scope)
            branches.append((defined, shape))
        (first, then), (second, otherwise) = branches
        decided = not may_fail(expr.test) or t.or_(*test)
        return t.and_(decided, t.ite(test.true, first, second)), self.u.merge(
            test.true, then, otherwise
        )

    def _call(self, function: Definition, arguments: Sequence[Shape], scope: _Scope) -> Partial:
        t, u = self.t, self.u
        fit = t.all_(map(u.conforms, arguments, function.parameters.values()))
        if fit is False:
            return False, VOID
        with self._where(fit):
            if scope.calls.count(function) >= u.recursion:
                return u.beyond(function, scope.context)
            values = dict(zip(function.parameters, arguments, strict=True))
            inner = _Scope(values, scope.context, (*scope.calls, function))
            defined, result = self._value(function.body, inner)
        return t.and_(fit, defined, u.conforms(result, function.result)), result
