"""Makes a script as plain as it can be while something still holds of it."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from typing import Any

from casewright.model.c_scripts import CScript
from casewright.model.c_types import PointerType
from casewright.sources.c.synthesis.harness.drafts import (
    Array,
    Block,
    Call,
    Cell,
    Numbers,
    Part,
    Pointer,
    StubDraft,
    cells_of,
    copy_of,
    parts_of,
)
from casewright.sources.c.synthesis.harness.extents import (
    Extent,
    buffer_at,
    extent_of,
    is_overstated,
    is_resizable,
    is_text,
    length_of,
    pointers_to,
    set_length,
)
from casewright.sources.c.synthesis.harness.harness import Harness
from casewright.sources.c.synthesis.harness.value_flow import Use
from casewright.sources.c.synthesis.search.plain_numbers import is_character, plainer_than


class _Spent(Exception):
    """No try is left."""


def shrunk(
    script: CScript, holds: Callable[[CScript], bool], harness: Harness, tries: int
) -> CScript:
    """The plainest script that `holds` accepted, of at most so many that it was shown."""
    shrinker = _Shrinker(script, holds, harness, tries)
    with suppress(_Spent):
        shrinker.trim()
        shrinker.zero_numbers()
        shrinker.shorten_arrays()
        shrinker.polish()
    objects = [
        replace(o, storage="automatic") if o.storage == "heap" else o for o in shrinker.best.objects
    ]
    off_heap = replace(shrinker.best, objects=tuple(objects))
    return off_heap if off_heap != shrinker.best and holds(off_heap) else shrinker.best


def trimmed(
    script: CScript, holds: Callable[[CScript], bool], harness: Harness, tries: int
) -> CScript:
    """The same, but only with parts taken out. What is left is as it was, and so as varied."""
    shrinker = _Shrinker(script, holds, harness, tries)
    with suppress(_Spent):
        shrinker.trim()
        shrinker.shorten_arrays()
    return shrinker.best


class _Shrinker:
    """Each step edits the draft, and then asks `_keep`, which undoes an edit that is no good."""

    def __init__(
        self, script: CScript, holds: Callable[[CScript], bool], harness: Harness, tries: int
    ) -> None:
        self.best, self._holds, self._harness, self._tries = script, holds, harness, tries
        self._draft = harness.draft(script)
        self._save()

    def trim(self) -> None:
        self._drop_calls()
        self._for_each(StubDraft, self._drop_replies)
        self._for_each(Pointer, self._make_null)

    def zero_numbers(self) -> None:
        """Text is left to be shortened, since a zero would end it."""
        cells = cells_of(self._parts)
        self._zero([cell for cell in cells if cell.value and not is_character(cell)])

    def shorten_arrays(self) -> None:
        self._for_each(Numbers | Array, self._shorten)

    def polish(self) -> None:
        self._drop_assignments()
        self._for_each(StubDraft, self._simplify_stub)
        self._for_each(Pointer, self._simplify_target)
        self._separate_aliases()
        self._simplify_numbers()
        self._drop_calls()
        self._drop_assignments()
        self._for_each(StubDraft, self._simplify_stub)

    def _save(self) -> None:
        self._parts = parts_of(self._draft)
        self._live = set(self._parts)
        self._overstated = self._count_overstated(self._parts)
        stubs = (each for each in self._parts if isinstance(each, StubDraft))
        replies = (reply for stub in stubs for reply in (stub.otherwise, *stub.replies))
        self._saved = [
            (owner, name, _detached(getattr(owner, name)))
            for owner in (self._draft, *self._draft.calls, *self._parts, *replies)
            for name in _CHANGING.intersection(owner.__slots__)
        ]

    @staticmethod
    def _count_overstated(parts: list[Part]) -> int:
        return sum(is_overstated(each) for each in parts if isinstance(each, Pointer))

    def _keep(self) -> bool:
        script = self._harness.script(self._draft)
        is_fair = self._count_overstated(parts_of(self._draft)) <= self._overstated
        if is_fair and script != self.best:
            if not self._tries:
                raise _Spent
            self._tries -= 1
            if self._holds(script):
                self.best = script
                self._save()
                return True
        for owner, name, value in self._saved:
            setattr(owner, name, _detached(value))
        return False

    def _for_each(self, kind: Any, step: Callable[[Any], None]) -> None:
        for part in self._parts:
            if isinstance(part, kind) and part in self._live:
                step(part)

    def _drop_calls(self) -> None:
        draft = self._draft
        if len(draft.calls) > 2:
            del draft.calls[:-1]
            self._keep()
        for call in draft.calls[::-1]:
            users = [each for each in self._pointers() if each.target is call]
            if len(draft.calls) > 1 and all(Use.TESTED in each.usage.uses for each in users):
                draft.calls.remove(call)
                for pointer in users:
                    pointer.target = None
                self._keep()
        for call, following in pairwise(draft.calls[::-1]):
            if call.procedure is following.procedure and not self._is_used(call):
                draft.calls.remove(call)
                following.repeats += call.repeats
                self._keep()
        for call in list(draft.calls):
            self._lower_repeats(call)

    def _is_used(self, call: Call) -> bool:
        return any(each.target is call for each in self._pointers())

    def _lower_repeats(self, call: Call) -> None:
        low = 0
        while call.repeats - low > 1:
            call.repeats = tried = (low + call.repeats) // 2 if low else 1
            low = low if self._keep() else tried

    def _drop_assignments(self) -> None:
        for call in list(self._draft.calls):
            if len(call.assignments) > 2:
                call.assignments = {}
                self._keep()
            for name in list(call.assignments):
                del call.assignments[name]
                self._keep()

    def _drop_replies(self, stub: StubDraft) -> None:
        for length in (0, len(stub.replies) // 2):
            del stub.replies[length:]
            self._keep()

    def _simplify_stub(self, stub: StubDraft) -> None:
        if stub.forwards_to and stub.kind == "library" and stub.name in self._draft.stubs:
            del self._draft.stubs[stub.name]
            if self._keep():
                return
        if stub.replies and not stub.forwards_to:
            stub.otherwise, stub.replies = stub.replies[0], []
            self._keep()
        for at in reversed(range(len(stub.replies))):
            if stub.forwards_to and at < len(stub.replies) - 1:
                stub.replies[at].forwards = True
            else:
                del stub.replies[at]
            self._keep()
        for reply in (*stub.replies, stub.otherwise):
            for position in list(reply.writes):
                del reply.writes[position]
                self._keep()

    def _pointers(self) -> list[Pointer]:
        return [each for each in self._parts if isinstance(each, Pointer)]

    def _is_argument(self, pointer: Pointer) -> bool:
        return any(pointer in call.arguments for call in self._draft.calls)

    def _make_null(self, pointer: Pointer) -> None:
        """Only a pointer that the code tests, as one that it trusts may be needed next."""
        if Use.TESTED in pointer.usage.uses and not self._is_argument(pointer):
            self._drop_target(pointer)

    def _drop_target(self, pointer: Pointer) -> bool:
        if not pointer.target:
            return False
        pointer.target = None
        if length := length_of(pointer):
            length.value = 0
        return self._keep()

    def _simplify_target(self, pointer: Pointer) -> None:
        """Drop what no call needs, and the spare room after a string."""
        is_optional = Use.TESTED in pointer.usage.uses and Use.WRITTEN in pointer.usage.uses
        is_result = isinstance(pointer.type.target, PointerType) and is_optional
        if (is_result or not self._is_argument(pointer)) and self._drop_target(pointer):
            return
        buffer = buffer_at(pointer)
        has_room = extent_of(pointer) is Extent.UNKNOWN and is_text(pointer)
        if (
            has_room
            and isinstance(buffer, Numbers)
            and (buffer.values or not self._is_argument(pointer))
        ):
            buffer.length = len(buffer.values) + 1
            self._keep()

    def _zero(self, cells: list[Cell]) -> None:
        """Make all of some numbers zero, or else as many of each half as can be."""
        for cell in cells:
            cell.set(0)
        if not self._keep() and len(cells) > 1:
            step = len(cells) // 2 if len(cells) > 6 else 1
            for start in reversed(range(0, len(cells), step)):
                self._zero(
                    [c for c in cells[start : start + step] if c.owner in self._live and c.value]
                )

    def _shorten(self, buffer: Numbers | Array) -> None:
        def elements() -> list[Any]:
            return buffer.values if isinstance(buffer, Numbers) else buffer.parts

        is_free = is_resizable(buffer, self._parts)
        if is_free and buffer.length > len(elements()) + 1:
            set_length(buffer, len(elements()), self._parts)
            self._keep()
        step = len(elements())
        while step:
            end = len(elements())
            while end > 0:
                is_last, before = end == len(elements()), len(elements())
                del elements()[max(end - step, 0) : end]
                set_length(
                    buffer, self._stated(buffer, before) - before + len(elements()), self._parts
                )
                if not self._keep() and is_last and not is_free and step < before:
                    break
                end = min(end - step, len(elements()))
            step //= 2

    def _stated(self, buffer: Numbers | Array, otherwise: int) -> int:
        """The length that the code is told a buffer has."""
        lengths = filter(None, map(length_of, pointers_to(buffer, self._parts)))
        return min(buffer.length, next((int(each.value) for each in lengths), otherwise))

    def _separate_aliases(self) -> None:
        seen = set[tuple[Block, Call | None]]()
        for pointer in self._pointers():
            if isinstance(block := pointer.target, Block) and not pointer.is_end:
                call = next((each for each in self._draft.calls if pointer in each.arguments), None)
                if (block, call) in seen:
                    pointer.target = copy_of(block)
                    self._keep()
                seen.add((block, call))

    def _simplify_numbers(self) -> None:
        """Numbers that are equal may have to stay so, and are first changed together."""
        alike = defaultdict[int | float, list[Cell]](list)
        for cell in cells_of(self._parts):
            alike[cell.value].append(cell)
        for cells in alike.values():
            if (len(cells) > 1 and not self._simplify(cells)) or len(cells) <= 8:
                for cell in cells[:16]:
                    self._simplify([cell])

    def _simplify(self, cells: list[Cell]) -> bool:
        if cells[0].owner not in self._live:
            return False
        for number in plainer_than(cells[0]):
            for cell in cells:
                cell.set(number)
            if self._keep():
                return True
        return False


_CHANGING = frozenset(
    {"calls", "stubs", "assignments", "repeats", "value", "values", "length", "parts", "target"}
    | {"offset", "replies", "otherwise", "forwards", "writes"}
)
"""The attributes of a draft's objects that shrinking changes."""


def _detached(value: object) -> object:
    return value.copy() if isinstance(value, list | dict) else value
