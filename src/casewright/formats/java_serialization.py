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

_Reading = Generator["_Reading", Any, Any]
"""Yields a reading that it needs the result of, so that deep graphs need no deep stack."""


class Malformed(Exception):
    pass


class TooDeep(Exception):
    pass


@dataclass(eq=False, slots=True)
class _Class:
    name: str
    has_more: bool = False
    primitives: struct.Struct = field(default_factory=lambda: struct.Struct(""))
    primitive_names: list[str] = field(default_factory=list)
    object_names: list[str] = field(default_factory=list)
    lineage: list[_Class] = field(default_factory=list)
    """From its farthest ancestor to itself."""


@dataclass(eq=False, slots=True, repr=False)
class Object:
    kind: str
    """The last part of the name of its class."""
    fields: dict[str, Any] = field(default_factory=dict)
    members: list[Any] = field(default_factory=list)
    """What it wrote besides, as a collection writes its elements."""


def read_stream(data: bytes, start: int) -> list[Any]:
    """The top-level contents from `start` on. Raises `Malformed` or `TooDeep`."""
    stream, contents = _Stream(data, start), []
    try:
        while stream.at < len(data):
            contents.append(stream.whole())
    except (IndexError, AttributeError, KeyError, ValueError, struct.error):
        raise Malformed(f"it is damaged near byte {stream.at:,}") from None
    return contents


class _Stream:
    def __init__(self, data: bytes, start: int) -> None:
        self._data, self.at = data, start
        self._handles: list[Any] = []

    def whole(self) -> Any:
        if (value := self._simple()) is not _PENDING:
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
                raise TooDeep
        return value

    def _take(self, count: int) -> bytes:
        if not 0 <= count <= len(self._data) - self.at:
            raise IndexError
        self.at += count
        return self._data[self.at - count : self.at]

    def _number(self, size: int) -> int:
        return int.from_bytes(self._take(size))

    def _text(self, size: int = 2) -> str:
        raw = self._take(self._number(size))
        if raw.isascii():
            return raw.decode()
        halves = raw.replace(b"\xc0\x80", b"\0").decode(errors="surrogatepass")
        return halves.encode("utf-16", "surrogatepass").decode("utf-16", "replace")

    def _simple(self) -> Any:
        """The next content, unless it can hold others."""
        tag = self._data[self.at]
        self.at += 1
        if tag == _REFERENCE:
            self.at += 4
            return self._handles[_INT(self._data, self.at - 4)[0] - _FIRST_HANDLE]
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

    def _compound(self) -> _Reading:
        tag, simple = self._data[self.at - 1], self._simple
        if tag == _CLASS_DESCRIPTION:
            return (yield self._description())
        if tag not in (_OBJECT, _ARRAY, _ENUM, _CLASS):
            raise ValueError
        own = each if (each := simple()) is not _PENDING else (yield self._compound())
        self._handles.append(made := Object(own.name))
        if tag == _ENUM:
            made.fields["name"] = simple()
        elif tag == _ARRAY:
            count = self._number(4)
            if code := _PRIMITIVES.get(own.name[1:]) if own.name[0] == "[" else None:
                self._take(count * struct.calcsize(code))
            for _ in range(0 if code else count):
                made.members.append(
                    each if (each := simple()) is not _PENDING else (yield self._compound())
                )
        for level in own.lineage if tag == _OBJECT else ():
            if level.primitive_names:
                made.fields.update(
                    zip(
                        level.primitive_names,
                        level.primitives.unpack_from(self._data, self.at),
                        strict=True,
                    )
                )
                self.at += level.primitives.size
            for name in level.object_names:
                made.fields[name] = (
                    each if (each := simple()) is not _PENDING else (yield self._compound())
                )
            while level.has_more and (each := simple()) is not _END:
                if type(each) is not bytes:
                    made.members.append(each if each is not _PENDING else (yield self._compound()))
        return made

    def _description(self) -> _Reading:
        self._handles.append(made := _Class(self._text().rpartition(".")[2]))
        self._take(8)
        made.has_more, codes = bool(self._number(1) & (_WRITES_MORE | _EXTERNAL)), ">"
        for _ in range(self._number(2)):
            code, name = chr(self._number(1)), self._text()
            if code in _PRIMITIVES:
                made.primitive_names.append(name)
                codes += _PRIMITIVES[code]
            else:
                made.object_names.append(name)
                self._simple()
        made.primitives = struct.Struct(codes)
        while (each := self._simple()) is not _END:
            if each is _PENDING:
                yield self._compound()
        parent = each if (each := self._simple()) is not _PENDING else (yield self._compound())
        made.lineage = [*(parent.lineage if parent else ()), made]
        if len(made.lineage) > limits.DIAGRAM_NESTING:
            raise ValueError
        return made
