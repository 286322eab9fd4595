"""Makes the values of a solution plainer, by trying others and evaluating."""

import itertools
from collections.abc import Callable, Iterator

from casewright.core.deadline import Deadline
from casewright.core.values import (
    Character,
    Inputs,
    MapValue,
    Record,
    SeqValue,
    SetValue,
    Value,
    is_number,
    same,
)

_MOST_LEAVES = 120


def marks() -> Iterator[int]:
    """3, 1, 2, 6, 4, 5 and so on. Values that differ, and are in no order, expose more faults."""
    return (n + d for n in itertools.count(0, 3) for d in (3, 1, 2))


def _mapped(value: Value, change: Callable[[Value], Value]) -> Value:
    match value:
        case SetValue():
            return SetValue([_mapped(each, change) for each in value.items])
        case SeqValue():
            return SeqValue([_mapped(each, change) for each in value.items], is_text=value.is_text)
        case MapValue():
            return MapValue([(_mapped(k, change), _mapped(v, change)) for k, v in value.pairs])
        case Record():
            return Record(value.name, value.fields, [_mapped(each, change) for each in value.items])
    return change(value)


def polished(
    inputs: Inputs, fits: Callable[[Inputs], bool], deadline: Deadline, *, varied: bool
) -> Inputs:
    """Each number and character in turn is changed alone, or else with all that equal it."""
    leaves: list[Value] = []

    def note(leaf: Value) -> Value:
        leaves.append(leaf)
        return leaf

    def built(new: list[Value]) -> Inputs:
        rest = iter(new)
        return {name: _mapped(value, lambda _: next(rest)) for name, value in inputs.items()}

    for value in inputs.values():
        _mapped(value, note)
    numbers, letters, settled = marks(), itertools.cycle(range(ord("a"), ord("z") + 1)), set[int]()
    for at in range(len(leaves) if len(leaves) <= _MOST_LEAVES else 0):
        old = leaves[at]
        if at in settled or deadline.passed:
            continue
        options: list[Value] = []
        if isinstance(old, Character):
            options = [Character(next(letters) if varied else ord("a"))]
        elif is_number(old):
            smaller = (n for n in range(4) if not 0 <= old <= n)
            options = [type(old)(n) for n in ([next(numbers)] if varied else smaller)]
        alike = {other for other, leaf in enumerate(leaves) if same(leaf, old)}
        for new, places in itertools.product(options, ({at}, alike)):
            if fits(
                built(trial := [new if n in places else leaf for n, leaf in enumerate(leaves)])
            ):
                leaves, settled = trial, settled | (places if len(places) <= 2 else {at})
                break
    return built(leaves)
