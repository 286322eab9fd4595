"""Gives each bit of a bit-vector term a gate of a circuit."""

import re
from typing import cast

from casewright.core.machine.numbers import MachineFloat, MachineInteger
from casewright.runtime.deadline import Deadline
from casewright.runtime.work import spend
from casewright.solve.circuits import words
from casewright.solve.circuits.floats import FloatCircuits
from casewright.solve.circuits.gates import FALSE, Circuit
from casewright.solve.circuits.parity import ParityEquations
from casewright.solve.circuits.words import Word
from casewright.solve.smt.bit_vectors import format_of, width_of
from casewright.solve.smt.intervals import IntervalBuilder
from casewright.solve.smt.terms import MOST_NODES, Term, TermNode, TooLarge, reachable

_TERM, _BIT, _GATE = 8, 0.1, 2.5
"""What each costs in microseconds."""
_MOST_OVERDRAFT = 20_000
"""Enough to read a solution that has used up the work."""
_OF_WORDS = {
    "bvadd": words.plus,
    "bvsub": words.minus,
    "bvmul": words.times,
    "bvshl": words.shifted_left,
    "bvashr": words.shifted_right,
}
_OF_BITS = {"bvand": Circuit.and_, "bvor": Circuit.or_, "bvxor": Circuit.xor}
_OF_FLOATS = {
    "fp.add RNE": FloatCircuits.plus,
    "fp.sub RNE": FloatCircuits.minus,
    "fp.mul RNE": FloatCircuits.times,
    "fp.div RNE": FloatCircuits.divided,
}
_FLOAT_RELATIONS = {
    "fp.eq": FloatCircuits.equal,
    "fp.lt": FloatCircuits.less,
    "fp.leq": FloatCircuits.at_most,
}
_CONSTANT = re.compile(r"\(_ bv(\d+) \d+\)|\(\(_ to_fp \d+ \d+\) #(x\w+)\)")


class InputBuilder(IntervalBuilder):
    """Builds terms over inputs. Its other fresh constants are unknowns."""

    def __init__(self, deadline: Deadline) -> None:
        super().__init__(deadline)
        self._overdraft = 0.0
        self.inputs: dict[TermNode, int] = {}
        """Each with the bits that it should keep if it can."""
        self.ranks: dict[TermNode, int] = {}
        """An input of higher rank is changed sooner, and within one rank a later input."""

    def spend(self, work: float) -> None:
        """Raises `TooLarge` soon after the deadline."""
        if not self.deadline.work_left:
            self._overdraft += work
            if self._overdraft > _MOST_OVERDRAFT:
                raise TooLarge
        spend(work)

    def step(self) -> None:
        self.spend(_TERM)
        if self.size > MOST_NODES:
            raise TooLarge

    def input(self, integer: MachineInteger, preferred: int, rank: int = 0) -> Term:
        term = self.any_integer(integer)
        fresh = reachable([term])[0]
        self.inputs[fresh], self.ranks[fresh] = preferred % (1 << integer.bits), rank
        return term

    def bits_of_float(self, number: Term, format: MachineFloat) -> Term:
        if (constant := self.float_value(number)) is not None:
            return format.encoding(constant)
        bits = self.apply("fp.to_ieee_bv", f"(_ BitVec {format.bits})", number)
        return self.wrapped(bits, MachineInteger(format.bits, signed=False))


