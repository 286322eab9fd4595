"""Finds the functions that may behave otherwise on the host than on the target.

Both units are lowered, and compared instruction by instruction. A function is portable if every
value that it and its callees calculate is the same in both, for any input of either.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import Any

from casewright.model.c_types import (
    ArrayType,
    CType,
    FloatType,
    FunctionType,
    IntegerType,
    PointerType,
    RecordLayout,
    RecordType,
    VoidType,
)
from casewright.sources.c.building.unit import Unit, predefined_macros
from casewright.sources.c.program import instructions as ir
from casewright.sources.c.program.instructions import Procedure, Variable

_OTHER_CODE = "its code is not the same for the host, as with `#if` or a macro of the library"
_FUSING = {"__FP_FAST_FMA", "__FP_FAST_FMAF", "__ARM_FEATURE_FMA", "__FMA__"}
_LENGTHS = ("strlen", "__builtin_strlen")
_FILLS = ("memset", "__builtin_memset")
_Owner = Procedure | Variable


class _Difference(Exception):
    """The message says how the host differs."""


def host_differences(target: Unit, host: Unit) -> dict[str, str]:
    """For each function of the host that is not portable: how it may differ."""
    fuses = "-ffp-contract=off" not in target.flags and bool(_FUSING & predefined_macros(target))
    theirs, found = target.program.procedures, dict[str, str]()
    for name, procedure in host.program.procedures.items():
        try:
            if name not in theirs:
                raise _Difference("only the host has it")
            _Comparison(target.program, host.program, fuses=fuses).run(theirs[name], procedure)
        except _Difference as difference:
            found[name] = str(difference)
    return found | dict.fromkeys(theirs.keys() - host.program.procedures.keys(), _OTHER_CODE)


class _Comparison:
    """In each pair, the target's part comes first."""

    def __init__(self, target: ir.Program, host: ir.Program, *, fuses: bool) -> None:
        self._target, self._host, self._fuses = target, host, fuses
        self._same_order = target.data_model.is_big_endian == host.data_model.is_big_endian
        self._pending = list[tuple[_Owner, _Owner]]()
        self._paired: dict[object, object] = {}
        self._layouts = set[tuple[RecordLayout, RecordLayout]]()

    def run(self, target: Procedure, host: Procedure) -> None:
        self._pending.append((target, host))
        for theirs, ours in self._pending:
            if isinstance(theirs, Procedure) and isinstance(ours, Procedure):
                if not theirs.is_library:
                    self._types(theirs.type, ours.type)
                    self._code(theirs.body or (), ours.body or ())
            elif isinstance(theirs, Variable) and isinstance(ours, Variable):
                if not theirs.is_library:
                    self._types(theirs.type, ours.type)
                    self._code(theirs.initialiser, ours.initialiser)
            else:
                raise _Difference(_OTHER_CODE)

    def _pair(self, theirs: object, ours: object) -> bool:
        """Whether these two stand for each other for the first time."""
        is_new = theirs not in self._paired
        if self._paired.setdefault(theirs, ours) is not ours:
            raise _Difference(_OTHER_CODE)
        return is_new

    def _code(self, target: Sequence[ir.Instruction], host: Sequence[ir.Instruction]) -> None:
        for pair in _pairs(filter(_matters, target), filter(_matters, host)):
            match pair:
                case (ir.Let(a, x), ir.Let(b, y)):
                    self._pair(a, b)
                    self._values(x, y)
                case (ir.Store(a, x), ir.Store(b, y)):
                    self._values(a, b)
                    self._values(x, y)
                case (ir.Call() as a, ir.Call() as b):
                    self._calls(a, b)
                case (ir.Label() as a, ir.Label() as b):
                    self._pair(a, b)
                case (ir.Jump(a, x), ir.Jump(b, y)) if (x is None) == (y is None):
                    self._pair(a, b)
                    if x and y:
                        self._values(x, y)
                case (ir.Loop(a, x), ir.Loop(b, y)):
                    self._pair(a, b)
                    self._code(x, y)
                case (ir.Unmodelled(what), _):
                    raise _Difference(f"it holds {what}")
                case (ir.ConditionProbe() as a, ir.ConditionProbe() as b) if (
                    a.decision,
                    a.position,
                ) == (b.decision, b.position):
                    self._values(a.value, b.value)
                case (ir.StatementProbe() as a, b) if a == b:
                    pass
                case _:
                    raise _Difference(_OTHER_CODE)

    def _calls(self, target: ir.Call, host: ir.Call) -> None:
        self._pair(target.result, host.result)
        self._values(target.callee, host.callee)
        name = target.callee.target.name if isinstance(target.callee, ir.AddressOf) else ""
        if name not in (*_LENGTHS, *_FILLS):
            self._types(target.result.type, host.result.type)
        pairs = [*_pairs(target.arguments, host.arguments)]
        for pair in pairs:  # To fill with bytes does not depend on their order.
            self._values(*(map(_uncast, pair) if name in _FILLS else pair))
        if not name:
            ours = self._host.procedures
            for theirs in (p for p in self._target.procedures.values() if p.address_taken):
                self._owners(theirs, ours.get(theirs.name))

    def _owners(self, target: _Owner, host: _Owner | None) -> None:
        if not host or target.name != host.name:
            raise _Difference(_OTHER_CODE)
        if self._pair(target, host):
            self._pending.append((target, host))

    def _values(self, target: ir.Expression, host: ir.Expression) -> None:
        """Raises `_Difference` unless the two have the same value, in whichever types."""
        target, host = _plain(target), _plain(host)
        match target, host:
            case ir.Constant(_, x), ir.Constant(_, y):
                if x != y and repr(x) != repr(y):
                    raise _Difference(f"a constant is {x!r} on the target, and {y!r} on the host")
            case ir.Unknown(), ir.Unknown():
                if target.likely is not None and not (target.is_portable and host.is_portable):
                    raise _Difference("it rests on an order or a value that the compiler chooses")
                self._types(target.type, host.type)
            case ir.Temporary(), ir.Temporary():
                self._pair(target, host)
            case ir.AddressOf(_, a), ir.AddressOf(_, b):
                self._owners(a, b)
            case ir.Load(), ir.Load():
                self._types(target.type, host.type)
                self._values(target.address, host.address)
            case ir.Convert(), ir.Convert():
                self._types(target.type, host.type)
                self._casts(target, host)
                self._values(target.operand, host.operand)
            case (ir.Convert(), _) | (_, ir.Convert()):
                self._types(target.type, host.type)
                self._types(_uncast(target).type, _uncast(host).type)
                raise _Difference(_OTHER_CODE)
            case ir.Negate(), ir.Negate():
                self._types(target.type, host.type)
                self._values(target.operand, host.operand)
            case ir.Arithmetic(), ir.Arithmetic() if target.operator == host.operator:
                self._types(target.type, host.type)
                if self._fuses and isinstance(target.type, FloatType) and target.operator == "*":
                    raise _Difference("the target may fuse a float's product with a sum")
                self._operands(target, host)
            case ir.Compare(), ir.Compare() if target.relation == host.relation:
                self._values(_address(target.left), _address(host.left))
                self._values(_address(target.right), _address(host.right))
            case ir.Difference(), ir.Difference():
                self._operands(target, host)
            case ir.Offset(), ir.Offset():
                self._offsets(target, host)
            case _:
                raise _Difference(_OTHER_CODE)

    def _operands(self, target: Any, host: Any) -> None:
        self._values(target.left, host.left)
        self._values(target.right, host.right)

    def _offsets(self, target: ir.Offset, host: ir.Offset) -> None:
        self._values(target.pointer, host.pointer)
        theirs, ours = _pointee(target.pointer), _pointee(host.pointer)
        if not isinstance(theirs, RecordType) or _pointee(target) == theirs:
            if (target.scale < 0) != (host.scale < 0):
                raise _Difference(_OTHER_CODE)
            self._values(target.index, host.index)
        elif ours:
            self._types(theirs, ours)
            if _members_at(theirs, target.index).isdisjoint(_members_at(ours, host.index)):
                raise _Difference(_OTHER_CODE)

    def _casts(self, target: ir.Convert, host: ir.Convert) -> None:
        theirs, ours = _pointee(target.operand), _pointee(host.operand)
        if isinstance(_uncast(target.operand), ir.Constant):  # Such as `NULL`.
            return
        if theirs and _pointee(target):
            if not _is_decay(theirs, _pointee(target)):
                self._same_bytes(theirs, ours)
                self._same_bytes(_pointee(target), _pointee(host))
        elif theirs or _pointee(target):
            is_test = isinstance(target.type, IntegerType) and target.type.is_boolean
            if not is_test:
                raise _Difference("it converts between a pointer and a number")

    def _same_bytes(self, target: CType | None, host: CType | None) -> None:
        """Raises `_Difference` if an object shows other bytes when it is read as another type."""
        if not target or not host or isinstance(target, FunctionType):
            return
        if [*_scalars(target)] != [*_scalars(host)]:
            raise _Difference(f"it reads the bytes of {_name(target)}, whose layout differs")
        if not self._same_order and any(size > 1 or bits for _, size, bits in _scalars(target)):
            raise _Difference(f"it reads the bytes of {_name(target)}, whose order differs")

    def _types(self, target: CType, host: CType) -> None:
        """Raises `_Difference` unless the two have the same values."""
        match target, host:
            case (IntegerType() | FloatType()) as a, (IntegerType() | FloatType()) as b:
                if a.machine != b.machine:
                    sizes = f"{_described(a)} on the target, and {_described(b)} on the host"
                    raise _Difference(f"{_name(a)} is {sizes}")
            case PointerType(), PointerType():
                self._types(target.target, host.target)
            case ArrayType(), ArrayType() if target.length == host.length:
                self._types(target.element, host.element)
            case RecordType(), RecordType():
                self._records(target, host)
            case FunctionType(), FunctionType():
                for pair in _pairs(
                    (target.result, *target.parameters), (host.result, *host.parameters)
                ):
                    self._types(*pair)
            case VoidType(), VoidType():
                pass
            case _:
                raise _Difference(f"{_name(target)} is another type on the host")

    def _records(self, target: RecordType, host: RecordType) -> None:
        if (target.layout, host.layout) in self._layouts or target.name == "FILE":
            return
        self._layouts.add((target.layout, host.layout))
        if target.layout.is_union:
            self._same_bytes(target, host)
        for theirs, ours in _pairs(target.layout.members, host.layout.members):
            if theirs.name != ours.name or (theirs.bits or (0, 0))[1] != (ours.bits or (0, 0))[1]:
                raise _Difference(f"{_name(target)} has other members on the host")
            self._types(theirs.type, ours.type)


