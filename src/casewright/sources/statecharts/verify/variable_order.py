"""An order of the decision diagrams' variables in which those of one step stand close together."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from statistics import median

_HUB = 6
"""How many times the usual number of neighbours a variable needs, to go before all others."""


def variable_order(
    names: Collection[str], groups: Iterable[Collection[str]], early: Collection[str]
) -> list[str]:
    """The names, top first. Saturation starts at the bottom, so the `early` ones go there."""
    near: dict[str, set[str]] = {name: set() for name in sorted(names)}
    for group in {*map(frozenset, groups)}:
        for name in group:
            near[name] |= group - {name}
    usual = median([*map(len, near.values()), 1])
    most = _HUB * max(usual, 1)
    order = dict.fromkeys(name for name in near if len(near[name]) > most)
    near = {name: near[name].difference(order) for name in near if name not in order}
    for name in near:
        if name not in order:
            part = _sweep(_farthest(_farthest(name, near), near), near)
            lean = sum(len(part) - 1 - 2 * i for i, member in enumerate(part) if member in early)
            order |= dict.fromkeys(part[::-1] if lean > 0 else part)
    return [*order]


def _farthest(start: str, near: Mapping[str, set[str]]) -> str:
    seen, frontier = {start}, {start}
    while beyond := {other for name in frontier for other in near[name]} - seen:
        seen, frontier = seen | beyond, beyond
    return min(frontier)


def _sweep(start: str, near: Mapping[str, set[str]]) -> list[str]:
    """The variables linked to `start`: next is the one leaving fewest links open, or met last."""
    placed, links, met = dict[str, None](), Counter[str](), {start: 0}
    while met:
        name = min(met, key=lambda n: (len(near[n]) - 2 * links[n], -met[n], n))
        placed[name] = None
        del met[name]
        for other in near[name].difference(placed):
            links[other] += 1
            met[other] = len(placed)
    return [*placed]
