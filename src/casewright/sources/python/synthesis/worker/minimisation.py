"""Keeps the fewest inputs, and makes each as plain as its duties allow."""

from collections.abc import Sequence

from casewright.core.formulas import set_bits, union
from casewright.runtime.deadline import Deadline
from casewright.solve.set_cover import smallest_cover
from casewright.sources.python.synthesis.jobs import Items, Target, meets
from casewright.sources.python.synthesis.worker.harness import Bench, Trial

_COVER_SECONDS = 1.0
_MOST_TRIES = 2500


def fewest(
    pool: Sequence[Trial], needs: Sequence[Target], kept: Items
) -> list[tuple[Trial, list[Items]]]:
    """Each with the sets from which it must show an item. One that crashes is a last resort."""
    chosen: list[Trial] = []
    duties: dict[int, list[Items]] = {}
    for crashed in (False, True):
        trials = sorted(
            (trial for trial in pool if trial.crashed == crashed), key=lambda t: t.draft.size()
        )
        known = kept.union(*(trial.items for trial in chosen))
        chosen += _cover(trials, [need for need in needs if not meets(need, known)], known)
    everything = kept.union(*(trial.items for trial in chosen))
    for need in needs:
        option = next((option for option in need if meets([option], everything)), ())
        for side in (side for side in option if side.isdisjoint(kept)):
            first = next(at for at, trial in enumerate(chosen) if not side.isdisjoint(trial.items))
            duties.setdefault(first, []).append(side)
    return [(chosen[at], sides) for at, sides in sorted(duties.items())]


def _cover(trials: Sequence[Trial], needs: Sequence[Target], known: Items) -> list[Trial]:
    sets, choices = [], []
    for need in needs:
        singles, pairs = 0, []
        for option in need:
            sides = [
                union(
                    1 << at for at, trial in enumerate(trials) if not side.isdisjoint(trial.items)
                )
                for side in option
                if side.isdisjoint(known)
            ]
            if all(sides):
                singles |= sides[0] & sides[-1]
                pairs.append((sides[0], sides[-1]))
        if singles:
            sets.append(singles)
        elif pairs:
            choices.append(pairs)
    points = (
        smallest_cover(sets, choices, Deadline(_COVER_SECONDS)).points if sets or choices else 0
    )
    return [trials[at] for at in set_bits(points)]


def shrunk(trial: Trial, duties: Sequence[Items], bench: Bench, deadline: Deadline) -> Trial:
    tries, at, changed = 0, 0, False
    while tries < _MOST_TRIES and not deadline.passed:
        places = list(trial.draft.places())
        if at == len(places):
            if not changed:
                break
            at, changed = 0, False
        path, part = places[at]
        for plainer in part.domain.simpler(part):
            tries, other = tries + 1, bench.attempt(trial.draft.put(path, plainer))
            if other.crashed <= trial.crashed and not any(map(other.items.isdisjoint, duties)):
                trial, changed = other, True
                break
            if deadline.passed:
                break
        else:
            at += 1
    return trial
