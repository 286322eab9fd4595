"""An order of the variables in which those that one step uses stand close together."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from statistics import median

_HUB = 6
"""How many times the usual number of neighbours a variable needs, to go before all others."""


def ordered(
    names: Collection[str], groups: Iterable[Collection[str]], early: Collection[str]
) -> list[str]:
    """Saturation starts at the bottom, so that is the end for the variables that change `early`."""
    near: dict[str, set[str]] = {name: set() for name in sorted(names)}
    for group in {*map(frozenset, groups)}:
        for name in group:
            near[name] |= group - {name}
    usual = median([*map(len, near.values()), 1])
    order = dict.fromkeys(name for name, own in near.items() if len(own) > _HUB * max(usual, 1))
    near = {name: own.difference(order) for name, own in near.items() if name not in order}
    for name in near:
        if name not in order:
            part = _sweep(_farthest(_farthest(name, near), near), near)
            lean = sum(len(part) - 1 - 2 * at for at, each in enumerate(part) if each in early)
            order |= dict.fromkeys(part[::-1] if lean > 0 else part)
    return [*order]


def _farthest(start: str, near: Mapping[str, set[str]]) -> str:
    seen, ring = {start}, {start}
    while beyond := {other for each in ring for other in near[each]} - seen:
        seen, ring = seen | beyond, beyond
    return min(ring)


def _sweep(start: str, near: Mapping[str, set[str]]) -> list[str]:
    """Next comes the variable that leaves the fewest links open, or else the one met last."""
    placed, links, met = dict[str, None](), Counter[str](), {start: 0}
    while met:
        name = min(met, key=lambda e: (len(near[e]) - 2 * links[e], -met[e], e))
        placed[name] = None
        del met[name]
        for other in near[name].difference(placed):
            links[other] += 1
            met[other] = len(placed)
    return [*placed]
