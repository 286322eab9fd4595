"""Reads truth values that the program itself does not, where that cannot run any of its code."""

import operator
import sys
from collections.abc import Callable, Sequence
from types import FrameType, NoneType
from typing import Any

Operand = tuple[bool, Any]
"""True and a variable's name, or False and a constant."""
Test = tuple[str, Operand, Operand]
"""The name of an operator's class in `ast`, or `Truth`, with its operands."""

# Types go by `id`, since hashing or comparing one can call its metaclass.
_SCALARS = frozenset(map(id, (bool, int, float, complex, str, bytes, NoneType, range)))
_CONTAINERS = frozenset(map(id, (tuple, list, set, frozenset, dict)))
PLAIN = _SCALARS | _CONTAINERS | {id(bytearray)}
_MOST_MEMBERS = 256
_OPTIMIZED = 1  # `inspect.CO_OPTIMIZED`: the frame is a function's.
_BASES, _NAMESPACE = vars(type)["__mro__"].__get__, vars(type)["__dict__"].__get__

_OPERATORS: dict[str, Callable[[Any, Any], object]] = {
    "Eq": operator.eq,
    "NotEq": operator.ne,
    "Lt": operator.lt,
    "LtE": operator.le,
    "Gt": operator.gt,
    "GtE": operator.ge,
    "In": lambda member, whole: member in whole,
    "NotIn": lambda member, whole: member not in whole,
}


def truth(value: object) -> bool | None:
    """None if finding out would call a method that is not built in."""
    bases = _BASES(type(value))
    for method in ("__bool__", "__len__"):
        for base in bases:
            if method in _NAMESPACE(base):
                return bool(value) if id(base) in PLAIN else None
    return True


def clause_values(tests: Sequence[Test], frame: FrameType) -> str | None:
    """`T` or `F` for each test, or None if any cannot be evaluated safely."""
    code, variables = frame.f_code, frame.f_locals
    own = (*code.co_varnames, *code.co_cellvars, *code.co_freevars)

    def read(is_name: bool, what: Any) -> Any:
        if not is_name:
            return what
        return variables[what] if what in own or what in variables else frame.f_globals[what]

    try:
        values = [_holds(name, read(*left), read(*right)) for name, left, right in tests]
    except (KeyError, TypeError, ValueError):  # An unbound name, or `None > 0`.
        return None
    finally:
        if sys.version_info < (3, 13) and code.co_flags & _OPTIMIZED:
            variables.clear()  # It is a copy that the frame holds on to.
    return None if None in values else "".join("T" if each else "F" for each in values)


def _holds(name: str, left: Any, right: Any) -> bool | None:
    if name == "Truth":
        return truth(left)
    if name in ("Is", "IsNot"):
        return (left is right) == (name == "Is")
    return bool(_OPERATORS[name](left, right)) if _is_plain(left) and _is_plain(right) else None


def _is_plain(value: Any) -> bool:
    if id(type(value)) in _CONTAINERS and len(value) <= _MOST_MEMBERS:
        members = [*value, *value.values()] if type(value) is dict else value
        return all(id(type(each)) in _SCALARS for each in members)
    return id(type(value)) in _SCALARS
