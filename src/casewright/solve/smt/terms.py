"""Builds SMT-LIB terms as a hash-consed graph, and folds constants on the way.

Each larger node is one `define-fun` whose parameters are the bound variables that it mentions. So
a script is as long as the graph, and substitution is a call.
"""

from __future__ import annotations

import math
import operator
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Literal, assert_never

from casewright.core.machine.numbers import MachineInteger
from casewright.runtime.deadline import Deadline
from casewright.runtime.work import spend

MOST_NODES = 400_000
_STEPS_BETWEEN_CHECKS = 4096
_STEP = 4
"""What building a term costs, in microseconds."""
_SERIAL_NUMBER, _FREE = operator.attrgetter("number"), operator.attrgetter("free")
_LONGEST_INLINE = 80
"""A shorter term is written out wherever it is used, which Z3 reads faster than a definition."""


class Unsupported(Exception):
    """The encoding cannot express an expression or a type."""


class TooLarge(Exception):
    """The encoding ran out of time, or has too many nodes."""


@dataclass(eq=False, slots=True)
class TermNode:
    """A term that is not a constant. `text` refers to it, once `definition` has been sent."""

    number: int
    sort: str
    text: str
    definition: str = ""
    uses: list[TermNode] = field(default_factory=list)
    free: tuple[TermNode, ...] = ()
    """The bound variables that it mentions."""
    facts: list[TermNode] = field(default_factory=list)
    """The axioms that are asserted wherever the node is used."""
    negation: TermNode | None = None


Term = TermNode | bool | int | Fraction
BitOperator = Literal["&", "|", "^"]


def sort_of(term: Term) -> str:
    if isinstance(term, TermNode):
        return term.sort
    return "Bool" if isinstance(term, bool) else "Int" if isinstance(term, int) else "Real"


def text_of(term: Term) -> str:
    """The term in SMT-LIB's syntax."""
    if isinstance(term, TermNode):
        return term.text
    if isinstance(term, bool):
        return str(term).lower()
    size = max(term, -term)
    text = str(size) if isinstance(size, int) else f"(/ {size.numerator}.0 {size.denominator}.0)"
    return f"(- {text})" if term < 0 else text


def free_in(*terms: Term) -> tuple[TermNode, ...]:
    """The bound variables that occur free in the terms, oldest first."""
    free = {variable for term in terms if isinstance(term, TermNode) for variable in term.free}
    return tuple(sorted(free, key=_SERIAL_NUMBER)) if free else ()


def reachable(roots: Iterable[Term]) -> list[TermNode]:
    """The nodes that `roots` need, in the order in which they were made."""
    nodes = [root for root in roots if isinstance(root, TermNode)]
    seen = set(nodes)
    for node in nodes:  # It grows on the way.
        for needed in node.uses + node.facts:
            if needed not in seen:
                seen.add(needed)
                nodes.append(needed)
    return sorted(seen, key=_SERIAL_NUMBER)


def _parameters(variables: Sequence[TermNode]) -> str:
    return " ".join(f"({variable.text} {variable.sort})" for variable in variables)


