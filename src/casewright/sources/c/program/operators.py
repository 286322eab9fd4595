"""Lowers the operators of arithmetic, comparison and assignment, and conversions."""

from dataclasses import replace
from functools import partial
from typing import cast, get_args

from casewright.model.c_types import CType, IntegerType, PointerType, RecordType
from casewright.sources.c.program import instructions as ir
from casewright.sources.c.program.emitter import Emitter
from casewright.sources.c.program.instructions import Expression, Load
from casewright.sources.c.program.nodes import Unsupported, expressions_in
from casewright.sources.c.program.places import LVALUES, PlaceLowering
from casewright.sources.c.program.unordered import without_loads
from casewright.sources.c.program.values import Values
from casewright.sources.c.syntax.libclang import CursorKind, Node
from casewright.sources.c.syntax.tree import Span

_RELATIONS, _OPERATORS = get_args(ir.Relation), get_args(ir.Operator)


class OperatorLowering:
    def __init__(self, out: Emitter, values: Values, places: PlaceLowering) -> None:
        self._out, self._value, self._places = out, values.value, places

    def converted(self, value: Expression, type: CType, span: Span) -> Expression:
        out = self._out
        if isinstance(type, RecordType) and not _is_record(value.type, type):  # GNU's, to a union.
            out.store(union := out.new_object(type), ir.Unknown(type))
            out.store(Load(value.type, union.address), value)
            return union
        is_widened_address = isinstance(value.type, PointerType) and type.size > value.type.size
        if is_widened_address and isinstance(type, IntegerType):  # gcc extends its sign.
            value = out.saved(value)
            signed = out.converted(value, out.types.integer(value.type.size, signed=True))
            return out.either(out.converted(value, type), out.converted(signed, type))
        return out.converted(value, type, span)

    def unary(self, node: Node, operator: str) -> Expression:
        out, operand, span = self._out, node.children[0], self._out.span(node)
        match operator:
            case "+" | "__extension__":
                return self._value(operand)
            case "-":
                return self._portable(
                    node, ir.Negate(out.type_of(node), self._value(operand), span)
                )
            case "~" if isinstance(type := out.type_of(node), IntegerType):
                ones = ir.Constant(type, type.machine.wrap(-1))
                return self._portable(
                    node, ir.Arithmetic(type, "^", self._value(operand), ones, span)
                )
            case "!" if not operand.clang_type.is_vector:
                return out.is_zero(self._value(operand), span)
            case "&":
                place = self._places.place(operand)
                return out.address_of(place, out.types.pointer_to(place.type))
            case "++" | "--":
                return self._stepped(node, cast(ir.Operator, operator[0]))
        raise Unsupported(f"`{operator}` on `{operand.type}`")

    def binary(self, node: Node, operator: str) -> Expression:
        out, (left, right), span = self._out, node.children, self._out.span(node)
        if operator == "=":
            place, value = self._places.beside(left, partial(self._value, right))
            return self._assigned(place, value, span)
        a, b = out.unordered(partial(self._value, left), partial(self._value, right))
        type = out.type_of(node)
        if operator in _RELATIONS:
            return self._portable(node, ir.Compare(type, cast(ir.Relation, operator), a, b, span))
        if operator in _OPERATORS:
            return self._portable(
                node, out.calculated(cast(ir.Operator, operator), a, b, type, span)
            )
        raise Unsupported(f"`{operator}` on `{left.type}`")

    def compound_assignment(self, node: Node, operator: str) -> Expression:
        out, (left, right), span = self._out, node.children, self._out.span(node)
        places: list[Load] = []

        def read() -> Expression:  # C11 has the right side come first, but C99 does not.
            place = self._places.place(left)
            places.append(replace(place, address=without_loads(place.address, out.code)))
            return out.saved(places[0])

        old, operand = out.unordered(read, partial(self._value, right))
        [place], sign = places, cast(ir.Operator, operator[:-1])
        is_converted = sign not in ("<<", ">>") and not isinstance(place.type, PointerType)
        type = operand.type if is_converted else out.types.promoted(place.type, place.bits)
        result = self._updated(place, old, sign, operand, type, span)
        return self._assigned(place, self._portable(node, result), span)

    def _stepped(self, node: Node, sign: ir.Operator) -> Expression:
        out, span, place = self._out, self._out.span(node), self._places.place(node.children[0])
        place = replace(place, address=without_loads(place.address, out.code))
        old, type = out.saved(place), out.types.promoted(place.type, place.bits)
        one: Expression = ir.Constant(out.types.int, 1)
        if not isinstance(type, PointerType):
            one = out.converted(one, type)
        new = self._assigned(place, self._updated(place, old, sign, one, type, span), span)
        return old if node.children[0].start == node.start else new

    def _updated(
        self,
        place: Load,
        old: Expression,
        sign: ir.Operator,
        operand: Expression,
        type: CType,
        span: Span,
    ) -> Expression:
        out = self._out
        are_integers = isinstance(type, IntegerType) and isinstance(place.type, IntegerType)
        if place.type.volatile and sign in ("+", "-") and are_integers:  # An atomic one wraps.
            type = out.types.integer(type.size, signed=False)
            operand = out.converted(operand, type)
        return out.calculated(sign, out.converted(old, type, span), operand, type, span)

    def _assigned(self, place: Load, value: Expression, span: Span) -> Expression:
        """Store a value. The result is what the place then holds."""
        out, type = self._out, place.type
        out.store(place, value := out.saved(out.converted(value, type, span)))
        if not place.bits or not isinstance(type, IntegerType) or type.is_boolean:
            return value
        if not type.machine.signed:
            return ir.Arithmetic(type, "&", value, ir.Constant(type, 2**place.bits.width - 1), span)
        narrow = replace(type, machine=replace(type.machine, bits=place.bits.width))
        return ir.Convert(type, ir.Convert(narrow, value))

    def _portable(self, node: Node, result: Expression) -> Expression:
        """The result of an operator, or any other as well if compilers do not agree on it."""
        out = self._out
        if not (out.types.has_wide_bit_fields and self._has_wide_bit_field(node)):
            return result
        other: Expression = ir.Unknown(result.type)
        if isinstance(result, ir.Compare):
            other = out.is_zero(other, result.span)
        out.store(place := out.new_object(result.type), other)
        out.emit(ir.Jump(end := ir.Label(), out.choice()))
        out.store(place, result)
        out.emit(end)
        return place

    def _has_wide_bit_field(self, node: Node) -> bool:
        """Whether gcc may give an operand the width of a bit-field that is wider than `int`."""
        if node.kind == CursorKind.MEMBER:
            width, type = node.referenced.bit_width, self._out.type_of(node)
            return self._out.types.int.machine.bits < (width or 0) < 8 * type.size
        if node.kind in LVALUES or node.kind in (CursorKind.CAST, CursorKind.CALL):
            return False
        is_block = node.kind in (CursorKind.STATEMENT_EXPRESSION, CursorKind.COMPOUND)
        return any(
            map(self._has_wide_bit_field, node.children if is_block else expressions_in(node))
        )


def _is_record(type: CType, record: RecordType) -> bool:
    return isinstance(type, RecordType) and type.layout is record.layout
