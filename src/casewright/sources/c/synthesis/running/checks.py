"""Chooses what a test asserts, from several runs that should all show the same."""

import re
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from casewright.model.c_scripts import (
    RESULT,
    Address,
    AnyAddress,
    CCall,
    Check,
    Expected,
    Reply,
    Text,
    argument_name,
)
from casewright.model.c_types import (
    ArrayType,
    CType,
    FloatType,
    FunctionType,
    IntegerType,
    Member,
    PointerType,
    RecordType,
    VoidType,
)
from casewright.sources.c.synthesis.running.encoding import BYTE
from casewright.sources.c.synthesis.running.snapshots import (
    UNREADABLE,
    Place,
    RegionKind,
    Snapshot,
    Unreadable,
    are_same,
)
from casewright.sources.c.synthesis.running.writes import Writes


class Allowance(NamedTuple):
    """How many checks a call may have of each kind."""

    of_result: int
    of_changes: int
    of_the_unchanged: int


FOR_LAST_CALL, FOR_EARLIER_CALL = Allowance(16, 16, 6), Allowance(3, 4, 0)
_OF_AN_ARGUMENT = 8
_DEEPEST_POINTER = 3
_SHORT_ARRAY, _LONGEST_ARRAY, _FEW_ELEMENTS = 16, 64, 3
_RESERVED = re.compile("_[_A-Z]")
_LENGTH = re.compile(r"(?i)len|size|count|cnt|bytes|num|^n$")


class Reading(NamedTuple):
    """A place with the value that every run has found there."""

    place: Place
    expected: Expected

    @property
    def check(self) -> Check:
        return Check(self.place.expression, self.place.type, self.expected)

    def holds_in(self, snapshot: Snapshot) -> bool:
        if self.expected is AnyAddress.NOT_NULL:
            return snapshot.address_in(self.place) != 0
        return are_same(snapshot.read(self.place), self.expected)


