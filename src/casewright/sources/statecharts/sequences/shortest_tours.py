"""Shortens walks: the cheapest tour of known steps that meets the same targets (rural postman)."""

import itertools
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace

from casewright.runtime.deadline import Deadline
from casewright.runtime.work import spend
from casewright.solve.bdd import RESOURCE_ERRORS
from casewright.solve.rural_postman import ROOT, WeightedEdge, cheapest_walks
from casewright.sources.statecharts.semantics.configurations import Configuration
from casewright.sources.statecharts.sequences.coverage_items import Item
from casewright.sources.statecharts.sequences.reachability import Reachability
from casewright.sources.statecharts.sequences.simulator import Stimulus
from casewright.sources.statecharts.sequences.step_graph import StepEdge, StepGraph, Walk
from casewright.sources.statecharts.sequences.targets import GuardTarget, Target

_RESTART = 30
"""The steps that it is worth to save a sequence."""
_MOST_TRIED, _ATTEMPTS = 400, 3
_EDGE = 20
"""Microseconds of work."""

Lost = Callable[[set[Item], set[Item]], list[Item]]
"""From the items that are covered before and after, those on which an unmet obligation rested."""


def shortened(
    walks: Sequence[Walk],
    targets: list[Target],
    lost: Lost,
    reach: Reachability,
    graph: StepGraph,
    deadline: Deadline,
) -> list[Walk]:
    """Fewer and shorter walks that meet all that these do. Any limit only leaves them longer.

    A walk can meet an obligation by luck, with a step that meets no target. So the items that
    would be `lost` become targets too.
    """
    before = _covered(walks)
    for _ in range(_ATTEMPTS):
        shorter = _meeting_same_targets(walks, targets, reach, graph, deadline)
        if not (needed := lost(before, _covered(shorter))):
            return shorter
        targets, walks = [*targets, *needed], _with_targets(walks, {*needed})
    return [*walks]


def _covered(walks: Sequence[Walk]) -> set[Item]:
    return set[Item]().union(*(edge.covers for walk in walks for edge in walk))


def _with_targets(walks: Sequence[Walk], items: set[Item]) -> list[Walk]:
    edges = {e: replace(e, meets=e.meets | e.covers & items) for walk in walks for e in walk}
    return [[edges[edge] for edge in walk] for walk in walks]


def _meeting_same_targets(
    walks: Sequence[Walk],
    targets: list[Target],
    reach: Reachability,
    graph: StepGraph,
    deadline: Deadline,
) -> list[Walk]:
    try:
        walks = _pruned(walks, reach)
        tours = _tours(walks, targets, reach, graph, deadline)
    except RESOURCE_ERRORS:
        return [*walks]
    if tours is None or any(len(tour) > reach.steps for tour in tours):
        return walks
    is_certain = all(edge.certain for walk in (*walks, *tours) for edge in walk)
    return walks if is_certain and _cost(walks) < _cost(tours) else tours


def _cost(walks: Sequence[Walk]) -> int:
    return sum(_RESTART + len(walk) - 1 for walk in walks)


def _tours(
    walks: Sequence[Walk],
    targets: list[Target],
    reach: Reachability,
    graph: StepGraph,
    deadline: Deadline,
) -> list[Walk] | None:
    """Tours of the walks' steps and others. Those that need an uncertain step are kept apart."""
    known = [*dict.fromkeys(itertools.chain(*walks))]
    known += itertools.islice(_neighbours(known, reach, graph, deadline.share(0.5)), _MOST_TRIED)
    spend(_EDGE * len(known))
    sure = _certainly_reached(known)
    certain = {target for edge in sure for target in edge.meets}
    met = {target for edge in known for target in edge.meets}
    rest = [target for target in targets if target in met and target not in certain]
    risky = _tour(known, known, rest, _RESTART, reach, deadline)
    prefixes = (itertools.takewhile(lambda edge: edge.certain, walk) for walk in risky or ())
    done = {target for prefix in prefixes for edge in prefix for target in edge.meets}
    rest = [target for target in targets if target in certain and target not in done]
    safe = _tour(known, sure, rest, 100 * _RESTART, reach, deadline)
    return None if safe is None or risky is None else [*safe, *risky]


