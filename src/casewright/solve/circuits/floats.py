"""The circuits of IEEE 754 arithmetic, on encodings. Results are rounded to the nearest."""

from typing import NamedTuple

from casewright.core.machine.numbers import MachineFloat
from casewright.solve.circuits import words
from casewright.solve.circuits.gates import FALSE, TRUE, Circuit
from casewright.solve.circuits.words import Word

_EXPONENT_BITS = 14
"""Enough, with a sign, for the exponent of any product or quotient."""


class _Parts(NamedTuple):
    """Unless it is NaN or infinite, its magnitude is `significand * 2**exponent`."""

    sign: int
    significand: Word
    exponent: Word
    is_nan: int = FALSE
    is_infinite: int = FALSE


class FloatCircuits:
    """The width of an encoding says what its format is."""

    def __init__(self, circuit: Circuit) -> None:
        self._circuit = circuit

    # Tests

    def is_kind(self, kind: str, number: Word) -> int:
        """Whether it is `NaN`, `Infinite`, `Zero`, `Normal`, `Subnormal` or `Negative`."""
        circuit, split = self._circuit, MachineFloat(len(number)).precision - 1
        is_special, is_tiny = circuit.all_(number[split:-1]), -circuit.any_(number[split:-1])
        has_fraction = circuit.any_(number[:split])
        is_nan = circuit.and_(is_special, has_fraction)
        return {
            "NaN": is_nan,
            "Infinite": circuit.and_(is_special, -has_fraction),
            "Zero": circuit.and_(is_tiny, -has_fraction),
            "Normal": circuit.and_(-is_tiny, -is_special),
            "Subnormal": circuit.and_(is_tiny, has_fraction),
            "Negative": circuit.and_(number[-1], -is_nan),
        }[kind]

    def _both(self, kind: str, a: Word, b: Word) -> int:
        return self._circuit.and_(self.is_kind(kind, a), self.is_kind(kind, b))

    def _either(self, kind: str, a: Word, b: Word) -> int:
        return self._circuit.or_(self.is_kind(kind, a), self.is_kind(kind, b))

    def equal(self, a: Word, b: Word) -> int:
        circuit = self._circuit
        are_same = circuit.or_(-circuit.any_(map(circuit.xor, a, b)), self._both("Zero", a, b))
        return circuit.and_(are_same, -self._either("NaN", a, b))

    def less(self, a: Word, b: Word) -> int:
        circuit = self._circuit
        x, y = ([*(circuit.xor(w[-1], bit) for bit in w[:-1]), w[-1]] for w in (a, b))
        is_less = words.less(circuit, x, y)
        return circuit.all_([is_less, -self._either("NaN", a, b), -self._both("Zero", a, b)])

    def at_most(self, a: Word, b: Word) -> int:
        return self._circuit.or_(self.less(a, b), self.equal(a, b))

    # Arithmetic

    def plus(self, a: Word, b: Word) -> Word:
        circuit, subtracts = self._circuit, self._circuit.xor(a[-1], b[-1])
        swaps = words.less(circuit, [*a[:-1], FALSE], [*b[:-1], FALSE])
        large, small = (
            self._parts(words.chosen(circuit, swaps, *pair)) for pair in ((b, a), (a, b))
        )
        x, y = ([FALSE, FALSE, FALSE, *each.significand, FALSE] for each in (large, small))
        aligned = self._shifted_down(y, words.minus(circuit, large.exponent, small.exponent))
        addend = [circuit.xor(subtracts, bit) for bit in aligned]
        total, _ = words.sum_with_carry(circuit, x, addend, subtracts)
        sign = circuit.ite(circuit.any_(total), large.sign, circuit.and_(a[-1], b[-1]))
        is_nan = circuit.or_(large.is_nan, circuit.and_(subtracts, small.is_infinite))
        exponent = self._raised(large.exponent, -3)
        return self._encoded(_Parts(sign, total, exponent, is_nan, large.is_infinite), len(a))

    def minus(self, a: Word, b: Word) -> Word:
        return self.plus(a, [*b[:-1], -b[-1]])

    def times(self, a: Word, b: Word) -> Word:
        circuit, x, y = self._circuit, self._parts(a), self._parts(b)
        zeros, is_infinite = [FALSE] * len(x.significand), self._either("Infinite", a, b)
        product = words.times(circuit, [*x.significand, *zeros], [*y.significand, *zeros])
        is_undefined = circuit.and_(is_infinite, self._either("Zero", a, b))
        is_nan = circuit.or_(is_undefined, self._either("NaN", a, b))
        sign, exponent = circuit.xor(x.sign, y.sign), words.plus(circuit, x.exponent, y.exponent)
        return self._encoded(_Parts(sign, product, exponent, is_nan, is_infinite), len(a))

    def divided(self, a: Word, b: Word) -> Word:
        circuit, (x, y) = self._circuit, (self._normalised(self._parts(each)) for each in (a, b))
        extra = len(x.significand) + 2
        dividend = [*[FALSE] * extra, *x.significand, FALSE]
        quotient, rest = words.divided(circuit, dividend, [*y.significand[:-1], TRUE, FALSE])
        bits = [circuit.any_(rest), *quotient[: extra + 1]]
        undefined = self._both("Zero", a, b), self._both("Infinite", a, b)
        parts = _Parts(
            circuit.xor(x.sign, y.sign),
            [circuit.and_(bit, -y.is_infinite) for bit in bits],
            self._raised(words.minus(circuit, x.exponent, y.exponent), -extra - 1),
            circuit.any_([x.is_nan, y.is_nan, *undefined]),
            circuit.or_(x.is_infinite, self.is_kind("Zero", b)),
        )
        return self._encoded(parts, len(a))

    def square_root(self, number: Word) -> Word:
        circuit, x = self._circuit, self._normalised(self._parts(number))
        half = len(x.significand) // 2 + 2
        even = words.chosen(
            circuit, x.exponent[0], [FALSE, *x.significand], [*x.significand, FALSE]
        )
        root, rest = words.square_root(circuit, [*[FALSE] * (2 * half), *even])
        exponent = self._raised([*x.exponent[1:], x.exponent[-1]], -half - 1)
        is_nan = circuit.or_(x.is_nan, circuit.and_(x.sign, x.significand[-1]))
        bits = [circuit.any_(rest), *root]
        return self._encoded(_Parts(x.sign, bits, exponent, is_nan, x.is_infinite), len(number))

    # Conversions

    def to_integral(self, number: Word, mode: str) -> Word:
        """A whole float near another. `mode` is one of SMT-LIB's, such as `RTZ`."""
        circuit, x, zero = self._circuit, self._parts(number), _exponent(0)
        count = words.minus(circuit, zero, x.exponent)
        rest, half, *whole = self._shifted_down([FALSE, FALSE, *x.significand], count)
        goes_up = {
            "RTZ": FALSE,
            "RNA": half,
            "RNE": circuit.and_(half, circuit.or_(rest, whole[0])),
            "RTP": circuit.and_(-x.sign, circuit.or_(half, rest)),
            "RTN": circuit.and_(x.sign, circuit.or_(half, rest)),
        }[mode]
        rounded = _Parts(x.sign, words.incremented(circuit, whole, goes_up), zero)
        return words.chosen(circuit, x.exponent[-1], self._encoded(rounded, len(number)), number)

    def to_integer(self, number: Word, width: int) -> Word:
        """The whole part, if that fits a signed word."""
        circuit, x = self._circuit, self._parts(number)
        count = words.minus(circuit, _exponent(width), x.exponent)
        whole = words.shifted_right(circuit, [*[FALSE] * width, *x.significand, FALSE], count)
        return words.negated_if(circuit, x.sign, whole[:width])

    def of_integer(self, integer: Word, width: int) -> Word:
        magnitude = words.negated_if(self._circuit, integer[-1], integer)
        return self._encoded(_Parts(integer[-1], magnitude, _exponent(0)), width)

    def of_float(self, number: Word, width: int) -> Word:
        return self._encoded(self._parts(number), width)

    # Encodings

    def _parts(self, number: Word) -> _Parts:
        format = MachineFloat(len(number))
        fraction, biased = number[: format.precision - 1], number[format.precision - 1 : -1]
        is_normal, padding = self._circuit.any_(biased), [FALSE] * (_EXPONENT_BITS - len(biased))
        at_least_one = [self._circuit.or_(biased[0], -is_normal), *biased[1:], *padding]
        exponent = self._raised(at_least_one, -_bias(format) - len(fraction))
        kinds = self.is_kind("NaN", number), self.is_kind("Infinite", number)
        return _Parts(number[-1], [*fraction, is_normal], exponent, *kinds)

    def _encoded(self, parts: _Parts, width: int) -> Word:
        circuit, format = self._circuit, MachineFloat(width)
        sign, bits, exponent, is_nan, is_infinite = self._normalised(parts)
        biased = self._raised(exponent, len(bits) - 1 + _bias(format))
        bits, kept = [*[FALSE] * format.precision, *bits], format.precision + 1
        shortfall = words.minus(circuit, _exponent(1), biased)  # Of a subnormal's exponent.
        rest, half, *fraction, is_normal = self._shifted_down(
            [circuit.any_(bits[:-kept]), *bits[-kept:]],
            [circuit.and_(bit, -shortfall[-1]) for bit in shortfall],
        )
        field = [circuit.and_(bit, is_normal) for bit in biased[: format.exponent_bits]]
        goes_up = circuit.and_(half, circuit.or_(rest, fraction[0]))
        finite = words.incremented(circuit, [*fraction, *field], goes_up)
        is_large = words.less(circuit, _exponent(2 * _bias(format)), biased)
        is_special = circuit.any_([is_nan, is_infinite, circuit.and_(is_large, is_normal)])
        special = [*[FALSE] * (len(fraction) - 1), is_nan, *[TRUE] * len(field)]
        return [*words.chosen(circuit, is_special, special, finite), sign]

    def _normalised(self, parts: _Parts) -> _Parts:
        """The same number with the highest bit of its significand set, unless that is zero."""
        circuit, bits, count = self._circuit, parts.significand, [FALSE] * _EXPONENT_BITS
        for power in reversed(range((len(bits) - 1).bit_length())):
            step = 1 << power
            count[power] = -circuit.any_(bits[-step:])
            bits = words.chosen(circuit, count[power], [*[FALSE] * step, *bits[:-step]], bits)
        return parts._replace(
            significand=bits, exponent=words.minus(circuit, parts.exponent, count)
        )

    def _shifted_down(self, bits: Word, count: Word) -> Word:
        """Bits shifted right. The lowest is set if any that is lost was."""
        for power, is_set in enumerate(count):
            step = min(1 << power, len(bits) - 1)
            shifted = [self._circuit.any_(bits[: step + 1]), *bits[step + 1 :], *[FALSE] * step]
            bits = words.chosen(self._circuit, is_set, shifted, bits)
        return bits

    def _raised(self, exponent: Word, by: int) -> Word:
        return words.plus(self._circuit, exponent, _exponent(by))


def _exponent(value: int) -> Word:
    return words.constant(value, _EXPONENT_BITS)


def _bias(format: MachineFloat) -> int:
    return (1 << format.exponent_bits - 1) - 1
