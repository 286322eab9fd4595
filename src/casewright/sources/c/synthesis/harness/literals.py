"""The numbers, strings and fixed addresses that are written in some code."""

import re
from typing import NamedTuple

from casewright.model.c_types import CType, PointerType
from casewright.sources.c.program import instructions as ir
from casewright.sources.c.program.instructions import Expression, Procedure, Variable
from casewright.sources.c.synthesis.harness.call_graph import expressions_in

_CONVERSION = re.compile(rb"%[-+*#.\d]*[hlzL]*(?:[diuxXofeEgGsc]|\[[^]]+])")
_LOWEST_REGISTER = 0x1000
"""A smaller address is more likely a sentinel, or a trick to find an offset."""


class Literals(NamedTuple):
    numbers: list[int | float]
    strings: list[bytes]
    """For a format such as `%d:%d`: text that fits it."""
    registers: list[tuple[int, CType]]


def literals_in(owner: Procedure | Variable) -> Literals:
    """Those of a function's body, or of a variable's initialiser."""
    found = Literals([], [], [])
    for each in expressions_in(
        owner.initialiser if isinstance(owner, Variable) else owner.body or ()
    ):
        if text := string_in(each):
            found.strings.append(_CONVERSION.sub(_sample, text))
        elif (number := constant_in(each)) is None:
            continue
        elif not isinstance(each.type, PointerType):
            found.numbers.append(number)
        elif isinstance(number, int) and number >= _LOWEST_REGISTER and each.type.target.size:
            found.registers.append((number, each.type.target))
    return found


def _sample(conversion: re.Match[bytes]) -> bytes:
    return b"a" if conversion[0][-1] in b"sc]" else b"10"


def constant_in(expression: Expression) -> int | float | None:
    """The value of a number that is written with constants, signs, sums and shifts."""
    match expression:
        case ir.Constant(value=int(number) | float(number)):
            return number
        case ir.Convert():
            return constant_in(expression.operand)
        case ir.Negate() if (operand := constant_in(expression.operand)) is not None:
            return -operand
        case ir.Arithmetic(operator="+" | "-" | "*" | "|" | "<<" as operator):
            left, right = constant_in(expression.left), constant_in(expression.right)
            if isinstance(left, int) and isinstance(right, int):
                results = {"+": left + right, "-": left - right, "*": left * right}
                return {**results, "|": left | right, "<<": left << right % 64}[operator]
    return None


def string_in(expression: Expression) -> bytes | None:
    """The characters of a string literal."""
    while isinstance(expression, ir.Convert):
        expression = expression.operand
    match expression:
        case ir.AddressOf(target=Variable(name="", initialiser=[ir.Store(value=value)])):
            if isinstance(value, ir.Constant) and isinstance(value.value, bytes):
                return value.value.rstrip(b"\0")
    return None
