"""Prime implicants and the minimal DNF. A term is a cube over the clauses."""

from collections.abc import Iterable
from functools import partial, reduce
from typing import assert_never

from casewright.core import limits
from casewright.core.diagnostics import InputError, refusal
from casewright.core.formulas import Cube, Formula, any_of, set_bits, union
from casewright.runtime.deadline import Deadline
from casewright.runtime.work import spend
from casewright.solve.integer_program import IntegerProgram
from casewright.solve.sat import SatSolver, SatVector

_MOST_PRODUCTS = 250_000
_PRODUCT, _COMPARISON = 0.6, 0.07
"""The microseconds to multiply two terms, and to see whether one absorbs another."""


def minimal_dnf(formula: Formula, width: int, deadline: Deadline) -> list[Cube]:
    """The fewest prime implicants that make up `formula`, and of those the fewest literals.

    Raises `InputError` if there are too many, or too little time, to find them.
    """
    primes = sorted(prime_implicants(formula, deadline), key=_reading_order)
    if not union(p.bits for p in primes) & union(p.mask ^ p.bits for p in primes):
        return primes  # Without a clause of both signs, every prime is essential.
    # Collect points that the chosen terms miss, until the cheapest cover of those misses none.
    solver = SatSolver()
    row = SatVector(solver, width)
    terms = [row.literal(prime.formula()) for prime in primes]
    solver.require(row.literal(any_of(prime.formula() for prime in primes)))

    def point_outside(chosen: Iterable[int]) -> list[int] | None:
        answer = solver.solve([-terms[i] for i in chosen], deadline)
        if answer is None:
            raise _too_slow()
        return [i for i, term in enumerate(terms) if solver.holds(term)] if answer else None

    everything = range(len(primes))
    chosen = {i for i in everything if point_outside(set(everything) - {i})}
    program = IntegerProgram()
    for prime in primes:
        program.variable(cost=len(primes) * width + prime.mask.bit_count())
    for essential in sorted(chosen):
        program.at_least(1, [essential])
    while holding := point_outside(sorted(chosen)):
        while holding:
            program.at_least(1, holding)
            chosen.add(holding[0])
            holding = point_outside(sorted(chosen))
        chosen = program.minimise(deadline).chosen or set()
    return [primes[i] for i in sorted(chosen)]


def prime_implicants(formula: Formula, deadline: Deadline) -> list[Cube]:
    """All prime implicants, as Blake's complete sum: products multiplied out, sums closed."""
    known: dict[tuple[Formula, bool], list[Cube]] = {}
    multiply = partial(_product, deadline=deadline)

    def primes(node: Formula, value: bool) -> list[Cube]:
        while node.operation == "not":
            node, value = node.operands[0], not value
        if (node, value) not in known:
            known[node, value] = compute(node, value)
        return known[node, value]

    def compute(node: Formula, value: bool) -> list[Cube]:
        match node.operation:
            case "atom":
                return [Cube().fixing(node.index, value)]
            case "not":
                return primes(node.operands[0], not value)
            case "xor":
                a, b = node.operands
                true = multiply(primes(a, True), primes(b, not value))
                return _close(true + multiply(primes(a, False), primes(b, value)), deadline)
            case "and":
                factors = [primes(operand, value) for operand in node.operands]
                if not value:
                    return _close([term for factor in factors for term in factor], deadline)
                # Few terms first: they cut down the others before the product grows.
                return reduce(multiply, sorted(factors, key=len), [Cube()])
        assert_never(node.operation)

    return primes(formula, True)


def _product(left: list[Cube], right: list[Cube], deadline: Deadline) -> list[Cube]:
    if len(left) * len(right) > _MOST_PRODUCTS:
        raise _too_many()
    spend(_PRODUCT * len(left) * len(right))
    agreeing = ((a, b) for a in left for b in right if not (a.bits ^ b.bits) & a.mask & b.mask)
    return _absorb((Cube(a.mask | b.mask, a.bits | b.bits) for a, b in agreeing), deadline)


def _close(terms: list[Cube], deadline: Deadline) -> list[Cube]:
    """The terms closed under consensus, by Tison's method: on one clause after another."""
    terms = _absorb(terms, deadline)
    for index in set_bits(union(t.bits for t in terms) & union(t.mask ^ t.bits for t in terms)):
        having = [term for term in terms if term.mask >> index & 1]
        true = [term.without(index) for term in having if term.bits >> index & 1]
        false = [term.without(index) for term in having if not term.bits >> index & 1]
        terms = _absorb([*terms, *_product(true, false, deadline)], deadline)
    return terms


def _absorb(terms: Iterable[Cube], deadline: Deadline) -> list[Cube]:
    """The terms without those that a shorter one absorbs."""
    kept: list[Cube] = []
    for term in sorted(set(terms), key=lambda term: (term.mask.bit_count(), term)):
        mask, bits = term
        spend(1 + _COMPARISON * len(kept))
        if not any(m & mask == m and bits & m == b for m, b in kept):
            kept.append(term)
        if len(kept) > limits.DNF_TERMS:
            raise _too_many()
        if deadline.passed:
            raise _too_slow()
    return kept


def _reading_order(term: Cube) -> list[tuple[int, bool]]:
    return [(index, not value) for index, value in term.literals()]


def _too_many() -> InputError:
    message = f"the disjunctive normal form takes more than {limits.DNF_TERMS:,} terms to work out"
    return refusal("too-large", message, hint="use mcdc or another criterion that needs no DNF")


def _too_slow() -> InputError:
    message = "the minimal disjunctive normal form was not found within the time limit"
    return refusal("too-large", message, hint="raise --time-limit, or use mcdc")
