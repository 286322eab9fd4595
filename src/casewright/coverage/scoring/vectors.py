"""Scores vectors under the shared criteria. Decisions of one shape share the work.

Conditions are taken to be independent here. So an obligation is impossible only if the
decision's form rules it out, whatever its conditions mean.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from casewright.core.diagnostics import InputError
from casewright.core.expressions import Const, Expr, Gate, Not, Var, names_in
from casewright.core.formulas import ALWAYS, Formula, cubes_of, lowest_bit, set_bits
from casewright.core.types import Boolean, Variable
from casewright.coverage.outline import Shape
from casewright.logic.boolean_structure import Condition, Structure
from casewright.logic.criteria import CRITERIA, short_circuit
from casewright.logic.feasibility.search_space import Infeasible, SearchSpace
from casewright.logic.goals import BOOLEANS, Goal, Point, Query
from casewright.logic.vector_table import VectorTable
from casewright.model.decisions import Decision
from casewright.runtime.deadline import Deadline

SHORT_CIRCUIT = ("masking", "unique-cause", "mcdc", "pc", "cc", "coc")
"""The criteria that need no value that was skipped."""
_OTHERS = (name for name in CRITERIA if name not in SHORT_CIRCUIT and not CRITERIA[name].orders)
SCORABLE = (*SHORT_CIRCUIT, *_OTHERS)
_EVALUATED = {"cc": short_circuit.cc, "coc": short_circuit.coc}
_MOST_LISTED = 10
"""Up to so many conditions, all their combinations are listed."""
_MOST_SPLITS = 2000
"""Beyond that, an obligation of an eager decision may take so many case distinctions."""
_SECONDS = 10.0

Vectors = frozenset[str]


@dataclass(frozen=True, slots=True, eq=False)
class ShapeObligation:
    """An obligation of a shape. In the goal's text, condition n is `cn`, counting from 0."""

    goal: Goal
    about: tuple[int, ...]
    """The conditions that it concerns."""
    impossible: bool

    @property
    def pivot(self) -> int | None:
        """The one condition that it is for, or None if it is for the whole decision."""
        return self.about[0] if len(self.goal.about) == 1 else None


class _EagerStructure(Structure):
    """A decision without short-circuit, in which any operand can mask any other."""

    def _conditions(self) -> Sequence[Condition]:
        return [condition._replace(evaluated=ALWAYS) for condition in super()._conditions()]

    def unmasked(self, condition: Condition) -> Formula:
        return self.determines(condition.clause)


