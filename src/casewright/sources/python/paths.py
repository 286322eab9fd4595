"""Statements as steps with ways through them, and the regions whose paths are counted.

A path is written as one digit for each choice on it. docs/python-paths.md has the rules.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from casewright.core.limits import REGION_PATHS
from casewright.sources.python.decisions import Site

Block = list["Step"]


class Count(NamedTuple):
    """The paths through some code."""

    onward: int = 1
    """Those that reach the code after it."""
    ended: int = 0
    jumps: frozenset[type] = frozenset()
    """Whether they can `Break` or `Continue` the loop around it."""

    @property
    def total(self) -> int:
        return self.onward + self.ended

    def then(self, later: Count) -> Count:
        if later is _STRAIGHT or not self.onward:
            return self
        ended = self.ended + self.onward * later.ended
        return Count(self.onward * later.onward, ended, self.jumps | later.jumps)


_STRAIGHT = Count()


@dataclass(eq=False, slots=True)
class Way:
    """One way through a compound statement."""

    digit: str | None
    """Empty where there is no choice. None if the code can go this way, but no path does."""
    blocks: tuple[Block, ...] = ()
    meaning: str = ""
    clause: ast.AST | None = None
    """The `case` or `except` that it enters."""


@dataclass(eq=False, slots=True)
class Step:
    """A statement. One with no `node` only enters a region, pauses, or ends a path."""

    node: ast.stmt | None
    ways: list[Way] = field(default_factory=list)
    inner: Region | None = None
    """The body of a loop, a `finally`, or a block that was set aside for its size."""
    halts: bool = False
    """Whether paths end here."""
    pauses: bool = False
    """Whether the code may never go on from here: it yields, awaits, or starts to clean up."""
    test: Site | None = None
    count: Count = _STRAIGHT


@dataclass(eq=False, slots=True)
class Region:
    """Code whose paths are counted apart from the code around it."""

    kind: Literal["body", "loop", "finally", "block"]
    first: ast.stmt
    segments: list[Block]
    """Consecutive parts. Each has its own paths."""
    onward: bool
    jumps: frozenset[type]

    @property
    def counted(self) -> bool:
        return self.kind == "body" or sum(count(segment).total for segment in self.segments) > 1

    def starts(self) -> list[ast.stmt]:
        """The first statement of each segment, by which stored data names it."""
        return [self.first, *(segment[0].node for segment in self.segments[1:] if segment[0].node)]


def count(*blocks: Block) -> Count:
    so_far = _STRAIGHT
    for block in blocks:
        for step in block:
            so_far = so_far.then(step.count)
    return so_far


def _either(counts: Iterable[Count]) -> Count:
    onward, ended, jumps = zip(*counts, strict=True)
    return Count(sum(onward), sum(ended), frozenset().union(*jumps))


def settled(step: Step) -> Step:
    """`step` with its count. Its largest blocks are set aside until it fits in a region."""
    while True:
        ways = [way for way in step.ways if way.digit is not None]
        if step.halts:
            jump = isinstance(step.node, ast.Break | ast.Continue)
            step.count = Count(0, 1, frozenset([type(step.node)] if jump else ()))
        elif ways:
            step.count = _either(count(*way.blocks) for way in ways)
        if step.inner and step.inner.kind != "loop":
            step.count = step.count._replace(jumps=step.count.jumps | step.inner.jumps)
        if step.count.total <= REGION_PATHS:
            return step
        largest = max((b for way in ways for b in way.blocks), key=lambda b: count(b).total)
        if count(largest).total == 1 or not (first := largest[0].node):
            return step  # Only a `match` or `try` with that many clauses.
        aside = region("block", first, largest)
        largest[:] = [settled(Step(None, inner=aside, halts=not aside.onward))]


def region(
    kind: Literal["body", "loop", "finally", "block"], first: ast.stmt, block: Block
) -> Region:
    segments: list[Block] = [[]]
    so_far = whole = _STRAIGHT
    for step in block:
        if segments[-1] and so_far.then(step.count).total > max(REGION_PATHS, so_far.total):
            segments.append([])
            so_far = _STRAIGHT
        segments[-1].append(step)
        so_far, whole = so_far.then(step.count), whole.then(step.count)
    return Region(kind, first, segments, bool(whole.onward), whole.jumps)


def steps_in(*blocks: Block) -> Iterator[Step]:
    """Each step once, with those of inner regions, in no set order."""
    pending, seen = list(blocks), set()
    while pending:
        if id(block := pending.pop()) not in seen:
            seen.add(id(block))
            for step in block:
                yield step
                for way in step.ways:
                    pending += way.blocks
                if step.inner:
                    pending += step.inner.segments


def regions_in(body: Region) -> list[Region]:
    inner = [step.inner for step in steps_in(*body.segments) if step.inner]
    return [body, *sorted(inner, key=lambda each: (each.first.lineno, each.first.col_offset))]


def uncut(*blocks: Block) -> Count:
    """As `count`, had nothing been cut or set aside."""
    so_far = _STRAIGHT
    for step in (step for block in blocks for step in block):
        if step.inner and step.inner.kind == "block":
            so_far = so_far.then(uncut(*step.inner.segments))
        elif ways := [way for way in step.ways if way.digit is not None]:
            so_far = so_far.then(_either(uncut(*way.blocks) for way in ways))
        else:
            so_far = so_far.then(step.count)
    return so_far


Route = tuple[tuple[Step, Way | None], ...]
"""A path, as its steps in order, each with the way that it takes."""


def routes(segment: Block) -> list[Route]:
    """Every path, in the order of its digits."""

    def extend(going: list[Route], block: Block) -> list[Route]:
        for step in block:
            ways: list[Way | None] = [way for way in step.ways if way.digit is not None]
            before, going = going, []
            for way in ways or [None]:
                taken = [(*route, (step, way)) for route in before]
                for inside in way.blocks if way else ():
                    taken = extend(taken, inside)
                going += taken
            if step.halts:
                ended.extend(going)
                return []
        return going

    ended: list[Route] = []
    return sorted([*extend([()], segment), *ended], key=digits)


def digits(route: Route) -> str:
    return "".join(way.digit or "" for _, way in route if way)
