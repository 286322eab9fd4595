"""SMT-LIB's integers and bit-vectors by their definitions, on many points at once.

Z3 takes minutes for all the pairs of 8-bit operands. This reads the script that Z3 would get.
"""

import operator
import re
from functools import reduce
from typing import NamedTuple

import numpy as np


class Bits(NamedTuple):
    unsigned: np.ndarray
    width: int

    @classmethod
    def of(cls, number, width):
        return cls(number % 2**width, width)

    @property
    def signed(self):
        return self.unsigned - (self.unsigned >> self.width - 1) * 2**self.width


def _nonzero(divisor):
    return np.where(divisor == 0, 1, divisor)


def _towards_zero(a, b):
    return np.sign(a) * np.sign(b) * (abs(a) // abs(_nonzero(b)))


_ON_NUMBERS = {
    "and": np.logical_and,
    "or": np.logical_or,
    "=": operator.eq,
    "<": operator.lt,
    "<=": operator.le,
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,  # Only of small constants, to compare an integer with.
    "div": lambda a, b: np.sign(b) * (a // abs(_nonzero(b))),
    "mod": lambda a, b: a % abs(_nonzero(b)),
}
_ON_SIGNED_BITS = {
    "bvadd": operator.add,
    "bvsub": operator.sub,
    "bvmul": operator.mul,
    "bvand": operator.and_,
    "bvor": operator.or_,
    "bvxor": operator.xor,
    "bvsdiv": _towards_zero,
    "bvsrem": lambda a, b: a - b * _towards_zero(a, b),
    "bvsmod": lambda a, b: a % _nonzero(b),
}
_BIT_RELATIONS = {"=": operator.eq, "bvslt": operator.lt, "bvsle": operator.le}


def _parsed(text):
    stack = [[]]
    for token in re.findall(r"[()]|[^\s()]+", text):
        if token == "(":
            stack.append([])
        else:
            word = token.removesuffix(".0")
            item = stack.pop() if token == ")" else int(word) if word.isdigit() else word
            stack[-1].append(item)
    return stack[0]


def values_of(terms, script, columns):
    """The values of the terms, where the constants that the script declares take the columns."""
    kind = object if "int2bv" in script + "".join(terms) else np.int64  # That has 65 bits.
    names = {"true": np.array([True]), "false": np.array([False])}
    unused = [np.array(column, dtype=kind) for column in columns]

    def value(term):
        match term:
            case str():
                return names[term]
            case int():
                return np.array([term], dtype=kind)
            case ["_", numeral, width]:
                return Bits(value(int(numeral.removeprefix("bv"))), width)
        return _applied(term[0], [*map(value, term[1:])])

    for command in _parsed(script):
        match command:
            case ["declare-fun", name, [], ["_", "BitVec", width]]:
                names[name] = Bits.of(unused.pop(0), width)
            case ["declare-fun", name, [], "Int"]:
                names[name] = unused.pop(0)
            case ["define-fun", name, [], _, body]:
                names[name] = value(body)
    results = (value(*_parsed(term)) for term in terms)
    numbers = (result.signed if isinstance(result, Bits) else result for result in results)
    return [np.broadcast_to(number, len(columns[0])) for number in numbers]


def _applied(function, arguments):
    match function, *arguments:
        case "not", truth:
            return np.logical_not(truth)
        case "-", number:
            return -number
        case "to_real", number:
            return number
        case "abs", number:
            return abs(number)
        case ["_", "int2bv", width], number:
            return Bits.of(number, width)
        case "bv2nat", Bits(unsigned):
            return unsigned
        case ["_", "zero_extend", more], Bits(unsigned, width):
            return Bits(unsigned, width + more)
        case ["_", "sign_extend", more], bits:
            return Bits.of(bits.signed, bits.width + more)
        case ["_", "extract", high, low], Bits(unsigned, width) if high < width:
            return Bits.of(unsigned >> low, high - low + 1)
        case "ite", test, Bits(then, width), Bits(otherwise, other) if width == other:
            return Bits(np.where(test, then, otherwise), width)
        case "ite", test, np.ndarray() as then, np.ndarray() as otherwise:
            return np.where(test, then, otherwise)
        case _, Bits() as a, Bits() as b:
            assert a.width == b.width
            if function in _BIT_RELATIONS:
                return _BIT_RELATIONS[function](a.signed, b.signed)
            if function in ("bvshl", "bvashr"):
                move = operator.lshift if function == "bvshl" else operator.rshift
                return Bits.of(move(a.signed, np.minimum(b.unsigned, a.width)), a.width)
            return Bits.of(_ON_SIGNED_BITS[function](a.signed, b.signed), a.width)
    return reduce(_ON_NUMBERS[function], arguments)
