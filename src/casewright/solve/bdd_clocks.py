"""The relations in which time passes. A clock counts down to 1, and rests there and at 0."""

from casewright.solve.bdd import BddSpace, StateSet, TransitionRelation
from casewright.solve.bdd_nodes import node_count
from casewright.solve.bdd_relations import NOW, SPARE
from casewright.solve.bdd_words import Word

RUNNING = 2
"""The least value from which a clock counts down."""
_LARGEST_WAIT = 400_000
"""The nodes of a relation that stands for waits of all lengths."""


def clock_values(space: BddSpace, clock: str) -> tuple[Word, Word]:
    """A clock and its next copy, as numbers."""
    now, then = (Word.natural(space, space.digits(clock, then=then)) for then in (False, True))
    return now, then


def after_ticks(space: BddSpace, clock: str, ticks: Word | int) -> StateSet:
    """That a clock rests, or has counted so many ticks without passing its end."""
    now, then = clock_values(space, clock)
    return now.below(RUNNING).ite(then.equals(now), now.equals(then + ticks) & ~then.below(1))


def running_down(space: BddSpace, clock: str) -> StateSet:
    """That a clock rests, or has counted any number of ticks without passing its end."""
    now, then = clock_values(space, clock)
    return now.below(RUNNING).ite(then.equals(now), ~(now - then).is_negative & ~then.below(1))


def countdown(space: BddSpace, clock: str, ticks: int, least: int) -> TransitionRelation:
    """The relation in which one clock counts so many ticks, and then still holds at `least`."""
    now, then = clock_values(space, clock)
    is_far = now.within(least + ticks, space.sizes[clock] - 1)
    return space.relation(is_far & then.equals(now - ticks), [clock])


def any_wait(space: BddSpace) -> StateSet | None:
    """That all the clocks have counted the same positive number of ticks. None if too large."""
    if space.wide.intersection(space.clocks) and not space.interleaves_clocks:
        return None
    widest = max(space.clocks, key=space.sizes.__getitem__)
    digits = [space.renamed(digit, [widest], {NOW: SPARE}) for digit in space.digits(widest)]
    ticks = Word.natural(space, digits)
    holds = ~ticks.equals(0)
    for clock in space.clocks:
        if node_count(holds := holds & after_ticks(space, clock, ticks)) > _LARGEST_WAIT:
            return None
    return holds.exists(space.all(digits))


def loosened(space: BddSpace, states: StateSet) -> StateSet:
    """A simpler set around the states, in which each number depends on the control variables alone.

    A clock that runs may also have any other value of as many bits as its greatest one.
    """
    numbers, parts = space.wide.union(space.clocks), []
    for name in sorted(numbers):
        part = states.exists(space.bits(numbers - {name}))
        if name in space.clocks:
            digits, stopped = space.digits(name), space.equal(name, 0)
            for count, digit in enumerate(digits, 1):
                reaches = space.product(part, digit, space.bits([name]))
                part |= reaches & ~stopped & ~space.any(digits[count:])
        parts.append(part)
    return space.all(parts)


def gain(space: BddSpace, clock: str) -> TransitionRelation:
    """The relation in which one clock counts any ticks, and the others none."""
    now, then = clock_values(space, clock)
    return space.relation(then.below(now) & ~then.equals(0), [clock])
