"""Has the user's compiler confirm the sizes, offsets and constants that clang has given."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from casewright.model.c_types import (
    ArrayType,
    BitField,
    CType,
    FunctionType,
    IntegerType,
    PointerType,
    RecordLayout,
    RecordType,
    VoidType,
)
from casewright.sources.c.program.instructions import DataModel, Variable
from casewright.sources.c.program.target import Compiler
from casewright.sources.c.program.types import TypeReader
from casewright.sources.c.syntax.function_text import FunctionText
from casewright.sources.c.syntax.libclang import CursorKind, Node

_MARK = "casewright{:06}"
"""It is as long as a struct's alignment can well be, so the struct follows it at once."""


class _Check(NamedTuple):
    claim: str
    insertions: tuple[tuple[int, str], ...]
    """Offsets in the unit, each with C that does not compile there if the claim is false."""
    object_code: bytes = b""
    """What the compiler's output must hold."""


class LayoutChecks:
    def __init__(self, types: TypeReader, text: FunctionText, data_model: DataModel) -> None:
        self._types, self._text, self._data_model = types, text, data_model
        self._checks: list[_Check] = []
        self._seen: set[RecordLayout | str | int] = set()

    def constant(self, node: Node, value: int) -> None:
        """Note the value to which clang has folded an expression."""
        text = self._text.text[node.start : node.end]
        if node.kind == CursorKind.NAME:
            key: str | int = node.referenced.start
        else:
            key = text if node.kind == CursorKind.CHARACTER else node.start
        if node.kind != CursorKind.INTEGER and key not in self._seen:
            self._seen.add(key)
            holds = f"(unsigned long long)({text}) == {value % 2**64}ull"
            before = f"(sizeof(char[{holds} ? 1 : -1]) ? ({text}) : ("
            claim = f"`{' '.join(self._text.of(node).split())}` is {value}"
            self._checks.append(_Check(claim, ((node.start, before), (node.end, "))"))))

    def declared(self, variable: Variable, at: int | None = None) -> None:
        """Note a variable that can be named at an offset, or else at the end of the unit."""
        if variable.name:
            self._add(variable.name, variable.name, variable.type, at or len(self._text.text))

    def named_type(self, type: CType, at: int | None = None) -> None:
        if type.name:
            self._add(f"(*({type.name} *)0)", type.name, type, at or len(self._text.text))

    def _add(self, lvalue: str, name: str, type: CType, at: int) -> None:
        if isinstance(type, VoidType | FunctionType):
            return
        if type.size:
            self._require(f"sizeof {lvalue} == {type.size}", f"`{name}` has {type.size} bytes", at)
        match type:
            case IntegerType(enumerators=[_, *_], machine=machine):
                claim = f"`{name}` is {'signed' if machine.signed else 'unsigned'}"
                self._require(f"((__typeof__({lvalue}))-1 < 0) == {machine.signed:d}", claim, at)
            case ArrayType(element=element):
                self._add(f"{lvalue}[0]", f"{name}[0]", element, at)
            case PointerType(target=RecordType(name="") as target):
                self._add(f"(*{lvalue})", f"*{name}", target, at)
            case RecordType(layout=layout) if layout not in self._seen:
                self._seen.add(layout)
                if layout not in self._types.built_in_layouts:
                    self._add_members(lvalue, name, type, at)

    def _add_members(self, lvalue: str, name: str, record: RecordType, at: int) -> None:
        for member, type, offset, bits in record.layout.named_members():
            claim = f"`{member}` is at byte {offset} of `{name}`"
            if bits:
                mark = _MARK.format(len(self._checks))
                sample = (
                    f"static const struct {{ char mark[16]; __typeof__({lvalue}) value; }} {mark}"
                    f' __attribute__((used)) = {{"{mark}", {{.{member} = -1}}}};'
                )
                expected = mark.encode() + bytes(offset) + self._bytes_of(bits)
                self._checks.append(_Check(f"{claim}, bit {bits.start}", ((at, sample),), expected))
            else:
                address = f"(char *)&((__typeof__({lvalue}) *)0)->{member}"
                self._require(f"(unsigned long){address} == {offset}", claim, at)
                self._add(f"{lvalue}.{member}", f"{name}.{member}", type, at)

    def _bytes_of(self, bits: BitField) -> bytes:
        """The bytes of a bit-field that has all its bits set."""
        size, ones = (bits.start + bits.width + 7) // 8, (1 << bits.width) - 1
        if self._data_model.is_big_endian:
            return (ones << 8 * size - bits.start - bits.width).to_bytes(size, "big")
        return (ones << bits.start).to_bytes(size, "little")

    def _require(self, holds: str, claim: str, at: int) -> None:
        # Compilers fold more in an enumerator than in the length of an array.
        declaration = f"enum {{ {_MARK.format(len(self._checks))} = 1 / ({holds}) }};"
        self._checks.append(_Check(claim, ((at, declaration),)))

    def doubt(self, compiler: Compiler) -> str:
        """The first claim that the compiler does not confirm, as a reason, or nothing."""
        for type in self._types.tagged_at_file_scope():
            self.named_type(type)

        def fails(count: int) -> bool:
            return not self._hold(self._checks[:count], compiler)

        if not self._checks or not fails(len(self._checks)):
            return ""
        if count := bisect_left(range(len(self._checks)), True, key=fails):
            return f"the compiler does not confirm that {self._checks[count - 1].claim}"
        return "the compiler cannot confirm the sizes of the types"

    def _hold(self, checks: Sequence[_Check], compiler: Compiler) -> bool:
        expected = [*filter(None, map(attrgetter("object_code"), checks))]
        output = compiler.compiled("".join(self._pieces(checks)), wants_code=bool(expected))
        return output is not None and all(each in output for each in expected)

    def _pieces(self, checks: Sequence[_Check]) -> Iterator[str]:
        text, reached = self._text.text, 0
        insertions = (insertion for check in checks for insertion in check.insertions)
        for at, inserted in sorted(insertions, key=lambda insertion: insertion[0]):
            yield from (text[reached:at], "\n", inserted, "\n")
            reached = at
        yield text[reached:]
