"""The scripts that have shown something new, from which others are made."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from random import Random

from casewright.coverage.items import Coverage, CoverageItem
from casewright.model.c_scripts import CScript
from casewright.sources.c.synthesis.runs import Comparison, Run

Place = tuple[str, str]
"""The kind of a coverage item and where it is, such as one decision."""
_Side = tuple[int, int]
"""The site of a comparison, and whether its left operand was less (-1), equal or greater."""
_MOST_REMEMBERED = 200_000


def place_of(item: CoverageItem) -> Place:
    return item.kind, item.where


def function_of(place: Place) -> str:
    return place[1].partition(":")[0]


@dataclass(eq=False, slots=True)
class Entry:
    """A script, with its quick run."""

    script: CScript
    run: Run
    size: int
    children: int = 0
    """How many scripts have been made from it."""


class Corpus:
    """One is shared by all the functions of a unit."""

    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self.covered: set[CoverageItem] = set()
        self._covering = defaultdict[CoverageItem, list[Entry]](list)
        self._items_at = defaultdict[Place | str, list[CoverageItem]](list)
        """What is covered at each place, and in each function."""
        self._coverages: set[Coverage] = set()
        self._hits: set[int] = set()
        self._state: set[int] = set()
        self._distances: dict[_Side, int] = {}
        self._comparisons: set[Comparison] = set()
        """Those that are known to come no nearer than `_distances`."""
        self._aimed_at = Counter[int]()

    def new_items(self, run: Run) -> Coverage:
        if run.coverage in self._coverages:
            return frozenset()
        if not (new := run.coverage - self.covered):
            self._coverages.add(run.coverage)
        return new

    def is_progress(self, run: Run) -> bool:
        """Whether a run repeats something more often, has a new state, or nears a comparison."""
        if not (run.hits <= self._hits and run.state <= self._state):
            return True
        unseen = set(run.comparisons) - self._comparisons
        if any(self._nearer(unseen)):
            return True
        if len(self._comparisons) < _MOST_REMEMBERED:
            self._comparisons |= unseen
        return False

    def _nearer(self, comparisons: Iterable[Comparison]) -> Iterator[tuple[_Side, int]]:
        for site, _, left, right, _ in comparisons:
            side, distance = (site, (left > right) - (left < right)), _rounded(abs(left - right))
            if side not in self._distances or (
                distance < self._distances[side] and not self._is_settled(site)
            ):
                yield side, distance

    def _is_settled(self, site: int) -> bool:
        """Whether a comparison has found its operands equal, and in each order."""
        known = self._distances
        return (site, 0) in known and (site, 1) in known and (site, -1) in known

    def add(self, entry: Entry) -> None:
        self.entries.append(entry)
        for item in sorted(entry.run.coverage - self.covered):
            self._items_at[place_of(item)].append(item)
            self._items_at[function_of(place_of(item))].append(item)
        self.covered |= entry.run.coverage
        for item in entry.run.coverage:
            self._covering[item].append(entry)
        self.note_progress(entry.run)

    def note_progress(self, run: Run) -> None:
        """Let no other run count as progress for what this one shows."""
        self._hits |= run.hits
        self._state |= run.state
        for side, distance in self._nearer(run.comparisons):
            self._distances[side] = distance

    def covering(self, item: CoverageItem) -> Sequence[Entry]:
        return self._covering.get(item, ())

    def has_reached(self, where: Place | str) -> bool:
        return where in self._items_at

    def parent(self, where: Place | str, random: Random) -> Entry | None:
        """An entry that reaches a place or a function. Rare, small and little used ones win."""
        if not (items := self._items_at.get(where)):
            return None
        rarest = min(random.choices(items, k=3), key=lambda item: len(self._covering[item]))
        entries = self._covering[rarest]
        rivals = [*random.choices(entries, k=3), entries[-1]]
        winner = min(rivals, key=lambda each: (each.children + 4) * (each.size + 20))
        winner.children += 1
        return winner

    def comparison_to_turn(self, run: Run, random: Random) -> Comparison | None:
        """One of a run's comparisons. Those with an outcome that no run has had come first."""
        if not (comparisons := run.comparisons):
            return None

        def staleness(comparison: Comparison) -> int:
            site = comparison.site
            weight = 16 if self._is_settled(site) else 4 if (site, 0) in self._distances else 1
            return weight * (self._aimed_at[site] + 1)

        chosen = min(random.choices(comparisons, k=min(len(comparisons), 12)), key=staleness)
        self._aimed_at[chosen.site] += 1
        return chosen


def _rounded(distance: int) -> int:
    """A measure that grows with a distance: by each step at first, and then by each doubling."""
    return distance if distance < 8 else 4 + distance.bit_length()
