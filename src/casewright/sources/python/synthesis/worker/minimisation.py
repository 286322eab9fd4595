"""Keeps the fewest inputs that meet the goals, and shrinks each while it still meets them."""

from collections.abc import Callable, Sequence

from casewright.core.formulas import set_bits, union
from casewright.coverage.items import Coverage, CoverageGoal, meets
from casewright.runtime.deadline import Deadline
from casewright.solve.set_cover import smallest_cover
from casewright.sources.python.synthesis.worker.domains import ValueTree
from casewright.sources.python.synthesis.worker.harness import Candidate

_COVER_SECONDS = 1.0
_MOST_TRIES = 2500


def minimum_cover(
    pool: Sequence[Candidate], goals: Sequence[CoverageGoal], kept: Coverage
) -> list[tuple[Candidate, list[Coverage]]]:
    """The fewest candidates, each with the sets that it must hit. A crash is a last resort."""
    chosen: list[Candidate] = []
    required: dict[int, list[Coverage]] = {}
    for crashed in (False, True):
        candidates = sorted((c for c in pool if c.crashed == crashed), key=lambda c: c.tree.size())
        known = kept.union(*(candidate.coverage for candidate in chosen))
        chosen += _cover(candidates, [goal for goal in goals if not meets(goal, known)], known)
    everything = kept.union(*(candidate.coverage for candidate in chosen))
    for goal in goals:
        option = next((option for option in goal if meets([option], everything)), ())
        for side in (side for side in option if side.isdisjoint(kept)):
            first = min(set_bits(_covering(chosen, side)))
            required.setdefault(first, []).append(side)
    return [(chosen[at], sides) for at, sides in sorted(required.items())]


def _covering(candidates: Sequence[Candidate], side: Coverage) -> int:
    """The candidates that cover any of these items, as a bit set."""
    return union(1 << at for at, c in enumerate(candidates) if not side.isdisjoint(c.coverage))


def _cover(
    candidates: list[Candidate], goals: list[CoverageGoal], known: Coverage
) -> list[Candidate]:
    sets, choices = [], []
    for goal in goals:
        singles, pairs = 0, []
        for option in goal:
            sides = [_covering(candidates, side) for side in option if side.isdisjoint(known)]
            if all(sides):
                singles |= sides[0] & sides[-1]
                pairs.append((sides[0], sides[-1]))
        if singles:
            sets.append(singles)
        elif pairs:
            choices.append(pairs)
    if not (sets or choices):
        return []
    points = smallest_cover(sets, choices, Deadline(_COVER_SECONDS)).points
    return [candidates[at] for at in set_bits(points)]


def shrunk(
    candidate: Candidate, if_enough: Callable[[ValueTree], Candidate | None], deadline: Deadline
) -> Candidate:
    """The simplest candidate found. `if_enough` gives an input's candidate if it would do."""
    tries, at, changed = 0, 0, False
    while tries < _MOST_TRIES and not deadline.passed:
        places = list(candidate.tree.subtrees())
        if at == len(places):
            if not changed:
                break
            at, changed = 0, False
        path, part = places[at]
        for simpler in part.domain.shrinks(part):
            tries, other = tries + 1, if_enough(candidate.tree.replaced(path, simpler))
            if other and other.crashed <= candidate.crashed:
                candidate, changed = other, True
                break
            if deadline.passed:
                break
        else:
            at += 1
    return candidate
