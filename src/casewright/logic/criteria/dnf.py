"""The syntactic criteria, on a minimal DNF (Ammann and Offutt, chapter 8; Kaminski and Ammann)."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from casewright.core import limits
from casewright.core.diagnostics import refusal
from casewright.core.expressions import Expr, Not, conjunction, disjunction
from casewright.core.formulas import NEVER, Cube, Formula, all_of, any_of, set_bits
from casewright.logic.criteria.clauses import others_equal
from casewright.logic.criteria.minimal_dnf import minimal_dnf
from casewright.logic.faults.mutation import Fault
from casewright.logic.feasibility.search_space import Feasibility
from casewright.logic.goals import BOOLEANS, EQUIVALENT, Goal, GoalSet, Pair, Point
from casewright.runtime.deadline import Deadline
from casewright.runtime.work import spend

_LONGEST_NOTE = 40
"""A DNF of more terms than this is counted, and not written out."""
_GOAL, _OPERAND = 8, 0.3
"""The microseconds to make a goal, and to put a term into a sum."""


@dataclass(frozen=True, slots=True)
class DnfTerm:
    """A term of a minimal DNF."""

    id: str
    text: str
    cube: Cube
    formula: Formula
    rest: Formula
    """Where some other term is true."""

    @property
    def unique_true(self) -> Formula:
        return self.formula & ~self.rest

    @property
    def clauses(self) -> tuple[int, ...]:
        return tuple(set_bits(self.cube.mask))


class Dnf:
    """A minimal DNF of the predicate, or of another formula over its clauses."""

    def __init__(
        self, space: Feasibility, formula: Formula | None = None, deadline: Deadline | None = None
    ) -> None:
        self.space, self.structure = space, space.structure
        self._literals: dict[tuple[int, bool], tuple[str, str]] = {}
        self.formula = formula or self.structure.outcome
        cubes = minimal_dnf(self.formula, len(self.structure.clauses), deadline or space.deadline)
        formulas = [self.product(cube) for cube in cubes]
        before = list(itertools.accumulate(formulas, Formula.__or__, initial=NEVER))
        after = list(itertools.accumulate(reversed(formulas), Formula.__or__, initial=NEVER))[::-1]
        letter = "n" if formula else "t"
        rests = [before[i] | after[i + 1] for i in range(len(cubes))]
        self.terms = [
            DnfTerm(f"{letter}{i + 1}", self.text(cube), cube, formulas[i], rests[i])
            for i, cube in enumerate(cubes)
        ]

    def product(self, cube: Cube) -> Formula:
        return all_of(self.structure.value(i).equals(value) for i, value in cube.literals())

    def expr(self, cube: Cube) -> Expr:
        clauses = self.structure.clauses
        return conjunction(*(clauses[i] if v else Not(clauses[i]) for i, v in cube.literals()))

    def text(self, cube: Cube) -> str:
        return f"`{self.structure.decision.show(self.expr(cube))}`"

    def literal(self, clause: int, value: bool) -> tuple[str, str]:
        """The id and the text of a literal."""
        if (clause, value) not in self._literals:
            id = f"{'' if value else 'not-'}{self.structure.clause_ids[clause]}"
            self._literals[clause, value] = id, self.text(Cube().fixing(clause, value))
        return self._literals[clause, value]

    def outside(self, term: DnfTerm) -> list[tuple[int, bool]]:
        """The literals over the clauses that `term` does not have."""
        absent = (i for i in range(len(self.structure.clauses)) if not term.cube.mask >> i & 1)
        return list(itertools.product(absent, BOOLEANS))

    def near_false(self, term: DnfTerm, clause: int, value: bool) -> Formula:
        flipped = self.structure.literal(clause, not value)
        return self.product(term.cube.without(clause)) & flipped & ~self.formula

    def __str__(self) -> str:
        parts = tuple(self.expr(term.cube) for term in self.terms)
        return self.structure.decision.show(disjunction(*parts))


def on_dnf(*criteria: Callable[[Dnf], Iterator[Goal]]) -> Callable[[Feasibility], GoalSet]:
    """The criterion that has the goals of all these, on the predicate's minimal DNF."""

    def goal_set(space: Feasibility) -> GoalSet:
        dnf = Dnf(space)
        goals = itertools.chain.from_iterable(criterion(dnf) for criterion in criteria)
        first = list(itertools.islice(goals, limits.OBLIGATIONS + 1))
        spend(_GOAL * len(first))
        if len(first) > limits.OBLIGATIONS:
            message = f"the criterion has more than {limits.OBLIGATIONS:,} obligations here"
            raise refusal("too-large", message, hint="split the requirement, or use mcdc")
        short = len(dnf.terms) <= _LONGEST_NOTE
        note = f"is `{dnf}`" if short else f"has {len(dnf.terms)} terms"
        return GoalSet(first, (f"The minimal DNF {note}.",))

    return goal_set


def ic(dnf: Dnf) -> Iterator[Goal]:
    """Implicant coverage: each term of the predicate, and of its negation, is true."""
    for side, name in ((dnf, "the predicate"), (Dnf(dnf.space, ~dnf.formula), "its negation")):
        for term in side.terms:
            point = Point(all_of(itertools.starmap(dnf.structure.literal, term.cube.literals())))
            text = f"the term {term.text} of {name} is true"
            yield Goal(term.id, text, point, term.clauses, "the term is never true")


