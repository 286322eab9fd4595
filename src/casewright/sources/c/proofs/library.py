"""The library functions that neither call the program back nor keep a pointer."""

import re
from collections.abc import Sequence

from casewright.model.c_types import CType, PointerType, has_volatile_part
from casewright.sources.c.program import instructions as ir
from casewright.sources.c.program.instructions import Procedure
from casewright.sources.c.symbolic.values import Pointer, Value

_READS_ONLY = re.compile(
    r"mem(cmp|chr)|str(n?len|n?cmp|r?chr|c?spn|pbrk|str)|l{0,2}abs|(fabs|fmin|fmax|floor|ceil|trunc)f?"
    r"|is(alnum|alpha|blank|cntrl|x?digit|graph|lower|upper|print|punct|space|nan|inf(_sign)?|finite)"
    r"|to(lower|upper)|__ctype_\w+_loc|(popcount|clz|ctz|parity|ffs)l{0,2}|bswap\d+|signbitf?"
)
_SCANS = re.compile(r"(mem|str)\w+")
# Output is not among these, since firmware gives the library a function that writes.
_WRITES = re.compile(
    r"mem(cpy|move|set)|strn?(cpy|cat|dup)|v?sn?printf|v?sscanf"
    r"|[mc]alloc|realloc|free|ato(i|f|l|ll)|s?rand|[su]?(add|sub|mul)l{0,2}_overflow|__errno_location"
    r"|(a?(sin|cos|tan)h?|atan2|exp2?|log(2|10)?|pow|sqrt|cbrt|hypot|fmod|l{0,2}round|ldexp)[fl]?"
)


def _is_among(names: re.Pattern[str], procedure: Procedure) -> bool:
    return procedure.is_library and bool(names.fullmatch(procedure.name.removeprefix("__builtin_")))


def only_reads(procedure: Procedure) -> bool:
    return _is_among(_READS_ONLY, procedure)


def is_self_contained(procedure: Procedure) -> bool:
    """Whether it changes nothing but what its arguments point to, and the library's own data."""
    return procedure.body is None and (only_reads(procedure) or _is_among(_WRITES, procedure))


def is_given_volatile(call: ir.Call, arguments: Sequence[Value]) -> bool:
    """Whether a cast lets a function read volatile memory, which its model takes to be steady."""
    types: list[CType] = []
    for expression, value in zip(call.arguments, arguments, strict=False):
        while isinstance(expression, ir.Convert) and isinstance(expression.type, PointerType):
            expression = expression.operand
            types += [expression.type.target] if isinstance(expression.type, PointerType) else []
        objects = value.targets if isinstance(value, Pointer) else ()
        types += (each.declared.type for each in objects if each.declared)
    return any(map(has_volatile_part, types))


def scans_unknown_memory(procedure: Procedure, arguments: Sequence[Value]) -> bool:
    """Whether neither an object's size nor a constant count keeps a call's model small."""
    if not _is_among(_SCANS, procedure) or not arguments or isinstance(arguments[-1], int):
        return False
    pointers = (each for each in arguments if isinstance(each, Pointer))
    return any(not isinstance(object.size, int) for each in pointers for object in each.targets)
