"""The cheapest walks from a root that take an edge of each of some sets.

It is a rural postman problem: an integer program counts how often each edge is taken, and
Hierholzer's method orders them. With one edge in each set, and all edges wanted, it is exact.
"""

import math
from collections import defaultdict, deque
from collections.abc import Collection, Sequence
from itertools import chain
from typing import NamedTuple

from casewright.core.components import components
from casewright.runtime.deadline import Deadline
from casewright.solve.program import Program

ROOT = 0
_CUTS, _NODES = 8, 20


class Edge(NamedTuple):
    tail: int
    head: int
    cost: int


def cheapest_walks(
    edges: Sequence[Edge],
    wanted: Sequence[Collection[int]],
    ends: Collection[int],
    deadline: Deadline,
) -> list[list[int]] | None:
    """As numbers of edges, each walk stopping at one of `ends`. No edge leads to the root."""
    program = Program()
    entering, leaving = defaultdict[int, list[int]](list), defaultdict[int, list[int]](list)
    for edge in edges:
        at = program.variable(edge.cost, math.inf)
        if edge.tail != edge.head:
            entering[edge.head].append(at)
            leaving[edge.tail].append(at)
    for node in sorted((entering.keys() | leaving.keys()) - {ROOT}):
        program.at_least(0, entering[node], leaving[node])
        if node not in ends:
            program.at_least(0, leaving[node], entering[node])
    for choice in wanted:
        program.at_least(1, choice)
    rounds = 0
    while not deadline.passed and (counts := program.counts(deadline, nodes=_NODES)):
        used = [at for at, count in enumerate(counts) if count]
        links = [(ROOT, ROOT), *(edges[at][:2] for at in used)]
        rooted, *islands = (set(chain(*group)) for group in components(links, lambda link: link))
        if not islands:
            return _ordered(edges, counts)
        rounds += 1
        for island in islands:
            inward = {i for node in island for i in entering[node] if edges[i].tail not in island}
            inner = {at for at in used if edges[at].tail in island}
            for choice in filter(inner.intersection, wanted):
                program.at_least(1, inward.union(i for i in choice if edges[i].tail not in island))
            # Cuts alone can take a round for each step of the way there.
            for at in _path(edges, leaving, rooted, island) if rounds > _CUTS else ():
                program.at_least(1, [at])
    return None


def _path(
    edges: Sequence[Edge], leaving: dict[int, list[int]], origins: set[int], goals: set[int]
) -> list[int]:
    """Starting again from the root is the last resort."""
    for starts in (origins - {ROOT}, {ROOT}):
        paths, pending = {node: list[int]() for node in starts}, deque(sorted(starts))
        while pending:
            if (node := pending.popleft()) in goals:
                return paths[node]
            for at in (at for at in leaving[node] if edges[at].head not in paths):
                paths[edges[at].head] = [*paths[node], at]
                pending.append(edges[at].head)
    return []


def _ordered(edges: Sequence[Edge], counts: Sequence[int]) -> list[list[int]]:
    """Where a walk stops, a move with no edge goes back to the root. That closes one circuit."""
    moves = defaultdict[int, list[int | None]](list)
    surplus = defaultdict[int, int](int)
    for at in reversed(range(len(edges))):
        moves[edges[at].tail] += [at] * counts[at]
        surplus[edges[at].head] += counts[at]
        surplus[edges[at].tail] -= counts[at]
    for node, count in surplus.items():
        moves[node][:0] = [None] * count
    stack: list[tuple[int | None, int]] = [(None, ROOT)]
    circuit = []
    while stack:
        if own := moves[stack[-1][1]]:
            stack.append((move := own.pop(), ROOT if move is None else edges[move].head))
        else:
            circuit.append(stack.pop()[0])
    walks: list[list[int]] = []
    for move in reversed(circuit):
        if move is None:
            walks.append([])
        else:
            walks[-1].append(move)
    return [walk for walk in walks if walk]
