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
from casewright.solve.integer_program import IntegerProgram

ROOT = 0
_CUTS, _NODES = 8, 20


class WeightedEdge(NamedTuple):
    tail: int
    head: int
    cost: int


def cheapest_walks(
    edges: Sequence[WeightedEdge],
    wanted: Sequence[Collection[int]],
    ends: Collection[int],
    deadline: Deadline,
) -> list[list[int]] | None:
    """Walks, as numbers of edges, that each stop at one of `ends`. No edge may enter the root."""
    program = IntegerProgram()
    entering, leaving = defaultdict[int, list[int]](list), defaultdict[int, list[int]](list)
    for edge in edges:
        index = program.variable(edge.cost, math.inf)
        if edge.tail != edge.head:
            entering[edge.head].append(index)
            leaving[edge.tail].append(index)
    for node in sorted((entering.keys() | leaving.keys()) - {ROOT}):
        program.at_least(0, entering[node], leaving[node])
        if node not in ends:
            program.at_least(0, leaving[node], entering[node])
    for choice in wanted:
        program.at_least(1, choice)
    rounds = 0
    while not deadline.passed and (counts := program.best_values(deadline, nodes=_NODES)):
        used = [i for i, count in enumerate(counts) if count]
        links = [(ROOT, ROOT), *(edges[i][:2] for i in used)]
        rooted, *islands = (set(chain(*group)) for group in components(links, lambda link: link))
        if not islands:
            return _euler_walks(edges, counts)
        rounds += 1
        for island in islands:
            inward = {i for node in island for i in entering[node] if edges[i].tail not in island}
            inner = {i for i in used if edges[i].tail in island}
            for choice in filter(inner.intersection, wanted):
                program.at_least(1, inward.union(i for i in choice if edges[i].tail not in island))
            # Cuts alone can take a round for each step of the way there.
            for index in _shortest_path(edges, leaving, rooted, island) if rounds > _CUTS else ():
                program.at_least(1, [index])
    return None


def _shortest_path(
    edges: Sequence[WeightedEdge], leaving: dict[int, list[int]], origins: set[int], goals: set[int]
) -> list[int]:
    """The edges of a path to one of `goals`. Starting again from the root is the last resort."""
    for starts in (origins - {ROOT}, {ROOT}):
        paths, pending = {node: list[int]() for node in starts}, deque(sorted(starts))
        while pending:
            if (node := pending.popleft()) in goals:
                return paths[node]
            for index in (index for index in leaving[node] if edges[index].head not in paths):
                paths[edges[index].head] = [*paths[node], index]
                pending.append(edges[index].head)
    return []


def _euler_walks(edges: Sequence[WeightedEdge], counts: Sequence[int]) -> list[list[int]]:
    """Walks that take each edge so many times, cut from one Euler circuit."""
    # Where a walk stops, a move with no edge goes back to the root, which closes the circuit.
    moves = defaultdict[int, list[int | None]](list)
    surplus = defaultdict[int, int](int)
    for index in reversed(range(len(edges))):
        moves[edges[index].tail] += [index] * counts[index]
        surplus[edges[index].head] += counts[index]
        surplus[edges[index].tail] -= counts[index]
    for node, count in surplus.items():
        moves[node][:0] = [None] * count
    stack: list[tuple[int | None, int]] = [(None, ROOT)]
    circuit = []
    while stack:
        if untaken := moves[stack[-1][1]]:
            stack.append((move := untaken.pop(), ROOT if move is None else edges[move].head))
        else:
            circuit.append(stack.pop()[0])
    walks: list[list[int]] = []
    for move in reversed(circuit):
        if move is None:
            walks.append([])
        else:
            walks[-1].append(move)
    return [walk for walk in walks if walk]
