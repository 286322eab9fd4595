"""The textbook's views of a decision: truth table, determination, DNF, BOR sets, Karnaugh map."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from casewright.core import limits
from casewright.core.diagnostics import InputError
from casewright.core.expressions import Expr, Gate, Not, children, conjuncts
from casewright.core.formulas import Cube, Formula, all_of, any_of, members
from casewright.core.values import listed
from casewright.logic.completion import require_some_case
from casewright.logic.criteria.dnf import Dnf, Term
from casewright.logic.criteria.operators import constraint_sets, label
from casewright.logic.reasons import Reasons
from casewright.logic.space import Impossible, Space
from casewright.logic.structure import Structure
from casewright.model.decisions import Decision
from casewright.model.explanations import Explanation, Implicant, KarnaughMap, TreeNode, TruthRow
from casewright.runtime.deadline import Deadline
from casewright.solve.sat import Row, Solver

_MAP_CLAUSES = range(2, 7)
_LONGEST_LABEL = 3


def explain_decision(decision: Decision, *, criterion: str, seconds: float) -> Explanation:
    """The tree shows `criterion`'s sets if it has any, else BRO's if numbers are compared."""
    view, notes = _View(decision, Deadline(seconds)), []
    structure = view.structure
    if not view.table:
        notes.append(f"The truth table is shown for up to {limits.TABLE_CLAUSES} clauses.")
    dnf, negation, determines = None, None, {}
    implicants: tuple[Implicant, ...] = ()
    remarks: tuple[str, ...] = ()
    try:
        dnf, implicants, remarks = str(view.dnf), view.implicants, tuple(view.remarks())
        negation = str(Dnf(view.space, ~structure.outcome))
        for at, name in enumerate(view.labels):
            when = str(Dnf(view.space, structure.determines(at)))
            determines[name] = {"true": "always", "false": "never"}.get(when, when)
    except InputError as error:
        notes.append(f"Some forms are left out: {error.diagnostic.message}.")
    compares = any(map(structure.compares_numbers, structure.clauses))
    method = criterion if criterion in ("bor", "bro") else "bro" if compares else "bor"
    return Explanation(
        decision=decision,
        labels=view.labels,
        clauses=view.clauses,
        table=view.table,
        determines=determines,
        dnf=dnf,
        negation=negation,
        implicants=implicants,
        remarks=remarks,
        method=method,
        tree=tuple(_tree(decision.predicate, 0, structure, method == "bro")),
        map=view.map() if dnf else None,
        notes=tuple(notes),
    )


def karnaugh_map(decision: Decision, *, seconds: float) -> KarnaughMap | None:
    """None unless the decision has two to six clauses."""
    if len(Structure(decision).clauses) not in _MAP_CLAUSES:
        return None
    return _View(decision, Deadline(seconds)).map()


def _tree(expr: Expr, depth: int, structure: Structure, relations: bool) -> Iterator[TreeNode]:
    sets = constraint_sets(expr, structure, relations=relations)
    is_leaf = not isinstance(expr, Gate | Not)
    operator = expr.kind if isinstance(expr, Gate) else "not"
    text = structure.decision.show(expr) if is_leaf else operator
    true, false = tuple(map(label, sets.true)), tuple(map(label, sets.false))
    yield TreeNode(depth=depth, text=text, true=true, false=false)
    for child in () if is_leaf else children(expr):
        yield from _tree(child, depth + 1, structure, relations)


def _gray(bits: int) -> tuple[str, ...]:
    codes = (f"{n ^ n >> 1:0{bits}b}" for n in range(1 << bits))
    return tuple(code.replace("0", "F").replace("1", "T") for code in codes)


class _View:
    def __init__(self, decision: Decision, deadline: Deadline) -> None:
        self.structure, self._show = Structure(decision), decision.show
        self.space = Space(self.structure, deadline)
        require_some_case(self.space)
        self._count = len(self.structure.clauses)
        self.clauses = tuple(self.structure.names[: self._count])
        short = all(len(name) <= _LONGEST_LABEL for name in self.clauses)
        self.labels = self.clauses if short else tuple(self.structure.clause_ids)
        small = self._count <= limits.TABLE_CLAUSES
        rows = itertools.product((1, 0), repeat=self._count) if small else ()
        self._all = self.space.tabulate([sum(v << at for at, v in enumerate(row)) for row in rows])

    def _pattern(self, cube: Cube) -> str:
        letters = {at: "FT"[value] for at, value in cube.literals()}
        return "".join(letters.get(at, "-") for at in range(self._count))

    def _cube(self, row: int) -> Cube:
        return Cube.of(self._all.vectors[row], (1 << self._count) - 1)

    def _points(self, formula: Formula) -> tuple[str, ...]:
        return tuple(self._pattern(self._cube(row)) for row in members(self._all.where(formula)))

    @cached_property
    def table(self) -> tuple[TruthRow, ...]:
        if not self._all.vectors:
            return ()
        true, reasons = self._all.where(self.structure.outcome), Reasons(self.space)
        active = [self._all.where(self.structure.determines(at)) for at in range(self._count)]

        def row(at: int) -> TruthRow:
            verdict = self.space.coupling.verdict(self._cube(at))
            conflict = None if isinstance(verdict, bool | None) else verdict
            determines = (rows >> at & 1 for rows in active)
            return TruthRow(
                values=self._pattern(self._cube(at)),
                outcome=bool(true >> at & 1),
                feasible=False if conflict else bool(verdict) or None,
                reason=reasons.why(Impossible((conflict,)), "") if conflict else None,
                determining=tuple(itertools.compress(self.labels, determines)),
            )

        return tuple(map(row, range(len(self._all.vectors))))

    @cached_property
    def dnf(self) -> Dnf:
        # With a truth table this is quick, so a slow question of feasibility does not cost it.
        return Dnf(self.space, deadline=Deadline(math.inf) if self._count in _MAP_CLAUSES else None)

    @cached_property
    def implicants(self) -> tuple[Implicant, ...]:
        return tuple(map(self._implicant, self.dnf.terms))

    def _implicant(self, term: Term) -> Implicant:
        near_false = {
            self.dnf.literal(at, value)[1].strip("`"): self._points(
                self.dnf.product(term.cube.fixing(at, not value)) & ~self.dnf.formula
            )
            for at, value in term.cube.literals()
        }
        return Implicant(
            id=term.id,
            text=self._show(self.dnf.expr(term.cube)),
            pattern=self._pattern(term.cube),
            unique_true=self._points(term.unique_true),
            near_false=near_false if self.table else None,
        )

    def map(self) -> KarnaughMap | None:
        if self._count not in _MAP_CLAUSES:
            return None
        return KarnaughMap(
            labels=self.labels,
            clauses=self.clauses,
            rows=_gray(self._count // 2),
            columns=_gray(self._count - self._count // 2),
            cells={row.values: row for row in self.table},
            implicants=self.implicants,
        )

    def remarks(self) -> Iterator[str]:
        """Of the terms as written, those that the rest cover, and those with a spare literal."""
        structure, solver = self.structure, Solver()
        row = Row(solver, len(structure.atoms))

        def within(inner: Formula, outer: Formula) -> bool:
            outside = [row.literal(inner), -row.literal(outer)]
            return solver.solve(outside, self.space.deadline) is False

        terms = _disjuncts(structure.decision.predicate)
        kept = dict(enumerate(map(structure.formula, terms)))
        for at in reversed(range(len(terms))):  # Each given that those found before it are gone.
            if within(kept[at], any_of(term for other, term in kept.items() if other != at)):
                del kept[at]
        for at, term in enumerate(terms):
            if at not in kept:
                yield f"`{self._show(term)}` is redundant: the other terms cover it."
            elif spare := self._spare(conjuncts(term), within):
                yield f"`{self._show(term)}` is not prime: {listed(spare)} can be left out."

    def _spare(
        self, factors: Sequence[Expr], within: Callable[[Formula, Formula], bool]
    ) -> list[str]:
        needed, spare = dict(enumerate(map(self.structure.formula, factors))), list[str]()
        for at in reversed(range(len(factors))):
            if within(
                all_of(factor for other, factor in needed.items() if other != at),
                self.structure.outcome,
            ):
                spare.insert(0, f"`{self._show(factors[at])}`")
                del needed[at]
        return spare


def _disjuncts(expr: Expr) -> list[Expr]:
    if isinstance(expr, Gate) and expr.kind == "or":
        return [term for operand in expr.operands for term in _disjuncts(operand)]
    return [expr]
