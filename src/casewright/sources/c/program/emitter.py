"""Collects the instructions of one function, and builds the expressions that need no syntax."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from casewright.model.c_types import (
    ArrayType,
    CType,
    FunctionType,
    IntegerType,
    Member,
    OpaqueType,
    PointerType,
    ScalarType,
    VoidType,
    qualified_like,
)
from casewright.sources.c.program import instructions as ir
from casewright.sources.c.program.declarations import Declarations
from casewright.sources.c.program.instructions import Expression, Label, Load, Procedure, Variable
from casewright.sources.c.program.rewriting import loads_in
from casewright.sources.c.program.unordered import Code, add_unordered, without_loads
from casewright.sources.c.syntax.libclang import Node
from casewright.sources.c.syntax.tree import Span

NOTHING = ir.Unknown(VoidType())
"""The value of an expression that has none."""


class Emitter:
    """`owner` is the function, or empty for a static initialiser. Spans count from `origin`."""

    def __init__(self, names: Declarations, owner: str, origin: int) -> None:
        self.names, self.types, self.text = names, names.types, names.text
        self.owner, self._origin = owner, origin
        self.code: Code = []

    def span(self, node: Node) -> Span:
        return Span(node.start - self._origin, node.end - self._origin)

    def type_of(self, node: Node) -> CType:
        """The type of a node's value."""
        return self.types.decayed(self.types.read(node.clang_type))

    # Instructions

    def emit(self, *instructions: ir.Instruction) -> None:
        self.code += instructions

    @contextmanager
    def apart(self) -> Iterator[Code]:
        """Collect the instructions of the context in a list of their own."""
        outer, self.code = self.code, []
        try:
            yield self.code
        finally:
            self.code = outer

    def unordered(self, *operands: Callable[[], Expression]) -> list[Expression]:
        """The values of operands that a compiler may evaluate in any order."""
        values, parts = list[Expression](), list[Code]()
        for operand in operands:
            with self.apart() as code:
                values.append(operand())
            parts.append(code)
        with_code = sum(map(bool, parts))
        for at, part in enumerate(parts):
            if with_code > bool(part) and any(loads_in(values[at])):
                values[at] = without_loads(values[at], part)
        add_unordered(parts, self.code)
        return values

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

    def call(
        self, callee: Expression, arguments: Sequence[Expression], type: CType, span: Span
    ) -> Expression:
        self.emit(ir.Call(result := ir.Temporary(type), callee, tuple(arguments), span))
        return result

    # What a compiler or a linker chooses

    def choice(self, *, is_portable: bool = False) -> Expression:
        """A test that can have either outcome, though in a test's build it is likely false."""
        return ir.Unknown(self.types.int, likely=0, is_portable=is_portable)

    @contextmanager
    def unlikely(self, *, is_portable: bool = False) -> Iterator[None]:
        """Let the instructions of the context run under a `choice`."""
        is_skipped = self.is_zero(self.choice(is_portable=is_portable), ir.NO_SPAN)
        self.emit(ir.Jump(end := Label(), is_skipped))
        yield
        self.emit(end)

    def either(self, likely: Expression, other: Expression) -> Expression:
        self.store(result := self.new_object(likely.type), likely)
        with self.unlikely():
            self.store(result, other)
        return result

    # Places

    def whole(self, variable: Variable, span: Span = ir.NO_SPAN) -> Load:
        return Load(variable.type, self.address_of_named(variable), span)

    def new_object(self, type: CType) -> Load:
        """A place for an intermediate result."""
        if type.const or type.volatile:
            type = replace(type, const=False, volatile=False)
        return self.whole(Variable("", type, owner=self.owner))

    def member(self, record: Load, member: Member, span: Span) -> Load:
        type = qualified_like(member.type, record.type)
        index = ir.Constant(self.types.int, member.offset)
        address = ir.Offset(self.types.pointer_to(type), record.address, index, 1)
        return Load(type, address, span, member.bits)

    def element(self, array: Load, index: Expression, span: Span) -> Load:
        assert isinstance(array.type, ArrayType)
        type = qualified_like(array.type.element, array.type)
        return Load(type, self._moved(self.types.pointer_to(type), array.address, index, 1), span)

    def address_of_named(self, target: Variable | Procedure) -> ir.AddressOf:
        return ir.AddressOf(self.types.pointer_to(target.type), target)

    def address_of(self, place: Load, type: CType) -> Expression:
        """The address of a place as a value, after which its object can be reached by pointer."""
        base, address = place.address, self.converted(place.address, type)
        while isinstance(base, ir.Offset):
            base = base.pointer
        if not isinstance(base, ir.AddressOf):
            return address
        base.target.address_taken = True
        if base.target not in self.names.may_be_absent:
            return address
        return self.either(address, ir.Unknown(type)) if self.owner else ir.Unknown(type)

    # Values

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
        if not isinstance(right.type, PointerType):
            return self._moved(left.type, left, right, 1 if operator == "+" else -1)
        scale = _scale_of(left.type)
        return ir.Difference(type, left, right, scale) if scale else ir.Unknown(type)

    def _moved(
        self, type: PointerType, pointer: Expression, index: Expression, direction: int
    ) -> Expression:
        if (scale := _scale_of(type)) and isinstance(index.type, IntegerType):
            return ir.Offset(type, pointer, index, direction * scale)
        return ir.Offset(type, pointer, ir.Unknown(self.types.integer(type.size, signed=True)), 1)


def _scale_of(pointer: PointerType) -> int:
    """The bytes by which a pointer steps, or 0 if only the run can tell. GNU C gives `void` one."""
    return 1 if isinstance(pointer.target, VoidType | FunctionType) else pointer.target.size
