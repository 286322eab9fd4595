"""The values of a variable's type by position, without listing those of a range."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import assert_never, cast

from casewright.core.types import Boolean, ClosedScalar, Enumeration, Number
from casewright.core.values import Numeric, Value
from casewright.solve.bdd import ResourcesExhausted

_MOST_TABULATED = 32
"""A number with more values is *wide*: it is calculated with bit by bit."""


class ListedValues:
    """The values of a Boolean or an enumeration."""

    def __init__(self, values: tuple[Value, ...]) -> None:
        self._values, self.size = values, len(values)
        self._positions = {value: position for position, value in enumerate(values)}

    def __getitem__(self, position: int) -> Value:
        return self._values[position]

    def __iter__(self) -> Iterator[Value]:
        return iter(self._values)

    def position(self, value: Value) -> int | None:
        return self._positions.get(value)


@dataclass(frozen=True, slots=True)
class Progression:
    """The values of a wide number: `size` of them from `first`, at a distance of `spacing`."""

    declared: Number
    first: Numeric
    spacing: Numeric
    size: int

    def __getitem__(self, position: int) -> Numeric:
        return self.declared.cast(self.first + position * self.spacing)

    def __iter__(self) -> Iterator[Value]:
        return map(self.__getitem__, range(self.size))

    def position(self, value: Value) -> int | None:
        is_held = value in self.declared
        return (cast(Numeric, value) - self.first) // self.spacing if is_held else None


ValueList = ListedValues | Progression


def is_finite(declared: Number) -> bool:
    return declared.low is not None and declared.high is not None and bool(declared.spacing)


def values_of(name: str, declared: ClosedScalar) -> ValueList:
    """The values of a variable's type. Raises `ResourcesExhausted` if they have no end."""
    match declared:
        case Boolean():
            return ListedValues((False, True))
        case Enumeration(values):
            return ListedValues(values)
        case Number(_, low, high):
            if low is None or high is None or not (spacing := declared.spacing):
                advice = "declare a range or a type such as int32, with a step if it is real"
                raise ResourcesExhausted(f"`{name}` is {declared}; {advice}")
            numbers = Progression(declared, low, spacing, (high - low) // spacing + 1)
            return numbers if numbers.size > _MOST_TABULATED else ListedValues((*numbers,))
        case _:
            assert_never(declared)
