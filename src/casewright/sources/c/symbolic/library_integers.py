"""Models of `abs`, and of the builtins that count or swap bits or detect overflow."""

from collections.abc import Callable
from functools import partial
from itertools import product
from typing import cast

from casewright.core.machine.numbers import MachineInteger
from casewright.model.c_types import IntegerType, PointerType
from casewright.solve.smt.terms import Term
from casewright.sources.c.symbolic.library_call import LibraryCall, Model
from casewright.sources.c.symbolic.values import Pointer


def _machine(call: LibraryCall) -> MachineInteger:
    return cast(IntegerType, call.type_of(0)).machine


def _absolute(call: LibraryCall, number: Term) -> Term:
    call.require(call.smt.less(_machine(call).low, number), "overflows", may_be_assumed=False)
    is_lowest = call.smt.equal(number, _machine(call).low)
    return call.smt.ite(is_lowest, call.unspecified(0), call.wrapped(call.smt.distance(number, 0)))


def _fields(call: LibraryCall, number: Term, width: int) -> list[Term]:
    """The argument in parts of so many bits, from the lowest."""
    part, shifts = MachineInteger(width, signed=False), range(0, _machine(call).bits, width)
    return [call.evaluator.scalars.field(number, shift, part) for shift in shifts]


def _swapped(call: LibraryCall, number: Term) -> Term:
    smt, result = call.smt, cast(Term, 0)
    for byte in _fields(call, number, 8):
        result = smt.bitwise("|", smt.shifted(result, 8, 8, left=True), byte)
    return call.wrapped(result)


def _in_network_order(call: LibraryCall, number: Term) -> Term:
    return number if call.evaluator.scalars.is_big_endian else _swapped(call, number)


def _ones(call: LibraryCall, number: Term) -> Term:
    return call.smt.sum(_fields(call, number, 1))


def _parity(call: LibraryCall, number: Term) -> Term:
    return call.smt.bitwise("&", _ones(call, number), 1)


def _first_one(call: LibraryCall, bits: list[Term], start: int, otherwise: Term) -> Term:
    for position, bit in reversed([*enumerate(bits, start)]):
        otherwise = call.smt.ite(call.smt.equal(bit, 1), position, otherwise)
    return otherwise


def _zeros(call: LibraryCall, number: Term, *, step: int) -> Term:
    """The zeros at the low end, or with a step of -1 at the high end."""
    call.require(call.smt.not_(call.smt.equal(number, 0)), "is given zero", may_be_assumed=False)
    return _first_one(call, _fields(call, number, 1)[::step], 0, call.unspecified(0))


def _first_set(call: LibraryCall, number: Term) -> Term:
    return _first_one(call, _fields(call, number, 1), 1, 0)


def _overflows(call: LibraryCall, a: Term, b: Term, out: Pointer, *, operation: str) -> Term | None:
    smt, access = call.smt, call.evaluator.access
    if not isinstance(type := cast(PointerType, call.type_of(2)).target, IntegerType):
        return None
    exact = (
        smt.plus(a, b)
        if operation == "add"
        else {"sub": smt.minus, "mul": smt.times}[operation](a, b)
    )
    access.require_valid(out, type.size, call.require)
    call.state.memory = access.stored(
        call.state.memory, out, type, smt.wrapped(exact, type.machine)
    )
    return smt.ite(smt.between(type.machine.low, exact, type.machine.high), 0, 1)


_SIZES = ("", "l", "ll")
_OF_EACH_SIZE: dict[str, Callable[..., Term]] = {
    "__builtin_popcount": _ones,
    "__builtin_parity": _parity,
    "__builtin_clz": partial(_zeros, step=-1),
    "__builtin_ctz": partial(_zeros, step=1),
    "ffs": _first_set,
}
MODELS = {
    **{f"{size}abs": Model("i:i", _absolute) for size in (*_SIZES, "imax")},
    **{f"__builtin_bswap{bits}": Model("i:i", _swapped) for bits in (16, 32, 64)},
    **dict.fromkeys(("htons", "htonl", "ntohs", "ntohl"), Model("i:i", _in_network_order)),
    **{name + size: Model("i:i", f) for name, f in _OF_EACH_SIZE.items() for size in _SIZES},
    **{
        f"__builtin_{sign}{name}{size}_overflow": Model(
            "i:iip", partial(_overflows, operation=name)
        )
        for sign, name, size in product(("", "s", "u"), ("add", "sub", "mul"), _SIZES)
    },
}
