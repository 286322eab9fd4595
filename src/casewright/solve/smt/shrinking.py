"""Shrinks a solution without the solver, by trying simpler values and evaluating."""

import itertools
from collections.abc import Callable, Iterator

from casewright.core.values import Character, Inputs, Value, is_number, leaves_of, same, with_leaves
from casewright.runtime.deadline import Deadline
from casewright.runtime.work import spend

_MOST_LEAVES = 120
_LEAF = 5
"""The microseconds to put a leaf back into its value, and to check its type."""


def varied_numbers(varied: int) -> Iterator[int]:
    """The numbers 3, 1, 2, 6, 4, 5 and so on, from a start that `varied` chooses.

    Values that are in no order, and differ within a case and between cases, expose more faults.
    """
    return (n + d for n in itertools.count((varied - 1) % 4, 3) for d in (3, 1, 2))


def shrink(
    inputs: Inputs,
    is_solution: Callable[[Inputs, set[str]], bool],
    deadline: Deadline,
    *,
    varied: int,
) -> Inputs:
    """A solution with small numbers and plain letters; or if `varied`, with differing ones.

    Each number and character in turn is changed alone, or else with all that equal it.
    `is_solution` is also given the names of the inputs that differ from those of a solution.
    """
    leaves = [leaf for value in inputs.values() for leaf in leaves_of(value)]
    owners = [name for name, value in inputs.items() for _ in leaves_of(value)]
    best = inputs

    def rebuilt(name: str, new: list[Value]) -> Value:
        spend(_LEAF * owners.count(name))
        rest = iter(new[owners.index(name) :])
        return with_leaves(inputs[name], lambda _: next(rest))

    numbers, letters = varied_numbers(varied), itertools.cycle(range(ord("a"), ord("z") + 1))
    settled: set[int] = set()
    for position in range(len(leaves) if len(leaves) <= _MOST_LEAVES else 0):
        old = leaves[position]
        if position in settled or deadline.passed:
            continue
        options: list[Value] = []
        if isinstance(old, Character):
            options = [Character(next(letters) if varied else ord("a"))]
        elif is_number(old):
            smaller = (n for n in range(4) if not 0 <= old <= n)
            options = [type(old)(n) for n in ([next(numbers)] if varied else smaller)]
        alike = {other for other, leaf in enumerate(leaves) if same(leaf, old)}
        for new, places in itertools.product(options, ({position}, alike)[: len(alike)]):
            candidate = [new if n in places else leaf for n, leaf in enumerate(leaves)]
            changed = {owners[place] for place in places}
            trial = {**best, **{name: rebuilt(name, candidate) for name in changed}}
            if is_solution(trial, changed):
                best = trial
                leaves, settled = candidate, settled | (places if len(places) <= 2 else {position})
                break
    return best
