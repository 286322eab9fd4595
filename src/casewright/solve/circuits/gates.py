"""A Boolean circuit of shared gates. A literal is a gate's number, negative for its negation."""

from collections.abc import Iterable
from typing import Literal

TRUE, FALSE = 1, -1
Gate = tuple[Literal["input", "unknown", "and", "xor", "ite"], *tuple[int, ...]]
"""Its kind, and its operands."""


class Circuit:
    """Each method folds constants, and gives the same literal for the same operands."""

    def __init__(self) -> None:
        self.gates: list[Gate] = [("and",), ("and",)]
        """By number. The first is not used, and the second is `TRUE`."""
        self._numbers: dict[Gate, int] = {}
        self._uncertain: set[int] = set()
        """The literals that depend on an unknown."""
        self._sure: dict[int, int] = {}

    def input(self) -> int:
        """A bit that a solution chooses."""
        self.gates.append(("input",))
        return len(self.gates) - 1

    def unknown(self) -> int:
        """A bit that nobody can choose."""
        self.gates.append(("unknown",))
        self._uncertain.update((number := len(self.gates) - 1, -number))
        return number

    def _gate(self, gate: Gate) -> int:
        if not (number := self._numbers.get(gate)):
            number = self._numbers[gate] = len(self.gates)
            self.gates.append(gate)
            if not self._uncertain.isdisjoint(gate):
                self._uncertain.update((number, -number))
        return number

    def and_(self, a: int, b: int) -> int:
        if a in (TRUE, b) or b == FALSE:
            return b
        if b == TRUE or a == FALSE:
            return a
        return FALSE if a == -b else self._gate(("and", a, b) if a < b else ("and", b, a))

    def or_(self, a: int, b: int) -> int:
        return -self.and_(-a, -b)

    def all_(self, literals: Iterable[int]) -> int:
        operands = {*literals} - {TRUE}
        if FALSE in operands or any(-each in operands for each in operands):
            return FALSE
        if len(operands) < 2:
            return operands.pop() if operands else TRUE
        return self._gate(("and", *sorted(operands)))

    def any_(self, literals: Iterable[int]) -> int:
        return -self.all_(-each for each in literals)

    def xor(self, a: int, b: int) -> int:
        sign, a, b = 1 if a * b > 0 else -1, abs(a), abs(b)
        if a > b:
            a, b = b, a
        return sign * (FALSE if a == b else -b if a == TRUE else self._gate(("xor", a, b)))

    def ite(self, test: int, then: int, otherwise: int) -> int:
        if test < 0:
            test, then, otherwise = -test, otherwise, then
        if test == TRUE or then == otherwise:
            return then
        if then == -otherwise:
            return self.xor(test, otherwise)
        if abs(then) in (TRUE, test):
            return self.or_(test, otherwise) if then > 0 else self.and_(-test, otherwise)
        if abs(otherwise) in (TRUE, test):
            is_false = otherwise in (FALSE, test)
            return self.and_(test, then) if is_false else self.or_(-test, then)
        if then < 0:
            return -self._gate(("ite", test, -then, -otherwise))
        return self._gate(("ite", test, then, otherwise))

    def surely(self, literal: int) -> int:
        """A literal of the inputs alone that implies this one, as three-valued logic finds it."""
        if literal not in self._uncertain:
            return literal
        if literal not in self._sure:
            self._sure[literal] = self._surely(self.gates[abs(literal)], 1 if literal > 0 else -1)
        return self._sure[literal]

    def _surely(self, gate: Gate, sign: int) -> int:
        match gate:
            case "and", *operands:
                sure = [self.surely(sign * each) for each in operands]
                return self.all_(sure) if sign > 0 else self.any_(sure)
            case "xor", a, b:
                return self._surely_chosen(a, -sign * b, sign * b)
            case "ite", test, then, otherwise:
                return self._surely_chosen(test, sign * then, sign * otherwise)
        return FALSE

    def _surely_chosen(self, test: int, then: int, otherwise: int) -> int:
        a, b = self.surely(then), self.surely(otherwise)
        if test not in self._uncertain:
            return self.ite(test, a, b)
        ways = (self.surely(test), a), (self.surely(-test), b), (a, b)
        return self.any_(self.and_(*way) for way in ways)
