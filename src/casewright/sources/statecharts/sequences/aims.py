"""What a walk sets out to do: a fact, or a reading of a guard that will serve its goals."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from casewright.core.formulas import Formula, all_of, union
from casewright.logic.completion import assign
from casewright.logic.goals import Goal, Point
from casewright.logic.minimise import fewest_vectors
from casewright.logic.space import Space
from casewright.logic.table import Table
from casewright.model.statecharts.diagrams import Transition
from casewright.sources.statecharts.sequences.facts import Fact, Heard, Plain, Read


@dataclass(frozen=True, slots=True, eq=False)
class Wanted:
    """Any reading in which `formula` holds, and the clauses in `edges` are on their boundaries."""

    transition: Transition
    formula: Formula
    width: int
    edges: int

    def is_met_by(self, read: Read) -> bool:
        is_near = read.edges & self.edges == self.edges
        return is_near and bool(Table([read.vector], self.width).where(self.formula))


Aim = Plain | Heard | Wanted


def planned(transition: Transition, goals: Sequence[Goal], space: Space) -> Iterator[Wanted]:
    """The fewest readings to add, each left as free as the goals that it serves allow.

    Its `edges` are all that those goals are about, whether or not a run has them.
    """
    unmet = (goal for goal in goals if not space.known.witness(goal.need))
    found = {each: own for each in unmet if isinstance(own := space.find(each.need), tuple)}
    witnesses = {goal.need: own for goal, own in found.items()}
    added, _ = fewest_vectors(witnesses, space, space.deadline.share(0.2))
    table, demands = space.tabulate([*space.known.vectors, *added]), defaultdict(list)
    about = defaultdict[int, int](int)
    for goal, rows in assign([*found], table).items():
        for row in rows:
            about[row] |= union(1 << each for each in goal.about)
        if isinstance(need := goal.need, Point):
            demands[rows[0]].append(need.formula)
            continue
        demands[rows[0]].append(need.first)
        demands[rows[1]].append(need.second)
        for first, second in need.clashes:
            has_first = table.where(first) >> rows[0] & 1
            demands[rows[has_first]].append(~(second if has_first else first))
    for row in sorted(each for each in demands if each >= len(space.known.vectors)):
        yield Wanted(transition, all_of(demands[row]), space.coupling.width, about[row])


class Matcher:
    def __init__(self, aims: Iterable[Aim]) -> None:
        self._plain, self._wanted = (
            set[Plain | Heard](),
            defaultdict[Transition, list[Wanted]](list),
        )
        for each in aims:
            if isinstance(each, Wanted):
                self._wanted[each.transition].append(each)
            else:
                self._plain.add(each)
        self._served = cache(self._served_by)

    def _served_by(self, fact: Fact) -> Sequence[Aim]:
        if not isinstance(fact, Read):
            return [fact] if fact in self._plain else []
        return [each for each in self._wanted[fact.transition] if each.is_met_by(fact)]

    def met(self, facts: Iterable[Fact]) -> frozenset[Aim]:
        return frozenset(aim for fact in facts for aim in self._served(fact))
