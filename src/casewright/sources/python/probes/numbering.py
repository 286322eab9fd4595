"""Chooses what each probe adds, and writes the plan that reads the sums back."""

import ast
from dataclasses import dataclass, field

from casewright.coverage.paths import Block, Branch, ParsedStatement, PathRegion, PathStep
from casewright.sources.python.recording.probe_plan import (
    EXITS,
    OUTCOMES,
    VOID,
    DecisionPlan,
    LeafEdges,
    PlanEdge,
    PlanNode,
    PlanRoot,
    ProbePlan,
)
from casewright.sources.python.syntax.decisions import DecisionSite
from casewright.sources.python.syntax.outline import JUMPS

_MOST_NUMBERS = 1 << 12
"""The limit for the paths from one test on, with their vectors. It bounds a run's memory."""


@dataclass(frozen=True, slots=True)
class VectorWeights:
    """How the vectors of one decision are numbered."""

    program: DecisionPlan
    size: int
    entering: list[int]
    """For an expression whose value is used: what is added on entering each leaf."""


def vector_weights(site: DecisionSite) -> VectorWeights:
    """The weights that number a decision's vectors. The outcome tells the last leaf's value."""
    leaves = site.leaves
    sizes, entering = dict.fromkeys((*EXITS.values(), len(leaves) - 1), 1), [0] * len(leaves)
    weights = [(0, 0)] * len(leaves)
    for index in reversed(range(len(leaves) - 1)):
        leaf = leaves[index]
        onward = leaf.next[True] == index + 1
        skip = leaf.next[not onward]
        if not site.tested:
            # A probe on an edge would test the operand again, so each stands before a leaf.
            on_skip = entering[skip] if skip > 0 else 0
            on_next = entering[index + 1] = on_skip + sizes[skip]
        elif leaf.link is not None:
            # Every comparison of a chain fails to the same place, where no probe tells them apart.
            on_skip, on_next = (0, sizes[skip]) if onward else (sizes[index + 1], 0)
        elif _likely(leaf.expr) == onward:
            on_skip, on_next = sizes[index + 1], 0
        else:
            on_skip, on_next = 0, sizes[skip]
        weights[index] = (on_skip, on_next) if onward else (on_next, on_skip)
        sizes[index] = max(on_skip + sizes[skip], on_next + sizes[index + 1])
    edges = [
        LeafEdges(pair, (leaf.next[False], leaf.next[True]), leaf.literal is None)
        for leaf, pair in zip(leaves, weights, strict=True)
    ]
    return VectorWeights(DecisionPlan(site.key, edges), sizes[0], entering)


