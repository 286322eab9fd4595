"""Draws numbers and runs of numbers, with a leaning to those that the code names."""

import math
from random import Random

from casewright.core.machine.numbers import MachineFloat, MachineInteger, MachineType
from casewright.model.c_types import IntegerType
from casewright.sources.c.synthesis.harness.drafts import NumberType, fitted
from casewright.sources.c.synthesis.harness.interface import Constants
from casewright.sources.c.synthesis.harness.usage import Usage

MOST_REPEATS = 70_000
_REALS = (0.0, 1.0, -1.0, 0.5, 0.1, 2.5, 100.0, -100.0, 1e-3, 1e6, 1e10, -1e10, 1e-30, 1e30)
_EXTREME_REALS = (math.inf, -math.inf, math.nan, -0.0, 1e-45, 5e-324, 3e38, 1.7e308)
_CHARACTERS = b"aAzZ019 .-_"


class RandomNumbers:
    def __init__(self, random: Random, constants: Constants) -> None:
        self._random, self._constants = random, constants

    def any(self, type: NumberType, machine: MachineType, usage: Usage) -> int | float:
        random, chance = self._random, self._random.random()
        if isinstance(type, IntegerType) and type.enumerators and chance < 0.9:
            named = random.choice(type.enumerators)[1]
            return fitted(named if chance < 0.8 else named + random.choice((1, -1)), machine)
        if chance < 0.5 and (known := (chance < 0.42 and usage.numbers) or self._constants.numbers):
            number = fitted(random.choice(known), machine)
            return number if random.random() < 0.6 else next_to(number, machine, random)
        if chance < 0.6 and len(usage.numbers) > 1:
            at = random.randrange(len(usage.numbers) - 1)  # Neighbours are often a range's ends.
            return fitted(random.uniform(*usage.numbers[at : at + 2]) + 0.5, machine)
        if isinstance(machine, MachineFloat):
            return fitted(random.choice(_REALS if chance < 0.85 else _EXTREME_REALS), machine)
        if isinstance(type, IntegerType) and type.is_plain_char and chance < 0.9:
            return fitted(random.choice(_CHARACTERS), machine)
        return machine.wrap(self._integer(machine))

    def _integer(self, machine: MachineInteger) -> int:
        random = self._random
        match random.randrange(8):
            case 0:
                return random.choice((machine.low, machine.high, machine.high - 1, -1))
            case 1:
                return random.getrandbits(machine.bits)
            case 2:
                return (1 << random.randrange(machine.bits)) - random.randrange(2)
            case 3:
                return random.randint(-10 * machine.signed, 100)
        return random.randrange(5)

    def changed(
        self, number: int | float, type: NumberType, machine: MachineType, usage: Usage
    ) -> int | float:
        """A number near another, or any other number."""
        random = self._random
        match random.randrange(10):
            case 0:
                return next_to(number, machine, random)
            case 1:
                return fitted(number + random.choice((1, -1)) * random.randint(1, 16), machine)
            case 2:
                return fitted(number * random.choice((2, 0.5, -1, 10, 0.1)), machine)
            case 3 if isinstance(number, int):
                masks = [each for each in usage.numbers if isinstance(each, int) and each]
                bit = 1 << random.randrange(machine.bits)
                return fitted(number ^ random.choice([*masks, bit]), machine)
        return self.any(type, machine, usage)

    def run(self, type: NumberType, usage: Usage, length: int) -> list[int | float]:
        """About so many elements. Those of one byte may be the code's own strings."""
        random, values = self._random, list[int | float]()
        while len(values) < length:
            if type.size == 1 and random.random() < 0.25 and (word := self._word(type)):
                values += (fitted(byte, type.machine) for byte in word)
            else:
                values.append(self.any(type, type.machine, usage))
        return values

    def count(self) -> int:
        """A number of repetitions: small, or just enough to pass one of the code's limits."""
        limits = [
            n for n in self._constants.numbers if isinstance(n, int) and 2 < n <= MOST_REPEATS
        ]
        if limits and self._random.random() < 0.7:
            return self._random.choice(limits) + self._random.choice((-1, 0, 0, 1, 1, 2))
        return self._random.choice((2, 2, 3, 3, 4, 5, 8, 10, 20, 100, 256, 300))

    def _word(self, type: NumberType) -> bytes:
        """One of the code's strings, or for text one of its numbers in digits."""
        random, (numbers, strings) = self._random, self._constants
        if isinstance(type, IntegerType) and type.is_plain_char and random.random() < 0.25:
            number = random.choice([*numbers, 1, -1, 0.5, 1e99, -1e99])
            return str(number + random.choice((0, 1))).encode()
        return random.choice(strings)[:64] if strings else b""


def next_to(number: int | float, machine: MachineType, random: Random) -> int | float:
    step = random.choice((1, -1))
    if isinstance(machine, MachineInteger) or not math.isfinite(number):
        return fitted(number + step, machine)
    position = machine.ordinal(number) + step
    return math.copysign(machine.decoding(abs(position)), position)
