"""Difference constraints over integers, solved exactly as unions of zones.

A zone is a difference-bound matrix (Dill, 1989), kept closed under shortest paths. So it has a
solution, and every value between the two bounds of a difference is in some solution.
"""

from collections.abc import Sequence
from typing import NamedTuple

from casewright.runtime.work import spend

_MOST_ZONES = 64

Zone = tuple[tuple[float, ...], ...]
"""Row i, column j is the most that unknown i can exceed unknown j by. Unknown 0 is zero.

Each entry is an integer, or infinite.
"""


class Difference(NamedTuple):
    """The constraint that one unknown exceeds another by no more than `most`."""

    left: int
    right: int
    most: int


class Junction(NamedTuple):
    """The conjunction of some constraints if `needs_all`, and else their disjunction."""

    needs_all: bool
    parts: Sequence["Difference | Junction"]


Constraint = Difference | Junction


class BeyondZones(Exception):
    """The problem is not one of differences, or falls into too many zones."""


def within(ranges: Sequence[tuple[float, float]]) -> list[Zone]:
    """The zone, if there is one, in which each unknown from 1 on is between its two ends."""
    ends, rows = [(0, 0), *ranges], []
    for index, (low, high) in enumerate(ends):
        if low > high:
            return []
        row = [high - other for other, _ in ends]
        row[index] = 0
        rows.append(tuple(row))
    return [tuple(rows)]


def negation(constraint: Constraint) -> Constraint:
    if isinstance(constraint, Difference):
        return Difference(constraint.right, constraint.left, -constraint.most - 1)
    return Junction(not constraint.needs_all, [*map(negation, constraint.parts)])


def tightened(zone: Zone, left: int, right: int, most: float) -> Zone | None:
    """The part of a zone in which `left` exceeds `right` by at most `most`, if there is any."""
    if zone[left][right] <= most:
        return zone
    onward = zone[right]
    if onward[left] + most < 0:
        return None
    if len(zone) == 2:  # An interval has no other bound that could follow.
        return (zone[0], (most, 0)) if left else ((0, most), zone[1])
    rows = [*zone]
    for index, row in enumerate(zone):
        if (via := row[left] + most) < row[right]:
            bounds = [*row]
            for column, rest in enumerate(onward):
                if via + rest < bounds[column]:
                    bounds[column] = via + rest
            rows[index] = tuple(bounds)
    return tuple(rows)


def pinned(zone: Zone, left: int, right: int, difference: int) -> Zone:
    """The part of a zone in which a difference has one of the values that it can have there."""
    if len(zone) == 2 and left != right:
        value = difference if left else -difference
        return (0, -value), (value, 0)
    below = tightened(zone, left, right, difference)
    part = below and tightened(below, right, left, -difference)
    assert part
    return part


def narrowed(zones: list[Zone], constraint: Constraint) -> list[Zone]:
    """The parts of some zones in which a constraint holds. Raises `BeyondZones`."""
    if isinstance(constraint, Difference):
        spend(len(zones) and len(zones) * len(zones[0]))
        return [part for zone in zones if (part := tightened(zone, *constraint))]
    if constraint.needs_all:
        for each in constraint.parts:
            zones = zones and narrowed(zones, each)
        return zones
    united: dict[Zone, None] = {}
    for zone in zones:
        parts = [part for each in constraint.parts for part in narrowed([zone], each)]
        united.update(dict.fromkeys([zone] if zone in parts else parts))
        if len(united) > _MOST_ZONES:
            raise BeyondZones
    return [*united]
