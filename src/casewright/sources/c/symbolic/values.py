"""The symbolic values of C, and the objects that pointers point to."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple, Protocol

from casewright.core.machine.numbers import MachineType
from casewright.model.c_types import PointerType, ScalarType
from casewright.solve.smt.terms import Term
from casewright.sources.c.program.instructions import Procedure, Variable


class Exposure(Enum):
    """What can change an object, besides a store that is known to be to it."""

    CONSTANT = auto()
    """Nothing."""
    AUTOMATIC = auto()
    """Only code that is not modelled, since its address is never taken."""
    STATIC = auto()
    """That, and any function of the unit."""
    PRIVATE = auto()
    """That, and a store through one of the unit's own pointers, which the executor must find."""
    EXPOSED = auto()
    """All those, other units, and a store through a pointer whose target is not known."""
    UNIDENTIFIED = auto()
    """It is known only by an address, so it may overlap any that is exposed or unidentified."""


@dataclass(eq=False)
class MemoryObject:
    name: str
    exposure: Exposure
    size: Term | None
    """None if it is not known."""
    make_initial: Callable[[], Contents]
    make_address: Callable[[], Term]
    declared: Variable | Procedure | None = None
    may_coincide: bool = False
    """Whether another object can have its address, as a literal or memory that was freed can."""

    @cached_property
    def initial(self) -> Contents:
        return self.make_initial()

    @cached_property
    def address(self) -> Term:
        return self.make_address()


class Target(NamedTuple):
    when: Term
    offset: Term


@dataclass(frozen=True, slots=True, eq=False)
class Pointer:
    """The objects that a pointer can point into. Exactly one of their conditions holds."""

    targets: Mapping[MemoryObject, Target]

    @classmethod
    def to(cls, object: MemoryObject, offset: Term = 0) -> Pointer:
        return cls({object: Target(True, offset)})


class Slice(NamedTuple):
    """A struct, an array or an opaque value: the bytes of some contents from an offset on."""

    contents: Contents
    offset: int = 0


Scalar = Term | Pointer
"""An integer is its exact value, which lies in the range of its type."""
Value = Scalar | Slice


class Format(NamedTuple):
    """How a scalar is held in memory."""

    size: int
    machine: MachineType | None
    """None for a pointer."""

    @classmethod
    def of(cls, type: ScalarType) -> Format:
        return cls(type.size, None if isinstance(type, PointerType) else type.machine)


class Contents(Protocol):
    """The bytes of an object at one time. They never change."""

    def read(self, offset: int, format: Format) -> Scalar: ...