class CriterionScorer:
    """Scores one shape. `clauses` gives each condition the number of the first that is the same."""

    def __init__(
        self, shape: Shape, clauses: Sequence[int], criterion: str, eager: bool = False
    ) -> None:
        predicate = _predicate(shape, clauses)
        variables = tuple(Variable(name, Boolean()) for name in names_in(predicate))
        decision = Decision("", "", predicate, variables)
        self._structure = structure = (_EagerStructure if eager else Structure)(decision)
        self._space = space = SearchSpace(structure, Deadline(_SECONDS))
        self._whole = eager or criterion not in SHORT_CIRCUIT
        """Whether the criterion needs whole vectors, with the values that were skipped."""
        variant = None if eager else _EVALUATED.get(criterion)
        goals = variant(structure) if variant else CRITERIA[criterion].goals_for(space).goals
        self.obligations = [self._obligation(goal) for goal in goals]
        outcomes = map(self._obligation, CRITERIA["pc"].goals_for(space).goals)
        self.outcomes = dict(zip(BOOLEANS, outcomes, strict=True))
        every, answers = self._every_vector(), (space.find(o.goal.query) for o in self.obligations)
        witnesses = [vector for answer in answers if isinstance(answer, tuple) for vector in answer]
        self._is_listed, self._eager = bool(every), eager
        self._candidates = self._marks([*every, *witnesses])
        self.met, self.wanted = cache(self._met), cache(self._wanted)
        self.options, self._covering = cache(self._options), cache(self._covering_cubes)

    @property
    def complete(self) -> bool:
        """Whether every way to meet each obligation is known, as a proof against it needs."""
        obligations = (*self.obligations, *self.outcomes.values())
        return self._is_listed or all(self._covering(o) is not None for o in obligations)

    def _obligation(self, goal: Goal) -> ShapeObligation:
        conditions = enumerate(self._structure.conditions)
        about = tuple(n for n, c in conditions if c.clause in goal.about or not goal.about)
        return ShapeObligation(goal, about, isinstance(self._space.find(goal.query), Infeasible))

    def _every_vector(self) -> Sequence[int]:
        """Every evaluation vector of the decision, or none if they exceed the limit."""
        with suppress(InputError):
            if not self._whole:
                return [cube.bits for cube in short_circuit.evaluation_paths(self._structure)]
        count = len(self._structure.clauses)
        return range(1 << count if count <= _MOST_LISTED else 0)

    def _marks(self, vectors: Sequence[int]) -> list[str]:
        """The distinct vectors as text, such as `TF-`."""
        table, conditions = self._space.tabulate(vectors), self._structure.conditions
        shown = [(c.clause, -1 if self._whole else table.where(c.evaluated)) for c in conditions]
        marks = (
            "".join("FT"[vector >> bit & 1] if rows >> row & 1 else "-" for bit, rows in shown)
            for row, vector in enumerate(vectors)
        )
        return list(dict.fromkeys(marks))

    def _table(self, marks: Iterable[str]) -> VectorTable:
        """The vectors as a table. A skipped value is false: no criterion that allows it looks."""
        bits = [1 << condition.clause for condition in self._structure.conditions]
        true = ({bit for bit, mark in zip(bits, row, strict=True) if mark == "T"} for row in marks)
        return self._space.tabulate([*map(sum, true)])

    def _rows(self, vectors: Vectors) -> list[str]:
        """The vectors that show every value that the criterion needs."""
        return sorted(v for v in vectors if "?" not in v and not (self._whole and "-" in v))

    def _met(self, vectors: Vectors) -> frozenset[ShapeObligation]:
        """The obligations that the vectors meet. A `?` meets what either value would."""
        rows = self._table(self._rows(vectors))
        sure = self._table(vector for vector in vectors if "?" not in vector)
        unsure = [] if self._whole else [vector for vector in vectors if "?" in vector]
        true, false = (self._table(row.replace("?", value) for row in unsure) for value in "TF")

        def meets(need: Query, table: VectorTable) -> bool:
            if isinstance(need, Point) and true.where(need.formula) & false.where(need.formula):
                return True
            return bool(table.rows_for(need))

        outcomes = (o for o in self.outcomes.values() if meets(o.goal.query, sure))
        return frozenset([*outcomes, *(o for o in self.obligations if meets(o.goal.query, rows))])

    def _wanted(self, vectors: Vectors) -> dict[ShapeObligation, list[str]]:
        """The fewest vectors to add for each obligation, as like those that ran as can be."""
        seen = self._rows(vectors)

        def distance(marks: str) -> tuple[int, int]:
            nearest = min((sum(map(str.__ne__, marks, row)) for row in seen[:32]), default=0)
            return nearest, -marks.count("-")

        marks = seen + sorted((c for c in self._candidates if c not in seen), key=distance)
        table, wanted = self._table(marks), {}
        for obligation in self.obligations:
            choices = ([*map(lowest_bit, sides)] for sides in table.options(obligation.goal.query))
            new = ([row for row in rows if row >= len(seen)] for rows in choices)
            fewest = min(new, key=lambda rows: (len(rows), rows), default=[])
            wanted[obligation] = [marks[row] for row in fewest]
        return wanted

    def _options(self, obligation: ShapeObligation) -> list[tuple[Vectors, ...]]:
        """The ways to meet an obligation. Each takes a vector from each of its sets."""
        marks = self._candidates
        options = self._table(marks).options(obligation.goal.query)
        return [
            tuple(frozenset(marks[index] for index in set_bits(rows)) for rows in option)
            for option in options
        ]

    def _covering_cubes(self, obligation: ShapeObligation) -> Vectors | None:
        """The vectors that meet an obligation of an eager decision, with `-` for either value."""
        need = obligation.goal.query
        if not self._eager or not isinstance(need, Point):
            return None
        if (cubes := cubes_of(need.formula, _MOST_SPLITS)) is None:
            return None
        clauses = [condition.clause for condition in self._structure.conditions]
        return frozenset(
            "".join("FT"[bits >> at & 1] if mask >> at & 1 else "-" for at in clauses)
            for mask, bits in cubes
        )

    def refute(
        self, obligation: ShapeObligation, against: Callable[[str], str | None]
    ) -> str | None:
        """Why an obligation cannot be met, or None. `against` says why a vector is impossible."""
        if self._is_listed:
            options = self.options(obligation)
        elif cubes := self._covering(obligation):
            options = [(cubes,)]
        else:
            return None
        reasons: list[str] = []
        for option in options:
            side = next((sorted(rows) for rows in option if all(map(against, sorted(rows)))), None)
            if side is None:
                return None
            reasons += filter(None, map(against, side))
        return "; ".join([*dict.fromkeys(reasons)][:3]) or None


def _predicate(shape: Shape, clauses: Sequence[int]) -> Expr:
    if isinstance(shape, int):
        return Var(f"c{clauses[shape]}")
    if isinstance(shape, str):
        return Const(shape == "T")
    operands = tuple(_predicate(operand, clauses) for operand in shape[1:])
    return Not(operands[0]) if shape[0] == "not" else Gate(shape[0], operands)
