"""The alternatives that an annotation allows, through unions, aliases and quotation marks."""

import ast
from dataclasses import dataclass

from casewright.sources.python.proofs.module_names import ModuleNames

_PROMOTIONS = {
    "float": ("float", "int"),
    "complex": ("complex", "float", "int"),
    "bytes": ("bytes", "bytearray", "memoryview"),
}
"""What type checkers accept for each of these annotations."""
_DEEPEST = 12


@dataclass(frozen=True, slots=True)
class ExactValue:
    type_name: str
    """It tells `1` from `True`."""
    value: object


@dataclass(frozen=True, slots=True)
class EnumMember:
    enum: str
    name: str


@dataclass(frozen=True, slots=True)
class AnyInstance:
    class_name: str


Alternative = ExactValue | EnumMember | AnyInstance


def alternatives(node: ast.expr, names: ModuleNames) -> list[Alternative]:
    """All that a value with this annotation can be, or nothing if any part is not understood."""
    try:
        return [*dict.fromkeys(_expanded(node, names, _DEEPEST))]
    except (ValueError, SyntaxError):
        return []


def _expanded(node: ast.expr, names: ModuleNames, depth: int) -> list[Alternative]:
    def union(*parts: ast.expr, depth: int = depth) -> list[Alternative]:
        return [option for part in parts for option in _expanded(part, names, depth)]

    match node:
        case ast.Constant(None):
            return [ExactValue("NoneType", None)]
        case ast.Constant(str(text)):
            return union(ast.parse(text, mode="eval").body)
        case ast.BinOp(left, ast.BitOr(), right):
            return union(left, right)
        case ast.Name(name) if name in names.enums:
            return [EnumMember(name, member) for member in names.enums[name]]
        case ast.Name(name) if name in names.aliases and depth:
            return union(names.aliases[name], depth=depth - 1)
        case ast.Name(name) if name in names.imported_literals:
            return [ExactValue(type(v).__name__, v) for v in names.imported_literals[name]]
        case ast.Subscript(generic, inside):
            parts = inside.elts if isinstance(inside, ast.Tuple) else [inside]
            match names.typing_name(generic):
                case "Union":
                    return union(*parts)
                case "Optional":
                    return union(*parts, ast.Constant(None))
                case "Annotated":
                    return union(*parts[:1])
                case "Literal":
                    return [value for part in parts for value in _values(part, names, depth)]
            return union(generic)
    if not (class_name := names.class_name(node)):
        raise ValueError("the name may stand for anything")
    return [*map(AnyInstance, _PROMOTIONS.get(class_name, [class_name]))]


def _values(node: ast.expr, names: ModuleNames, depth: int) -> list[Alternative]:
    """The values of one item of a `Literal`: a written value, or another `Literal`."""
    if written := literal(node, names):
        return [written]
    if isinstance(node, ast.Name) and isinstance(names.aliases.get(node.id), ast.Constant):
        raise ValueError("the text of a constant is no annotation")
    return _expanded(node, names, depth)


def literal(node: ast.expr, names: ModuleNames) -> ExactValue | EnumMember | None:
    """The one value that an expression is, if it is written out."""
    match node:
        case ast.Constant(value):
            return ExactValue(type(value).__name__, value)
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
            return ExactValue(type(-number).__name__, -number)
        case ast.Attribute(ast.Name(enum), member) if member in names.enums.get(enum, ()):
            return EnumMember(enum, member)
    return None


def classes_of(option: Alternative, names: ModuleNames) -> frozenset[str]:
    """The classes that every value of this alternative is an instance of."""
    if isinstance(option, EnumMember):
        return frozenset([option.enum])
    return names.with_bases(
        option.type_name if isinstance(option, ExactValue) else option.class_name
    )
