"""Reads what the server says of a run."""

import struct
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from casewright.sources.c.synthesis.runs import Comparison

T = TypeVar("T")
_WORD = struct.Struct("=Q").unpack_from
_COMPARISON, _COMPARED = struct.Struct("=IIQQ"), struct.Struct("BB32s32s")
_FLOAT = 0x100


class FieldReader:
    """Reads the fields of a message in turn."""

    def __init__(self, message: bytes) -> None:
        self._message, self._at = message, 0

    @property
    def has_more(self) -> bool:
        return self._at < len(self._message)

    def word(self) -> int:
        self._at += 8
        number: int = _WORD(self._message, self._at - 8)[0]
        return number

    def blob(self) -> bytes:
        start = self._at + 8
        end = start + _WORD(self._message, self._at)[0]
        self._at = end + 7 & -8
        return self._message[start:end]


class Response(NamedTuple):
    """The fields that `respond` writes. `numbers` reads those that hold several."""

    kind: bytes = b""
    """That of the fault. It is empty if there was none."""
    message: bytes = b""
    """Without a fault: the function that never returns, if a call of one has ended the run."""
    file: bytes = b""
    line: int = 0
    address: int = 0
    call: int = 0
    steps: int = 0
    has_read_environment: int = 0
    frames: bytes = b""
    """Where in the unit's code the fault came, from the innermost call outwards."""
    flags: bytes = b""
    flag_values: bytes = b""
    hits: bytes = b""
    state: bytes = b""
    comparisons: bytes = b""
    compared_bytes: bytes = b""
    operand_digest: int = 0
    """Of the operands of every comparison, if the run was observed."""
    stub_counts: bytes = b""
    snapshots: bytes = b""


_IS_WORD = [isinstance(default, int) for default in Response()]


def read_response(message: bytes) -> Response:
    fields = FieldReader(message)
    return Response._make([fields.word() if is_word else fields.blob() for is_word in _IS_WORD])


def numbers(field: bytes) -> Sequence[int]:
    return memoryview(field).cast("I")


class _Records(Sequence[T]):
    """Packed records, which are decoded only when they are read."""

    def __init__(self, packed: bytes, form: struct.Struct, decode: Callable[..., T]) -> None:
        self._packed, self._form, self._decode = packed, form, decode

    def __len__(self) -> int:
        return len(self._packed) // self._form.size

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [*self][index]
        offset = range(0, len(self._packed), self._form.size)[index]
        return self._decode(*self._form.unpack_from(self._packed, offset))

    def __iter__(self) -> Iterator[T]:
        return (self._decode(*fields) for fields in self._form.iter_unpack(self._packed))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Records) and self._packed == other._packed

    def __hash__(self) -> int:
        return hash(self._packed)


def stub_counts_in(response: Response) -> Iterator[tuple[int, int]]:
    """The number of each of the glue's stubs that was called, and how often it was."""
    return struct.iter_unpack("=II", response.stub_counts)


def comparisons_in(response: Response) -> Sequence[Comparison]:
    return _Records(response.comparisons, _COMPARISON, _comparison)


def compared_bytes_in(response: Response) -> Sequence[tuple[bytes, bytes]]:
    return _Records(response.compared_bytes, _COMPARED, _pair)


def _comparison(site: int, size: int, left: int, right: int) -> Comparison:
    return Comparison(site, size & ~_FLOAT, left, right, bool(size & _FLOAT))


def _pair(left_size: int, right_size: int, left: bytes, right: bytes) -> tuple[bytes, bytes]:
    return left[:left_size], right[:right_size]
