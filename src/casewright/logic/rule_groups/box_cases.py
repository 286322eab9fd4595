"""The cases of a large table. Each is a box, which shrinks as further goals are fitted into it."""

import itertools
import math
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, field
from functools import cache, cached_property, reduce
from operator import and_

from casewright.core.definedness import has_value
from casewright.core.evaluate import evaluate
from casewright.core.expressions import names_in
from casewright.core.formulas import Cube, lowest_bit, set_bits, union
from casewright.core.values import Inputs
from casewright.logic.feasibility.infeasibility_reasons import conflict_in_words
from casewright.logic.feasibility.search_space import Answer, Infeasible
from casewright.logic.goals import Query
from casewright.logic.minimise.level_pairs import pair_in
from casewright.logic.query_cubes import QueryCubes, TooManyCubes
from casewright.logic.rule_groups import hit_policies
from casewright.logic.rule_groups.axes import Axes, Box, intersection, volume
from casewright.logic.rule_groups.box_questions import avoiding, mattering, without_conflict
from casewright.logic.rule_groups.level_boxes import LevelBoxes
from casewright.logic.rule_groups.parts import GroupCompletion, GroupPart, PartGoal, unseen_reason
from casewright.logic.rule_groups.rule_boxes import Found, RuleBoxes
from casewright.runtime.work import spend

_BUCKETS = 24
_MOST_TRIED = 6
"""The cases into which a goal is tried before it gets its own, and the values tried on an axis."""
_MOST_STEPS_TO_SHARE = 30
_NOT_FOUND = "no case was found, and none was ruled out"


class _PartView:
    """The valid cases that show one part of a group."""

    def __init__(self, part: GroupPart, rules: RuleBoxes) -> None:
        self.structure, self.deadline, self._rules = part.structure, rules.deadline, rules
        self.atoms = [rules.axes.atoms[atom] for atom in part.structure.index]
        self._scope, self._cubes = rules.axes.whole, QueryCubes()
        question = avoiding(0)
        if part.kind == "predicate" or part.rule == len(rules.boxes):
            ignored = union(1 << rules.bit_of[rule] for rule in part.ignored)
            question = mattering(rules, rules.bit_of[part.rule], ignored)
        elif part.kind != "inputs":
            bit = rules.bit_of[part.rule]
            self._scope, question = rules.boxes[bit], avoiding(rules.overriding(bit))
        self._question = without_conflict(rules, question)
        self.witness, self.options = cache(self._witness), cache(self._options)
        self._box = cache(self._box_of)

    def _witness(self, box: Box) -> Found:
        return self._rules.search(box, self._question)

    def within(self, box: Box) -> Box | None:
        """A box inside `box` whose points all show the part, if one is found."""
        return found if isinstance(found := self.witness(box), tuple) else None

    def quickly_within(self, box: Box) -> Box | None:
        """As `within`, but it gives up after a few steps."""
        found = self._rules.search(box, self._question, most_steps=_MOST_STEPS_TO_SHARE)
        return found if isinstance(found, tuple) else None

    def _box_of(self, cube: Cube) -> Box | None:
        spend(5 + len(self._scope))
        box = self._rules.axes.box_of(cube, self.atoms)
        return box and intersection(box, self._scope)

    def _options(self, query: Query) -> list[tuple[Box, ...]] | None:
        """The ways to meet a query, with a box for each case. None if they are too many."""
        try:
            options = [tuple(map(self._box, cubes)) for cubes in self._cubes.of(query)]
        except TooManyCubes:
            return None
        return [tuple(filter(None, boxes)) for boxes in options if all(boxes)]

    def feasible_option(self, query: Query) -> tuple[Box, ...] | Infeasible | None:
        if (options := self.options(query)) is None:
            return None
        proof: Infeasible | None = Infeasible()
        for boxes in options:
            answers = (self.witness(box) for box in boxes)
            if (failure := next((a for a in answers if not isinstance(a, tuple)), boxes)) is boxes:
                return boxes
            proof = proof if failure else None
        return proof

    def find(self, query: Query) -> Answer:
        if not isinstance(option := self.feasible_option(query), tuple):
            return option
        return tuple(self._vector(self.within(box) or box) for box in option)

    def _vector(self, box: Box) -> int:
        first = [values & -values for values in box]
        return union(1 << i for i, (at, where) in enumerate(self.atoms) if first[at] & where)

    def why_empty(self, query: Query) -> str | None:
        """Why no values meet a query, if that is down to the part's own conditions and types."""
        axes, names, reasons = self._rules.axes, self.structure.names, []
        for cubes in self._cubes.of(query):
            if not (cube := next((c for c in cubes if not axes.box_of(c, self.atoms)), None)):
                return None
            for index, _ in reversed(cube.literals()):
                cube = cube if axes.box_of(cube.without(index), self.atoms) else cube.without(index)
            component = axes[self.atoms[cube.literals()[0][0]][0]].component
            given = [f"`{variable}`" for variable in component.variables]
            given += (f"that {assumption.text}" for assumption in component.assumptions)
            reasons.append(conflict_in_words([(names[i], v) for i, v in cube.literals()], given))
        return "; ".join([*dict.fromkeys(reasons)][:3])


