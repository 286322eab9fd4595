"""A script as a graph of objects that can be changed in place.

Pointers refer to memory and to calls directly, so that an edit has no names or numbers to mend.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeVar

from casewright.core.machine.numbers import MachineFloat, MachineType
from casewright.model.c_scripts import Address, FunctionAddress
from casewright.model.c_types import (
    CType,
    FloatType,
    FunctionType,
    IntegerType,
    PointerType,
    RecordType,
)
from casewright.sources.c.program.instructions import Procedure
from casewright.sources.c.synthesis.harness.usage import Usage
from casewright.sources.c.synthesis.harness.value_flow import Use

NumberType = IntegerType | FloatType


@dataclass(eq=False, slots=True)
class Number:
    type: NumberType
    usage: Usage
    machine: MachineType
    """That of its type, or narrower for a bit-field."""
    value: int | float


@dataclass(eq=False, slots=True)
class Numbers:
    """An array of numbers. Those after its `values` are zero."""

    element: NumberType
    usage: Usage
    length: int
    values: list[int | float]


@dataclass(eq=False, slots=True)
class Array:
    """An array of anything else. The elements after its `parts` are zero."""

    element: CType
    usage: Usage
    length: int
    parts: list[Node]


@dataclass(eq=False, slots=True)
class Struct:
    type: RecordType
    parts: list[Node]


@dataclass(eq=False, slots=True)
class Union:
    type: RecordType
    member: int
    part: Node


@dataclass(eq=False, slots=True)
class Pointer:
    name: str
    type: PointerType
    usage: Usage
    target: Block | Call | StubDraft | Address | FunctionAddress | None = None
    offset: int = 0
    bound: Number | Pointer | None = None
    """The length of what it points to, a pointer to that length, or a pointer to the end."""
    is_end: bool = False

    @property
    def may_be_freed(self) -> bool:
        return Use.FREED in self.usage.uses and not self.type.target.const


@dataclass(eq=False, slots=True)
class Unmodelled:
    """A value that can only be zero."""

    type: CType


Node = Number | Numbers | Array | Struct | Union | Pointer | Unmodelled


@dataclass(eq=False, slots=True)
class Block:
    """Memory that the test provides."""

    name: str
    content: Node
    address: int | None = None
    """That of a register."""


@dataclass(eq=False, slots=True)
class Call:
    procedure: Procedure
    arguments: list[Node]
    assignments: dict[str, Node] = field(default_factory=dict)
    repeats: int = 1


@dataclass(eq=False, slots=True)
class ReplyDraft:
    result: Node
    forwards: bool = False
    writes: dict[int, Numbers | Array] = field(default_factory=dict)


@dataclass(eq=False, slots=True)
class StubDraft:
    name: str
    type: FunctionType
    kind: Literal["missing", "callback", "library"]
    result_usage: Usage
    forwards_to: str | None
    otherwise: ReplyDraft
    replies: list[ReplyDraft] = field(default_factory=list)


@dataclass(eq=False, slots=True)
class Draft:
    calls: list[Call] = field(default_factory=list)
    stubs: dict[str, StubDraft] = field(default_factory=dict)
    """Those that stand for a named function. Pointers lead to the others."""
    registers: dict[int, Block] = field(default_factory=dict)


Part = Node | Block | StubDraft


def parts_of(draft: Draft) -> list[Part]:
    """Each value, block and stub that a draft still uses, once."""
    inputs = (n for call in draft.calls for n in (*call.arguments, *call.assignments.values()))
    return reached_from([*inputs, *draft.registers.values(), *draft.stubs.values()])


def reached_from(roots: list[Part]) -> list[Part]:
    found, seen = list(roots), set(roots)
    for part in found:
        if isinstance(part, Number):  # Most parts are, and every run walks them.
            continue
        if not isinstance(part, Pointer):
            found += _inside(part)
        elif isinstance(to := part.target, Block | StubDraft) and not (to in seen or part.is_end):
            seen.add(to)
            found.append(to)
    return found


def _inside(part: Part) -> Sequence[Part]:
    match part:
        case Struct() | Array():
            return part.parts
        case Block():
            return (part.content,)
        case Union():
            return (part.part,)
        case StubDraft(forwards_to=None):
            replies = (*part.replies, part.otherwise)
            return [node for each in replies for node in (each.result, *each.writes.values())]
    return ()


def element_type(content: Node) -> CType:
    """The type of a value, or of its elements if it is an array."""
    return content.element if isinstance(content, Numbers | Array) else content.type


class Cell(NamedTuple):
    """A number, or an element of an array of numbers."""

    owner: Number | Numbers
    position: int = 0

    @property
    def type(self) -> NumberType:
        return self.owner.type if isinstance(self.owner, Number) else self.owner.element

    @property
    def machine(self) -> MachineType:
        return self.owner.machine if isinstance(self.owner, Number) else self.type.machine

    @property
    def value(self) -> int | float:
        if isinstance(owner := self.owner, Number):
            return owner.value
        return owner.values[self.position] if self.position < len(owner.values) else 0

    def set(self, number: int | float) -> None:
        if isinstance(owner := self.owner, Number):
            owner.value = fitted(number, owner.machine)
        elif self.position < len(owner.values):
            owner.values[self.position] = fitted(number, self.machine)


def cells_of(parts: list[Part]) -> list[Cell]:
    cells = [Cell(each) for each in parts if isinstance(each, Number)]
    arrays = (each for each in parts if isinstance(each, Numbers))
    return cells + [Cell(each, at) for each in arrays for at in range(len(each.values))]


def fitted(number: int | float, machine: MachineType) -> int | float:
    """The number as a value of a type."""
    if isinstance(machine, MachineFloat):
        return machine.nearest(number)
    return machine.wrap(int(number)) if math.isfinite(number) else 0


Copied = TypeVar("Copied", bound=Node | Block | Call | ReplyDraft)


def copy_of(original: Copied) -> Copied:
    """A copy that can be changed by itself. Its pointers have the same targets."""
    new = copy(original)
    if isinstance(new, Numbers):
        new.values = list(new.values)
    elif isinstance(new, Struct | Array):
        new.parts = _copies(new.parts)
    elif isinstance(new, Union):
        new.part = copy_of(new.part)
    elif isinstance(new, Block):
        new.content = copy_of(new.content)
    elif isinstance(new, Call):
        new.arguments = _copies(new.arguments)
        values = _copies(list(new.assignments.values()))
        new.assignments = dict(zip(new.assignments, values, strict=True))
    elif isinstance(new, ReplyDraft):
        new.result = copy_of(new.result)
        new.writes = {position: copy_of(each) for position, each in new.writes.items()}
    return new


def _copies(neighbours: list[Node]) -> list[Node]:
    copies = [copy_of(each) for each in neighbours]
    for each in copies:
        if isinstance(each, Pointer) and each.bound in neighbours:
            bound = copies[neighbours.index(each.bound)]
            each.bound = bound if isinstance(bound, Number | Pointer) else None
    return copies


def size_of(draft: Draft) -> int:
    """About how much there is to read in a draft, and to run."""
    parts = parts_of(draft)
    elements = sum(len(each.values) for each in parts if isinstance(each, Numbers))
    return len(parts) + elements + sum(8 + call.repeats // 8 for call in draft.calls)