def _matters(instruction: ir.Instruction) -> bool:
    return not (isinstance(instruction, ir.Unmodelled) and instruction.is_inert)


def _pairs(target: Iterable[Any], host: Iterable[Any]) -> Iterator[tuple[Any, Any]]:
    for theirs, ours in zip_longest(target, host):
        if theirs is None or ours is None:
            raise _Difference(_OTHER_CODE)
        yield theirs, ours


def _plain(value: ir.Expression) -> ir.Expression:
    """An expression without the conversions around it that keep every value."""
    while isinstance(value, ir.Convert):
        wide, narrow = value.type, value.operand.type
        if not (isinstance(wide, IntegerType) and isinstance(narrow, IntegerType)):
            break
        if wide.machine.low > narrow.machine.low or wide.machine.high < narrow.machine.high:
            break
        value = value.operand
    return value


def _uncast(value: ir.Expression) -> ir.Expression:
    return value.operand if isinstance(value, ir.Convert) else value


def _address(value: ir.Expression) -> ir.Expression:
    """A pointer without its casts, through which a comparison reads nothing."""
    while isinstance(value, ir.Convert) and _pointee(value) and _pointee(value.operand):
        value = value.operand
    return value


def _pointee(value: ir.Expression) -> CType | None:
    return value.type.target if isinstance(value.type, PointerType) else None


