"""Builds SMT terms in which integers are bit-vectors, and floats are those of IEEE 754.

A bit-vector is signed, and each result is wide enough for all its values. So `+`, `*` and the rest
keep their exact meaning, and a value wraps only where the expression says so.
"""

from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from functools import reduce
from typing import Any

from casewright.core.machine.numbers import FLOAT32, FLOAT64, MachineFloat, MachineInteger
from casewright.solve.smt.terms import (
    BitOperator,
    Term,
    TermBuilder,
    TermNode,
    Unsupported,
    sort_of,
)

_FORMATS = {"Float32": FLOAT32, "Float64": FLOAT64}
_BIT_FUNCTIONS = {"&": "bvand", "|": "bvor", "^": "bvxor"}


def format_of(term: Term) -> MachineFloat | None:
    """The format of a float, and None for any other term."""
    return _FORMATS.get(sort_of(term))


def width_of(term: Term) -> int:
    """The bits of an integer, with its sign. Raises `Unsupported` for any other number."""
    if isinstance(term, int):
        return max(term, ~term).bit_length() + 1
    if isinstance(term, Fraction) or format_of(term):
        raise Unsupported
    return int(term.sort.removeprefix("(_ BitVec ").removesuffix(")"))


def _sort(width: int) -> str:
    return f"(_ BitVec {width})"


def _is_constant(*terms: Term) -> bool:
    return not any(isinstance(term, TermNode) for term in terms)


