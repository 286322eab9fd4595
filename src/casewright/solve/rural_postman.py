"""The cheapest walks from a root that take an edge of each of some sets.

It is a rural postman problem: an integer program counts how often each edge is taken, and
Hierholzer's method orders them. With one edge in each set, and all edges wanted, it is exact.
A small program is solved by branch and bound, and a large one by diving.
"""

import math
from collections import defaultdict, deque
from collections.abc import Collection, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from casewright.core.components import components
from casewright.runtime.deadline import Deadline
from casewright.runtime.work import spend
from casewright.solve.diving import TOLERANCE, Dive
from casewright.solve.integer_program import IntegerProgram

ROOT = 0
_CUTS, _NODES = 8, 20
_FEW_EDGES = 150
"""Beyond these, branch and bound can take a hundred times as long as a dive, to save 1%."""
_MORE_DIVES, _GAP = 5, 0.01
"""A tour that costs this much more than the bound is worth further dives."""
_EDGE = 1.5
"""The microseconds that each edge adds to a round."""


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
    tour = _TourProgram(edges, wanted, ends)
    if (best := tour.solution(deadline)) is None:
        return None
    for _ in range(_MORE_DIVES):
        if tour.cost(best) <= tour.bound * (1 + _GAP) + 1 or not tour.start_again():
            break
        best = min(best, tour.solution(deadline) or best, key=tour.cost)
    return _euler_walks(edges, [round(best.get(i, 0)) for i in range(len(edges))])


class _TourProgram:
    """The program that counts how often each edge is taken. Connectivity is added by cuts."""

    def __init__(
        self,
        edges: Sequence[WeightedEdge],
        wanted: Sequence[Collection[int]],
        ends: Collection[int],
    ) -> None:
        self._edges, self._wanted, self._rounds = edges, wanted, 0
        self.bound = 0.0
        """The cost of the last relaxation in which nothing had been rounded."""
        self._program = program = Dive() if len(edges) > _FEW_EDGES else IntegerProgram()
        self._entering = entering = defaultdict[int, list[int]](list)
        self._leaving = leaving = defaultdict[int, list[int]](list)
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
        if isinstance(program, Dive):  # It spares a round with a cut for each wanted set.
            program.at_least(1, leaving[ROOT])

    def solution(self, deadline: Deadline) -> dict[int, float] | None:
        """How often each edge of some connected walks is taken. None if none are found in time."""
        edges, is_rounded = self._edges, False
        while not deadline.passed and (counts := self._counts(deadline)):
            spend(_EDGE * len(edges))
            self.bound = self.bound if is_rounded else self.cost(counts)
            groups = components([(ROOT, ROOT), *(edges[i][:2] for i in counts)], lambda link: link)
            rooted, *islands = (set(chain(*group)) for group in groups)
            if not self._connect(islands, rooted, counts):
                counts = {i: count for i, count in counts.items() if edges[i].tail in rooted}
                if not (isinstance(self._program, Dive) and self._program.round_up(counts)):
                    return counts
                is_rounded = True
        return None

    def cost(self, counts: Mapping[int, float]) -> float:
        return sum(self._edges[index].cost * count for index, count in counts.items())

    def start_again(self) -> bool:
        """Prepares for another solution. False if it would be the same."""
        if isinstance(self._program, Dive):
            self._program.start_again()
            self._rounds = 0
        return isinstance(self._program, Dive)

    def _counts(self, deadline: Deadline) -> dict[int, float]:
        """How often the edges in use are taken, in a dive maybe in part. Empty for no answer."""
        values: Sequence[float] | None
        if isinstance(program := self._program, Dive):
            values = program.relaxed_values(deadline)
        else:
            values = program.best_values(deadline, nodes=_NODES)
        return {index: count for index, count in enumerate(values or ()) if count > TOLERANCE}

    def _connect(
        self, islands: Sequence[set[int]], rooted: set[int], counts: Mapping[int, float]
    ) -> bool:
        """Adds cuts for the islands on which a wanted set depends. False if there are none."""
        needed = [(island, cuts) for island in islands if (cuts := self._cuts(island, counts))]
        if islands[1:] and not needed:  # Two islands may each stand in for the other.
            return self._connect([set(chain(*islands))], rooted, counts)
        self._rounds += bool(needed)
        for island, cuts in needed:
            for cut in cuts:
                self._program.at_least(1, cut)
            # Cuts alone can take a round for each step of the way there.
            for index in self._shortest_path(rooted, island) if self._rounds > _CUTS else ():
                self._program.at_least(1, [index])
        return bool(needed)

    def _cuts(self, island: set[int], counts: Mapping[int, float]) -> list[frozenset[int]]:
        """The violated cuts: a walk enters the island, or takes a wanted edge outside it."""
        edges = self._edges
        spend(_EDGE * len(self._wanted) / 4)
        entering = (index for node in island for index in self._entering[node])
        inward = frozenset(i for i in entering if edges[i].tail not in island)
        inner = {i for i in counts if edges[i].tail in island}
        touched = filter(inner.intersection, self._wanted)
        outer = (frozenset(i for i in choice if edges[i].tail not in island) for choice in touched)
        return [
            inward | rest
            for rest in dict.fromkeys(outer)
            if sum(counts.get(i, 0) for i in rest) < 1 - TOLERANCE
        ]

    def _shortest_path(self, origins: set[int], goals: set[int]) -> list[int]:
        """The edges of a path to one of `goals`. To start again at the root is the last resort."""
        edges = self._edges
        spend(_EDGE * len(edges) / 2)
        for starts in (origins - {ROOT}, {ROOT}):
            last_edges, pending = dict.fromkeys(starts, -1), deque(sorted(starts))
            while pending and pending[0] not in goals:
                for index in self._leaving[pending.popleft()]:
                    if last_edges.setdefault(edges[index].head, index) == index:
                        pending.append(edges[index].head)
            if pending:
                path, node = [], pending[0]
                while node not in starts:
                    path.append(last_edges[node])
                    node = edges[path[-1]].tail
                return path[::-1]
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