class TermBuilder:
    """Makes the terms of one problem, and writes the scripts that assert them."""

    def __init__(
        self, deadline: Deadline, *, is_scalar: bool = False, is_compact: bool = False
    ) -> None:
        """A scalar problem has many small queries, so it gets the shortest scripts, and no limit.

        A compact one also writes short terms out, and drops double negations. Among equally good
        models, Z3's choice depends on the text, so changing it changes the cases that users have.
        """
        self.deadline, self._is_scalar = deadline, is_scalar
        self._is_compact = is_compact
        self._declarations: list[str] = []
        self._nodes: dict[str, TermNode] = {}
        self._count = self._steps = 0
        self._all_inline = True
        """Whether no node has a definition or an axiom, so that a script need not look for any."""

    def script(self, assertions: Sequence[Term], also: Iterable[Term] = ()) -> str:
        """The SMT-LIB commands that define `also`, and assert `assertions`."""
        nodes = [] if self._all_inline else reachable([*assertions, *also])
        facts = [*assertions, *(fact for node in nodes for fact in node.facts)]
        asserted = dict.fromkeys(f"(assert {text_of(fact)})" for fact in facts)
        return "".join([*self._declarations, *(node.definition for node in nodes), *asserted])

    @property
    def size(self) -> int:
        """How many nodes and declarations it has made."""
        return self._count

    def declarations(self, start: int) -> list[str]:
        """The commands that declare its sorts and functions, but for the first `start`."""
        return self._declarations[start:]

    def step(self) -> None:
        """Count one unit of work. Raises `TooLarge` once the time or the nodes are used up."""
        self._steps += 1
        spend(_STEP)
        is_due = self._steps % _STEPS_BETWEEN_CHECKS == 0
        if is_due and (self.deadline.passed or (self._count > MOST_NODES and not self._is_scalar)):
            raise TooLarge

    def _number(self) -> int:
        self._count += 1
        return self._count

    def _node(
        self, body: str, sort: str, uses: Iterable[Term], free: tuple[TermNode, ...] | None = None
    ) -> TermNode:
        """The node with this text. Its `free` variables are those of `uses`, unless given."""
        self.step()
        if node := self._nodes.get(body):
            return node
        needed, number = [term for term in uses if isinstance(term, TermNode)], self._number()
        if free is None:
            free = free_in(*needed) if any(map(_FREE, needed)) else ()
        if (self._is_scalar or self._is_compact) and not free and len(body) <= _LONGEST_INLINE:
            text, definition = body, ""
        else:
            text = f"(v{number} {' '.join(map(text_of, free))})" if free else f"v{number}"
            definition = f"(define-fun v{number} ({_parameters(free)}) {sort} {body})"
            self._all_inline = False
        node = self._nodes[body] = TermNode(number, sort, text, definition, needed, free, [])
        return node

    def apply(self, function: str, sort: str, *arguments: Term) -> TermNode:
        body = f"({function} {' '.join(map(text_of, arguments))})" if arguments else function
        return self._node(body, sort, arguments)

    # Declarations and quantifiers

    def new_sort(self) -> str:
        self._declarations.append(f"(declare-sort {(name := f's{self._number()}')} 0)")
        return name

    def function(self, domain: Sequence[str], sort: str) -> Callable[..., TermNode]:
        """A new uninterpreted function, as a callable that builds its applications."""
        name = f"f{self._number()}"
        self._declarations.append(f"(declare-fun {name} ({' '.join(domain)}) {sort})")
        return lambda *arguments: self.apply(name, sort, *map(self.cast, arguments, domain))

    def fresh(self, sort: str, depending_on: Sequence[TermNode] = ()) -> TermNode:
        """A new constant; or a Skolem function applied to the variables that it depends on."""
        return self.function([*map(sort_of, depending_on)], sort)(*depending_on)

    def variable(self, sort: str) -> TermNode:
        """A new variable for a quantifier to bind."""
        node = TermNode(number := self._number(), sort, f"q{number}")
        node.free = (node,)
        return node

    def forall(
        self, variables: Sequence[TermNode], body: Term, pattern: Sequence[TermNode] = ()
    ) -> Term:
        if not isinstance(body, TermNode) or not (
            bound := [v for v in variables if v in body.free]
        ):
            return body
        triggers = " ".join(map(text_of, pattern))
        text = f"(! {body.text} :pattern ({triggers}))" if pattern else body.text
        free = tuple(variable for variable in body.free if variable not in bound)
        return self._node(f"(forall ({_parameters(bound)}) {text})", "Bool", [body], free)

    def exists(self, variables: Sequence[TermNode], body: Term) -> Term:
        return self.not_(self.forall(variables, self.not_(body)))

    def substitute(self, term: Term, values: Mapping[TermNode, Term]) -> Term:
        if not isinstance(term, TermNode) or values.keys().isdisjoint(term.free):
            return term
        if term in values:
            return values[term]
        arguments = [self.cast(values.get(free, free), free.sort) for free in term.free]
        body = f"(v{term.number} {' '.join(map(text_of, arguments))})"
        return self._node(body, term.sort, [term, *arguments], free_in(*arguments))

    def add_axiom(self, node: TermNode, fact: Term) -> None:
        """Assert `fact`, for all values of its bound variables, wherever `node` is used."""
        closed = self.forall(free_in(fact), fact)
        if isinstance(closed, TermNode) and closed not in node.facts:
            node.facts.append(closed)
            self._all_inline = False

    # Logic

    def not_(self, term: Term) -> Term:
        if not isinstance(term, TermNode):
            return not term
        if not term.negation:
            term.negation = self.apply("not", "Bool", term)
            if self._is_compact:
                term.negation.negation = term
        return term.negation

    def are_opposite(self, a: Term, b: Term) -> bool:
        """Whether a compact builder can see that one truth is the negation of the other."""
        return self._is_compact and (a.negation is b if isinstance(a, TermNode) else b is (not a))

    def all_(self, terms: Iterable[Term]) -> Term:
        return self._connect("and", terms, False)

    def any_(self, terms: Iterable[Term]) -> Term:
        return self._connect("or", terms, True)

    def and_(self, *terms: Term) -> Term:
        return self._connect("and", terms, False)

    def or_(self, *terms: Term) -> Term:
        return self._connect("or", terms, True)

    def implies(self, premise: Term, conclusion: Term) -> Term:
        return self.or_(self.not_(premise), conclusion)

    def _connect(self, connective: str, terms: Iterable[Term], decisive: bool) -> Term:
        nodes: dict[TermNode, None] = {}
        self.step()
        for term in terms:
            if isinstance(term, TermNode):
                if self._is_compact and term.negation in nodes:
                    return decisive
                nodes[term] = None
            elif term == decisive:
                return decisive
        if len(nodes) > 1:
            return self.apply(connective, "Bool", *nodes)
        return next(iter(nodes), not decisive)

    def ite(self, test: Term, then: Term, otherwise: Term) -> Term:
        if not isinstance(test, TermNode) or then == otherwise:
            return then if test else otherwise
        if isinstance(then, bool):
            return self.or_(test, otherwise) if then else self.and_(self.not_(test), otherwise)
        then, otherwise = self._alike(then, otherwise)
        return self.apply("ite", sort_of(then), test, then, otherwise)

    def equal(self, left: Term, right: Term) -> Term:
        if left is right:
            return True
        left, right = sorted((left, right), key=text_of)
        return self._binary("=", operator.eq, left, right, "Bool")

    # Arithmetic

    def cast(self, term: Term, sort: str) -> Term:
        """The term in another numeric sort. A real becomes an integer by rounding down."""
        if sort_of(term) == sort:
            return term
        if isinstance(term, TermNode):
            return self.apply("to_int" if sort == "Int" else "to_real", sort, term)
        return math.floor(term) if sort == "Int" else Fraction(term)

    def is_integer(self, term: Term) -> Term:
        """The term that says that a number has no fraction."""
        return self.is_integral(term) or self.equal(self.cast(term, "Int"), term)

    def is_integral(self, term: Term) -> bool:
        """Whether the term is of a sort that has only integers."""
        return sort_of(term) == "Int"

    def _alike(self, *terms: Term) -> Sequence[Term]:
        """The terms in one sort: integers become reals beside a real."""
        has_real = "Real" in map(sort_of, terms)
        return [self.cast(term, "Real") for term in terms] if has_real else terms

    def _binary(
        self, sign: str, fold: Callable[[Any, Any], Term], a: Term, b: Term, sort: str = ""
    ) -> Term:
        a, b = self._alike(a, b)
        if isinstance(a, TermNode) or isinstance(b, TermNode):
            return self.apply(sign, sort or sort_of(a), a, b)
        return fold(a, b)

    def less(self, a: Term, b: Term) -> Term:
        return self._binary("<", operator.lt, a, b, "Bool")

    def at_most(self, a: Term, b: Term) -> Term:
        return self._binary("<=", operator.le, a, b, "Bool")

    def between(self, low: Term, term: Term, high: Term) -> Term:
        return self.and_(self.at_most(low, term), self.at_most(term, high))

    def sum(self, terms: Iterable[Term]) -> Term:
        terms = list(terms)
        parts: list[Term] = [term for term in terms if isinstance(term, TermNode)]
        if constant := sum(term for term in terms if not isinstance(term, TermNode)):
            parts.append(constant)
        if len(parts) < 2:
            return parts[0] if parts else 0
        alike = self._alike(*parts)
        return self.apply("+", sort_of(alike[0]), *alike)

    def count(self, conditions: Iterable[Term]) -> Term:
        """How many of the conditions hold."""
        return self.sum(self.ite(condition, 1, 0) for condition in conditions)

    def plus(self, *terms: Term) -> Term:
        return self.sum(terms)

    def minus(self, a: Term, b: Term) -> Term:
        return self._binary("-", operator.sub, a, b)

    def negate(self, a: Term) -> Term:
        return self.minus(0, a)

    def times(self, a: Term, b: Term) -> Term:
        return self._binary("*", operator.mul, a, b)

    def divide(self, a: Term, b: Term) -> Term:
        """The real quotient. Like `div` and `mod`, it is arbitrary for a divisor of zero."""
        return self._binary("/", lambda x, y: y and x / y, self.cast(a, "Real"), b)

    def div(self, a: Term, b: Term) -> Term:
        return self._binary("div", lambda x, y: y and (x - x % abs(y)) // y, a, b)

    def mod(self, a: Term, b: Term) -> Term:
        return self._binary("mod", lambda x, y: y and x % abs(y), a, b)

    def modulo(self, a: Term, b: Term) -> Term:
        """The remainder of two integers, with the sign of `b`. That of `mod` is never negative."""
        is_positive, by_positive = self.less(0, b), self.mod(a, b)
        by_negative = self.negate(self.mod(self.negate(a), self.negate(b)))
        return self.ite(is_positive, by_positive, by_negative)

    def square_root(self, a: Term) -> Term:
        """A constant whose square is `a`, unless that is negative. `a` has no bound variable."""
        if (key := f"(sqrt {text_of(a)})") not in self._nodes:
            root = self._nodes[key] = self.fresh("Real")
            is_root = self.and_(self.at_most(0, root), self.equal(self.times(root, root), a))
            self.add_axiom(root, self.implies(self.at_most(0, a), is_root))
        return self._nodes[key]

    def range_length(self, low: Term, high: Term) -> Term:
        """How many integers there are from `low` to `high`."""
        return self.maximum(self.plus(self.minus(high, low), 1), 0)

    def minimum(self, a: Term, b: Term) -> Term:
        return self.ite(self.less(a, b), a, b)

    def maximum(self, a: Term, b: Term) -> Term:
        return self.ite(self.less(a, b), b, a)

    def distance(self, a: Term, b: Term) -> Term:
        if self._is_scalar and isinstance(a, TermNode) and b == 0:
            return self.apply("abs", a.sort, a)
        return self.maximum(self.minus(a, b), self.minus(b, a))

    # Machine integers

    def quot(self, a: Term, b: Term) -> Term:
        """The quotient of two integers, rounded towards zero."""
        return self.ite(self.less(a, 0), self.negate(self.div(self.negate(a), b)), self.div(a, b))

    def crem(self, a: Term, b: Term) -> Term:
        """What `quot` leaves, which has the sign of `a`."""
        return self.ite(self.less(a, 0), self.negate(self.mod(self.negate(a), b)), self.mod(a, b))

    def wrapped(self, a: Term, integer: MachineInteger) -> Term:
        """The value of the type that has the low bits of `a`."""
        return self.plus(self.mod(self.plus(a, -integer.low), 2**integer.bits), integer.low)

    def narrowed(self, a: Term, integer: MachineInteger) -> Term:
        """A term that equals `a` wherever that fits the type, and may be cheaper."""
        return a

    def bitwise(self, name: BitOperator, a: Term, b: Term) -> Term:
        both = self._bits_of_both(a, b)
        match name:
            case "&":
                return both
            case "|" | "^":
                return self.minus(self.plus(a, b), both if name == "|" else self.times(2, both))
            case _:
                assert_never(name)

    def _bits_of_both(self, a: Term, b: Term) -> Term:
        """`a & b`, for integers of up to 64 bits. With a constant that is linear arithmetic."""
        mask, number = (a, b) if isinstance(a, int) else (b, a)
        if not isinstance(mask, int):
            vectors = (self.apply("(_ int2bv 65)", "(_ BitVec 65)", term) for term in (a, b))
            bits = self.apply("bv2nat", "Int", self.apply("bvand", "(_ BitVec 65)", *vectors))
            return self.wrapped(bits, MachineInteger(65, signed=True))
        if mask < 0:
            return self.minus(number, self._bits_of_both(~mask, number))
        runs = (run.span() for run in re.finditer("1+", f"{mask:b}"[::-1]))
        return self.sum(
            self.times(2**low, self.mod(self.div(number, 2**low), 2 ** (high - low)))
            for low, high in runs
        )

    def shifted(self, a: Term, count: Term, most: int, *, left: bool) -> Term:
        """`a` shifted by a count from 0 to `most`. No bit is lost on the left."""
        move, result = self.times if left else self.div, a
        for steps in (n for n in range(1, most + 1) if n == count or not isinstance(count, int)):
            result = self.ite(self.equal(count, steps), move(a, 2**steps), result)
        return result
