"""The targets of a walk: coverage items, and the guard vectors that the criterion's goals need."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from casewright.core.formulas import Formula, all_of, union
from casewright.logic.feasibility.search_space import SearchSpace
from casewright.logic.generation.completion import assign_rows
from casewright.logic.goals import Goal, Point
from casewright.logic.minimise import fewest_vectors
from casewright.logic.vector_table import VectorTable
from casewright.model.statecharts.diagrams import Transition
from casewright.sources.statecharts.sequences import coverage_items as items


@dataclass(frozen=True, slots=True, eq=False)
class GuardTarget:
    """Any reading of a guard in which `formula` holds, and some clauses are on `boundaries`."""

    transition: Transition
    formula: Formula
    width: int
    boundaries: int

    def is_met_by(self, read: items.Evaluated) -> bool:
        is_near = read.boundaries & self.boundaries == self.boundaries
        return is_near and bool(VectorTable([read.vector], self.width).where(self.formula))


Target = items.Item | GuardTarget


def guard_targets(
    transition: Transition, goals: list[Goal], space: SearchSpace
) -> Iterator[GuardTarget]:
    """The fewest guard vectors to add, each left as free as the goals that it serves allow.

    Their `boundaries` are all the clauses that those goals are about, even if no run has them.
    """
    unmet = (goal for goal in goals if not space.known.rows_for(goal.query))
    answers = {goal: space.find(goal.query) for goal in unmet}
    feasible = {goal: answer for goal, answer in answers.items() if isinstance(answer, tuple)}
    witnesses = {goal.query: vectors for goal, vectors in feasible.items()}
    added, _ = fewest_vectors(witnesses, space, space.deadline.share(0.2))
    table, demands = space.tabulate([*space.known.vectors, *added]), defaultdict(list)
    about = defaultdict[int, int](int)
    for goal, rows in assign_rows([*feasible], table).items():
        for row in rows:
            about[row] |= union(1 << clause for clause in goal.about)
        if isinstance(need := goal.query, Point):
            demands[rows[0]].append(need.formula)
            continue
        demands[rows[0]].append(need.first)
        demands[rows[1]].append(need.second)
        for first, second in need.clashes:
            has_first = table.where(first) >> rows[0] & 1
            demands[rows[has_first]].append(~(second if has_first else first))
    for row in sorted(row for row in demands if row >= len(space.known.vectors)):
        yield GuardTarget(transition, all_of(demands[row]), space.coupling.width, about[row])


class TargetMatcher:
    """Says which targets the coverage items of a step meet."""

    def __init__(self, targets: Iterable[Target]) -> None:
        self._exact = set[items.Item]()
        self._by_guard = defaultdict[Transition, list[GuardTarget]](list)
        for target in targets:
            if isinstance(target, GuardTarget):
                self._by_guard[target.transition].append(target)
            else:
                self._exact.add(target)
        self._served = cache(self._served_by)

    def _served_by(self, item: items.Item) -> Sequence[Target]:
        if not isinstance(item, items.Evaluated):
            return [item] if item in self._exact else []
        return [target for target in self._by_guard[item.transition] if target.is_met_by(item)]

    def met(self, covered: Iterable[items.Item]) -> frozenset[Target]:
        return frozenset(target for item in covered for target in self._served(item))