class Blaster:
    """A float is its encoding. The bits of a function that has no circuit are unknowns."""

    def __init__(self, smt: InputBuilder) -> None:
        self.circuit, self._smt = Circuit(), smt
        self._equations = ParityEquations(self.circuit)
        self._floats = FloatCircuits(self.circuit)
        self._words: dict[TermNode, Word] = {}
        self._paid_for = 0
        self.inputs: dict[TermNode, Word] = {}
        """Those that have been met."""
        self.input_bits: dict[int, tuple[TermNode, int]] = {}
        """For each input gate: its input, and its position there."""

    def literal(self, truth: Term) -> int:
        return self.word(truth)[0]

    def word(self, term: Term) -> Word:
        if not isinstance(term, TermNode):
            return words.constant(int(term), 1 if isinstance(term, bool) else width_of(term))
        if term not in self._words:
            word = self._words[term] = self._blasted(term)
            added, self._paid_for = (
                len(self.circuit.gates) - self._paid_for,
                len(self.circuit.gates),
            )
            self._smt.spend(_TERM + _BIT * len(word) + _GATE * added)
        return self._words[term]

    def _blasted(self, node: TermNode) -> Word:
        circuit, (function, arguments) = self.circuit, self._smt.applications[node]
        format = format_of(node)
        width = format.bits if format else 1 if node.sort == "Bool" else width_of(node)
        if node in self._smt.inputs:
            bits = self.inputs[node] = [circuit.input() for _ in range(width)]
            self.input_bits |= {bit: (node, position) for position, bit in enumerate(bits)}
            return bits
        if (value := self._constant(node)) is not None:
            return words.constant(value, width)
        if function == "ite" and (word := self._table_entry(node, width)):
            return word
        operands = [self.word(each) for each in arguments]
        if "fp" in function:
            word = self._of_floats(function, operands, width, format_of(arguments[0]))
        else:
            word = self._applied(function, operands, width) if operands else None
        return word or [circuit.unknown() for _ in range(width)]

    def _constant(self, term: Term) -> int | None:
        function, _ = self._smt.applications.get(term, ("", ()))
        match = _CONSTANT.fullmatch(function)
        return int(match[1] or f"0{match[2]}", 0) if match else None

    def _of_floats(
        self, function: str, operands: list[Word], width: int, format: MachineFloat | None
    ) -> Word | None:
        """`format` is that of the first operand."""
        floats, a, b = self._floats, operands[0], operands[-1]
        if function in _OF_FLOATS:
            return _OF_FLOATS[function](floats, a, b)
        if function in _FLOAT_RELATIONS:
            return [_FLOAT_RELATIONS[function](floats, a, b)]
        match function.lstrip("(_ ").split():
            case ["to_fp", _, _] | ["fp.to_ieee_bv"]:
                return a
            case ["to_fp", _, _, "RNE"]:
                return (floats.of_float if format else floats.of_integer)(a, width)
            case ["fp.to_sbv", _, "RTZ"]:
                return floats.to_integer(a, width)
            case ["fp.roundToIntegral", mode]:
                return floats.to_integral(a, mode)
            case ["fp.sqrt", "RNE"]:
                return floats.square_root(a)
            case ["fp.neg" | "fp.abs" as kind]:
                return [*a[:-1], -a[-1] if kind == "fp.neg" else FALSE]
            case [test] if test.startswith("fp.is"):
                return [floats.is_kind(test.removeprefix("fp.is"), a)]
        return None

    def _applied(self, function: str, operands: list[Word], width: int) -> Word | None:
        circuit, a, b = self.circuit, operands[0], operands[-1]
        if function in _OF_WORDS:
            return _OF_WORDS[function](circuit, a, b)
        if function in _OF_BITS:
            return [_OF_BITS[function](circuit, x, y) for x, y in zip(a, b, strict=True)]
        match function.strip("(_ )").split():
            case ["sign_extend" | "zero_extend" as kind, _]:
                return [*a, *[a[-1] if kind == "sign_extend" else FALSE] * (width - len(a))]
            case ["extract", _, lowest]:
                return a[int(lowest) :][:width]
            case ["concat"]:
                return [bit for word in reversed(operands) for bit in word]
            case ["not"]:
                return [-a[0]]
            case ["and" | "or" as kind]:
                combine = circuit.all_ if kind == "and" else circuit.any_
                return [combine([word[0] for word in operands])]
            case ["ite"]:
                return words.chosen(circuit, a[0], operands[1], b)
            case ["="]:
                return [self._equations.all_false([*map(circuit.xor, a, b)])]
            case ["bvslt"]:
                return [words.less(circuit, a, b)]
            case ["bvsle"]:
                return [-words.less(circuit, b, a)]
            case ["bvsdiv" | "bvsrem" as kind]:
                return words.divided(circuit, a, b)[kind == "bvsrem"]
        return None

    def _table_entry(self, node: TermNode, width: int) -> Word | None:
        """The word of a chain of choices that compare one index with constants, if it is one."""
        entries: dict[int, Term] = {}
        index, rest = None, cast(Term, node)
        while choice := self._choice(rest):
            compared, key, then, otherwise = choice
            if compared is not (index := index or compared):
                break
            entries.setdefault(key, then)
            rest = otherwise
        if not index or len(entries) < 3:
            return None

        def widened(term: Term) -> Word:
            word = self.word(term)
            return [*word, *[word[-1]] * (width - len(word))]

        table = {key: widened(term) for key, term in entries.items()}
        return words.selected(self.circuit, self.word(index), table, widened(rest))

    def _choice(self, term: Term) -> tuple[Term, int, Term, Term] | None:
        """The parts of `ite(index == key, then, otherwise)`, for a constant key."""
        match self._smt.applications.get(term):
            case str(function), (inner,) if function.startswith("(_ sign_extend"):
                return self._choice(inner)
            case "ite", (test, then, otherwise):
                function, sides = self._smt.applications[test]
                if function == "=" and (key := self._constant(sides[1])) is not None:
                    return sides[0], key, then, otherwise
        return None