@dataclass
class PathNumbering:
    """Numbers paths from the end of a region to its start, as a weight depends on what follows."""

    fuse: bool
    """Whether a test's vector may wait in the number of its path."""
    weights: dict[Branch, int] = field(default_factory=dict)
    stores: dict[PathStep, int] = field(default_factory=dict)
    """What the store before a step adds."""
    halts: dict[PathStep, int] = field(default_factory=dict)
    """What the store that completes a path at a step adds."""
    strides: dict[DecisionSite, int] = field(default_factory=dict)
    """What multiplies the vector of each test that is fused with its path."""
    bases: dict[PathRegion, list[int]] = field(default_factory=dict)
    swallowed: dict[PathStep, int] = field(default_factory=dict)
    """The number to go on with after a `with` has suppressed an exception."""
    _roots: list[PlanRoot] = field(default_factory=list)
    _nodes: list[PlanNode] = field(
        default_factory=lambda: [PlanNode((), store=0, halts=True), PlanNode((), store=0)]
    )
    """The first two are the end of a path, and the place where a `while` finds its test false."""
    _sizes: list[int] = field(default_factory=lambda: [1, 1])
    _free: int = 1
    """Numbers start above zero, so that a probe that yields one is true."""

    @property
    def plan(self) -> ProbePlan:
        return ProbePlan(self._roots, self._nodes, self._free)

    def add_decision(self, weights: VectorWeights) -> int:
        """Number a decision that is stored apart from its path, and return its first number."""
        return self._root(weights.program, weights.size * len(OUTCOMES))

    def add_region(self, region: PathRegion, loop: PathStep | None = None) -> None:
        """Number a region. A `while`'s starts at its test, where false weighs 1 and true 2."""
        bases = self.bases[region] = []
        for segment, first in zip(region.segments, region.starts(), strict=True):
            start = self._block(segment, 0)
            if loop and isinstance(loop.node, ast.While) and not bases:
                edges = [PlanEdge(1, VOID, 1), PlanEdge(2, "", start, True)]
                start = self._fork(PlanNode(edges), 2 + self._sizes[start], loop.branches[0].test)
            bases.append(self._root(start, self._sizes[start], first.key))

    def _root(self, start: int | DecisionPlan, size: int, region: str | None = None) -> int:
        self._roots.append(PlanRoot(self._free, start, region))
        self._free += size
        return self._roots[-1].base

    def _add(self, node: PlanNode, size: int) -> int:
        self._nodes.append(node)
        self._sizes.append(size)
        return len(self._nodes) - 1

    def _fork(self, node: PlanNode, size: int, test: DecisionSite | None) -> int:
        if test and self.fuse:
            weights = vector_weights(test)
            if weights.size == 1 or size * weights.size <= _MOST_NUMBERS:
                self.strides[test] = size
                node, size = node._replace(test=weights.program, stride=size), size * weights.size
        return self._add(node, size)

    def _block(self, block: Block, after: int) -> int:
        for step in reversed(block):
            after = self._step(step, after)
        return after

    def _step(self, step: PathStep, after: int) -> int:
        node = step.node
        if step.inner:
            self.add_region(step.inner, step)
        if isinstance(node, ast.With | ast.AsyncWith):
            self.swallowed[step] = self._root(after, self._sizes[after])
        if isinstance(node, JUMPS):
            after, self.halts[step] = 0, 0
        elif step.halts:  # The code goes on if a `with` suppresses the end, or an exit is mocked.
            size = self.halts[step] = self._sizes[after]
            end = PlanNode([PlanEdge(0, VOID, after)], store=size, halts=True)
            after = self._add(end, size + 1)
            if not node:
                return after
        if step.branches:
            after = self._branches(step, after)
        store, size = None, self._sizes[after]
        if step.pauses or step.inner:
            store, size = self.stores.setdefault(step, size), size + 1
        edges, statement = [PlanEdge(0, "", after)], step.statement
        if not statement or statement.kind == "silent":
            return self._add(PlanNode(edges, store=store), size)
        return self._add(PlanNode(edges, statement.key, _lines(statement), store), size)

    def _branches(self, step: PathStep, after: int) -> int:
        # The first branch of a `try` or `with` is always entered, so it needs no probe. Nor does
        # that of an `if`: a later store shows that it was taken, or else the line of an exception.
        free = not isinstance(step.node, ast.For | ast.AsyncFor | ast.While | ast.Match)
        weight, edges, built = 0 if free else 1, list[PlanEdge](), dict[int, int]()
        for branch in step.branches:
            target = after
            for block in reversed(branch.blocks):  # Two branches of a loop share its `else`.
                if id(block) not in built:
                    built[id(block)] = self._block(block, target)
                target = built[id(block)]
            digit = VOID if branch.digit is None else branch.digit
            edges.append(PlanEdge(weight, digit, target, bool(edges)))
            self.weights[branch], weight = weight, weight + self._sizes[target]
        test = step.branches[0].test if isinstance(step.node, ast.If) else None
        return self._fork(PlanNode(edges), weight, test)


def _likely(condition: ast.expr) -> bool:
    """A guess at a condition's usual value, so that the probe can go on the other edge.

    Things seldom equal each other (Ball and Larus, "Branch Prediction for Free", 1993).
    """
    denies = ast.NotEq | ast.IsNot | ast.NotIn
    return isinstance(condition, ast.Compare) and isinstance(condition.ops[0], denies)


def _lines(statement: ParsedStatement) -> range:
    """The lines at which an exception shows that the statement was reached."""
    if isinstance(node := statement.node, ast.Match):
        return range(node.lineno, (node.end_lineno or 0) + 1)
    return range(0) if isinstance(node, ast.Try | ast.TryStar) else statement.lines
