"""Chooses what each probe adds, and writes the plan that reads the sums back."""

import ast
from dataclasses import dataclass, field

from casewright.sources.python.decisions import Site, position
from casewright.sources.python.outline import header_lines, is_silent
from casewright.sources.python.paths import Block, Region, Step, Way
from casewright.sources.python.recording.plan import (
    EXITS,
    OUTCOMES,
    VOID,
    Branch,
    Edge,
    Node,
    Plan,
    Program,
    Root,
)

_MOST_NUMBERS = 1 << 12
"""For the paths from one test on, with their vectors. It bounds the memory that a run can take."""


@dataclass(frozen=True, slots=True)
class Weights:
    """How the vectors of one decision are numbered."""

    program: Program
    size: int
    entering: list[int]
    """For an expression whose value is used: what is added on entering each leaf."""


def weigh(site: Site) -> Weights:
    """The last leaf needs no weight, since the outcome tells its value."""
    leaves = site.leaves
    sizes, entering = dict.fromkeys((*EXITS.values(), len(leaves) - 1), 1), [0] * len(leaves)
    weights = [(0, 0)] * len(leaves)
    for at in reversed(range(len(leaves) - 1)):
        leaf = leaves[at]
        onward = leaf.next[True] == at + 1
        skip = leaf.next[not onward]
        if not site.tested:
            # A probe on an edge would test the operand again, so each stands before a leaf.
            on_skip = entering[skip] if skip > 0 else 0
            on_next = entering[at + 1] = on_skip + sizes[skip]
        elif leaf.link is not None:
            # Every comparison of a chain fails to the same place, where no probe tells them apart.
            on_skip, on_next = (0, sizes[skip]) if onward else (sizes[at + 1], 0)
        elif _likely(leaf.expr) == onward:
            on_skip, on_next = sizes[at + 1], 0
        else:
            on_skip, on_next = 0, sizes[skip]
        weights[at] = (on_skip, on_next) if onward else (on_next, on_skip)
        sizes[at] = max(on_skip + sizes[skip], on_next + sizes[at + 1])
    branches = [
        Branch(pair, (leaf.next[False], leaf.next[True]), leaf.literal is None)
        for leaf, pair in zip(leaves, weights, strict=True)
    ]
    return Weights(Program(site.key, branches), sizes[0], entering)


@dataclass
class Numbering:
    """Works from the end of a region to its start, since a weight depends on what follows."""

    fuse: bool
    """Whether a test's vector may wait in the number of its path."""
    weights: dict[Way, int] = field(default_factory=dict)
    taps: dict[Step, int] = field(default_factory=dict)
    """For the store before a step."""
    halts: dict[Step, int] = field(default_factory=dict)
    """For the store that completes a path at a step."""
    strides: dict[Site, int] = field(default_factory=dict)
    """Of each test that is fused with its path."""
    bases: dict[Region, list[int]] = field(default_factory=dict)
    swallowed: dict[Step, int] = field(default_factory=dict)
    """The number to go on with after a `with` has suppressed an exception."""
    _roots: list[Root] = field(default_factory=list)
    _nodes: list[Node] = field(
        default_factory=lambda: [Node((), tap=0, halts=True), Node((), tap=0)]
    )
    """The first two are the end of a path, and the place where a `while` finds its test false."""
    _sizes: list[int] = field(default_factory=lambda: [1, 1])
    _free: int = 1
    """Numbers start above zero, so that a probe that yields one is true."""

    @property
    def plan(self) -> Plan:
        return Plan(self._roots, self._nodes, self._free)

    def alone(self, weights: Weights) -> int:
        return self._root(weights.program, weights.size * len(OUTCOMES))

    def region(self, region: Region, loop: Step | None = None) -> None:
        """The region of a `while` starts at its test. Its two ways weigh 1 (false) and 2."""
        bases = self.bases[region] = []
        for segment, first in zip(region.segments, region.starts(), strict=True):
            start = self._block(segment, 0)
            if loop and isinstance(loop.node, ast.While) and not bases:
                edges = [Edge(1, VOID, 1), Edge(2, "", start, True)]
                start = self._fork(Node(edges), 2 + self._sizes[start], loop.test)
            bases.append(self._root(start, self._sizes[start], position(first)))

    def _root(self, start: int | Program, size: int, region: str | None = None) -> int:
        self._roots.append(Root(self._free, start, region))
        self._free += size
        return self._roots[-1].base

    def _add(self, node: Node, size: int) -> int:
        self._nodes.append(node)
        self._sizes.append(size)
        return len(self._nodes) - 1

    def _fork(self, node: Node, size: int, test: Site | None) -> int:
        if test and self.fuse:
            weights = weigh(test)
            if weights.size == 1 or size * weights.size <= _MOST_NUMBERS:
                self.strides[test] = size
                node, size = node._replace(test=weights.program, stride=size), size * weights.size
        return self._add(node, size)

    def _block(self, block: Block, after: int) -> int:
        for step in reversed(block):
            after = self._step(step, after)
        return after

    def _step(self, step: Step, after: int) -> int:
        node = step.node
        if step.inner:
            self.region(step.inner, step)
        if isinstance(node, ast.With | ast.AsyncWith):
            self.swallowed[step] = self._root(after, self._sizes[after])
        if step.halts and node:
            after, self.halts[step] = 0, 0
        elif step.halts:  # The code may still go on, if a `with` suppresses what ends it.
            size = self.halts[step] = self._sizes[after]
            return self._add(Node([Edge(0, VOID, after)], tap=size, halts=True), size + 1)
        if step.ways:
            after = self._ways(step, after)
        tap, size = None, self._sizes[after]
        if step.pauses or step.inner:
            tap, size = self.taps.setdefault(step, size), size + 1
        if node is None or is_silent(node):
            return self._add(Node([Edge(0, "", after)], tap=tap), size)
        return self._add(Node([Edge(0, "", after)], position(node), _lines(node), tap), size)

    def _ways(self, step: Step, after: int) -> int:
        # The first way of a `try` or `with` is always entered, so it needs no probe. Nor does that
        # of an `if`: a later store shows that it was taken, or else the line of an exception.
        free = not isinstance(step.node, ast.For | ast.AsyncFor | ast.While | ast.Match)
        weight, edges, built = 0 if free else 1, list[Edge](), dict[int, int]()
        for way in step.ways:
            target = after
            for block in reversed(way.blocks):  # Two ways of a loop share its `else`.
                if id(block) not in built:
                    built[id(block)] = self._block(block, target)
                target = built[id(block)]
            edges.append(
                Edge(weight, VOID if way.digit is None else way.digit, target, bool(edges))
            )
            self.weights[way], weight = weight, weight + self._sizes[target]
        return self._fork(Node(edges), weight, step.test if isinstance(step.node, ast.If) else None)


def _likely(condition: ast.expr) -> bool:
    """A guess at its usual value, so that the probe can go on the other edge.

    Things seldom equal each other (Ball and Larus, "Branch Prediction for Free", 1993).
    """
    denies = ast.NotEq | ast.IsNot | ast.NotIn
    return isinstance(condition, ast.Compare) and isinstance(condition.ops[0], denies)


def _lines(node: ast.stmt) -> range:
    """An exception on one of these shows that the statement was reached."""
    if isinstance(node, ast.Match):
        return range(node.lineno, (node.end_lineno or 0) + 1)
    return range(0) if isinstance(node, ast.Try | ast.TryStar) else header_lines(node)
