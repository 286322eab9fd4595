"""A test of C functions: the memory that it sets up, its stubs, its calls and what it checks."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from typing import Literal, NamedTuple

from casewright.model.c_types import CType, FunctionType


@dataclass(frozen=True, slots=True)
class Address:
    """A pointer into one of the script's objects, or into a variable of the source."""

    name: str
    offset: int = 0
    """In bytes."""


@dataclass(frozen=True, slots=True)
class FunctionAddress:
    """A pointer to one of the script's stubs, or to a function of the source or of a library."""

    name: str


@dataclass(frozen=True, slots=True)
class EarlierResult:
    """What an earlier call of the script has returned, by the position of that call."""

    call: int


@dataclass(frozen=True, slots=True)
class UnionValue:
    member: int
    value: CValue


CValue = (
    int
    | float
    | Address
    | FunctionAddress
    | EarlierResult
    | UnionValue
    | tuple["CValue", ...]
    | None
)
"""None is the null pointer. A tuple holds the elements of an array, or a value for each of a
struct's `members`. What a short tuple leaves out is zero."""


@dataclass(frozen=True, slots=True)
class CObject:
    """Memory that a test provides, for pointers to point to."""

    name: str
    type: CType
    value: CValue
    storage: Literal["automatic", "heap"] | int = "automatic"
    """The code may free what is on the heap. A number is the fixed address of a register."""


class Forwarded(Enum):
    RESULT = "the result of the function to which the stub forwards"


@dataclass(frozen=True, slots=True)
class Reply:
    """What a stub does in one call."""

    result: CValue | Forwarded = 0
    writes: tuple[tuple[int, tuple[CValue, ...]], ...] = ()
    """The position of a pointer among its parameters, and the elements to write through it."""


@dataclass(frozen=True, slots=True)
class Stub:
    """A function that a test defines."""

    name: str
    type: FunctionType
    kind: Literal["missing", "callback", "library"]
    """It is the body of a function that has none, the target of a function pointer, or stands
    between the source and the library function of its name."""
    replies: tuple[Reply, ...] = ()
    """One for each call of the whole script. Later calls get `otherwise`."""
    otherwise: Reply = Reply()
    forwards_to: str | None = None
    """The library function, such as `malloc`, that a reply can have it call."""


class Input(NamedTuple):
    """A parameter or a global variable, with its value."""

    name: str
    type: CType
    value: CValue


class Text(NamedTuple):
    """The string to which a pointer is expected to point."""

    content: bytes


class AnyAddress(Enum):
    NOT_NULL = "a pointer that is not null"


Expected = CValue | Text | AnyAddress


class Check(NamedTuple):
    """A value that a test asserts after a call."""

    expression: str
    """C for a scalar or an array of scalars, such as `result->next` or `out.id`. It starts with
    `RESULT`, or with the name of an object or of a variable of the source."""
    type: CType
    expected: Expected


class StubCall(NamedTuple):
    """A call that a stub is expected to get."""

    name: str
    arguments: tuple[Check, ...]
    """Their expressions start with `argument_name`."""


RESULT = "return"
"""A keyword, so that no variable has this name."""


def argument_name(position: int) -> str:
    return f"argument{position + 1}"


@dataclass(frozen=True, slots=True)
class CCall:
    function: str
    type: FunctionType
    arguments: tuple[Input, ...]
    assignments: tuple[Input, ...] = ()
    """The global variables that are set before it."""
    repeats: int = 1
    """How often it is made in a row. What is checked is the last time."""
    checks: tuple[Check, ...] = ()


@dataclass(frozen=True, slots=True)
class CScript:
    """One test. It begins in the state in which the program starts."""

    calls: tuple[CCall, ...]
    objects: tuple[CObject, ...] = ()
    stubs: tuple[Stub, ...] = ()
    """A function with no body that is not among them returns zero, and writes nothing."""
    stub_calls: tuple[StubCall, ...] | None = None
    """The calls that the stubs are expected to get, in order. None if they are not checked."""
    ends_at: tuple[str, int] | None = None
    """A stub, and the number of its call that ends the test, since the last function never does."""
    label: str = ""
    """Names the test, after its subject."""


def leaves(part: object) -> Iterator[object]:
    """The scalars in any part of a script, among its names and types."""
    match part:
        case tuple():
            yield from (leaf for each in part for leaf in leaves(each))
        case UnionValue(value=value) | CObject(value=value):
            yield from leaves(value)
        case Reply():
            yield from leaves((part.result, part.writes))
        case Stub():
            yield from leaves((part.replies, part.otherwise))
        case CCall():
            yield from leaves((part.arguments, part.assignments, part.checks))
        case _:
            yield part


def results_in(part: object) -> set[int]:
    """The positions of the calls whose results a part of a script holds."""
    return {each.call for each in leaves(part) if isinstance(each, EarlierResult)}


def reused_results(script: CScript) -> set[int]:
    return results_in((script.calls, script.objects, script.stubs, script.stub_calls))
