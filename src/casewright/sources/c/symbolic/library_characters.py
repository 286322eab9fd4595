"""Models of <ctype.h>, and of the tables to which its macros expand in glibc.

Every locale is taken to agree with "C" about ASCII, but for the other case of `i` and `I`.
"""

import string
from collections.abc import Callable
from functools import partial
from itertools import groupby
from typing import cast

from casewright.core.machine.numbers import MachineInteger
from casewright.solve.smt.terms import Term
from casewright.sources.c.symbolic.contents import Bytes, Cell, Stored
from casewright.sources.c.symbolic.library_call import LibraryCall, Model
from casewright.sources.c.symbolic.values import Exposure, Format, MemoryObject, Pointer, Scalar

_GRAPHIC = string.ascii_letters + string.digits + string.punctuation
_CLASSES = {
    "upper": string.ascii_uppercase,
    "lower": string.ascii_lowercase,
    "alpha": string.ascii_letters,
    "digit": string.digits,
    "xdigit": string.hexdigits,
    "space": string.whitespace,
    "print": _GRAPHIC + " ",
    "graph": _GRAPHIC,
    "blank": " \t",
    "cntrl": "".join(map(chr, [*range(32), 127])),
    "punct": string.punctuation,
    "alnum": string.ascii_letters + string.digits,
}
"""In the order of glibc's bits."""
_SAME_IN_EVERY_LOCALE = ("digit", "xdigit")
_CODES, _EOF = range(-128, 256), -1
_FLAGS = Format(2, MachineInteger(16, signed=False))
_CODE = Format(4, MachineInteger(32, signed=True))


def _is_in(call: LibraryCall, code: Term, name: str) -> Term:
    members = enumerate(sorted(map(ord, _CLASSES[name])))
    runs = ([member for _, member in run] for _, run in groupby(members, lambda m: m[1] - m[0]))
    return call.smt.any_(call.smt.between(run[0], code, run[-1]) for run in runs)


def _classified(call: LibraryCall, code: Term, *, name: str) -> Term:
    is_known = name in _SAME_IN_EVERY_LOCALE or call.smt.between(_EOF, code, 127)
    is_character = call.smt.between(_CODES[0], code, _CODES[-1])
    call.require(is_character, "is given no character", may_be_assumed=False)
    result = call.nonzero_if(_is_in(call, code, name))
    return call.smt.ite(call.smt.and_(is_character, is_known), result, call.unspecified(0))


def _is_converted_alike(call: LibraryCall, code: Term) -> Term:
    smt = call.smt
    is_i = smt.or_(smt.equal(code, ord("i")), smt.equal(code, ord("I")))
    return call.is_typical or smt.and_(smt.between(_EOF, code, 127), smt.not_(is_i))


def _in_other_case(call: LibraryCall, code: Term, source: str) -> Term:
    smt = call.smt
    moved = smt.ite(
        _is_in(call, code, source), smt.plus(code, 32 if source == "upper" else -32), code
    )
    return smt.ite(smt.between(_CODES[0], code, _EOF - 1), smt.plus(code, 256), moved)


def _converted(call: LibraryCall, code: Term, *, source: str) -> Term:
    converted = call.wrapped(_in_other_case(call, code, source))
    return call.smt.ite(_is_converted_alike(call, code), converted, call.unspecified(converted))


def _flags(call: LibraryCall, code: int) -> Term:
    swap = 0 if call.evaluator.scalars.is_big_endian else 8
    bits = {name: 1 << (position ^ swap) for position, name in enumerate(_CLASSES)}
    if call.is_typical or _EOF <= code < 128:
        return sum(bit for name, bit in bits.items() if code >= 0 and chr(code) in _CLASSES[name])
    possible = 0xFFFF - sum(bits[name] for name in _SAME_IN_EVERY_LOCALE)
    return call.smt.bitwise("&", cast(Term, call.evaluator.scalars.any_value(_FLAGS)), possible)


def _other_case_entry(call: LibraryCall, code: int, *, source: str) -> Scalar:
    if _is_converted_alike(call, code):
        return _in_other_case(call, code, source)
    return call.evaluator.scalars.any_value(_CODE)


def _table(
    call: LibraryCall, *, format: Format, entry: Callable[[LibraryCall, int], Scalar]
) -> Pointer:
    """A pointer to a pointer to the entry for 0 in a table for all the codes."""
    scalars = call.evaluator.scalars

    def array(values: list[Scalar], format: Format) -> MemoryObject:
        size = format.size
        cells = [Cell(at * size, (at + 1) * size, each, format) for at, each in enumerate(values)]
        contents = partial(Stored, scalars, Bytes(scalars), cells)
        whole, address = size * len(values), scalars.any_address
        return MemoryObject("", Exposure.CONSTANT, whole, contents, address, may_coincide=True)

    table = array([entry(call, code) for code in _CODES], format)
    address = Format(scalars.address_type.bits // 8, None)
    return Pointer.to(array([Pointer.to(table, -_CODES[0] * format.size)], address))


MODELS = {f"is{name}": Model("i:i", partial(_classified, name=name)) for name in _CLASSES}
MODELS["__ctype_b_loc"] = Model("p:", partial(_table, format=_FLAGS, entry=_flags))
for _name, _source in (("tolower", "upper"), ("toupper", "lower")):
    MODELS[_name] = Model("i:i", partial(_converted, source=_source))
    _entry = partial(_other_case_entry, source=_source)
    MODELS[f"__ctype_{_name}_loc"] = Model("p:", partial(_table, format=_CODE, entry=_entry))
