"""What the numbers that probes store stand for.

Paths are numbered after Ball and Larus ("Efficient Path Profiling", 1996): each way out of a node
has a weight, and the sum of the weights on a path names it. Here every beginning of a path has a
number too, and so do the vectors of the `if` and `while` tests on it. One store at the end of a
path therefore records them all, and one in an exception handler records what came before.
"""

from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from casewright.sources.python.recording.facts import Facts

EXITS = {False: -1, True: -2}
"""In place of a leaf's index: the decision ends with this outcome."""
OUTCOMES = (False, True, None)
"""A decision that is stored alone adds the index of its outcome. None is not observable."""
VOID = "x"
"""Among digits: what runs from here on is no path."""

Key = int | tuple[int, int] | tuple[str, str]
"""A number; one with the line of the exception that cut it short; or a decision's clauses."""
Packed = tuple[int, bytes]
"""The size of a plan, and the plan pickled."""


class Branch(NamedTuple):
    """A leaf of a decision. The pairs are for its false and true values."""

    weights: tuple[int, int]
    targets: tuple[int, int]
    is_condition: bool


class Program(NamedTuple):
    """A decision."""

    key: str
    branches: Sequence[Branch]

    def vector(self, number: int, outcome: bool | None) -> str | None:
        """None if no evaluation has this number, as when an operand changes between two tests."""
        marks, at, last = ["-"] * len(self.branches), 0, len(self.branches) - 1
        while 0 <= at < last:
            weights, targets, _ = self.branches[at]
            heavier = weights[1] > weights[0]
            value = heavier if number >= weights[heavier] else not heavier
            marks[at], number, at = "FT"[value], number - weights[value], targets[value]
        if at == last:
            targets = self.branches[at].targets
            marks[at] = "?" if outcome is None else "FT"[targets.index(EXITS[outcome])]
        shown = (mark for mark, leaf in zip(marks, self.branches, strict=True) if leaf.is_condition)
        return None if number else "".join(shown)


class Edge(NamedTuple):
    weight: int
    digit: str
    target: int
    outcome: bool = False
    """Of the node's test."""


class Node(NamedTuple):
    edges: Sequence[Edge]
    """Lightest first."""
    statement: str | None = None
    lines: range = range(0)
    """Of the statement, without those of its blocks."""
    tap: int | None = None
    """What is added to the number that is stored here, if one is."""
    halts: bool = False
    """Whether the path is complete here."""
    test: Program | None = None
    stride: int = 0
    """What the number of the test's vector is multiplied by."""


class Root(NamedTuple):
    """Starts a range of numbers: for a segment of a region, or a decision that is stored alone."""

    base: int
    start: int | Program
    region: str | None = None


class Plan(NamedTuple):
    roots: Sequence[Root]
    nodes: Sequence[Node]
    size: int
    """Every number is below it."""

    def decode(self, key: Key, facts: Facts, context: str) -> None:
        number, line = key if isinstance(key, tuple) else (key, None)
        if isinstance(number, str) or isinstance(line, str):
            facts.clauses[str(number)].add(str(line))
            return
        root = self.roots[bisect_right(self.roots, number, key=lambda entry: entry.base) - 1]
        if isinstance(root.start, Program):
            vector, outcome = divmod(number - root.base, len(OUTCOMES))
            facts.saw(root.start.key, root.start.vector(vector, OUTCOMES[outcome]), context)
            return
        digits = self._follow(root.start, number - root.base, line, facts, context)
        if root.region and digits is not None and VOID not in digits:
            facts.paths[root.region].add(digits)

    def _follow(
        self, at: int, rest: int, line: int | None, facts: Facts, context: str
    ) -> str | None:
        """Credit what is sure to have run. Returns the digits of the path, if it is complete."""
        digits = ""
        unsure: list[tuple[Node, str | None]] = []  # Since the last probe, each with its vector.

        def credit(count: int) -> None:
            for node, vector in unsure[:count]:
                if node.test:
                    facts.saw(node.test.key, vector, context)
                elif node.statement:
                    facts.statements.add(node.statement)
            unsure.clear()

        while True:
            node, number = self.nodes[at], 0
            if line is None and rest == node.tap:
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
            at, rest, digits = edge.target, rest - edge.weight, digits + edge.digit
        credit(next((n for n, (passed, _) in enumerate(unsure, 1) if line in passed.lines), 0))
        return None
