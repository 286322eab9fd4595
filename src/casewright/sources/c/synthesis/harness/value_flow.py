"""Where the values of a program are copied to, and what is done with them there.

The analysis ignores the order of instructions, and takes a member of all structs of one type as one
place. It guides the choice of inputs, and no claim rests on it.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from casewright.model.c_types import (
    ArrayType,
    CType,
    FunctionType,
    IntegerType,
    PointerType,
    RecordLayout,
    RecordType,
)
from casewright.sources.c.program import instructions as ir
from casewright.sources.c.program.instructions import Expression, Procedure, Program, Variable
from casewright.sources.c.program.operands import operands_of
from casewright.sources.c.synthesis.harness.call_graph import CallGraph, signature
from casewright.sources.c.synthesis.harness.literals import constant_in, string_in

_READS_STRING = re.compile(
    r"str(?!n|lcpy|ftime)\w+|ato[fil]+|f?puts|\w*printf\w*|\w*scanf|fopen|getenv"
)
FREES = re.compile(r"(\w*_|\w*[a-z](?=F))?([fF]ree|realloc)")


class MemberOf(NamedTuple):
    layout: RecordLayout
    offset: int


@dataclass(frozen=True, slots=True)
class Pointee:
    pointer: Holder


@dataclass(frozen=True, slots=True)
class Reference:
    """The address of a holder."""

    target: Holder


class CallbackResult(NamedTuple):
    signature: Hashable


class Register(NamedTuple):
    address: int


class Passed(NamedTuple):
    """An argument of a function with no body, or of any callback if the name is empty."""

    callee: str
    position: int


Holder = Variable | ir.Temporary | MemberOf | Pointee | Reference | CallbackResult | Register
"""A place that holds values. The elements of an array are one holder, which is the array's."""


class Use(Enum):
    TESTED = auto()
    """It is compared with zero or null."""
    FOLLOWED = auto()
    STEPPED = auto()
    """It is a pointer that is moved by any distance, or stands for several elements."""
    SCALED = auto()
    """It is a pointer to which a product is added, as for the rows of a table."""
    PASSED_OUT = auto()
    """It is given to a function with no body."""
    WRITTEN = auto()
    """Something is stored where it points."""
    READ_AS_STRING = auto()
    FREED = auto()
    BOUNDS_LOOP = auto()


class Relation(Enum):
    """What a holder has to do with something else."""

    COPIED_TO = auto()
    INDEXED_BY = auto()
    """A holder that is added to this pointer."""
    SIZED_BY = auto()
    """A holder that is passed beside this pointer to a function with no body."""
    COMPARED_WITH = auto()
    CAST_TO = auto()
    """A type to which this pointer is taken to point."""
    SPANS = auto()
    """A number of bytes from this pointer that a constant index or size reaches."""
    MEETS = auto()
    """A number with which it is compared or masked, or a string with which it is passed."""


Related = Holder | CType | int | float | bytes


