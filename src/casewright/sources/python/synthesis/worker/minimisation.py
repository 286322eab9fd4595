"""Keeps the fewest inputs that meet the goals, and shrinks each while it still meets them."""

from collections.abc import Callable, Sequence

from casewright.coverage.generation.minimum_cover import duties, minimum_cover
from casewright.coverage.items import Coverage, CoverageGoal
from casewright.runtime.clock_deadline import ClockDeadline
from casewright.sources.python.synthesis.worker.domains import ValueTree
from casewright.sources.python.synthesis.worker.harness import Candidate

_MOST_TRIES = 2500


def fewest_candidates(
    pool: Sequence[Candidate], goals: Sequence[CoverageGoal], kept: Coverage
) -> list[tuple[Candidate, list[Coverage]]]:
    """The fewest candidates, each with the sets that it must hit. A crash is a last resort."""
    chosen: list[Candidate] = []
    for crashed in (False, True):
        candidates = sorted((c for c in pool if c.crashed == crashed), key=lambda c: c.tree.size())
        known = kept.union(*(candidate.coverage for candidate in chosen))
        cover = minimum_cover([candidate.coverage for candidate in candidates], goals, known)
        chosen += (candidates[at] for at in cover)
    required = duties([candidate.coverage for candidate in chosen], goals, kept)
    return [(chosen[at], sides) for at, sides in required.items()]


def shrunk(
    candidate: Candidate,
    if_enough: Callable[[ValueTree], Candidate | None],
    deadline: ClockDeadline,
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
