"""What the numbers that probes store stand for.

Paths are numbered after Ball and Larus ("Efficient Path Profiling", 1996): each way out of a node
has a weight, and the sum of the weights on a path names it. Here every beginning of a path has a
number too, and so do the vectors of the `if` and `while` tests on it. One store at the end of a
path therefore records them all, and one in an exception handler records what came before.
"""

from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from casewright.coverage.data import FileData

EXITS = {False: -1, True: -2}
"""In place of a leaf's index: the decision ends with this outcome."""
OUTCOMES = (False, True, None)
"""A decision that is stored alone adds the index of its outcome. None is not observable."""
VOID = "x"
"""Among digits: what runs from here on is no path."""

Key = int | tuple[int, int] | tuple[str, str] | tuple[str, str, None]
"""A number; one with the line of the exception that cut it short; a decision's key with its
clauses; or an eager decision's key with its vector."""
PackedPlan = tuple[int, bytes]
"""The size of a plan, and the plan pickled."""


class LeafEdges(NamedTuple):
    """A leaf of a decision. The pairs are for its false and true values."""

    weights: tuple[int, int]
    targets: tuple[int, int]
    is_condition: bool


class DecisionPlan(NamedTuple):
    """How the vectors of one decision are numbered."""

    key: str
    leaves: Sequence[LeafEdges]

    def vector(self, number: int, outcome: bool | None) -> str | None:
        """The vector with this number. None if none has it, as when an operand changes midway."""
        marks, index, last = ["-"] * len(self.leaves), 0, len(self.leaves) - 1
        while 0 <= index < last:
            weights, targets, _ = self.leaves[index]
            heavier = weights[1] > weights[0]
            value = heavier if number >= weights[heavier] else not heavier
            marks[index], number, index = "FT"[value], number - weights[value], targets[value]
        if index == last:
            targets = self.leaves[index].targets
            marks[index] = "?" if outcome is None else "FT"[targets.index(EXITS[outcome])]
        shown = (mark for mark, leaf in zip(marks, self.leaves, strict=True) if leaf.is_condition)
        return None if number else "".join(shown)


class PlanEdge(NamedTuple):
    weight: int
    digit: str
    target: int
    outcome: bool = False
    """The outcome of the node's test."""


class PlanNode(NamedTuple):
    edges: Sequence[PlanEdge]
    """Lightest first."""
    statement: str | None = None
    lines: range = range(0)
    """The lines of the statement, without those of its blocks."""
    store: int | None = None
    """What is added to the number that is stored here, if one is."""
    halts: bool = False
    """Whether the path is complete here."""
    test: DecisionPlan | None = None
    stride: int = 0
    """What the number of the test's vector is multiplied by."""


class PlanRoot(NamedTuple):
    """Starts a range of numbers: for a segment of a region, or a decision that is stored alone."""

    base: int
    start: int | DecisionPlan
    region: str | None = None


class ProbePlan(NamedTuple):
    roots: Sequence[PlanRoot]
    nodes: Sequence[PlanNode]
    size: int
    """Every number is below it."""

    def decode(self, key: Key, recorded: FileData, context: str) -> None:
        """Add to `recorded` the statements, vectors and path that a stored key stands for."""
        if isinstance(key, tuple) and len(key) == 3:
            recorded.add_vector(key[0], key[1], context)
            return
        number, line = key if isinstance(key, tuple) else (key, None)
        if isinstance(number, str) or isinstance(line, str):
            recorded.clauses[str(number)].add(str(line))
            return
        root = self.roots[bisect_right(self.roots, number, key=lambda entry: entry.base) - 1]
        if isinstance(root.start, DecisionPlan):
            vector, outcome = divmod(number - root.base, len(OUTCOMES))
            marks = root.start.vector(vector, OUTCOMES[outcome])
            recorded.add_vector(root.start.key, marks, context)
            return
        digits = self._follow(root.start, number - root.base, line, recorded, context)
        if root.region and digits is not None and VOID not in digits:
            recorded.paths[root.region].add(digits)

    def _follow(
        self, index: int, rest: int, line: int | None, recorded: FileData, context: str
    ) -> str | None:
        """Credit what is sure to have run. Returns the digits of the path, if it is complete."""
        digits = ""
        unsure = list[tuple[PlanNode, str | None]]()  # Since the last probe, with their vectors.

        def credit(count: int) -> None:
            for node, vector in unsure[:count]:
                if node.test:
                    recorded.add_vector(node.test.key, vector, context)
                elif node.statement:
                    recorded.statements.add(node.statement)
            unsure.clear()

        while True:
            node, number = self.nodes[index], 0
            if line is None and rest == node.store:
                unsure.append((node, None))
                credit(len(unsure))
                return digits if node.halts else None
            if node.test:
                number, rest = divmod(rest, node.stride)
            edge = next((edge for edge in reversed(node.edges) if edge.weight <= rest), None)
            if edge is None:
                break
            unsure.append((node, node.test and node.test.vector(number, edge.outcome)))
            if edge.weight:
                credit(len(unsure))
            index, rest, digits = edge.target, rest - edge.weight, digits + edge.digit
        credit(next((n for n, (passed, _) in enumerate(unsure, 1) if line in passed.lines), 0))
        return None
