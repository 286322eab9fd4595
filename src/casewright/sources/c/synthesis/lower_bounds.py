"""A number of calls below which no suite for a function can go.

Outside loops, one call gives a decision one vector, takes one branch of an `if`, selects one case,
and ends at one `return`. So the calls that such alternatives need add up.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from casewright.coverage.generation.minimum_cover import least_items
from casewright.coverage.items import Coverage, CoverageGoal, items_in, meets
from casewright.sources.c.syntax.short_circuit import EvaluationGraph
from casewright.sources.c.syntax.tree import LOOPS, Block, Decision, Function, Statement
from casewright.sources.c.synthesis.runs import statement_item, vector_item


def least_calls(function: Function, goals: Iterable[CoverageGoal], kept: Coverage) -> int:
    """The calls that it takes to meet some goals beside the existing tests, at the least."""
    unmet = [goal for goal in goals if not meets(goal, kept)]
    has_jumps = any(statement.kind.endswith("goto") for statement in function.body.walk())
    if has_jumps or function.calls_returning_twice or "({" in "".join(function.text.split()):
        return 0  # Each of these can repeat a decision, with no loop among the statements.
    return _CallCounter(function, unmet, kept).through(function.body)


class _CallCounter:
    def __init__(self, function: Function, goals: Sequence[CoverageGoal], kept: Coverage) -> None:
        self._name, self._kept = function.name, kept
        self._decisions = {each: number for number, each in enumerate(function.decisions)}
        self._statements = {each: number for number, each in enumerate(function.body.walk())}
        self._goals = defaultdict[tuple[str, str], list[CoverageGoal]](list)
        for goal in goals:
            for place in {item[:2] for item in items_in([goal])}:
                self._goals[place].append(goal)

    def through(self, block: Block) -> int:
        calls = 0
        for statement in reversed(block.statements):
            calls = self._reaching(statement, calls)
        return calls

    def _reaching(self, statement: Statement, after: int) -> int:
        """The calls that come to a statement, if so many have to get past it."""
        if statement.kind in LOOPS:
            return after
        own = (sum(self._by_outcome(decision)) for decision in statement.decisions)
        least = max([after, *own])
        if statement.kind == "switch":
            labels = (self._statements[label] for label in (statement, *statement.cases))
            cases = (statement_item(self._name, "case", number)[:2] for number in labels)
            return max(least, sum(case in self._goals for case in cases))
        if not statement.test:
            return least
        true, false = self._by_outcome(statement.test)
        then, *otherwise = statement.blocks
        true, false = max(true, self.through(then)), max([false, *map(self.through, otherwise)])
        if _returns(then):
            false = max(false, after)
        elif otherwise and _returns(otherwise[0]):
            true = max(true, after)
        return max(least, true + false)

    def _by_outcome(self, decision: Decision) -> tuple[int, int]:
        """The least numbers of its vectors that must be true, and false."""
        goals = self._goals.get(vector_item(self._name, self._decisions[decision], "")[:2], [])
        graph, needs = EvaluationGraph(decision), []
        for outcome in (True, False):
            vectors = frozenset(i for i in items_in(goals) if graph.outcome_of(i.what) == outcome)
            sides = (self._needed(goal, vectors) for goal in goals)
            needs.append(least_items([*filter(None, sides)]))
        return needs[0], needs[1]

    def _needed(self, goal: CoverageGoal, vectors: Coverage) -> Coverage:
        """Those of some vectors that can serve a goal, or none if it can do without them all."""
        sides = [
            next((side for side in option if side <= vectors - self._kept), frozenset())
            for option in goal
        ]
        return frozenset().union(*sides) if all(sides) else frozenset()


def _returns(block: Block) -> bool:
    """Whether no call that enters a block gets past it."""
    jumps = any(statement.kind in ("break", "continue") for statement in block.walk())
    return not jumps and [statement.kind for statement in block.statements[-1:]] == ["return"]
