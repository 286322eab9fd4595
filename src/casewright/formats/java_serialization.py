"""Java's object serialization stream, read as inert data: no class is loaded and nothing is run."""

from __future__ import annotations

import struct
from collections.abc import Generator
from dataclasses import dataclass, field
from typing import Any

from casewright.core import limits

_NULL, _REFERENCE, _CLASS_DESCRIPTION, _OBJECT, _STRING, _ARRAY, _CLASS = range(0x70, 0x77)
_BLOCK, _END_OF_BLOCK, _RESET, _LONG_BLOCK, _, _LONG_STRING, _, _ENUM = range(0x77, 0x7F)
_FIRST_HANDLE = 0x7E0000
_WRITES_MORE, _EXTERNAL = 1, 4
_PRIMITIVES = dict(zip("BCDFIJSZ", "bHdfiqh?", strict=True))
_INT = struct.Struct(">i").unpack_from
_END, _PENDING = object(), object()

_Parse = Generator["_Parse", Any, Any]
"""A parse that yields each nested parse for its result, so that deep graphs need no deep stack."""


class MalformedStream(Exception):
    """The stream is cut short, or breaks the protocol."""


class StreamTooDeep(Exception):
    """The stream's objects are nested deeper than the limit."""


@dataclass(eq=False, slots=True)
class _JavaClass:
    name: str
    has_more: bool = False
    primitives: struct.Struct = field(default_factory=lambda: struct.Struct(""))
    primitive_names: list[str] = field(default_factory=list)
    object_names: list[str] = field(default_factory=list)
    lineage: list[_JavaClass] = field(default_factory=list)
    """From its farthest ancestor to itself."""


@dataclass(eq=False, slots=True, repr=False)
class JavaObject:
    kind: str
    """The last part of the name of its class."""
    fields: dict[str, Any] = field(default_factory=dict)
    members: list[Any] = field(default_factory=list)
    """What it wrote besides, as a collection writes its elements."""


def read_stream(data: bytes, start: int) -> list[Any]:
    """The top-level contents from `start` on. Raises `MalformedStream` or `StreamTooDeep`."""
    stream, contents = _StreamReader(data, start), []
    try:
        while stream.offset < len(data):
            contents.append(stream.read_content())
    except (IndexError, AttributeError, KeyError, ValueError, struct.error):
        raise MalformedStream(f"it is damaged near byte {stream.offset:,}") from None
    return contents


class _StreamReader:
    def __init__(self, data: bytes, start: int) -> None:
        self._data, self.offset = data, start
        self._handles: list[Any] = []

    def read_content(self) -> Any:
        if (value := self._leaf()) is not _PENDING:
            return value
        stack, value = [self._compound()], None
        while stack:
            try:
                stack.append(stack[-1].send(value))
                value = None
            except StopIteration as done:
                stack.pop()
                value = done.value
            if len(stack) > limits.OBJECT_NESTING:
                raise StreamTooDeep
        return value

    def _take(self, count: int) -> bytes:
        if not 0 <= count <= len(self._data) - self.offset:
            raise IndexError
        self.offset += count
        return self._data[self.offset - count : self.offset]

    def _number(self, size: int) -> int:
        return int.from_bytes(self._take(size))

    def _text(self, size: int = 2) -> str:
        raw = self._take(self._number(size))
        if raw.isascii():
            return raw.decode()
        halves = raw.replace(b"\xc0\x80", b"\0").decode(errors="surrogatepass")
        return halves.encode("utf-16", "surrogatepass").decode("utf-16", "replace")

    def _leaf(self) -> Any:
        """The next content, or `_PENDING` if it can hold others and needs `_compound`."""
        tag = self._data[self.offset]
        self.offset += 1
        if tag == _REFERENCE:
            self.offset += 4
            return self._handles[_INT(self._data, self.offset - 4)[0] - _FIRST_HANDLE]
        if tag == _NULL:
            return None
        if tag == _END_OF_BLOCK:
            return _END
        if tag in (_STRING, _LONG_STRING):
            self._handles.append(text := self._text(2 if tag == _STRING else 8))
            return text
        if tag in (_BLOCK, _LONG_BLOCK):
            return self._take(self._number(1 if tag == _BLOCK else 4))
        if tag == _RESET:
            return self._handles.clear()
        return _PENDING

    def _compound(self) -> _Parse:
        tag, leaf, nested = self._data[self.offset - 1], self._leaf, self._compound
        if tag == _CLASS_DESCRIPTION:
            return (yield self._class_description())
        if tag not in (_OBJECT, _ARRAY, _ENUM, _CLASS):
            raise ValueError
        java_class = item if (item := leaf()) is not _PENDING else (yield nested())
        self._handles.append(instance := JavaObject(name := java_class.name))
        fields, members = instance.fields, instance.members
        if tag == _ENUM:
            fields["name"] = leaf()
        elif tag == _ARRAY:
            count = self._number(4)
            if code := _PRIMITIVES.get(name[1:]) if name[0] == "[" else None:
                self._take(count * struct.calcsize(code))
            for _ in range(0 if code else count):
                members.append(item if (item := leaf()) is not _PENDING else (yield nested()))
        for level in java_class.lineage if tag == _OBJECT else ():
            if level.primitive_names:
                values = level.primitives.unpack_from(self._data, self.offset)
                fields.update(zip(level.primitive_names, values, strict=True))
                self.offset += level.primitives.size
            for name in level.object_names:
                fields[name] = item if (item := leaf()) is not _PENDING else (yield nested())
            while level.has_more and (item := leaf()) is not _END:
                if type(item) is not bytes:
                    members.append(item if item is not _PENDING else (yield nested()))
        return instance

    def _class_description(self) -> _Parse:
        self._handles.append(java_class := _JavaClass(self._text().rpartition(".")[2]))
        self._take(8)
        java_class.has_more, codes = bool(self._number(1) & (_WRITES_MORE | _EXTERNAL)), ">"
        for _ in range(self._number(2)):
            code, name = chr(self._number(1)), self._text()
            if code in _PRIMITIVES:
                java_class.primitive_names.append(name)
                codes += _PRIMITIVES[code]
            else:
                java_class.object_names.append(name)
                self._leaf()
        java_class.primitives = struct.Struct(codes)
        while (item := self._leaf()) is not _END:
            if item is _PENDING:
                yield self._compound()
        parent = item if (item := self._leaf()) is not _PENDING else (yield self._compound())
        java_class.lineage = [*(parent.lineage if parent else ()), java_class]
        if len(java_class.lineage) > limits.DIAGRAM_NESTING:
            raise ValueError
        return java_class