def _varying_outside(
    dnf: Dnf, term: DnfTerm, id: str, text: str, points: Formula, about: tuple[int, ...]
) -> Iterator[Goal]:
    """Goals that give each clause outside `term` both values within `points`."""
    structure = dnf.structure
    if not (outside := dnf.outside(term)):
        yield Goal(id, text, Point(points), about, "there is no such point")
    for clause, value in outside:
        name, point = structure.names[clause], Point(points & structure.literal(clause, value))
        reason = f"`{name}` is {BOOLEANS[not value]} at every such point"
        with_value = f"{id}.{structure.clause_ids[clause]}-{BOOLEANS[value]}"
        yield Goal(with_value, f"{text} with `{name}` {BOOLEANS[value]}", point, about, reason)


def mutp(dnf: Dnf) -> Iterator[Goal]:
    """Multiple unique true points: for each term, both values of each clause outside it."""
    for term in dnf.terms:
        id, text = f"{term.id}.utp", f"a unique true point of {term.text}"
        yield from _varying_outside(dnf, term, id, text, term.unique_true, term.clauses)


def mnfp(dnf: Dnf) -> Iterator[Goal]:
    """Multiple near false points: for each literal, both values of each clause outside its term."""
    for term in dnf.terms:
        for clause, value in term.cube.literals():
            id, literal = dnf.literal(clause, value)
            text = f"a near false point of {literal} in {term.text}"
            points = dnf.near_false(term, clause, value)
            yield from _varying_outside(dnf, term, f"{term.id}.{id}.nfp", text, points, (clause,))


def cutpnfp(dnf: Dnf) -> Iterator[Goal]:
    """Corresponding unique true point and near false point pairs: one for each literal."""
    structure = dnf.structure
    clashes = [others_equal(structure, clause) for clause in range(len(structure.clauses))]
    for term in dnf.terms:
        for clause, value in term.cube.literals():
            id, literal = dnf.literal(clause, value)
            unique = term.unique_true & structure.literal(clause, value)
            text = f"a unique true and a near false point of {term.text} differ in {literal} alone"
            reason = "flipping it at a unique true point always makes another term true"
            pair = Pair(unique, dnf.near_false(term, clause, value), clashes[clause], major=clause)
            yield Goal(f"{term.id}.{id}.pair", text, pair, (clause,), reason)


def dnf_faults(dnf: Dnf) -> Iterator[Fault]:
    """Every single fault of the nine classes."""
    yield Fault("ENF", "the predicate negated", ~dnf.formula, where="p")
    for term in dnf.terms:
        yield from _term_faults(dnf, term)
    for first, second in itertools.combinations(dnf.terms, 2):
        spend(_OPERAND * len(dnf.terms))
        others = any_of(t.formula for t in dnf.terms if t is not first and t is not second)
        text = f"{first.text} and {second.text} joined by `and`"
        formula = others | first.formula & second.formula
        yield Fault("ORF+", text, formula, where=f"{first.id}.{second.id}")


def _term_faults(dnf: Dnf, term: DnfTerm) -> Iterator[Fault]:
    no_other, unique_true = ~term.rest, term.unique_true

    def fault(kind: str, where: str, text: str, alone: Formula, *about: int) -> Fault:
        """`alone` is where the changed term is true, and no other is."""
        return Fault(kind, text, dnf.formula ^ (unique_true ^ alone), about, f"{term.id}{where}")

    value_of = dnf.structure.value
    outside = [(*dnf.literal(i, v), value_of(i).equals(v)) for i, v in dnf.outside(term)]
    yield fault("TNF", "", f"{term.text} negated", no_other & ~term.formula)
    yield fault("TOF", "", f"{term.text} omitted", NEVER, *term.clauses)
    for id, text, extra in outside:
        yield fault("LIF", f".{id}", f"{text} inserted in {term.text}", unique_true & extra)
    for position, (clause, value) in enumerate(term.cube.literals()):
        id, literal = dnf.literal(clause, value)
        inside = f"{literal} in {term.text}"
        shorter = no_other & dnf.product(term.cube.without(clause))
        negated = shorter & value_of(clause).equals(not value)
        yield fault("LOF", f".{id}", f"{inside} omitted", shorter, clause)
        yield fault("LNF", f".{id}", f"{inside} negated", negated, clause)
        for other, text, extra in outside:
            change = f"{inside} replaced by {text}"
            yield fault("LRF", f".{id}.{other}", change, shorter & extra, clause)
        if position:
            (mask, bits), earlier = term.cube, (1 << clause) - 1
            halves = Cube.of(bits, mask & earlier), Cube.of(bits, mask & ~earlier)
            either = no_other & any_of(map(dnf.product, halves))
            yield fault("ORF*", f".{id}", f"`or` before {inside}", either)


def faults(dnf: Dnf) -> Iterator[Goal]:
    for fault in dnf_faults(dnf):
        id, text = f"{fault.kind}.{fault.where}", f"detects {fault.text}"
        yield Goal(id, text, Point(dnf.structure.detects(fault.formula)), fault.about, EQUIVALENT)
