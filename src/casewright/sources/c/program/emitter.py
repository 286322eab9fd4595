"""Collects the instructions of one function, and builds the expressions that need no syntax."""

from casewright.model.c_types import (
    ArrayType,
    CType,
    IntegerType,
    Member,
    OpaqueType,
    PointerType,
    ScalarType,
    qualified_like,
)
from casewright.sources.c.program import instructions as ir
from casewright.sources.c.program.declarations import Declarations
from casewright.sources.c.program.instructions import Expression, Load, Variable
from casewright.sources.c.syntax.function_text import FunctionText
from casewright.sources.c.syntax.libclang import Node
from casewright.sources.c.syntax.tree import Span


class Unsupported(Exception):
    """A construct has no lowering. The message names it."""


class Emitter:
    """`text` is that of the whole unit, and spans count from `origin`."""

    def __init__(self, names: Declarations, text: FunctionText, owner: str, origin: int) -> None:
        self.names, self.types, self.text = names, names.types, text
        self.owner, self._origin = owner, origin
        self.code: list[ir.Instruction] = []

    def span(self, node: Node) -> Span:
        return Span(node.start - self._origin, node.end - self._origin)

    def type_of(self, node: Node) -> CType:
        """The type of a node's value."""
        return self.types.decayed(self.types.read(node.clang_type))

    def emit(self, *instructions: ir.Instruction) -> None:
        self.code += instructions

    def saved(self, value: Expression) -> Expression:
        """An expression for the value that another has now."""
        if isinstance(value, ir.Constant | ir.Temporary | ir.AddressOf):
            return value
        self.emit(ir.Let(temporary := ir.Temporary(value.type), value))
        return temporary

    def store(self, place: Load, value: Expression) -> None:
        if self.owner and (variable := ir.variable_at(place.address)):
            variable.is_assigned = True
        self.emit(ir.Store(place, value))

    def whole(self, variable: Variable, span: Span = ir.NO_SPAN) -> Load:
        address = ir.AddressOf(self.types.pointer_to(variable.type), variable)
        return Load(variable.type, address, span)

    def new_object(self, type: CType) -> Load:
        """An object without a name, which lasts as long as the function or the program."""
        return self.whole(Variable("", type, "automatic" if self.owner else "static", self.owner))

    def member(self, record: Load, member: Member, span: Span) -> Load:
        type = qualified_like(member.type, record.type)
        index = ir.Constant(self.types.int, member.offset)
        address = ir.Offset(self.types.pointer_to(type), record.address, index, 1)
        return Load(type, address, span, member.bits)

    def element(self, array: Load, index: Expression, span: Span) -> Load:
        assert isinstance(array.type, ArrayType)
        type = qualified_like(array.type.element, array.type)
        address = ir.Offset(self.types.pointer_to(type), array.address, index, scale_of(type))
        return Load(type, address, span)

    def address_of(self, place: Load, type: CType) -> Expression:
        """The address of a place as a value, after which its variable can be reached by pointer."""
        if variable := ir.variable_at(place.address):
            variable.address_taken = True
        return self.converted(place.address, type)

    def converted(self, value: Expression, type: CType, span: Span = ir.NO_SPAN) -> Expression:
        if value.type == type or not isinstance(type, ScalarType | OpaqueType):
            return value
        match value, type:
            case ir.Constant(value=int(number)), IntegerType(is_boolean=False, machine=machine):
                return ir.Constant(type, machine.wrap(number))
        return ir.Convert(type, value, span)

    def is_zero(self, value: Expression, span: Span) -> Expression:
        return ir.Compare(self.types.int, "==", value, ir.Constant(value.type, 0), span)

    def calculated(
        self, operator: ir.Operator, left: Expression, right: Expression, type: CType, span: Span
    ) -> Expression:
        """An operator of arithmetic on numbers or pointers, whose operands are converted."""
        if isinstance(right.type, PointerType) and operator == "+":
            left, right = right, left
        if not isinstance(left.type, PointerType):
            return ir.Arithmetic(type, operator, left, right, span)
        scale = scale_of(left.type.target)
        if isinstance(right.type, PointerType):
            return ir.Difference(type, left, right, scale)
        return ir.Offset(left.type, left, right, scale if operator == "+" else -scale)


def scale_of(element: CType) -> int:
    """The bytes by which a pointer to this type steps. GNU C gives `void` one."""
    if isinstance(element, ArrayType) and not element.size:
        raise Unsupported("an array of arrays of variable length")
    return element.size or 1
