"""Fewer and shorter walks that meet the same aims, made of the steps that are known."""

import itertools
from collections import Counter, deque
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from casewright.runtime.deadline import Deadline
from casewright.solve.tours import ROOT, Edge, cheapest_walks
from casewright.sources.statecharts.interpreter import Configuration
from casewright.sources.statecharts.sequences.aims import Aim, Wanted
from casewright.sources.statecharts.sequences.hops import Hop, Hops, Walk
from casewright.sources.statecharts.sequences.player import Stimulus
from casewright.sources.statecharts.sequences.terrain import Terrain

_RESTART = 30
"""The steps that it is worth to save a sequence."""
_MOST_TRIED = 400


def shortened(
    walks: Sequence[Walk], aims: Sequence[Aim], terrain: Terrain, hops: Hops, deadline: Deadline
) -> list[Walk]:
    """What can be met with no uncertain step is kept apart from the sequences that need one."""
    walks = _pruned(walks, terrain)
    known = [*dict.fromkeys(itertools.chain(*walks))]
    known += itertools.islice(_neighbours(known, terrain, hops), _MOST_TRIED)
    sure = _sure(known)
    certain = {aim for hop in sure for aim in hop.meets}
    met = {aim for hop in known for aim in hop.meets}
    rest = [each for each in aims if each in met and each not in certain]
    risky = _tour(known, known, rest, _RESTART, terrain, deadline)
    done = {aim for walk in risky or () for hop in _certain_part(walk) for aim in hop.meets}
    rest = [each for each in aims if each in certain and each not in done]
    safe = _tour(known, sure, rest, 100 * _RESTART, terrain, deadline)
    if safe is None or risky is None or any(len(e) > terrain.steps for e in (*safe, *risky)):
        return walks
    return [*safe, *risky]


def _certain_part(walk: Walk) -> Iterator[Hop]:
    return itertools.takewhile(lambda each: each.certain, walk)


def _pruned(walks: Sequence[Walk], terrain: Terrain) -> list[Walk]:
    """Without the walks, and the last steps, that add nothing."""
    uses, kept = Counter(aim for walk in walks for hop in walk for aim in hop.meets), []
    for walk in reversed(walks):
        walk, spare = [*walk], []
        while walk and all(uses[each] > 1 for each in walk[-1].meets):
            uses.subtract(walk[-1].meets)
            spare.append(walk.pop())
        while walk and spare and not _may_end(walk[-1].end.now, terrain):
            walk.append(spare.pop())
            uses.update(walk[-1].meets)
        kept.append(walk)
    return [each for each in reversed(kept) if each]


def _may_end(now: Configuration, terrain: Terrain) -> bool:
    return not terrain.ends or (terrain.runs.holding(now) & terrain.leeway(0)).satisfiable()


def _neighbours(known: Sequence[Hop], terrain: Terrain, hops: Hops) -> Iterator[Hop]:
    """Steps that no walk took, each with the inputs of a step before it."""
    runs, system = terrain.runs, terrain.runs.rig.finite
    outside = {name: {*system.outside(name)} for name in system.charts}
    tried = {(each.origin, *each.stimulus[1:]) for each in known}
    pending, calm = deque(known), terrain.preferences[0]
    while pending:
        now, inputs = (last := pending.popleft()).end.now, last.stimulus.inputs
        for name, chart in system.charts.items():
            transitions = (a for state in now.active for a in chart.leaving.get(state, ()))
            for event in sorted({e for a in transitions for e in system.events[a]} & outside[name]):
                if (now, name, event) in tried:
                    continue
                tried.add((now, name, event))
                stimulus = Stimulus(inputs, name, event)
                if (runs.exactly(now, stimulus) & calm).satisfiable():
                    for hop in hops.of(now, stimulus):  # Its numbers may be far from any boundary.
                        plain = (each for each in hop.meets if not isinstance(each, Wanted))
                        pending.append(hop := replace(hop, meets=frozenset(plain)))
                        yield hop


def _sure(known: Sequence[Hop]) -> set[Hop]:
    """The certain ones that certain ones lead to."""
    leaving: dict[Configuration | None, list[Hop]] = {}
    for hop in (each for each in known if each.certain):
        leaving.setdefault(hop.origin, []).append(hop)
    found, pending = set[Hop](), leaving.pop(None, [])
    while pending:
        found.add(hop := pending.pop())
        pending += leaving.pop(hop.end.now, ())
    return found


def _tour(
    known: Sequence[Hop],
    serving: Collection[Hop],
    aims: Sequence[Aim],
    risk: int,
    terrain: Terrain,
    deadline: Deadline,
) -> list[Walk] | None:
    """Only the hops in `serving` count for the aims. An uncertain one costs `risk` steps."""
    if not aims:
        return []
    nodes: dict[Configuration | None, int] = {None: ROOT}
    edges, wanted, serving = [], {each: list[int]() for each in aims}, {*serving}
    for at, hop in enumerate(known):
        tail, head = (nodes.setdefault(each, len(nodes)) for each in (hop.origin, hop.end.now))
        edges.append(Edge(tail, head, (1 if tail else _RESTART) + (0 if hop.certain else risk)))
        for aim in hop.meets & wanted.keys() if hop in serving else ():
            wanted[aim].append(at)
    ends = {at for now, at in nodes.items() if now and _may_end(now, terrain)}
    found = cheapest_walks(edges, [*wanted.values()], ends, deadline)
    return None if found is None else [[known[at] for at in walk] for walk in found]