def _members_at(record: CType, offset: ir.Expression) -> set[str]:
    if not isinstance(record, RecordType) or not isinstance(offset, ir.Constant):
        return set()
    members = (*record.layout.members, *record.layout.named_members())
    return {member.name for member in members if member.offset == offset.value}


def _is_decay(source: CType, result: CType | None) -> bool:
    """Whether a pointer only gains a qualifier, or comes to point at its array's first element."""
    element = source.element if isinstance(source, ArrayType) else source
    return result is not None and any(
        type(each) is type(result) and [*_scalars(each)] == [*_scalars(result)]
        for each in (source, element)
    )


def _scalars(type: CType, offset: int = 0) -> Iterator[tuple[int, int, object]]:
    """The offset, size and bits of each scalar in an object. One element stands for an array."""
    if isinstance(type, RecordType):
        for member in type.layout.members:
            inner = _scalars(member.type, offset + member.offset)
            yield from ((at, size, bits or member.bits) for at, size, bits in inner)
        yield offset + type.size, 0, None
    elif isinstance(type, ArrayType):
        yield from _scalars(type.element, offset)
    else:
        yield offset, type.size, None


def _name(type: CType) -> str:
    return f"`{type.name}`" if type.name else "a type"


def _described(type: IntegerType | FloatType) -> str:
    if isinstance(type, FloatType):
        return f"a float of {8 * type.size} bits"
    return f"{'signed' if type.machine.signed else 'unsigned'} with {8 * type.size} bits"