class Moment:
    """The snapshots that several runs have taken at one point."""

    def __init__(self, snapshots: Sequence[Snapshot]) -> None:
        self._first, *self._others = snapshots
        self._followed: set[int] = set()

    def after_call(
        self,
        call: CCall,
        before: Snapshot,
        roots: Mapping[str, CType],
        writes: Writes,
        allowance: Allowance,
    ) -> list[Reading]:
        """The result, what has changed among `roots`, and some of what might have changed."""
        places = [Place(name, type, name) for name, type in roots.items()]
        given = {
            argument.value.name
            for argument in call.arguments
            if isinstance(argument.value, Address) and writes.through_pointers
            if isinstance(argument.type, PointerType) and not argument.type.target.const
        }
        changes = (each for place in places for each in self._changes(place, before))
        unchanged = (
            each
            for place in places
            for each in self._unchanged(place, before, writes, given | writes.variables)
        )
        return [
            *islice(self._whole(Place(RESULT, call.type.result, 0)), allowance.of_result),
            *islice(changes, allowance.of_changes),
            *islice(unchanged, allowance.of_the_unchanged),
        ]

    def of_arguments(self, type: FunctionType, names: Sequence[str], reply: Reply) -> list[Reading]:
        """What a stub is given. What it is there to fill in is left out."""
        places = [Place(argument_name(n), each, n) for n, each in enumerate(type.parameters)]
        written, found = dict(reply.writes), list[Reading]()
        for position, place in enumerate(places):
            if not isinstance(pointer := place.type, PointerType):
                found += islice(self._whole(place), _OF_AN_ARGUMENT)
                continue
            itself = self._agreed(place)
            is_named = bool(itself) and itself[0].expected is not AnyAddress.NOT_NULL
            found += itself * is_named
            if position in written or not self._first.address_in(place):
                continue
            following = zip(places[position + 1 :], [*names, ""][position + 1 :], strict=False)
            if buffer := self._buffer(place, *next(following, (None, ""))):
                found += buffer
            elif pointer.target.const and not is_named:
                inside = (e for e in self._whole(place) if e.expected is not AnyAddress.NOT_NULL)
                found += islice(inside, _OF_AN_ARGUMENT)
        return found

    def _buffer(self, pointer: Place, length: Place | None, name: str) -> list[Reading]:
        """The elements of a buffer, if the next argument seems to be their number."""
        assert isinstance(pointer.type, PointerType)
        element = BYTE if isinstance(pointer.type.target, VoidType) else pointer.type.target
        if not (length and isinstance(length.type, IntegerType) and _is_number(element)):
            return []
        count = self._first.read(length)
        is_length = _LENGTH.search(name or "n") or length.type.name == "size_t"
        if not (is_length and isinstance(count, int) and count > 0):
            return []
        return self._agreed(pointer.first(min(count, _LONGEST_ARRAY), element))

    def _agreed(self, place: Place) -> list[Reading]:
        """The one reading at a place, or none if the runs differ."""
        value = self._first.read(place)
        if isinstance(value, Unreadable):
            return []
        if all(are_same(value, other.read(place)) for other in self._others):
            return [Reading(place, value)]
        return self._agreed(place._replace(as_string=False)) if _is_string_pointer(place) else []

    def _whole(self, start: Place) -> Iterator[Reading]:
        """All of a value, and then what its pointers lead to, the nearest first."""
        pending = deque([start])
        while pending:
            for place in _leaves(pending.popleft()):
                if isinstance(place.type, ArrayType):
                    yield from self._array(place)
                    continue
                for found in self._agreed(place._replace(as_string=_points_to_characters(place))):
                    yield found
                    if found.expected is AnyAddress.NOT_NULL:
                        pending += self._targets(place)

    def _targets(self, pointer: Place) -> list[Place]:
        """What a pointer leads to, unless that has been checked or is too far away."""
        assert isinstance(pointer.type, PointerType)
        address, target = self._first.address_in(pointer), pointer.type.target
        region = self._first.region_at(address)
        is_far = len(pointer.offsets) > _DEEPEST_POINTER
        if not region or not target.size or is_far or address in self._followed:
            return []
        self._followed.add(address)
        count = (region.start + region.size - address) // target.size
        if region.kind == RegionKind.ALLOCATION and count > 1 and _is_number(target):
            return [pointer.first(count, target)]
        return [pointer.target()]

    def _array(self, place: Place, length: int = _LONGEST_ARRAY) -> list[Reading]:
        """The string in an array of numbers, or else as many of its first elements as agree."""
        assert isinstance(place.type, ArrayType)
        element, length = place.type.element, min(length, place.type.length or 0)
        if _is_character(element):
            for found in self._agreed(place._replace(as_string=True)):
                if isinstance(text := found.expected, Text) and _is_printable(text):
                    return [found]
        count = next((n for n in range(length) if not self._agreed(place.element(n))), length)
        return self._agreed(place.first(count, element)) if count else []

    def _changes(self, root: Place, before: Snapshot) -> Iterator[Reading]:
        size = root.type.size
        if self._first.memory_at(root)[:size] == before.memory_at(root)[:size]:
            return
        if isinstance(root.type, ArrayType) and _is_number(root.type.element):
            yield from self._changed_elements(root, before)
        elif parts := _parts(root):
            yield from (each for part in parts for each in self._changes(part, before))
        elif isinstance(root.type, PointerType) or not self._is_as(before, root):
            yield from self._whole(root)

    def _changed_elements(self, array: Place, before: Snapshot) -> list[Reading]:
        assert isinstance(array.type, ArrayType)
        step, length = array.type.element.size, array.type.length or 0
        now, then = self._first.memory_at(array), before.memory_at(array)
        starts = range(0, min(array.type.size, len(now)), step)
        changed = [at // step for at in starts if now[at : at + step] != then[at : at + step]]
        if not changed:
            return []
        # The element after the last that has changed shows a write that goes too far.
        whole = self._array(array, length if length <= _SHORT_ARRAY else changed[-1] + 2)
        if whole and isinstance(text := whole[0].expected, Text):
            changed = [index for index in changed if index > len(text.content)]
        elif length > _SHORT_ARRAY and len(changed) <= _FEW_ELEMENTS:
            whole = []
        elif whole and isinstance(elements := whole[0].expected, tuple):
            changed = [index for index in changed if index >= len(elements)]
        rest = (each for index in changed for each in self._agreed(array.element(index)))
        return [*whole, *islice(rest, _FEW_ELEMENTS)]

    def _unchanged(
        self, root: Place, before: Snapshot, writes: Writes, written: frozenset[str] | set[str]
    ) -> Iterator[Reading]:
        """What the function can write of an object or a variable, and has left as it was."""
        if root.root not in written:
            return
        for place in islice(_leaves(root), _LONGEST_ARRAY):
            members = re.findall(r"\.(\w+)", place.expression)
            is_far = any(
                int(at) >= _FEW_ELEMENTS for at in re.findall(r"\[(\d+)", place.expression)
            )
            if is_far or (members and writes.members.isdisjoint(members)):
                continue
            if self._is_as(before, place):
                is_array = isinstance(place.type, ArrayType)
                found = self._array(place, _SHORT_ARRAY) if is_array else self._agreed(place)
                yield from (each for each in found if each.expected is not AnyAddress.NOT_NULL)

    def _is_as(self, before: Snapshot, place: Place) -> bool:
        value = self._first.read(place)
        return value is not UNREADABLE and are_same(value, before.read(place))


def _parts(place: Place) -> list[Place]:
    """The members or the elements of an aggregate. Of a union it is only the largest member."""
    if isinstance(type := place.type, ArrayType):
        return [place.element(index) for index in range(min(type.length or 0, 4 * _LONGEST_ARRAY))]
    if not isinstance(type, RecordType):
        return []
    members = [*filter(_is_checkable, type.layout.members)]
    if type.layout.is_union and members:
        members = [max(members, key=_fitness_to_show_union)]
    return [place.member(each) for each in members]


def _is_checkable(member: Member) -> bool:
    """Whether it is neither padding nor, by its reserved name, the C library's own business."""
    return not _RESERVED.match(member.name) if member.name else not member.bits


def _fitness_to_show_union(member: Member) -> tuple[int, bool]:
    return member.type.size, isinstance(member.type, IntegerType) and not member.bits


def _leaves(place: Place) -> Iterator[Place]:
    """The scalars and the arrays of numbers in a place."""
    type = place.type
    if isinstance(type, ArrayType) and _is_number(type.element):
        yield from [place] * bool(type.size)
    elif isinstance(type, ArrayType | RecordType):
        yield from (leaf for part in _parts(place) for leaf in _leaves(part))
    elif not isinstance(type, VoidType):
        yield place


def _is_number(type: CType) -> bool:
    return isinstance(type, IntegerType | FloatType)


def _is_character(type: CType) -> bool:
    return isinstance(type, IntegerType) and type.is_plain_char and not type.volatile


def _points_to_characters(place: Place) -> bool:
    return isinstance(place.type, PointerType) and _is_character(place.type.target)


def _is_string_pointer(place: Place) -> bool:
    return place.as_string and isinstance(place.type, PointerType)


def _is_printable(text: Text) -> bool:
    return bool(re.fullmatch(rb"[ -~\t\r\n]+", text.content))