class BitVectorBuilder(TermBuilder):
    """Makes the terms of machine arithmetic. What needs exact reals is `Unsupported`."""

    def fresh_integer(self, low: int, high: int) -> Term:
        """A new integer with just enough bits for the range, which it may exceed."""
        if low < 0:
            return self.fresh(_sort(max(width_of(low), width_of(high))))
        return self._unsigned(self.fresh(_sort(max(high.bit_length(), 1))))

    def _unsigned(self, bits: TermNode) -> TermNode:
        return self.apply("(_ zero_extend 1)", _sort(width_of(bits) + 1), bits)

    def _resized(self, term: Term, width: int) -> TermNode:
        """The integer in so many bits: its sign is extended, or its high bits are dropped."""
        spare, sort = width - width_of(term), _sort(width)
        if not isinstance(term, TermNode):
            return self.apply(f"(_ bv{term % 2**width} {width})", sort)
        function = f"(_ sign_extend {spare})" if spare > 0 else f"(_ extract {width - 1} 0)"
        return self.apply(function, sort, term) if spare else term

    def _in_width(self, function: str, width: int, *terms: Term) -> TermNode:
        return self.apply(function, _sort(width), *(self._resized(term, width) for term in terms))

    def _alike(self, *terms: Term) -> Sequence[Term]:
        if "Bool" in map(sort_of, terms):
            return terms
        if formats := [*filter(None, map(format_of, terms))]:
            # An exact number beside a float is that of a variable that has no machine type.
            widest = max(formats, key=lambda format: format.bits)
            return [self.to_float(term, widest) for term in terms]
        width = max(map(width_of, terms))
        return [self._resized(term, width) for term in terms]

    def _binary(
        self, sign: str, fold: Callable[[Any, Any], Term], a: Term, b: Term, sort: str = ""
    ) -> Term:
        if not _is_constant(a, b):
            raise Unsupported
        return fold(a, b)

    # Comparisons

    def _relation(self, of_integers: str, of_floats: str, a: Term, b: Term) -> Term:
        if not (format_of(a) or format_of(b)):  # `n < 5/2` is `2 * n < 5`.
            if isinstance(a, Fraction):
                a, b = a.numerator, self.times(b, a.denominator)
            elif isinstance(b, Fraction):
                a, b = self.times(a, b.denominator), b.numerator
        a, b = self._alike(a, b)
        return self.apply(of_floats if format_of(a) else of_integers, "Bool", a, b)

    def equal(self, left: Term, right: Term) -> Term:
        if _is_constant(left, right):
            return left == right
        return self._relation("=", "fp.eq", left, right)

    def less(self, a: Term, b: Term) -> Term:
        return super().less(a, b) if _is_constant(a, b) else self._relation("bvslt", "fp.lt", a, b)

    def at_most(self, a: Term, b: Term) -> Term:
        if _is_constant(a, b):
            return super().at_most(a, b)
        return self._relation("bvsle", "fp.leq", a, b)

    # Integers

    def cast(self, term: Term, sort: str) -> Term:
        if _is_constant(term):
            return super().cast(term, sort)
        if sort != "Int" or format_of(term):
            raise Unsupported
        return term

    def is_integral(self, term: Term) -> bool:
        return not (isinstance(term, Fraction) or format_of(term))

    def sum(self, terms: Iterable[Term]) -> Term:
        def add(a: Term, b: Term) -> Term:
            return self._in_width("bvadd", max(width_of(a), width_of(b)) + 1, a, b)

        terms = list(terms)
        return super().sum(terms) if _is_constant(*terms) else reduce(add, terms)

    def minus(self, a: Term, b: Term) -> Term:
        if _is_constant(a, b):
            return super().minus(a, b)
        return self._in_width("bvsub", max(width_of(a), width_of(b)) + 1, a, b)

    def negate(self, a: Term) -> Term:
        return self.apply("fp.neg", sort_of(a), a) if format_of(a) else self.minus(0, a)

    def distance(self, a: Term, b: Term) -> Term:
        if format_of(a) and b == 0:
            return self.apply("fp.abs", sort_of(a), a)
        difference = a if b == 0 else self.minus(a, b)
        return self.ite(self.less(difference, 0), self.negate(difference), difference)

    def times(self, a: Term, b: Term) -> Term:
        if _is_constant(a, b):
            return super().times(a, b)
        return self._in_width("bvmul", width_of(a) + width_of(b), a, b)

    def _division(self, function: str, a: Term, b: Term) -> TermNode:
        return self._in_width(function, max(width_of(a) + 1, width_of(b)), a, b)

    def quot(self, a: Term, b: Term) -> Term:
        return self._division("bvsdiv", a, b)

    def crem(self, a: Term, b: Term) -> Term:
        return self._resized(self._division("bvsrem", a, b), width_of(b))

    def modulo(self, a: Term, b: Term) -> Term:
        return self._resized(self._division("bvsmod", a, b), width_of(b))

    def square_root(self, a: Term) -> Term:
        raise Unsupported

    def wrapped(self, a: Term, integer: MachineInteger) -> Term:
        if _is_constant(a):
            return super().wrapped(a, integer)
        bits = self._resized(a, integer.bits)
        return bits if integer.signed else self._unsigned(bits)

    def narrowed(self, a: Term, integer: MachineInteger) -> Term:
        return self.wrapped(a, integer) if width_of(a) > integer.bits else a

    def bitwise(self, name: BitOperator, a: Term, b: Term) -> Term:
        result = self._in_width(_BIT_FUNCTIONS[name], max(width_of(a), width_of(b)), a, b)
        masks = [mask for mask in (a, b) if name == "&" and isinstance(mask, int) and mask >= 0]
        return self._resized(result, width_of(masks[0])) if masks else result

    def shifted(self, a: Term, count: Term, most: int, *, left: bool) -> Term:
        width = max(width_of(a) + most * left, width_of(most))
        return self._in_width("bvshl" if left else "bvashr", width, a, count)

    # Floats

    def float_constant(self, number: float, format: MachineFloat) -> TermNode:
        bits = f"#x{format.encoding(number):0{format.bits // 4}x}"
        return self.apply(f"({_to_fp(format)} {bits})", f"Float{format.bits}")

    def float_from_bits(self, bits: Term, format: MachineFloat) -> TermNode:
        return self.apply(_to_fp(format), f"Float{format.bits}", bits)

    def to_float(self, a: Term, format: MachineFloat) -> TermNode:
        """The nearest float to an integer, a fraction or another float."""
        if not isinstance(a, TermNode):
            return self.float_constant(format.nearest(a), format)
        if format_of(a) == format:
            return a
        return self.apply(f"{_to_fp(format)} RNE", f"Float{format.bits}", a)

    def to_integer(self, a: Term, integer: MachineInteger) -> tuple[Term, Term]:
        """Where a float's whole part fits the type, and that whole part."""
        if not format_of(a):
            raise Unsupported
        whole = self.apply("fp.roundToIntegral RTZ", sort_of(a), a)
        fits = self.and_(self.at_most(integer.low, whole), self.less(whole, integer.high + 1))
        width = integer.bits + 1
        return fits, self.apply(f"(_ fp.to_sbv {width}) RTZ", _sort(width), a)


def _to_fp(format: MachineFloat) -> str:
    return f"(_ to_fp {format.exponent_bits} {format.precision})"
