"""Restates a bit-vector query in linear arithmetic, which orders wide sums far sooner than SAT.

What is not linear may have any value in its range. So only `unsat` carries over.
"""

import re
from collections.abc import Iterator, Sequence

from casewright.solve.smt.bit_vectors import width_of
from casewright.solve.smt.intervals import IntervalBuilder
from casewright.solve.smt.terms import Term, TermNode, reachable, text_of

_WIDE = 16
_MOST_CASES = 4
_LOGIC = {"not": "not", "and": "and", "or": "or", "ite": "ite", "=": "=", "bvslt": "<"}


def has_wide_sums(smt: IntervalBuilder, terms: Sequence[Term]) -> bool:
    sums = (n for n in reachable(terms) if smt.applications[n][0] in ("bvadd", "bvsub"))
    return any(width_of(node) > _WIDE for node in sums)


class LinearRelaxation:
    """Each truth and each bit-vector keeps its name. A bit-vector becomes its signed value."""

    def __init__(self, smt: IntervalBuilder) -> None:
        self._smt = smt
        self._ranges: dict[Term, tuple[int, int]] = {}

    def definitions(self, terms: Sequence[Term]) -> str:
        return "".join(command for node in reachable(terms) for command in self._commands(node))

    def _commands(self, node: TermNode) -> Iterator[str]:
        function, operands = self._smt.applications[node]
        name, texts = node.text, " ".join(map(text_of, operands))
        has_floats = any(isinstance(x, TermNode) and "Float" in x.sort for x in operands)
        if node.sort == "Bool":
            if function in _LOGIC and not has_floats:
                yield f"(define-fun {name} () Bool ({_LOGIC[function]} {texts}))"
            else:
                yield f"(declare-const {name} Bool)"
        elif "BitVec" in node.sort:
            yield self._number(node, None if has_floats else self._exact(function, operands))

    def _number(self, node: TermNode, exact: tuple[str, int, int] | None) -> str:
        """Define a bit-vector as the number in its range that has the low bits of a term."""
        name, modulus, (low, high, _) = node.text, 1 << width_of(node), self._smt.interval(node)
        self._ranges[node] = low, high
        if not exact:
            return _bounded(name, low, high)
        text, least, most = exact
        first, last = ((each + modulus // 2) // modulus for each in (least, most))
        if last - first > _MOST_CASES:
            wrapped = f"(assert (= {text} (+ {name} (* {modulus} k{name}))))"
            return _bounded(name, low, high) + _bounded(f"k{name}", first, last) + wrapped
        if first == last == 0:
            self._ranges[node] = max(least, low), min(most, high)
        value = f"(- e {text_of(last * modulus)})"
        for wraps in reversed(range(first, last)):
            start = wraps * modulus
            value = f"(ite (< e {text_of(start + modulus // 2)}) (- e {text_of(start)}) {value})"
        return f"(define-fun {name} () Int (let ((e {text})) {value}))"

    def _exact(self, function: str, operands: Sequence[Term]) -> tuple[str, int, int] | None:
        """A linear term whose low bits are those of an operation, with its range."""
        if constant := re.fullmatch(r"\(_ bv(\d+) (\d+)\)", function):
            bits, width = map(int, constant.groups())
            value = bits - (bits >> width - 1 << width)
            return text_of(value), value, value
        numbers = [each for each in operands if each in self._ranges]
        if not numbers:
            return None
        a, b = text_of(numbers[0]), text_of(numbers[-1])
        (low, high), (least, most) = self._ranges[numbers[0]], self._ranges[numbers[-1]]
        by, modulus = least if least == most else -1, 1 << width_of(numbers[0])
        match function.strip("(_)").split()[0]:
            case "sign_extend" | "extract":
                return a, low, high
            case "zero_extend":
                return f"(ite (< {a} 0) (+ {a} {modulus}) {a})", 0, modulus - 1
            case "ite":
                return f"(ite {text_of(operands[0])} {a} {b})", min(low, least), max(high, most)
            case "bvadd":
                return f"(+ {a} {b})", low + least, high + most
            case "bvsub":
                return f"(- {a} {b})", low - most, high - least
            case "bvmul" if by >= 0:
                return f"(* {a} {by})", low * by, high * by
            case "bvashr" if 0 <= by < width_of(numbers[0]):
                return f"(div {a} {1 << by})", low >> by, high >> by
            case "bvsdiv" if by > 0 and low >= 0:
                return f"(div {a} {by})", low // by, high // by
            case "bvsrem" if by > 0 and low >= 0:
                return f"(mod {a} {by})", 0, by - 1
        return None


def _bounded(name: str, low: int, high: int) -> str:
    return f"(declare-const {name} Int)(assert (<= {text_of(low)} {name} {text_of(high)}))"
