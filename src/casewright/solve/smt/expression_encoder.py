"""Translates expressions to SMT terms, with the meaning that `core.evaluate` gives them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import Generic, NamedTuple, TypeVar, assert_never

from casewright.core import types
from casewright.core.definedness import may_fail
from casewright.core.domains import every_value
from casewright.core.expressions import (
    MIRRORED,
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
from casewright.runtime.work import spend
from casewright.solve.smt import symbolic as sym
from casewright.solve.smt.encoding import SmtEncoding
from casewright.solve.smt.operator_encoder import checked_map, encode_operator
from casewright.solve.smt.symbolic import Guarded, PartialValue, SymSet, SymValue
from casewright.solve.smt.terms import Term, TermNode, Unsupported

T = TypeVar("T")
E = TypeVar("E", bound=SmtEncoding)
_EXPRESSION = 10
"""The microseconds to encode a node under a binding, besides those for its terms."""


class Truth(NamedTuple):
    """The conditions under which a predicate is true and false. Elsewhere it is undefined."""

    true: Term
    false: Term

    def negated(self) -> "Truth":
        return Truth(self.false, self.true)


@dataclass(frozen=True, slots=True)
class _Frame:
    values: Mapping[str, SymValue] = field(default_factory=dict)
    context: tuple[TermNode, ...] = ()
    """The variables of the enclosing quantifiers."""
    calls: tuple[Definition, ...] = ()


_TOP = _Frame()


class ExpressionEncoder(Generic[E]):
    """Encodes expressions over the same inputs, and shares the terms of their common parts."""

    def __init__(self, encoding: E, declared: Mapping[str, types.Type]) -> None:
        self.encoding, self.smt, self.declared = encoding, encoding.smt, declared
        self.variables: dict[str, SymValue] = {}
        """The symbolic value of each input that has been met."""
        self._closed: dict[int, tuple[Expr, bool]] = {}
        self._truths: dict[Expr, Truth] = {}
        self._values: dict[Expr, PartialValue] = {}

    def variable(self, name: str) -> SymValue:
        """The symbolic value of an input."""
        if name not in self.variables:
            self.variables[name] = self.encoding.input_value(name, self.declared[name])
        return self.variables[name]

    def holds(self, expr: Expr) -> Term:
        """The term that holds exactly where the predicate is defined and true."""
        return self._truth(expr, _TOP).true

    def value(self, expr: Expr) -> PartialValue:
        return self._value(expr, _TOP)

    @contextmanager
    def _on_path(self, test: Term) -> Iterator[None]:
        """Add `test` to the path condition within the block."""
        self.encoding.path.append(test)
        try:
            yield
        finally:
            self.encoding.path.pop()

    def _is_closed(self, expr: Expr) -> bool:
        # Keyed by identity, to spare hashing a whole tree; the entry keeps `expr` alive.
        if id(expr) not in self._closed:
            self._closed[id(expr)] = expr, not unbound_in(expr)
        return self._closed[id(expr)][1]

    def _cached(
        self, encode: Callable[[Expr, _Frame], T], known: dict[Expr, T], expr: Expr, scope: _Frame
    ) -> T:
        """`encode(expr)`, cached if `expr` has no bound variable and nothing was assumed for it."""
        if scope.values and not self._is_closed(expr):
            spend(_EXPRESSION)
            return encode(expr, scope)
        if (result := known.get(expr)) is not None:
            return result
        before = len(self.encoding.assumed)
        result = encode(expr, _Frame(calls=scope.calls) if scope.calls else _TOP)
        if len(self.encoding.assumed) == before:
            known[expr] = result
        return result

    def _truth(self, expr: Expr, scope: _Frame) -> Truth:
        return self._cached(self._encode_truth, self._truths, expr, scope)

    def _value(self, expr: Expr, scope: _Frame) -> PartialValue:
        return self._cached(self._encode_value, self._values, expr, scope)

    def _encode_truth(self, expr: Expr, scope: _Frame) -> Truth:
        smt = self.smt
        try:
            match expr:
                case Not(operand):
                    return self._truth(operand, scope).negated()
                case Gate():
                    return self._gate(expr, scope)
                case Binding("forall" | "exists"):
                    return self._quantifier(expr, scope)
                case Defined(operand):
                    return Truth(defined := self._value(operand, scope)[0], smt.not_(defined))
            defined, value = self._value(expr, scope)
        except Unsupported:
            return Truth(*self.encoding.unsupported_condition(scope.context))
        term = value.as_truth()
        return Truth(smt.and_(defined, term), smt.and_(defined, smt.not_(term)))

    def _gate(self, gate: Gate, scope: _Frame) -> Truth:
        smt, (first, *rest) = self.smt, gate.operands
        match gate.kind:
            case "and":
                return self._conjunction(gate.operands, scope)
            case "or":
                return self._conjunction(map(Not, gate.operands), scope).negated()
            case "implies":
                return self._conjunction((first, *map(Not, rest)), scope).negated()
            case "iff" | "xor":
                a, b = (self._truth(operand, scope) for operand in gate.operands)
                alike = smt.or_(smt.and_(a.true, b.true), smt.and_(a.false, b.false))
                unlike = smt.or_(smt.and_(a.true, b.false), smt.and_(a.false, b.true))
                return Truth(alike, unlike) if gate.kind == "iff" else Truth(unlike, alike)
            case _:
                assert_never(gate.kind)

    def _conjunction(self, operands: Iterable[Expr], scope: _Frame) -> Truth:
        smt, whole = self.smt, Truth(True, False)
        for operand in operands:
            if whole.false is not True:
                with self._on_path(smt.not_(whole.false)):
                    true, false = self._truth(operand, scope)
                both = smt.and_(whole.true, true)
                is_total = smt.are_opposite(*whole) and smt.are_opposite(true, false)
                whole = Truth(both, smt.not_(both) if is_total else smt.or_(whole.false, false))
        return whole

    def _assignments(
        self, binders: Sequence[Binder], outer: Guarded, scope: _Frame
    ) -> Iterator[tuple[Guarded, _Frame | None]]:
        """Each way to bind the variables within `outer`. Without a scope, a domain is undefined."""
        if not binders:
            yield outer, scope
            return
        with self._on_path(outer.guard):
            defined, domain = self._domain(binders[0], scope)
        if defined is not True:
            yield self.encoding.guarded(outer, self.smt.not_(defined)), None
        for member in self.encoding.nested_members(self.encoding.guarded(outer, defined), domain):
            if member.guard is not False:
                values = {**scope.values, binders[0].name: member.element}
                context = tuple(dict.fromkeys(scope.context + member.variables))
                inner = _Frame(values, context, scope.calls)
                yield from self._assignments(binders[1:], member, inner)

    def _cases(self, binding: Binding, scope: _Frame) -> list[tuple[Guarded, _Frame, Truth]]:
        """Each way to bind the variables, with the truth of the condition there."""
        cases = []
        for member, inner in self._assignments(binding.binders, Guarded(True, sym.VOID), scope):
            with self._on_path(member.guard):
                truth = self._truth(binding.condition, inner) if inner else Truth(False, False)
            cases.append((member, inner or scope, truth))
        return cases

    def _domain(self, binder: Binder, scope: _Frame) -> tuple[Term, SymSet]:
        if binder.domain:
            defined, value = self._value(binder.domain, scope)
            domain = value.as_set()
        elif binder.type and (listed := every_value(binder.type)) is not None:
            return True, self.encoding.constant(SetValue(listed)).as_set()
        elif binder.type and isinstance(numbers := types.unnamed(binder.type), types.Number):
            variable = self.smt.variable("Int" if numbers.integral else "Real")
            defined, domain = True, sym.numbers_where(True, variable)
        else:
            raise Unsupported
        if wanted := binder.type:
            domain = self.encoding.filter(domain, lambda x: self.encoding.conforms(x, wanted))
        return defined, domain

    def _quantifier(self, binding: Binding, scope: _Frame) -> Truth:
        """Encodes a quantifier, and `forall` as the negation of `exists` of the negation."""
        smt, somewhere, flip = self.smt, self.encoding.somewhere, binding.kind == "forall"
        cases = [(m, t.negated() if flip else t) for m, _, t in self._cases(binding, scope)]
        surely = smt.any_(somewhere(member, truth.true) for member, truth in cases)
        maybe = smt.any_(somewhere(member, smt.not_(truth.false)) for member, truth in cases)
        return Truth(smt.not_(maybe), surely) if flip else Truth(surely, smt.not_(maybe))

    def _comprehension(self, binding: Binding, scope: _Frame) -> PartialValue:
        """A set, sequence or map of what meets the condition, or whether exactly one thing does."""
        kind = binding.kind
        assert kind != "forall" and kind != "exists"
        smt, encoding, members, failures = self.smt, self.encoding, [], []
        names = [Bound(binder.name) for binder in binding.binders]
        parts = [*(names if kind in ("seq", "exists!") else ()), *binding.results]
        for member, inner, truth in self._cases(binding, scope):
            failures.append(encoding.somewhere(member, smt.not_(smt.or_(*truth))))
            if truth.true is not False:
                with self._on_path(guard := smt.and_(member.guard, truth.true)):
                    defined, values = self._values_of(parts, inner)
                failures.append(encoding.somewhere(member, smt.and_(truth.true, smt.not_(defined))))
                members.append(member._replace(guard=guard, element=reduce(sym.pair, values)))
        defined, chosen = smt.not_(smt.any_(failures)), SymSet("set", tuple(members))
        match kind:
            case "seq":
                return defined, encoding.sorted_sequence(chosen)
            case "map":
                single, mapping = checked_map(encoding, chosen)
                return smt.and_(defined, single), mapping
            case "exists!":
                exists = partial(encoding.exists, chosen)
                several = exists(lambda a: exists(lambda b: smt.not_(encoding.equal(a, b))))
                defined = smt.or_(defined, several)
                return defined, sym.truth(smt.and_(exists(lambda _: True), smt.not_(several)))
            case "set":
                return defined, chosen
            case _:
                assert_never(kind)

    def _values_of(self, exprs: Sequence[Expr], scope: _Frame) -> tuple[Term, list[SymValue]]:
        """Where all the expressions are defined, and their values."""
        values = [self._value(expr, scope) for expr in exprs]
        return self.smt.all_(defined for defined, _ in values), [value for _, value in values]

    def _encode_value(self, expr: Expr, scope: _Frame) -> PartialValue:
        smt, encoding = self.smt, self.encoding
        match expr:
            case Const(value):
                return True, encoding.constant(value)
            case Bound(name):
                return True, scope.values[name]
            case Var(name):
                return True, self.variable(name)
            case Binding(kind) if kind not in ("forall", "exists"):
                return self._comprehension(expr, scope)
            case Not() | Gate() | Defined() | Binding():
                true, false = self._truth(expr, scope)
                return not may_fail(expr) or smt.or_(true, false), sym.truth(true)
            case Conditional():
                return self._conditional(expr, scope)
        defined, operands = self._values_of(children(expr), scope)
        match expr:
            case Compare(relation):
                return defined, sym.truth(self._compare(relation, *operands))
            case Call(function):
                with self._on_path(defined):
                    in_domain, result = self._call(function, operands, scope)
            case Member():
                matches = (encoding.equal(operands[0], option) for option in operands[1:])
                return defined, sym.truth(smt.any_(matches))
            case Apply(name, arguments):
                if name == "pow" and isinstance(exponent := arguments[1], Var):
                    expr = replace(expr, detail=self.declared[exponent.name])
                with self._on_path(defined):
                    in_domain, result = encode_operator(encoding, expr, operands, scope.context)
            case _:
                assert_never(expr)
        return smt.and_(defined, in_domain), result

    def _compare(self, relation: Relation, left: SymValue, right: SymValue) -> Term:
        match relation:
            case "=" | "!=":
                equal = self.encoding.equal(left, right)
                return equal if relation == "=" else self.smt.not_(equal)
            case "<" | "<=":
                compare = self.smt.less if relation == "<" else self.smt.at_most
                return compare(left.as_number(), right.as_number())
            case ">" | ">=":
                return self._compare(MIRRORED[relation], right, left)
            case _:
                assert_never(relation)

    def _conditional(self, expr: Conditional, scope: _Frame) -> PartialValue:
        smt, test, branches = self.smt, self._truth(expr.test, scope), list[PartialValue]()
        for taken, branch in zip(test, (expr.then, expr.otherwise), strict=True):
            with self._on_path(taken):
                defined, value = (False, sym.VOID) if taken is False else self._value(branch, scope)
            branches.append((defined, value))
        (first, then), (second, otherwise) = branches
        decided = not may_fail(expr.test) or smt.or_(*test)
        defined = smt.and_(decided, smt.ite(test.true, first, second))
        return defined, self.encoding.merge(test.true, then, otherwise)

    def _call(self, function: Definition, arguments: list[SymValue], scope: _Frame) -> PartialValue:
        smt, encoding = self.smt, self.encoding
        well_typed = smt.all_(map(encoding.conforms, arguments, function.parameters.values()))
        if well_typed is False:
            return False, sym.VOID
        with self._on_path(well_typed):
            if scope.calls.count(function) >= encoding.max_recursion:
                return encoding.deep_call(function, scope.context)
            values = dict(zip(function.parameters, arguments, strict=True))
            inner = _Frame(values, scope.context, (*scope.calls, function))
            defined, result = self._value(function.body, inner)
        return smt.and_(well_typed, defined, encoding.conforms(result, function.result)), result
