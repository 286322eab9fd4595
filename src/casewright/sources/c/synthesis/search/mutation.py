"""Makes a script from another by a few small changes."""

from collections.abc import Callable
from random import Random
from typing import TypeVar

from casewright.sources.c.program.instructions import Procedure
from casewright.sources.c.synthesis.harness.builder import Builder
from casewright.sources.c.synthesis.harness.drafts import (
    Array,
    Block,
    Call,
    Draft,
    Number,
    Numbers,
    Pointer,
    Struct,
    StubDraft,
    Union,
    cells_of,
    copy_of,
    parts_of,
)
from casewright.sources.c.synthesis.harness.extents import is_resizable, length_of, set_length
from casewright.sources.c.synthesis.harness.harness import Harness
from casewright.sources.c.synthesis.harness.lengths import Field
from casewright.sources.c.synthesis.harness.script_reading import ELEMENT
from casewright.sources.c.synthesis.harness.value_flow import Use
from casewright.sources.c.synthesis.search.call_mutation import CallMutation
from casewright.sources.c.synthesis.search.corpus import Corpus, Entry
from casewright.sources.c.synthesis.search.operands import (
    as_elements,
    match_bytes,
    turn_comparison,
    turn_digits,
)

T = TypeVar("T")
_FEW_REPLIES, _MOST_REPLIES = 8, 40
_MOST_EDITED = 1200
"""The elements at the start of an array that may be other than zero."""


