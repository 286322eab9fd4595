"""Scores vectors under the shared criteria. Decisions of one shape share the work.

Conditions are taken to be independent, since a run cannot tell which are coupled. So an obligation
is infeasible only if the decision's form rules it out, whatever its conditions mean.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from casewright.core.coverage import Wanted
from casewright.core.deadline import Deadline
from casewright.core.decisions import Decision
from casewright.core.expressions import Const, Expr, Gate, Not, Var, names_in
from casewright.core.formulas import lowest, members
from casewright.core.suites import Score, Status
from casewright.core.types import Boolean, Variable
from casewright.logic.criteria import CRITERIA, evaluated
from casewright.logic.goals import BOTH, Goal, Point
from casewright.logic.space import Impossible, Space
from casewright.logic.structure import Structure
from casewright.logic.table import Table
from casewright.python.decisions import Shape

SHORT_CIRCUIT = ("masking", "unique-cause", "mcdc", "pc", "cc", "coc")
"""The criteria that need no value that was skipped."""
SCORABLE = (
    *SHORT_CIRCUIT,
    *(k for k, v in CRITERIA.items() if k not in SHORT_CIRCUIT and not v.orders),
)
_OWN = {"cc": evaluated.cc, "coc": evaluated.coc}
_MOST_LISTED = 10
"""Up to so many conditions, the vector to suggest is chosen from all there are."""
_SECONDS = 10.0


class Verdict(NamedTuple):
    outcomes: dict[bool, Status]
    conditions: list[tuple[Status, frozenset[bool]]]
    """Each with the values that have done their part."""
    wanted: tuple[Wanted, ...]
    obligations: list[tuple[Status, list[int]]]
    """Each with the conditions that it concerns."""

    def score(self, waived: Iterable[int]) -> Score:
        spared = set(waived)
        return Score.of(
            s
            for s, about in self.obligations
            if s == Status.COVERED or not spared.issuperset(about)
        )


class Judge:
    """For one shape. `clauses` gives each condition the number of the first that is the same."""

    def __init__(self, shape: Shape, clauses: Sequence[int], criterion: str) -> None:
        predicate = _predicate(shape, clauses)
        variables = tuple(Variable(name, Boolean()) for name in names_in(predicate))
        self._structure = structure = Structure(Decision("", "", predicate, variables))
        self._space, self._whole = (
            Space(structure, Deadline(_SECONDS)),
            criterion not in SHORT_CIRCUIT,
        )
        own = _OWN.get(criterion)
        self._goals = [*own(structure)] if own else CRITERIA[criterion].demand(self._space).goals
        self._outcomes = CRITERIA["pc"].demand(self._space).goals
        self._found = {goal: self._space.find(goal.need) for goal in self._goals + self._outcomes}
        listed = range(1 << len(variables)) if len(variables) <= _MOST_LISTED else ()
        witnesses = (v for each in self._found.values() if isinstance(each, tuple) for v in each)
        self._candidates = self._marks([*listed, *witnesses])
        self._verdicts: dict[tuple[frozenset[str], frozenset[str]], Verdict] = {}

    def verdict(self, seen: frozenset[str], peeked: frozenset[str]) -> Verdict:
        """`peeked` are vectors with the values that short-circuit skipped."""
        if (seen, peeked) not in self._verdicts:
            self._verdicts[seen, peeked] = self._judge(seen, peeked)
        return self._verdicts[seen, peeked]

    def _marks(self, vectors: Sequence[int]) -> list[str]:
        table, conditions = self._space.tabulate(vectors), self._structure.conditions
        shown = [-1 if self._whole else table.where(each.evaluated) for each in conditions]
        marks = (
            "".join(
                "FT"[v >> c.clause & 1] if rows >> at & 1 else "-"
                for c, rows in zip(conditions, shown, strict=True)
            )
            for at, v in enumerate(vectors)
        )
        return list(dict.fromkeys(marks))

    def _table(self, marks: Iterable[str]) -> Table:
        """A skipped condition is put down as false. No short-circuit criterion looks at it."""
        clauses = [each.clause for each in self._structure.conditions]
        return self._space.tabulate(
            [
                sum({1 << c for c, mark in zip(clauses, each, strict=True) if mark == "T"})
                for each in marks
            ]
        )

    def _judge(self, seen: frozenset[str], peeked: frozenset[str]) -> Verdict:
        sure = sorted(each for each in seen if "?" not in each)
        rows = (
            sorted(peeked.union(each for each in sure if "-" not in each)) if self._whole else sure
        )
        unsure = [] if self._whole else sorted(seen.difference(sure))
        either = [self._table(each.replace("?", value) for each in unsure) for value in "TF"]

        def status(goal: Goal, table: Table) -> Status:
            need = goal.need
            if table.witness(need) or (
                isinstance(need, Point)
                and either[0].where(need.formula) & either[1].where(need.formula)
            ):
                return Status.COVERED
            return (
                Status.INFEASIBLE if isinstance(self._found[goal], Impossible) else Status.MISSING
            )

        table, conditions = self._table(rows), self._structure.conditions
        statuses = {goal: status(goal, table) for goal in self._goals}
        about = {
            goal: [
                at
                for at, each in enumerate(conditions)
                if each.clause in goal.about or not goal.about
            ]
            for goal in self._goals
        }
        missing = [goal for goal in self._goals if statuses[goal] == Status.MISSING]
        wanted = (
            Wanted(vector, about[goal][0] if len(goal.about) == 1 else None)
            for goal, vectors in zip(missing, self._suggest(missing, rows), strict=True)
            for vector in vectors
        )
        concerning: list[dict[str, Status]] = [{} for _ in conditions]
        for goal in self._goals:
            for at in about[goal]:
                concerning[at][goal.id] = statuses[goal]
        return Verdict(
            dict(
                zip(BOTH, (status(goal, self._table(sure)) for goal in self._outcomes), strict=True)
            ),
            [_standing(each.id, own) for each, own in zip(conditions, concerning, strict=True)],
            tuple(dict.fromkeys(wanted)),
            [(statuses[goal], about[goal]) for goal in self._goals],
        )

    def _suggest(self, goals: Sequence[Goal], seen: list[str]) -> Iterable[list[str]]:
        """For each goal, the fewest vectors to add. Those most like one that ran are preferred."""

        def distance(marks: str) -> tuple[int, int]:
            nearest = min((sum(map(str.__ne__, marks, each)) for each in seen[:32]), default=0)
            return nearest, -marks.count("-")

        marks = seen + sorted(
            (each for each in self._candidates if goals and each not in seen), key=distance
        )
        table = self._table(marks)
        for need in (goal.need for goal in goals):
            if isinstance(need, Point):
                choices = [(row,) for row in members(table.where(need.formula))][:1]
            else:
                choices = [(*map(lowest, sides),) for sides in table.options(need)]  # type: ignore[misc]
            new = ([row for row in rows if row >= len(seen)] for rows in choices)
            yield [marks[row] for row in min(new, key=lambda rows: (len(rows), rows), default=[])]


def _standing(id: str, statuses: dict[str, Status]) -> tuple[Status, frozenset[bool]]:
    if Status.MISSING in statuses.values():
        shown = (v for v, word in BOTH.items() if statuses.get(f"{id}.{word}") == Status.COVERED)
        return Status.MISSING, frozenset(shown)
    halves = {statuses.get(f"{id}.{word}") for word in BOTH.values()}
    if Status.INFEASIBLE in halves or Status.COVERED not in statuses.values():
        return Status.INFEASIBLE, frozenset()
    return Status.COVERED, frozenset(BOTH)


def _predicate(shape: Shape, clauses: Sequence[int]) -> Expr:
    if isinstance(shape, int):
        return Var(f"c{clauses[shape]}")
    if isinstance(shape, str):
        return Const(shape == "T")
    operands = tuple(_predicate(each, clauses) for each in shape[1:])
    return Not(operands[0]) if shape[0] == "not" else Gate(shape[0], operands)
