"""Reads truth values that the program itself does not, where that cannot run any of its code."""

import operator
import sys
from collections.abc import Callable, Sequence
from enum import Enum, EnumType
from types import FrameType, MemberDescriptorType, ModuleType, NoneType
from typing import Any

Term = tuple[Any, ...]
"""A kind, such as `name` or the class of an operator in `ast`, and then its operands."""

# Types go by `id`, since hashing or comparing one can call its metaclass.
_SCALARS = frozenset(map(id, (bool, int, float, complex, str, bytes, NoneType, range)))
_CONTAINERS = frozenset(map(id, (tuple, list, set, frozenset, dict)))
PLAIN = _SCALARS | _CONTAINERS | {id(bytearray)}
_MOST_MEMBERS = 256
_OPTIMIZED = 1  # `inspect.CO_OPTIMIZED`: the frame is a function's.
_BASES, _NAMESPACE = vars(type)["__mro__"].__get__, vars(type)["__dict__"].__get__

_NUMBERS = frozenset(map(id, (bool, int, float)))

_ARITHMETIC: dict[str, Callable[..., object]] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mult": operator.mul,
    "Div": operator.truediv,
    "FloorDiv": operator.floordiv,
    "Mod": operator.mod,
    "BitAnd": operator.and_,
    "USub": operator.neg,
}
OPERATORS: dict[str, Callable[..., object]] = _ARITHMETIC | {
    "Eq": operator.eq,
    "NotEq": operator.ne,
    "Lt": operator.lt,
    "LtE": operator.le,
    "Gt": operator.gt,
    "GtE": operator.ge,
    "Is": operator.is_,
    "IsNot": operator.is_not,
    "In": lambda member, whole: member in whole,
    "NotIn": lambda member, whole: member not in whole,
    "Subscript": operator.getitem,
}
METHODS = frozenset(["startswith", "endswith", "isdigit", "isalpha", "isupper", "islower", "get"])


class _Unsafe(Exception):
    """Finding the value might run the program's own code, or take long."""


def truth(value: object) -> bool | None:
    """A value's truth, or None if finding out would call a method that is not built in."""
    bases = _BASES(type(value))
    for method in ("__bool__", "__len__"):
        for base in bases:
            if method in _NAMESPACE(base):
                return bool(value) if id(base) in PLAIN or is_boolean(value) else None
    return True


def is_boolean(value: object) -> bool:
    """Whether a value is a `bool`, or the scalar that comparing two of numpy's numbers gives."""
    kind, numpy = type(value), sys.modules.get("numpy")
    return kind is bool or (type(numpy) is ModuleType and kind is vars(numpy).get("bool_"))


def clause_values(terms: Sequence[Term], frame: FrameType) -> str | None:
    """`T` or `F` for each term, or None if any cannot be evaluated safely."""
    code, variables = frame.f_code, frame.f_locals
    local_names = (*code.co_varnames, *code.co_cellvars, *code.co_freevars)

    def value(kind: str, *operands: Any) -> Any:
        if kind not in ("constant", "name"):
            return _apply(kind, [value(*operand) for operand in operands])
        [what] = operands
        if kind == "constant" or what in local_names or what in variables:
            return what if kind == "constant" else variables[what]
        return frame.f_globals[what] if what in frame.f_globals else frame.f_builtins[what]

    try:
        values = [truth(value(*term)) for term in terms]
    except (_Unsafe, LookupError, TypeError, ValueError, AttributeError, ArithmeticError):
        return None
    finally:
        if sys.version_info < (3, 13) and code.co_flags & _OPTIMIZED:
            variables.clear()  # It is a copy that the frame holds on to.
    return None if None in values else "".join("T" if value else "F" for value in values)


def _apply(kind: str, values: list[Any]) -> Any:
    if kind == "tuple":
        return tuple(values)
    if kind == "attribute":
        return _attribute(*values)
    first, *rest = values
    if kind == "function":
        safe = (first is len or first is abs) and id(type(rest[0])) in PLAIN
    elif kind in _ARITHMETIC:
        safe = all(id(type(value)) in _NUMBERS for value in values)
    else:
        # An enumeration can define `__contains__`, `__getitem__` or a method of its own.
        whole = first if kind == "Subscript" else rest[0]
        if kind in ("In", "NotIn", "Subscript", "method") and id(type(whole)) not in PLAIN:
            raise _Unsafe
        scans = kind in ("In", "NotIn") and type(rest[0]) is range and type(first) is not int
        safe = kind in ("Is", "IsNot") or (all(map(_is_plain, values)) and not scans)
    if not safe:
        raise _Unsafe
    if kind == "method":
        return getattr(rest[0], first)(*rest[1:])
    return first(*rest) if kind == "function" else OPERATORS[kind](*values)


def _inherited(kind: type, name: str) -> Any:
    return next((_NAMESPACE(base)[name] for base in _BASES(kind) if name in _NAMESPACE(base)), None)


def _attribute(of: Any, name: str) -> Any:
    """An attribute that is simply stored: in a module, an enumeration, a slot or an instance."""
    kind = type(of)
    if kind is ModuleType or kind is EnumType:
        return (vars(of) if kind is ModuleType else of.__members__)[name]
    shared = _inherited(kind, name)
    computed = type(shared) is not MemberDescriptorType and _inherited(type(shared), "__get__")
    if computed or _inherited(kind, "__getattribute__") is not object.__getattribute__:
        raise _Unsafe
    return object.__getattribute__(of, name)


def _is_scalar(value: Any) -> bool:
    if id(kind := type(value)) in _SCALARS:
        return True
    methods = (_inherited(kind, f"__{name}__") for name in ("eq", "ne", "lt", "le", "gt", "ge"))
    standard = type(kind) is EnumType and all(type(m) is type(object.__eq__) for m in methods)
    return standard and _inherited(kind, "__hash__") is _inherited(Enum, "__hash__")


def _is_plain(value: Any) -> bool:
    if id(type(value)) in _CONTAINERS and len(value) <= _MOST_MEMBERS:
        return all(map(_is_scalar, [*value, *value.values()] if type(value) is dict else value))
    return _is_scalar(value)
