"""SMT-LIB terms as a shared graph. Constants are folded as it is built.

Each larger node is one `define-fun` whose parameters are the bound variables that it mentions. So a
script is as long as the graph, and substitution is a call.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from casewright.runtime.deadline import Deadline

_MOST_NODES = 400_000
_STEPS_BETWEEN_CHECKS = 4096
_LONGEST_INLINE = 80
"""A shorter term is written out wherever it is used, which Z3 reads faster than a definition."""


class TooLarge(Exception):
    """The encoding ran out of time or of room."""


@dataclass(eq=False, slots=True)
class Node:
    number: int
    sort: str
    text: str
    definition: str = ""
    uses: list[Node] = field(default_factory=list)
    free: tuple[Node, ...] = ()
    """The bound variables that it mentions."""
    facts: list[Node] = field(default_factory=list)
    """Asserted wherever the node is used."""


Term = Node | bool | int | Fraction


def sort_of(term: Term) -> str:
    if isinstance(term, Node):
        return term.sort
    return "Bool" if isinstance(term, bool) else "Int" if isinstance(term, int) else "Real"


def text_of(term: Term) -> str:
    if isinstance(term, Node):
        return term.text
    if isinstance(term, bool):
        return str(term).lower()
    size = max(term, -term)
    text = str(size) if isinstance(size, int) else f"(/ {size.numerator}.0 {size.denominator}.0)"
    return f"(- {text})" if term < 0 else text


def free_in(*terms: Term) -> tuple[Node, ...]:
    free = {each for term in terms if isinstance(term, Node) for each in term.free}
    return tuple(sorted(free, key=lambda each: each.number)) if free else ()


def reachable(roots: Iterable[Term]) -> list[Node]:
    """The nodes that `roots` need, in the order in which they were made."""
    nodes = [root for root in roots if isinstance(root, Node)]
    seen = set(nodes)
    for node in nodes:  # It grows on the way.
        for needed in node.uses + node.facts:
            if needed not in seen:
                seen.add(needed)
                nodes.append(needed)
    return sorted(seen, key=operator.attrgetter("number"))


def _parameters(variables: Sequence[Node]) -> str:
    return " ".join(f"({variable.text} {variable.sort})" for variable in variables)


class Terms:
    def __init__(self, deadline: Deadline) -> None:
        self.deadline = deadline
        self._declarations: list[str] = []
        self._nodes: dict[str, Node] = {}
        self._count = self._steps = 0

    def script(self, assertions: Sequence[Term], also: Iterable[Term] = ()) -> str:
        """Commands that define `also`, and assert `assertions`."""
        nodes = reachable([*assertions, *also])
        facts = [*assertions, *(fact for node in nodes for fact in node.facts)]
        asserted = dict.fromkeys(f"(assert {text_of(fact)})" for fact in facts)
        return "".join([*self._declarations, *(node.definition for node in nodes), *asserted])

    def step(self) -> None:
        self._steps += 1
        if self._steps % _STEPS_BETWEEN_CHECKS == 0 and (
            self.deadline.passed or self._count > _MOST_NODES
        ):
            raise TooLarge

    def _number(self) -> int:
        self._count += 1
        return self._count

    def _node(self, body: str, sort: str, uses: Iterable[Term], free: tuple[Node, ...]) -> Node:
        self.step()
        if body not in self._nodes:
            name = f"v{(number := self._number())}"
            text = f"({name} {' '.join(each.text for each in free)})" if free else name
            definition = f"(define-fun {name} ({_parameters(free)}) {sort} {body})"
            if not free and len(body) <= _LONGEST_INLINE:
                text, definition = body, ""
            needed = [each for each in uses if isinstance(each, Node)]
            self._nodes[body] = Node(number, sort, text, definition, needed, free)
        return self._nodes[body]

    def apply(self, function: str, sort: str, *arguments: Term) -> Node:
        body = f"({function} {' '.join(map(text_of, arguments))})" if arguments else function
        return self._node(body, sort, arguments, free_in(*arguments))

    # Unknowns and quantifiers

    def new_sort(self) -> str:
        self._declarations.append(f"(declare-sort {(name := f's{self._number()}')} 0)")
        return name

    def function(self, takes: Sequence[str], sort: str) -> Callable[..., Node]:
        name = f"f{self._number()}"
        self._declarations.append(f"(declare-fun {name} ({' '.join(takes)}) {sort})")
        return lambda *arguments: self.apply(name, sort, *map(self.cast, arguments, takes))

    def unknown(self, sort: str, depending_on: Sequence[Node] = ()) -> Node:
        return self.function([each.sort for each in depending_on], sort)(*depending_on)

    def variable(self, sort: str) -> Node:
        """One for a quantifier to bind."""
        node = Node(number := self._number(), sort, f"q{number}")
        node.free = (node,)
        return node

    def forall(self, variables: Sequence[Node], body: Term, pattern: Sequence[Node] = ()) -> Term:
        if not isinstance(body, Node) or not (bound := [v for v in variables if v in body.free]):
            return body
        triggers = " ".join(each.text for each in pattern)
        text = f"(! {body.text} :pattern ({triggers}))" if pattern else body.text
        free = tuple(each for each in body.free if each not in bound)
        return self._node(f"(forall ({_parameters(bound)}) {text})", "Bool", [body], free)

    def exists(self, variables: Sequence[Node], body: Term) -> Term:
        return self.not_(self.forall(variables, self.not_(body)))

    def substitute(self, term: Term, values: Mapping[Node, Term]) -> Term:
        if not isinstance(term, Node) or values.keys().isdisjoint(term.free):
            return term
        if term in values:
            return values[term]
        arguments = [self.cast(values.get(each, each), each.sort) for each in term.free]
        body = f"(v{term.number} {' '.join(map(text_of, arguments))})"
        return self._node(body, term.sort, [term, *arguments], free_in(*arguments))

    def note(self, node: Node, fact: Term) -> None:
        """State `fact`, for all values of its bound variables, wherever `node` is used."""
        closed = self.forall(free_in(fact), fact)
        if isinstance(closed, Node) and closed not in node.facts:
            node.facts.append(closed)

    # Logic

    def not_(self, term: Term) -> Term:
        return self.apply("not", "Bool", term) if isinstance(term, Node) else not term

    def all_(self, terms: Iterable[Term]) -> Term:
        return self._connect("and", terms, False)

    def any_(self, terms: Iterable[Term]) -> Term:
        return self._connect("or", terms, True)

    def and_(self, *terms: Term) -> Term:
        return self.all_(terms)

    def or_(self, *terms: Term) -> Term:
        return self.any_(terms)

    def implies(self, premise: Term, conclusion: Term) -> Term:
        return self.or_(self.not_(premise), conclusion)

    def _connect(self, connective: str, terms: Iterable[Term], decisive: bool) -> Term:
        nodes: dict[Node, None] = {}
        for term in terms:
            self.step()
            if isinstance(term, Node):
                nodes[term] = None
            elif term == decisive:
                return decisive
        if len(nodes) > 1:
            return self.apply(connective, "Bool", *nodes)
        return next(iter(nodes), not decisive)

    def ite(self, test: Term, then: Term, otherwise: Term) -> Term:
        if not isinstance(test, Node) or then == otherwise:
            return then if test else otherwise
        if isinstance(then, bool):
            return self.or_(test, otherwise) if then else self.and_(self.not_(test), otherwise)
        then, otherwise = self._alike(then, otherwise)
        return self.apply("ite", sort_of(then), test, then, otherwise)

    def equal(self, one: Term, two: Term) -> Term:
        if one is two:
            return True
        one, two = sorted((one, two), key=text_of)
        return self._binary("=", operator.eq, one, two, "Bool")

    # Arithmetic

    def cast(self, term: Term, sort: str) -> Term:
        """A real becomes an integer by rounding down."""
        if sort_of(term) == sort:
            return term
        if isinstance(term, Node):
            return self.apply("to_int" if sort == "Int" else "to_real", sort, term)
        return math.floor(term) if sort == "Int" else Fraction(term)

    def is_integer(self, term: Term) -> Term:
        return sort_of(term) == "Int" or self.equal(self.cast(term, "Int"), term)

    def _alike(self, *terms: Term) -> Sequence[Term]:
        return (
            [self.cast(term, "Real") for term in terms] if "Real" in map(sort_of, terms) else terms
        )

    def _binary(
        self, sign: str, fold: Callable[[Any, Any], Term], a: Term, b: Term, sort: str = ""
    ) -> Term:
        a, b = self._alike(a, b)
        if isinstance(a, Node) or isinstance(b, Node):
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
        constant = sum(term for term in terms if not isinstance(term, Node))
        parts = [*(term for term in terms if isinstance(term, Node)), *[constant] * bool(constant)]
        if len(parts) < 2:
            return parts[0] if parts else 0
        alike = self._alike(*parts)
        return self.apply("+", sort_of(alike[0]), *alike)

    def plus(self, *terms: Term) -> Term:
        return self.sum(terms)

    def minus(self, a: Term, b: Term) -> Term:
        return self._binary("-", operator.sub, a, b)

    def times(self, a: Term, b: Term) -> Term:
        return self._binary("*", operator.mul, a, b)

    def over(self, a: Term, b: Term) -> Term:
        """This and the next two give any value for a divisor of zero."""
        return self._binary("/", lambda x, y: y and x / y, self.cast(a, "Real"), b)

    def div(self, a: Term, b: Term) -> Term:
        return self._binary("div", lambda x, y: y and (x - x % abs(y)) // y, a, b)

    def mod(self, a: Term, b: Term) -> Term:
        return self._binary("mod", lambda x, y: y and x % abs(y), a, b)

    def square_root(self, a: Term) -> Term:
        """An unknown whose square is `a`, unless that is negative. `a` has no bound variable."""
        if (key := f"(sqrt {text_of(a)})") not in self._nodes:
            root = self._nodes[key] = self.unknown("Real")
            is_root = self.and_(self.at_most(0, root), self.equal(self.times(root, root), a))
            self.note(root, self.implies(self.at_most(0, a), is_root))
        return self._nodes[key]

    def smaller(self, a: Term, b: Term) -> Term:
        return self.ite(self.less(a, b), a, b)

    def larger(self, a: Term, b: Term) -> Term:
        return self.ite(self.less(a, b), b, a)

    def distance(self, a: Term, b: Term) -> Term:
        difference = a if b == 0 else self.minus(a, b)
        if isinstance(difference, Node):
            return self.apply("abs", difference.sort, difference)
        return max(difference, -difference)
