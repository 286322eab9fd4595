"""The expressions and instructions to which C is lowered.

An expression has no effect, and evaluates all its operands. Spans are offsets in the text of the
function, as in `syntax.tree`. Every real run is among the runs of the instructions, in whatever
order a compiler evaluates operands. Code that is `Unmodelled` has no probes.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from casewright.model.c_types import BitField, CType, FunctionType, PointerType
from casewright.sources.c.syntax import tree
from casewright.sources.c.syntax.tree import Span

NO_SPAN = Span(0, 0)
Operator = Literal["+", "-", "*", "/", "%", "<<", ">>", "&", "|", "^"]
Relation = Literal["==", "!=", "<", "<=", ">", ">="]


@dataclass(eq=False, slots=True)
class Variable:
    """A named object, or one that lowering makes for a literal or an intermediate result."""

    name: str
    type: CType
    storage: Literal["automatic", "static", "external"] = "automatic"
    owner: str = ""
    """The function in which it is declared, if it is."""
    is_defined: bool = True
    """False if another unit defines it."""
    is_library: bool = False
    """Whether a system header declares it."""
    initialiser: list[Instruction] = field(default_factory=list, repr=False)
    """Unless it is automatic: what is stored in its zeros before the program starts."""
    is_assigned: bool = False
    """Whether some function stores in it by its name."""
    address_taken: bool = False
    is_used_unseen: bool = False
    """Whether code that no instruction shows can name it. It then has `address_taken` too."""


@dataclass(eq=False, slots=True, kw_only=True)
class Procedure:
    """A function that the unit defines or calls."""

    name: str
    type: FunctionType
    is_external: bool
    is_library: bool
    """Whether a system header declares it, or the compiler has it built in."""
    never_returns: bool
    parameters: list[Variable] = field(default_factory=list, repr=False)
    result: Variable | None = field(default=None, repr=False)
    body: list[Instruction] | None = field(default=None, repr=False)
    text: str = field(default="", repr=False)
    outline: tree.Function | None = field(default=None, repr=False)
    """Its statements and decisions, if it is defined in one of the user's files."""
    address_taken: bool = False
    """Whether it can be called other than by a `Call` that names it."""
    is_used_unseen: bool = False
    """Whether code that no instruction shows can call it. It then has `address_taken` too."""


class DataModel(NamedTuple):
    int_size: int
    pointer_size: int
    is_big_endian: bool
    signed_wraps: bool = False
    """Whether signed overflow is defined, as under `-fwrapv`."""


@dataclass(eq=False, slots=True)
class Program:
    data_model: DataModel
    procedures: dict[str, Procedure] = field(default_factory=dict)
    variables: list[Variable] = field(default_factory=list)
    """Those with names that last as long as the program, inside functions too."""
    users_names: set[str] = field(default_factory=set)
    """The identifiers and tags at file scope that only the user's files declare."""
    ordinary_names: set[str] = field(default_factory=set)
    """The identifiers at file scope that are not tags, whichever file declares them."""
    doubt: str = ""
    """Why the user's compiler may read the unit otherwise, so that nothing can be proved of it."""


# Expressions


@dataclass(frozen=True, slots=True)
class Constant:
    """A number, the null pointer as 0, or the bytes with which an array or a struct starts."""

    type: CType
    value: int | float | bytes


@dataclass(frozen=True, slots=True)
class Unknown:
    """Any value of a type."""

    type: CType
    likely: int | None = None
    """If the compiler or the linker chooses it, and so no test can: the value to expect."""
    is_portable: bool = False
    """Whether that choice is of no account to a test, whichever compiler builds it."""


@dataclass(eq=False, slots=True)
class Temporary:
    """The value that its one `Let` has given it."""

    type: CType


@dataclass(frozen=True, slots=True)
class AddressOf:
    type: PointerType
    target: Variable | Procedure


@dataclass(frozen=True, slots=True)
class Load:
    """An lvalue, and as an expression its value."""

    type: CType
    address: Expression
    span: Span = NO_SPAN
    bits: BitField | None = None


@dataclass(frozen=True, slots=True)
class Convert:
    type: CType
    operand: Expression
    span: Span = NO_SPAN


@dataclass(frozen=True, slots=True)
class Negate:
    type: CType
    operand: Expression
    span: Span


@dataclass(frozen=True, slots=True)
class Arithmetic:
    """An operator on numbers. They have its type, but for the count of a shift."""

    type: CType
    operator: Operator
    left: Expression
    right: Expression
    span: Span


@dataclass(frozen=True, slots=True)
class Compare:
    """A comparison of two numbers of one type, or of two pointers."""

    type: CType
    relation: Relation
    left: Expression
    right: Expression
    span: Span


@dataclass(frozen=True, slots=True)
class Offset:
    """A pointer that is moved by `index * scale` bytes."""

    type: PointerType
    pointer: Expression
    index: Expression
    scale: int


@dataclass(frozen=True, slots=True)
class Difference:
    """The number of elements of `scale` bytes from the right pointer to the left."""

    type: CType
    left: Expression
    right: Expression
    scale: int


Expression = (
    Constant
    | Unknown
    | Temporary
    | AddressOf
    | Load
    | Convert
    | Negate
    | Arithmetic
    | Compare
    | Offset
    | Difference
)


# Instructions


@dataclass(frozen=True, slots=True)
class Let:
    temporary: Temporary
    value: Expression


@dataclass(frozen=True, slots=True)
class Store:
    place: Load
    value: Expression


@dataclass(frozen=True, slots=True)
class Call:
    result: Temporary
    callee: Expression
    arguments: tuple[Expression, ...]
    span: Span


@dataclass(eq=False, slots=True)
class Label:
    span: Span = NO_SPAN


@dataclass(frozen=True, slots=True)
class Jump:
    """A jump to a later label, or to the `start` of a loop around it."""

    label: Label
    condition: Expression | None = None


@dataclass(eq=False, slots=True)
class Loop:
    """Instructions that a jump to `start` repeats. A jump from before them may land among them."""

    start: Label
    body: list[Instruction]


@dataclass(frozen=True, slots=True)
class Unmodelled:
    """Code that may do anything, such as inline assembly."""

    what: str
    span: Span
    is_inert: bool = False
    """Whether it only orders accesses, masks interrupts or waits, so that a test can do without."""


@dataclass(frozen=True, slots=True)
class ConditionProbe:
    """A condition has been evaluated. Decisions are numbered as in `tree.Function.decisions`."""

    decision: int
    position: int
    value: Expression


@dataclass(frozen=True, slots=True)
class StatementProbe:
    """A statement starts, or a `switch` selects it. They are numbered as `Block.walk` gives them.

    The `case` of a `switch` itself is that none of its labels matches.
    """

    kind: Literal["statement", "case"]
    number: int


Instruction = (
    Let | Store | Call | Label | Jump | Loop | Unmodelled | ConditionProbe | StatementProbe
)


def walk(body: Sequence[Instruction]) -> Iterator[Instruction]:
    """Some instructions, and all those in their loops."""
    for instruction in body:
        yield instruction
        if isinstance(instruction, Loop):
            yield from walk(instruction.body)


def variable_at(address: Expression) -> Variable | None:
    """The variable that an address lies in, if it is formed from that variable's name."""
    while isinstance(address, Offset):
        address = address.pointer
    target = address.target if isinstance(address, AddressOf) else None
    return target if isinstance(target, Variable) else None
