"""Works out the parts of a JavaScript expression that are constant."""

import re
from collections.abc import Mapping
from fractions import Fraction

from casewright.sources.statecharts.readers.scxml.javascript import (
    UNDEFINED,
    Constant,
    JsLiteral,
    Name,
    Node,
    Nothing,
    Operation,
)

EQUALITIES = ("==", "!=", "===", "!==")


def type_of(value: Constant) -> str:
    """What JavaScript's `typeof` gives."""
    if isinstance(value, Nothing):
        return "undefined" if value is Nothing.UNDEFINED else "object"
    return {bool: "boolean", str: "string"}.get(type(value), "number")


def is_truthy(value: Constant) -> bool:
    return not isinstance(value, Nothing) and bool(value)


def is_constant(node: Node) -> bool:
    """Whether it is a literal, or an array or an object of constants."""
    if isinstance(node, Operation):
        return node.sign in ("[]", "{}") and all(map(is_constant, node.operands))
    return isinstance(node, JsLiteral)


def object_of(members: Mapping[str, Node]) -> Node:
    return Operation("{}", (*(part for key in members for part in (JsLiteral(key), members[key])),))


def compared(sign: str, left: Constant, right: Constant) -> bool | None:
    """The result of one of the `EQUALITIES`, or None if it needs a conversion that is not plain."""
    if type_of(left) == type_of(right) or len(sign) == 3:
        is_equal = type_of(left) == type_of(right) and left == right
    elif isinstance(left, Nothing) or isinstance(right, Nothing):
        is_equal = isinstance(left, Nothing) and isinstance(right, Nothing)
    elif all(re.fullmatch("[0-9]{1,15}", v) for v in (left, right) if isinstance(v, str)):
        is_equal = Fraction(left) == Fraction(right)
    else:
        return None
    return is_equal == (sign[0] == "=")


def _is_whole(*numbers: Fraction) -> bool:
    """Whether JavaScript holds the numbers exactly, and writes them with digits alone."""
    return all(number.denominator == 1 and 0 <= number < 2**53 for number in numbers)


def folded(node: Node, known: Mapping[str, Node]) -> Node:
    """The expression with the `known` names and members replaced, and constants worked out."""
    if not isinstance(node, Operation):
        return known.get(node.text, node) if isinstance(node, Name) else node
    node = Operation(node.sign, (*(folded(operand, known) for operand in node.operands),))
    match node.sign, node.operands:
        case ".", (Name(owner), JsLiteral(str(key))):
            return known.get(f"{owner}.{key}", node)
        case ".", (Operation("{}", parts) as owner, JsLiteral(str(key))) if is_constant(owner):
            members = dict(zip(parts[::2], parts[1::2], strict=True))
            return members.get(JsLiteral(key), UNDEFINED)
        case "typeof", (JsLiteral(value),):
            return JsLiteral(type_of(value))
        case "!", (JsLiteral(value),):
            return JsLiteral(not is_truthy(value))
        case "-", (JsLiteral(Fraction() as number),):
            return JsLiteral(-number)
        case "+", (JsLiteral(str(left)), JsLiteral(str(right))):
            return JsLiteral(left + right)
        case "+", (JsLiteral(Fraction() as number), JsLiteral(str(text))) if _is_whole(number):
            return JsLiteral(f"{number}{text}")
        case "*", (JsLiteral(Fraction() as a), JsLiteral(Fraction() as b)) if _is_whole(
            a, b, a * b
        ):
            return JsLiteral(a * b)
        case "&&" | "||", (JsLiteral(value) as left, right):
            return right if is_truthy(value) == (node.sign == "&&") else left
        case sign, (JsLiteral(first), JsLiteral(second)) if sign in EQUALITIES:
            result = compared(sign, first, second)
            return node if result is None else JsLiteral(result)
    return node