class _BoxIndex:
    """A growing list of boxes, which finds those that may overlap another by coarse buckets."""

    def __init__(self, axes: Axes) -> None:
        sizes = [math.ceil(len(axis.points) / _BUCKETS) for axis in axes]
        self._buckets = [
            [(1 << size) - 1 << start for start in range(0, len(axis.points), size)]
            for axis, size in zip(axes, sizes, strict=True)
        ]
        self._members = [[0] * len(buckets) for buckets in self._buckets]
        self._touched = cache(
            lambda at, side: [n for n, b in enumerate(self._buckets[at]) if b & side]
        )
        self._whole = axes.whole
        self.boxes: list[Box] = []

    def add(self, box: Box) -> int:
        number = len(self.boxes)
        self.boxes.append(box)
        for at, side in enumerate(box):
            for bucket in self._touched(at, side):
                self._members[at][bucket] |= 1 << number
        return number

    def overlapping(self, box: Box) -> Iterator[tuple[int, Box]]:
        """Each box that overlaps `box` now, though it may have shrunk, and what they share."""
        narrow = (at for at, side in enumerate(box) if side != self._whole[at])
        sides = (
            union(map(self._members[at].__getitem__, self._touched(at, box[at]))) for at in narrow
        )
        for number in set_bits(reduce(and_, sides, (1 << len(self.boxes)) - 1)):
            spend(2)
            if shared := intersection(self.boxes[number], box):
                yield number, shared


@dataclass(slots=True)
class _Demand:
    """A box in which some goals need a case that shows their part."""

    view: _PartView
    box: Box
    is_only_way: bool = False
    goals: list[PartGoal] = field(default_factory=list)