class ValueFlow:
    def __init__(self, program: Program, calls: CallGraph) -> None:
        self._calls = calls
        self.uses = defaultdict[Holder, set[Use]](set)
        self.related = defaultdict[tuple[Holder, Relation], dict[Related, None]](dict)
        """Each in the order of the text."""
        self.passed = defaultdict[Passed, list[Expression]](list)
        for procedure in program.procedures.values():
            self._read(procedure.body or ())
        for variable in program.variables:
            self._read(variable.initialiser)

    def _read(self, body: Sequence[ir.Instruction], *, in_loop: bool = False) -> None:
        for instruction in body:
            match instruction:
                case ir.Loop():
                    self._read(instruction.body, in_loop=True)
                case ir.Let():
                    self._copy(instruction.value, instruction.temporary)
                case ir.Store():
                    self._copy(instruction.value, held_at(instruction.place.address))
                    self._use([_base(instruction.place.address)], Use.WRITTEN)
                case ir.Call():
                    self._call(instruction)
                case ir.ConditionProbe(value=test) | ir.Jump(condition=test) if test:
                    self._use([_source(test)], Use.TESTED)
                    if in_loop:
                        self._use(_sources(test), Use.BOUNDS_LOOP)
            for operand in operands_of(instruction):
                self._note(operand, in_loop)

    def _note(self, expression: Expression, in_loop: bool, *, is_address: bool = False) -> None:
        match expression:
            case ir.Load():
                self._use([_base(expression.address)], Use.FOLLOWED)
            case ir.Offset() if _member_at(expression):
                self._use([_base(expression)], Use.FOLLOWED)
            case ir.Offset(index=ir.Constant(value=int(index))) if is_address:
                self._relate(expression.pointer, Relation.SPANS, [(index + 1) * expression.scale])
            case ir.Offset():
                self._use([_source(expression.pointer)], Use.STEPPED)
                self._relate(expression.pointer, Relation.INDEXED_BY, _sources(expression.index))
                if _has_product(expression.index):
                    self._use([_source(expression.pointer)], Use.SCALED)
            case ir.Convert(type=PointerType(target=target)) if target.size:
                self._relate(expression.operand, Relation.CAST_TO, [target])
            case ir.Convert(type=IntegerType(is_boolean=True)):
                self._use([_source(expression.operand)], Use.TESTED)
            case ir.Compare() | ir.Difference() | ir.Arithmetic(operator="&"):
                self._compare(expression.left, expression.right)
                self._compare(expression.right, expression.left)
                if in_loop and isinstance(expression, ir.Compare):
                    sides = _sources(expression.left) + _sources(expression.right)
                    self._use(sides, Use.BOUNDS_LOOP)
        for operand in operands_of(expression):
            self._note(operand, in_loop, is_address=isinstance(expression, ir.Load))

    def _compare(self, value: Expression, other: Expression) -> None:
        number = constant_in(other)
        if number == 0:
            self._use([_source(value)], Use.TESTED)
        for holder in _sources(value):
            if number is None:
                self.related[holder, Relation.COMPARED_WITH] |= dict.fromkeys(_sources(other))
            else:
                self.related[holder, Relation.MEETS][number] = None

    def _call(self, call: ir.Call) -> None:
        if not isinstance(call.callee, ir.AddressOf):
            self._use([_source(call.callee)], Use.FOLLOWED)
            if isinstance(type := call.callee.type, PointerType):
                result = CallbackResult(signature(type.target))
                self.related[result, Relation.COPIED_TO][call.result] = None
        targets = self._calls.targets(call)
        for target in targets:
            if target.result:
                self.related[target.result, Relation.COPIED_TO][call.result] = None
            if target.body is None:
                self._pass_out(call, target.name)
            for argument, parameter in zip(call.arguments, target.parameters, strict=False):
                if target.body is not None:
                    self._copy(argument, parameter)
        if not targets:
            self._pass_out(call, "")

    def _pass_out(self, call: ir.Call, callee: str) -> None:
        """Note what a function with no body is likely to do with its arguments."""
        name = callee.removeprefix("__builtin_").lstrip("_")
        if FREES.fullmatch(name):
            self._use(map(_source, call.arguments[:1]), Use.FREED)
            return
        numbers = [each for each in call.arguments if isinstance(each.type, IntegerType)]
        strings = [text for each in call.arguments if (text := string_in(each))]
        for position, argument in enumerate(call.arguments):
            if not isinstance(type := argument.type, PointerType):
                continue
            self.passed[Passed(callee, position)].append(argument)
            pointer = [_source(argument)]
            self._use(pointer, Use.FOLLOWED)
            self._use(pointer, Use.PASSED_OUT)
            self._relate(argument, Relation.MEETS, strings)
            if not type.target.const:
                self._use(pointer, Use.WRITTEN)
            if name.endswith("chr") and numbers and (searched := held_at(argument)):
                self.related[searched, Relation.MEETS][constant_in(numbers[0]) or 0] = None
            if _READS_STRING.fullmatch(name):
                self._use(pointer, Use.READ_AS_STRING)
            elif numbers and type.target.size <= 1:
                if isinstance(size := constant_in(numbers[-1]), int):
                    self._relate(argument, Relation.SPANS, [size])
                else:
                    self._relate(argument, Relation.SIZED_BY, _sources(numbers[-1]))
                    if _has_product(numbers[-1]) and _written_target(argument).size <= 1:
                        self._use(pointer, Use.SCALED)

    def _copy(self, value: Expression, target: Holder | None) -> None:
        for source in _sources(value) if target else ():
            if target and source != target:
                self.related[source, Relation.COPIED_TO][target] = None

    def _use(self, holders: Iterable[Holder | None], use: Use) -> None:
        for holder in filter(None, holders):
            self.uses[holder].add(use)

    def _relate(self, value: Expression, relation: Relation, others: Iterable[Related]) -> None:
        if holder := _source(value):
            self.related[holder, relation] |= dict.fromkeys(others)


def pointee_of(pointer: Holder) -> Holder:
    return pointer.target if isinstance(pointer, Reference) else Pointee(pointer)


def result_holder(callee: Procedure | FunctionType) -> Holder:
    if isinstance(callee, Procedure) and callee.result:
        return callee.result
    return CallbackResult(signature(callee.type if isinstance(callee, Procedure) else callee))


def _source(value: Expression) -> Holder | None:
    """The holder of which a value is a copy, or from whose pointer it is a step away."""
    match value:
        case ir.Load():
            return held_at(value.address)
        case ir.Temporary():
            return value
        case ir.Convert(type=PointerType()) if isinstance(address := constant_in(value), int):
            return Reference(Register(address)) if address else None
        case ir.Convert():
            return _source(value.operand)
        case ir.AddressOf(target=Variable() as variable):
            return Reference(variable)
        case ir.Offset():
            return Reference(member) if (member := _member_at(value)) else _source(value.pointer)
    return None


def _sources(value: Expression) -> list[Holder]:
    """The holders from which a value is calculated."""
    if isinstance(value, ir.Arithmetic | ir.Negate | ir.Convert) and not _source(value):
        return [holder for operand in operands_of(value) for holder in _sources(operand)]
    return [holder] if (holder := _source(value)) else []


def _has_product(number: Expression) -> bool:
    if isinstance(number, ir.Arithmetic) and number.operator in ("*", "<<"):
        return True
    is_calculated = isinstance(number, ir.Arithmetic | ir.Convert)
    return is_calculated and any(map(_has_product, operands_of(number)))


def _written_target(pointer: Expression) -> CType:
    """What a pointer points to before it is converted."""
    while isinstance(pointer, ir.Convert):
        pointer = pointer.operand
    return pointer.type.target if isinstance(pointer.type, PointerType) else pointer.type


def held_at(address: Expression) -> Holder | None:
    return pointee_of(pointer) if (pointer := _source(address)) else None


def _base(address: Expression) -> Holder | None:
    """The pointer that an address starts from."""
    while isinstance(address, ir.Offset | ir.Convert):
        address = operands_of(address)[0]
    return _source(address)


def _member_at(address: ir.Offset) -> MemberOf | None:
    match address.pointer.type, address.index:
        case PointerType(target=RecordType() as record), ir.Constant(value=int(offset)):
            part = address.type.target
            while isinstance(part, ArrayType):
                part = part.element
            if not (isinstance(part, RecordType) and part.layout is record.layout):
                return MemberOf(record.layout, offset)
    return None


def is_member(address: Expression) -> bool:
    return isinstance(address, ir.Offset) and _member_at(address) is not None
