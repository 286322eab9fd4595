"""The textbook's views of a decision: truth table, determination, DNF, BOR sets, Karnaugh map."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property

from casewright.core import limits
from casewright.core.diagnostics import InputError
from casewright.core.expressions import Expr, Gate, Not, children, conjunction, conjuncts
from casewright.core.formulas import Cube, Formula, all_of, any_of, set_bits
from casewright.core.values import listed
from casewright.logic.boolean_structure import Structure
from casewright.logic.criteria.bor_bro import constraint_sets, label
from casewright.logic.criteria.dnf import Dnf, DnfTerm
from casewright.logic.criteria.minimal_dnf import minimal_dnf
from casewright.logic.feasibility.coupling import Coupling
from casewright.logic.feasibility.infeasibility_reasons import Reasons
from casewright.logic.feasibility.search_space import Infeasible, SearchSpace
from casewright.logic.generation.completion import require_consistent
from casewright.logic.vector_table import VectorTable
from casewright.model.decisions import Decision
from casewright.model.explanations import Explanation, Implicant, KarnaughMap, TreeNode, TruthRow
from casewright.runtime.deadline import Deadline
from casewright.runtime.work import counted_apart
from casewright.solve.sat import SatSolver, SatVector

_MAP_CLAUSES = range(2, 7)
_LONGEST_LABEL = 3


def explain_decision(decision: Decision, *, criterion: str, seconds: float) -> Explanation:
    """All views. The tree has `criterion`'s sets, if any, else BRO's if numbers are compared."""
    views, notes = _Views(decision, Deadline(seconds)), []
    structure = views.structure
    if not views.table:
        notes.append(f"The truth table is shown for up to {limits.TABLE_CLAUSES} clauses.")
    dnf, negation, determines = None, None, {}
    implicants: tuple[Implicant, ...] = ()
    remarks: tuple[str, ...] = ()
    try:
        dnf, implicants, remarks = str(views.dnf), views.implicants, tuple(views.remarks())
        negation = str(Dnf(views.space, ~structure.outcome))
        for clause, name in enumerate(views.labels):
            when = str(Dnf(views.space, structure.determines(clause)))
            determines[name] = {"true": "always", "false": "never"}.get(when, when)
    except InputError as error:
        notes.append(f"Some forms are left out: {error.diagnostic.message}.")
    compares = any(map(structure.compares_numbers, structure.clauses))
    method = criterion if criterion in ("bor", "bro") else "bro" if compares else "bor"
    return Explanation(
        decision=decision,
        labels=views.labels,
        clauses=views.clauses,
        table=views.table,
        determines=determines,
        dnf=dnf,
        negation=negation,
        implicants=implicants,
        remarks=remarks,
        method=method,
        tree=tuple(_nodes(decision.predicate, 0, structure, method == "bro")),
        map=views.map() if dnf else None,
        notes=tuple(notes),
    )


@counted_apart()
def karnaugh_map(decision: Decision, *, seconds: float) -> KarnaughMap | None:
    """The decision's Karnaugh map, or None unless it has two to six clauses.

    It has only what is drawn: no reasons, no determining clauses, and no points of the terms.
    """
    structure = Structure(decision)
    if (count := len(structure.clauses)) not in _MAP_CLAUSES:
        return None
    patterns, vectors = _all_rows(count)
    true = VectorTable(vectors, len(structure.atoms)).where(structure.outcome)
    feasible: list[bool | None] = [True] * len(patterns)
    for theory in Coupling(structure, Deadline(seconds)).theories:
        own, answers = theory.mask & (1 << count) - 1, dict[int, bool | None]()
        for row, vector in enumerate(vectors):
            if (bits := vector & own) not in answers:
                answers[bits] = theory.admits(Cube(own, bits))
            if not answers[bits] and feasible[row] is not False:
                feasible[row] = answers[bits]
    rows = (_drawn_row(p, bool(true >> i & 1), feasible[i]) for i, p in enumerate(patterns))
    terms = [
        Implicant(id=f"t{number}", text=_term_text(cube, structure), pattern=_pattern(cube, count))
        for number, cube in enumerate(minimal_dnf(structure.outcome, count, Deadline(math.inf)), 1)
    ]
    return _map(structure, rows, terms)


def _map(
    structure: Structure, rows: Iterable[TruthRow], implicants: Sequence[Implicant]
) -> KarnaughMap:
    count = len(structure.clauses)
    return KarnaughMap(
        labels=_labels(structure),
        clauses=tuple(structure.names[:count]),
        rows=_gray_codes(count // 2),
        columns=_gray_codes(count - count // 2),
        cells={row.values: row for row in rows},
        implicants=tuple(implicants),
    )


def _labels(structure: Structure) -> tuple[str, ...]:
    clauses = structure.names[: len(structure.clauses)]
    is_short = all(len(name) <= _LONGEST_LABEL for name in clauses)
    return tuple(clauses if is_short else structure.clause_ids)


@cache
def _all_rows(count: int) -> tuple[list[str], list[int]]:
    """The rows of a truth table, as patterns and as vectors."""
    rows = itertools.product((1, 0), repeat=count)
    vectors = [sum(value << i for i, value in enumerate(row)) for row in rows]
    return [_pattern(Cube.of(vector, (1 << count) - 1), count) for vector in vectors], vectors


@cache
def _drawn_row(values: str, outcome: bool, feasible: bool | None) -> TruthRow:
    return TruthRow(values=values, outcome=outcome, feasible=feasible, reason=None, determining=())


def _pattern(cube: Cube, count: int) -> str:
    letters = {i: "FT"[value] for i, value in cube.literals()}
    return "".join(letters.get(i, "-") for i in range(count))


def _term_text(cube: Cube, structure: Structure) -> str:
    clauses = structure.clauses
    literals = (clauses[i] if value else Not(clauses[i]) for i, value in cube.literals())
    return structure.decision.show(conjunction(*literals))


def _nodes(expr: Expr, depth: int, structure: Structure, relations: bool) -> Iterator[TreeNode]:
    sets = constraint_sets(expr, structure, relations=relations)
    is_leaf = not isinstance(expr, Gate | Not)
    operator = expr.kind if isinstance(expr, Gate) else "not"
    text = structure.decision.show(expr) if is_leaf else operator
    true, false = tuple(map(label, sets.true)), tuple(map(label, sets.false))
    yield TreeNode(depth=depth, text=text, true=true, false=false)
    for child in () if is_leaf else children(expr):
        yield from _nodes(child, depth + 1, structure, relations)


@cache
def _gray_codes(bits: int) -> tuple[str, ...]:
    codes = (f"{n ^ n >> 1:0{bits}b}" for n in range(1 << bits))
    return tuple(code.replace("0", "F").replace("1", "T") for code in codes)


class _Views:
    def __init__(self, decision: Decision, deadline: Deadline) -> None:
        self.structure, self._show = Structure(decision), decision.show
        self.space = SearchSpace(self.structure, deadline)
        require_consistent(self.space)
        self._count = len(self.structure.clauses)
        self.clauses = tuple(self.structure.names[: self._count])
        self.labels = _labels(self.structure)
        small = self._count <= limits.TABLE_CLAUSES
        self._rows = self.space.tabulate(_all_rows(self._count)[1] if small else [])

    def _cube(self, row: int) -> Cube:
        return Cube.of(self._rows.vectors[row], (1 << self._count) - 1)

    def _points(self, formula: Formula) -> tuple[str, ...]:
        return tuple(_all_rows(self._count)[0][row] for row in set_bits(self._rows.where(formula)))

    @cached_property
    def table(self) -> tuple[TruthRow, ...]:
        if not self._rows.vectors:
            return ()
        true, reasons = self._rows.where(self.structure.outcome), Reasons(self.space)
        active = [self._rows.where(self.structure.determines(i)) for i in range(self._count)]

        def row(index: int) -> TruthRow:
            verdict = self.space.coupling.verdict(self._cube(index))
            conflict = None if isinstance(verdict, bool | None) else verdict
            determines = (rows >> index & 1 for rows in active)
            return TruthRow(
                values=_all_rows(self._count)[0][index],
                outcome=bool(true >> index & 1),
                feasible=False if conflict else bool(verdict) or None,
                reason=reasons.why(Infeasible((conflict,)), "") if conflict else None,
                determining=tuple(itertools.compress(self.labels, determines)),
            )

        return tuple(map(row, range(len(self._rows.vectors))))

    @cached_property
    def dnf(self) -> Dnf:
        # With a truth table this is quick, so a slow question of feasibility does not cost it.
        return Dnf(self.space, deadline=Deadline(math.inf) if self._count in _MAP_CLAUSES else None)

    @cached_property
    def implicants(self) -> tuple[Implicant, ...]:
        return tuple(map(self._implicant, self.dnf.terms))

    def _implicant(self, term: DnfTerm) -> Implicant:
        near_false = {}
        for clause, value in term.cube.literals():
            flipped = self.dnf.product(term.cube.fixing(clause, not value)) & ~self.dnf.formula
            near_false[self.dnf.literal(clause, value)[1].strip("`")] = self._points(flipped)
        return Implicant(
            id=term.id,
            text=_term_text(term.cube, self.structure),
            pattern=_pattern(term.cube, self._count),
            unique_true=self._points(term.unique_true),
            near_false=near_false if self.table else None,
        )

    def map(self) -> KarnaughMap | None:
        if self._count not in _MAP_CLAUSES:
            return None
        return _map(self.structure, self.table, self.implicants)

    def remarks(self) -> Iterator[str]:
        """A remark on each term as written that the rest cover, or that has a spare literal."""
        structure, solver = self.structure, SatSolver()
        row = SatVector(solver, len(structure.atoms))

        def within(inner: Formula, outer: Formula) -> bool:
            outside = [row.literal(inner), -row.literal(outer)]
            return solver.solve(outside, self.space.deadline) is False

        terms = _disjuncts(structure.decision.predicate)
        kept = dict(enumerate(map(structure.formula, terms)))
        for index in reversed(range(len(terms))):  # Each given that those found before it are gone.
            if within(kept[index], any_of(term for other, term in kept.items() if other != index)):
                del kept[index]
        for index, term in enumerate(terms):
            if index not in kept:
                yield f"`{self._show(term)}` is redundant: the other terms cover it."
            elif spare := self._spare_literals(conjuncts(term), within):
                yield f"`{self._show(term)}` is not prime: {listed(spare)} can be left out."

    def _spare_literals(
        self, factors: Sequence[Expr], within: Callable[[Formula, Formula], bool]
    ) -> list[str]:
        needed, spare = dict(enumerate(map(self.structure.formula, factors))), list[str]()
        for index in reversed(range(len(factors))):
            rest = all_of(factor for other, factor in needed.items() if other != index)
            if within(rest, self.structure.outcome):
                spare.insert(0, f"`{self._show(factors[index])}`")
                del needed[index]
        return spare


def _disjuncts(expr: Expr) -> list[Expr]:
    if isinstance(expr, Gate) and expr.kind == "or":
        return [term for operand in expr.operands for term in _disjuncts(operand)]
    return [expr]