class BoxCaseSearch:
    def __init__(self, rules: RuleBoxes, known: Sequence[Inputs]) -> None:
        self._rules, self._axes, self._known = rules, rules.axes, known
        self._views: dict[GroupPart, _PartView] = {}

    def view(self, part: GroupPart) -> _PartView:
        if part not in self._views:
            self._views[part] = _PartView(part, self._rules)
        return self._views[part]

    def complete(self, goals: Sequence[PartGoal], justified: frozenset[str]) -> GroupCompletion:
        infeasible, demands = {}, dict[tuple[GroupPart, Box], _Demand]()
        of_levels: list[PartGoal] = []
        for goal in goals:
            view, query = self.view(goal.part), goal.goal.query
            if isinstance(option := view.feasible_option(query), Infeasible):
                infeasible[goal] = self._why_infeasible(goal)
            elif option and goal.id not in justified and pair_in(query):
                of_levels.append(goal)
            elif option and goal.id not in justified:
                for box in option:
                    demand = demands.setdefault((goal.part, box), _Demand(view, box))
                    demand.is_only_way |= len(view.options(query) or ()) == 1
                    demand.goals.append(goal)
        ordered = sorted(demands.values(), key=lambda d: volume(d.box))
        rows, plan, bound = self._fitted(ordered, of_levels)
        return GroupCompletion(rows, bound, plan, infeasible, dict.fromkeys(goals, _NOT_FOUND))

    def _why_infeasible(self, goal: PartGoal) -> str:
        if (reason := self.view(goal.part).why_empty(goal.goal.query)) is not None:
            return reason or goal.goal.structural_reason
        return unseen_reason(
            goal.part, self._rules.group, has_conflicts=bool(self._rules.conflicts)
        )

    def _fitted(
        self, demands: Sequence[_Demand], of_levels: Sequence[PartGoal]
    ) -> tuple[list[Inputs], dict[PartGoal, tuple[int, ...]], int]:
        """Rows by first fit, the plan for them, and a count of demands that can share no row."""
        cases, disjoint = _BoxIndex(self._axes), _BoxIndex(self._axes)
        for box in dict.fromkeys(filter(all, self._axes.boxes_like(self._known))):
            disjoint.add(box)
            if not self._rules.computing:  # Otherwise a test's values may hide what its box shows.
                cases.add(box)
        tested = len(disjoint.boxes)
        known, served = len(cases.boxes), dict[int, list[_Demand]]()
        for demand in demands:
            if (case := self._fit(demand, cases)) >= known:
                served.setdefault(case, []).append(demand)
            if demand.is_only_way and not any(disjoint.overlapping(demand.box)):
                disjoint.add(demand.box)
        spare, bound = self._cover_levels(of_levels, cases.boxes, [*served])
        rows, plan = list[Inputs](), dict[PartGoal, tuple[int, ...]]()
        for case in sorted(served, key=lambda case: min(map(_position, served[case]))):
            goals = [goal for demand in served[case] for goal in demand.goals]
            plan |= {goal: (*plan.get(goal, ()), len(rows)) for goal in goals}
            # A case at which a rule is false is near one boundary only, and so chooses first.
            about = sorted(served[case], key=lambda demand: len(demand.goals))
            conditions = (d.view.atoms[i] for d in about for g in d.goals for i in g.goal.about)
            point = self._axes.point_in(cases.boxes[case], conditions)
            if self._rules.computing:
                point = self._telling_point(point, cases.boxes[case], {g.part for g in goals})
            rows.append(self._axes.inputs_in(point))
        rows += map(self._axes.inputs_in, spare)
        return rows, plan, max(bound, len(disjoint.boxes) - tested)

    def _telling_point(self, best: Box, box: Box, parts: Set[GroupPart]) -> Box:
        """`best`, or another point of a box if the values that are computed there hide a part.

        Two expressions may well agree at a boundary or at zero, or have no value there.
        """
        rules, group = self._rules, self._rules.group
        shown = [p for p in parts if p.kind == "predicate" and p.rule < len(group.rules)]

        def faults(point: Box) -> int:
            inputs, bits = self._axes.inputs_in(point), [*set_bits(rules.holding(point))]
            applying = sorted(rules.order[bit] for bit in bits)
            giving = (bits[:1] if group.policy.takes_first else bits) or [-1]
            needs = (has_value(value) for bit in giving for value in rules.values[bit])
            hidden = (
                not hit_policies.changed_by(group, p.rule, {*applying} - p.ignored, inputs)
                for p in shown
            )
            return sum(hidden) + sum(not evaluate(need, inputs) for need in needs)

        fewest = faults(best)
        for at in self._computed_from * 2 if fewest else ():
            values = [*set_bits(box[at] & self._axes.usual[at] or box[at])]
            start = lowest_bit(best[at])
            for value in sorted(values, key=lambda value: abs(value - start))[:_MOST_TRIED]:
                point = (*best[:at], 1 << value, *best[at + 1 :])
                if not (count := faults(point)):
                    return point
                if count <= fewest:  # A product leaves zero only once all its factors have.
                    best, fewest = point, count
        return best

    @cached_property
    def _computed_from(self) -> list[int]:
        """The axes whose inputs some rule computes an output from."""
        names = {name for values in self._rules.values for name in names_in(*values)}
        return [at for at, axis in enumerate(self._axes) if names & axis.points[0].keys()]

    def _cover_levels(
        self, goals: Sequence[PartGoal], boxes: list[Box], needed: Sequence[int]
    ) -> tuple[list[Box], int]:
        """Shrinks the needed boxes to have pairs of levels. Returns further ones, and a bound."""
        if not goals:
            return [], 0
        view, pairs = self.view(goals[0].part), (pair_in(goal.goal.query) for goal in goals)
        array = LevelBoxes(view.structure, self._axes, view.within, [boxes[at] for at in needed])
        covering, bound = array.covering([pair[:2] for pair in pairs if pair], view.deadline)
        for at, box in zip(needed, covering, strict=False):
            boxes[at] = box
        return covering[len(needed) :], bound

    def _fit(self, demand: _Demand, cases: _BoxIndex) -> int:
        """The case that now meets a demand: an earlier one that has shrunk, or else a new one."""
        usual = intersection(demand.box, self._axes.usual)
        if not (own := usual and demand.view.within(usual)):
            usual, own = demand.box, demand.view.within(demand.box)
        for case, shared in itertools.islice(cases.overlapping(usual or demand.box), _MOST_TRIED):
            if shrunk := demand.view.quickly_within(shared):
                cases.boxes[case] = shrunk
                return case
        return cases.add(own) if own else -1


def _position(demand: _Demand) -> tuple[int, int]:
    """Orders the cases by their rules, with the one at which a rule applies first."""
    return -(len(demand.goals) > 1), demand.goals[0].part.rule
