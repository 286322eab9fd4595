"""Tells a predicate that can only be C from one in the standard syntax."""

import re
from collections.abc import Mapping
from itertools import product

from casewright.core.diagnostics import InputError, SourceText
from casewright.core.expressions import (
    Apply,
    Compare,
    Conditional,
    Const,
    Expr,
    Var,
    children,
    names_in,
    walk,
)
from casewright.core.machine.c_parser import Scope, is_statement, parse_c
from casewright.core.machine.numbers import MachineFloat
from casewright.core.syntax.c_operators import CPP_CAST, is_mask_name
from casewright.core.types import Boolean, Number
from casewright.core.units import conversion_between, same_unit

_MAY_BE_C = re.compile(
    r"(?<!&)&(?!&)|(?<!\|)\|(?!\|)|[~^?]|<<|>>|\S->|->\S|\b[0-9][\w.]*(?<=[0-9.a-fA-FUL][uUlLfF])\b"
    r"|\)\s*(?!(?:and|or)\b)[\w(]"
)
_SUFFIXED = re.compile(r"(?i)(0x[0-9a-f]+|0b[01]+|[0-9]+)[ul]+|[0-9.]+(e[-+]?[0-9]+)?f")
_SUFFIX_OR_UNIT = re.compile(r"[0-9.]+([FLl])")
_C_CONNECTIVES = re.compile(r"&&|\|\||==|!")


def as_c(source: SourceText, scope: Scope, units: Mapping[str, str]) -> Expr | None:
    """The predicate as `parse_c` reads it, if it can be nothing else; otherwise None."""
    if CPP_CAST.search(source.text) or is_statement(source.text):
        return parse_c(source, scope)
    if not _MAY_BE_C.search(source.text):
        return None
    try:
        expr = parse_c(source, scope)
    except InputError:
        return None
    if units and any(_has_unit(node, source, scope, units) for node in walk(expr)):
        return None
    calculations = (n for n in walk(expr) if isinstance(n, Compare | Apply) and not _is_bitwise(n))
    compared = {id(child) for node in calculations for child in children(node)}
    evidence = (_is_only_c(node, source, scope, id(node) in compared) for node in walk(expr))
    return expr if any(evidence) else None


def _has_unit(node: Expr, source: SourceText, scope: Scope, units: Mapping[str, str]) -> bool:
    """Whether the node compares a volume with `5L`, or a temperature with `98.6F`.

    Raises `InputError` for a float that is not in °F, beside which C has that suffix too.
    """
    if not isinstance(node, Compare):
        return False
    literals = (part for part in walk(node) if isinstance(part, Const))
    for literal, name in product(literals, units.keys() & names_in(node)):
        suffixed = _SUFFIX_OR_UNIT.fullmatch(literal.name or "")
        if not (suffixed and conversion_between(suffixed[1], units[name])):
            continue
        declared = scope.types.get(name)
        is_float = isinstance(declared, Number) and isinstance(declared.machine, MachineFloat)
        if is_float and suffixed[1] == "F" and not same_unit("F", units[name]):
            message = f"'{literal.name}' could be a float of C, or in degrees Fahrenheit"
            raise source.error(node.span, "ambiguous", message, "write °F, or give --syntax c")
        return True
    return False


def _is_only_c(node: Expr, source: SourceText, scope: Scope, is_value: bool) -> bool:
    """Whether the node is a mask, a shift, a cast, a choice, a suffixed literal or a member."""
    match node:
        case Conditional() | Apply("<<" | ">>"):
            return True
        case Apply("convert", _, conversion):
            return bool(conversion.written != "{}")
        case Const(name=str(text)):
            return _SUFFIXED.fullmatch(text) is not None
        case Apply("&" | "|" | "^" | "~", operands):
            may_be_numbers = [operand for operand in operands if _may_be_number(operand, scope)]
            is_evident = is_value or any(_is_number(operand, scope) for operand in operands)
            return len(may_be_numbers) == len(operands) and is_evident
        case Var(name) if "->" in name and scope.types.get(name.partition("->")[0]) != Boolean():
            is_in_c = is_value or _C_CONNECTIVES.search(source.text) is not None
            return "->" in source.text.replace(" -> ", "") and (name in scope.types or is_in_c)
    return False


def _may_be_number(operand: Expr, scope: Scope) -> bool:
    if isinstance(operand, Var):
        return scope.types.get(operand.name) != Boolean()
    return isinstance(operand, Apply | Conditional)


def _is_number(operand: Expr, scope: Scope) -> bool:
    """Whether the operand is a number by its form, its declaration or its name."""
    if isinstance(operand, Var):
        return isinstance(scope.types.get(operand.name), Number) or is_mask_name(operand.name)
    return not _is_bitwise(operand) or any(_is_number(part, scope) for part in children(operand))


def _is_bitwise(node: Expr) -> bool:
    return isinstance(node, Apply) and node.name in ("&", "|", "^", "~")