def _pruned(walks: Sequence[Walk], reach: Reachability) -> list[Walk]:
    """The walks, without those and without the last steps that add nothing."""
    uses, kept = Counter(target for walk in walks for edge in walk for target in edge.meets), []
    for walk in reversed(walks):
        walk, spare = [*walk], []
        while walk and all(uses[target] > 1 for target in walk[-1].meets):
            uses.subtract(walk[-1].meets)
            spare.append(walk.pop())
        while walk and spare and not _may_end(walk[-1].end.after, reach):
            walk.append(spare.pop())
            uses.update(walk[-1].meets)
        kept.append(walk)
    return [walk for walk in reversed(kept) if walk]


def _may_end(now: Configuration, reach: Reachability) -> bool:
    return not reach.ends or (reach.symbolic.state_of(now) & reach.finishable(0)).satisfiable()


def _neighbours(
    known: list[StepEdge], reach: Reachability, graph: StepGraph, deadline: Deadline
) -> Iterator[StepEdge]:
    """Steps that no walk took, each with the inputs of a step before it."""
    symbolic, system = reach.symbolic, reach.symbolic.test_model.finite
    outside = {
        name: {e for e in system.outside_events(name) if (name, e) not in system.clocks.events}
        for name in system.charts
    }
    tried = {(edge.origin, edge.stimulus.machine, edge.stimulus.event) for edge in known}
    pending, deterministic = deque(known), reach.preferences[0]
    while pending and not deadline.passed:
        now, inputs = (last := pending.popleft()).end.after, last.stimulus.inputs
        for name, chart in system.charts.items():
            transitions = (t for state in now.active for t in chart.outgoing.get(state, ()))
            for event in sorted({e for t in transitions for e in system.events[t]} & outside[name]):
                if (now, name, event) in tried:
                    continue
                spend(_EDGE)
                tried.add((now, name, event))
                stimulus = Stimulus(inputs, name, event)
                if (symbolic.start_with(now, stimulus) & deterministic).satisfiable():
                    for edge in graph.of(now, stimulus):  # Its numbers may be off the boundaries.
                        plain = (t for t in edge.meets if not isinstance(t, GuardTarget))
                        pending.append(edge := replace(edge, meets=frozenset(plain)))
                        yield edge


def _certainly_reached(known: Sequence[StepEdge]) -> set[StepEdge]:
    """The edges with one outcome, to which such edges lead from the start."""
    leaving: dict[Configuration | None, list[StepEdge]] = {}
    for edge in (edge for edge in known if edge.certain):
        leaving.setdefault(edge.origin, []).append(edge)
    reached, pending = set[StepEdge](), leaving.pop(None, [])
    while pending:
        reached.add(edge := pending.pop())
        pending += leaving.pop(edge.end.after, ())
    return reached


def _tour(
    known: Sequence[StepEdge],
    serving: Collection[StepEdge],
    targets: Sequence[Target],
    risk: int,
    reach: Reachability,
    deadline: Deadline,
) -> list[Walk] | None:
    """The cheapest walks, or None. Only edges in `serving` count; an uncertain one costs `risk`."""
    if not targets:
        return []
    nodes: dict[Configuration | None, int] = {None: ROOT}
    arcs, wanted, serving = [], {target: list[int]() for target in targets}, {*serving}
    for index, edge in enumerate(known):
        tail, head = (nodes.setdefault(node, len(nodes)) for node in (edge.origin, edge.end.after))
        cost = (1 if tail else _RESTART) + (0 if edge.certain else risk)
        arcs.append(WeightedEdge(tail, head, cost))
        for target in edge.meets & wanted.keys() if edge in serving else ():
            wanted[target].append(index)
    ends = {index for now, index in nodes.items() if now and _may_end(now, reach)}
    tours = cheapest_walks(arcs, [*wanted.values()], ends, deadline)
    return None if tours is None else [[known[index] for index in walk] for walk in tours]
