"""Tours found by diving, against a search of all walks."""

import heapq
import itertools
import random

import pytest

from casewright.runtime.deadline import Deadline
from casewright.solve import rural_postman
from casewright.solve.rural_postman import ROOT, WeightedEdge, cheapest_walks

RESTART = 30


@pytest.fixture(autouse=True)
def always_dive(monkeypatch):
    monkeypatch.setattr(rural_postman, "_FEW_EDGES", 0)


def random_problem(chance, nodes, sets):
    """Every node can be reached, but not every one can be left, or has a way to an end."""
    pairs = [(chance.randrange(1, node), node) for node in range(2, nodes + 1)]
    pairs += [(chance.randint(1, nodes), chance.randint(1, nodes)) for _ in range(2 * nodes)]
    edges = [WeightedEdge(ROOT, 1, RESTART), *(WeightedEdge(*pair, 1) for pair in pairs)]
    wanted = [chance.sample(range(len(edges)), chance.randint(1, 3)) for _ in range(sets)]
    return edges, wanted, set(chance.sample(range(1, nodes + 1), chance.choice([2, nodes])))


def least_cost(edges, wanted, ends):
    """By Dijkstra's method, over each node with each subset of the wanted sets."""
    meets = [sum(1 << n for n, own in enumerate(wanted) if i in own) for i in range(len(edges))]
    pending, seen = [(0, ROOT, 0)], set()
    while pending:
        cost, node, met = heapq.heappop(pending)
        if node in ends and met.bit_count() == len(wanted):
            return cost
        if (node, met) not in seen:
            seen.add((node, met))
            for edge, more in zip(edges, meets, strict=True):
                if edge.tail == node or (edge.tail == ROOT and node in ends):
                    heapq.heappush(pending, (cost + edge.cost, edge.head, met | more))
    return None


def checked_cost(walks, edges, wanted, ends):
    for walk in walks:
        assert edges[walk[0]].tail == ROOT and edges[walk[-1]].head in ends
        assert all(edges[a].head == edges[b].tail for a, b in itertools.pairwise(walk))
    taken = [*itertools.chain(*walks)]
    assert not any(set(taken).isdisjoint(choice) for choice in wanted)
    return sum(edges[index].cost for index in taken)


def test_a_dive_finds_a_tour_where_there_is_one_and_it_is_nearly_the_cheapest():
    chance, found, least = random.Random(0), 0, 0
    for _ in range(120):
        problem = random_problem(chance, chance.randint(3, 12), chance.randint(1, 7))
        walks, best = cheapest_walks(*problem, Deadline(10)), least_cost(*problem)
        assert (walks is None) == (best is None)
        if walks:
            found, least = found + checked_cost(walks, *problem), least + best
    assert 0 < least <= found <= 1.01 * least


def test_two_loops_that_no_walk_enters_do_not_stand_in_for_each_other():
    pairs = [(1, 2), (2, 3), (3, 4), (4, 5), (4, 4), (5, 5)]
    edges = [WeightedEdge(ROOT, 1, RESTART), *(WeightedEdge(*pair, 1) for pair in pairs)]
    tour = rural_postman._TourProgram(edges, [[5, 6]], {1, 4, 5})
    assert tour._connect([{4}, {5}], {ROOT, 1}, {0: 1, 5: 1, 6: 1})
    assert tour.solution(Deadline(10)).keys() == {0, 1, 2, 3, 5}


def test_a_dive_that_is_cut_short_says_so_and_gives_whole_tours_or_none():
    edges, wanted, _ = random_problem(random.Random(1), 40, 60)
    problem, answers = (edges, wanted, range(1, 41)), []
    for seconds in (0.0005 * 1.5**power for power in range(14)):
        answers.append(walks := cheapest_walks(*problem, deadline := Deadline(seconds)))
        assert walks == cheapest_walks(*problem, Deadline(seconds))
        assert checked_cost(walks, *problem) if walks else deadline.cut_short
    assert answers[0] is None and answers[-1]