class Mutation:
    """One new draft in the making. Each change says whether it found anything to change."""

    def __init__(
        self, parent: Entry, subject: Procedure, harness: Harness, corpus: Corpus, random: Random
    ) -> None:
        self._run, self._harness, self._corpus, self._random = parent.run, harness, corpus, random
        self._draft = draft = harness.draft(parent.script)
        self._builder = Builder(harness.interface, draft, subject, random)
        self._calls = CallMutation(draft, subject, self._builder, harness, corpus, random)
        self._parts = parts_of(draft)
        if random.random() < 0.5 and self._spell_out_replies():
            self._parts = parts_of(draft)

    def _called_stubs(self) -> list[tuple[StubDraft, int]]:
        """Each with the number of its calls in the parent's run."""
        counts = dict(self._run.stub_counts)
        stubs = (each for each in self._parts if isinstance(each, StubDraft)) if counts else ()
        return [(stub, counts[stub.name]) for stub in stubs if counts.get(stub.name)]

    def _spell_out_replies(self) -> bool:
        """Give each of a stub's few calls a reply of its own, which can then change by itself."""
        few = [
            (s, n) for s, n in self._called_stubs() if 1 < n <= _FEW_REPLIES and not s.forwards_to
        ]
        for stub, count in few:
            _extend_replies(stub, count)
        return bool(few)

    def draft(self) -> Draft:
        fault = self._run.fault
        changes: dict[Callable[[], bool], int] = {
            self._turn_comparison: 24,
            self._match_bytes: 6,
            self._change_digits: 8,
            self._change_number: 16,
            self._copy_number: 4,
            self._edit_numbers: 24,
            self._edit_array: 3,
            self._change_pointer: 10,
            self._fill_null_pointer: 60 * bool(fault and "null" in fault.kind),
            self._renew_record: 2,
            self._change_reply: 60 if fault and fault.kind == "timeout" else 12,
            self._calls.add: 10,
            self._calls.remove: 2,
            self._calls.repeat: 4,
            self._calls.splice: 5,
            self._calls.assign: 1,
        }
        left = self._random.choice((1, 1, 1, 1, 2, 2, 3, 5))
        for change in self._random.choices([*changes], [*changes.values()], k=30):
            if change():
                if not (left := left - 1):
                    break
                self._parts = parts_of(self._draft)
        self._calls.drop_unrelated()
        return self._draft

    def _any(self, kind: type[T]) -> T | None:
        found = [each for each in self._parts if isinstance(each, kind)]
        return self._random.choice(found) if found else None

    def _turn_comparison(self) -> bool:
        comparison = self._corpus.comparison_to_turn(self._run, self._random)
        return comparison is not None and turn_comparison(comparison, self._parts, self._random)

    def _change_digits(self) -> bool:
        comparison = self._corpus.comparison_to_turn(self._run, self._random)
        if buffer := comparison and turn_digits(comparison, self._parts, self._random):
            self._grow(buffer)
        return bool(buffer)

    def _match_bytes(self) -> bool:
        if not (compared := self._run.compared_bytes):
            return False
        if buffer := match_bytes(self._random.choice(compared), self._parts, self._random):
            self._grow(buffer)
        return buffer is not None

    def _change_number(self) -> bool:
        if number := self._any(Number):
            changed = self._builder.numbers.changed
            number.value = changed(number.value, number.type, number.machine, number.usage)
        return number is not None

    def _copy_number(self) -> bool:
        if len(cells := cells_of(self._parts)) < 2:
            return False
        source, target = self._random.sample(cells, 2)
        target.set(self._random.choice((source.value,) * 4 + (-source.value, -source.value - 1)))
        return True

    def _edit_numbers(self) -> bool:
        if not (buffer := self._any(Numbers)):
            return False
        random, numbers, values = self._random, self._builder.numbers, buffer.values
        type, usage = buffer.element, buffer.usage
        if not values or random.random() < 0.3:
            values += [0] * (min(buffer.length, 64) - len(values))
        start = random.choice((random.randint(0, len(values)),) * 3 + (len(values),))
        end = min(start + random.choice((1, 1, 1, 2, 4, 8)), len(values))
        match random.randrange(16):
            case 0 | 1 | 2 if start < len(values):
                values[start] = numbers.changed(values[start], type, type.machine, usage)
            case 3 | 4 if values:
                del values[start : random.choice((end, end, len(values)))]
                set_length(buffer, len(values), self._parts)
            case 5:
                length = random.choice((buffer.length, buffer.length, numbers.count()))
                values[:] = [numbers.any(type, type.machine, usage)] * min(length, _MOST_EDITED)
            case 6:
                values[start:start] = values[start:end] * random.choice((1, 1, 2, numbers.count()))
            case 7:
                first, step = numbers.any(type, type.machine, usage), random.choice((1, -1, 10))
                steps = range(min(buffer.length, 64))
                values[:] = as_elements([first + step * n for n in steps], buffer)
            case 8 | 9 if other := self._numbers_like(buffer):
                at = random.choice((0, random.randrange(len(other))))
                values[start : random.choice((start, end, len(values)))] = other[at:]
            case 10 | 11:
                values[start:end] = numbers.run(type, usage, max(end - start, 1))
            case _:
                values[start:start] = numbers.run(type, usage, random.choice((1, 1, 1, 2, 4)))
        del values[_MOST_EDITED:]
        self._grow(buffer)
        return True

    def _numbers_like(self, buffer: Numbers) -> list[int | float]:
        """The elements of some array of this draft, or of another script."""
        parts = self._parts
        if self._random.random() < 0.8:
            parts = parts_of(self._harness.draft(self._calls.relative().script))
        arrays = (each for each in parts if isinstance(each, Numbers) and each.values)
        alike = [each for each in arrays if each.element.size == buffer.element.size]
        return as_elements(self._random.choice(alike).values, buffer) if alike else []

    def _grow(self, buffer: Numbers) -> None:
        """Make room for a buffer's elements, or drop those for which there can be none."""
        if len(buffer.values) > buffer.length:
            set_length(buffer, len(buffer.values), self._parts)

    def _edit_array(self) -> bool:
        if not (array := self._any(Array)):
            return False
        random, parts = self._random, array.parts
        at, limit = random.randint(0, len(parts)), min(array.length, 64)
        element = Field(ELEMENT, array.element, array.usage)
        if at < len(parts) and random.random() < 0.3:
            del parts[at]
        elif parts and random.random() < 0.3:
            parts[:] = [copy_of(parts[at - 1]) for _ in range(limit)]
        else:
            parts.insert(at, self._builder.value(element))
        if is_resizable(array, self._parts) or len(parts) > array.length:
            set_length(array, len(parts), self._parts)
        return True

    def _change_pointer(self) -> bool:
        pointers = [each for each in self._parts if isinstance(each, Pointer) and each.usage.uses]
        if not pointers:
            return False
        random = self._random
        pointer, chance = random.choice(pointers), random.random()
        call = next((each for each in self._draft.calls if pointer in each.arguments), None)
        if chance < 0.25 and pointer.target and Use.TESTED in pointer.usage.uses:
            pointer.target = None
            if (length := length_of(pointer)) and random.random() < 0.5:
                length.value = 0
        elif chance < 0.5 and (shared := self._builder.targets_for(pointer, call)):
            pointer.target, pointer.offset = random.choice(shared), 0
            if random.random() < 0.3 and isinstance(pointer.target, Block):
                pointer.target = copy_of(pointer.target)
            elif random.random() < 0.3 and isinstance(made := pointer.target, Call):
                pointer.target = again = copy_of(made)
                self._draft.calls.insert(self._draft.calls.index(made), again)
        else:
            self._builder.point(pointer, 0 if call else random.choice((1, 2)), call)
        return True

    def _fill_null_pointer(self) -> bool:
        pointers = (each for each in self._parts if isinstance(each, Pointer) and not each.target)
        followed = [each for each in pointers if Use.FOLLOWED in each.usage.uses]
        for pointer in self._random.sample(
            followed, min(len(followed), self._random.choice((1, 8)))
        ):
            self._builder.point(pointer, 2, None)
        return bool(followed)

    def _renew_record(self) -> bool:
        if record := self._any(Union) or self._any(Struct):
            self._builder.fill(record)
        return record is not None

    def _change_reply(self) -> bool:
        if not (called := self._called_stubs()):
            return False
        random = self._random
        stub, count = random.choice(called)
        if not stub.forwards_to and random.random() < 0.25:
            stub.otherwise = self._builder.stubs.reply(stub)
            del stub.replies[random.choice((0, random.randint(0, len(stub.replies)))) :]
            return True
        count = min(count, _MOST_REPLIES)
        at = random.choice((random.randrange(count), count - 1))
        _extend_replies(stub, at + 1)
        stub.replies[at] = self._builder.stubs.reply(stub)
        if stub.forwards_to:
            stub.replies[at].forwards = False
        return True


def _extend_replies(stub: StubDraft, count: int) -> None:
    stub.replies += [copy_of(stub.otherwise) for _ in range(count - len(stub.replies))]
