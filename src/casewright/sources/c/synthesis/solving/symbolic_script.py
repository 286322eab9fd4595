"""A script whose numbers are the inputs of a solver."""

from collections import defaultdict
from dataclasses import replace
from typing import cast

from casewright.core.machine.numbers import MachineFloat, MachineInteger, MachineType
from casewright.model.c_scripts import CScript, Stub
from casewright.solve.circuits.blasting import InputBuilder
from casewright.solve.circuits.inputs import Solution
from casewright.solve.smt.terms import Term
from casewright.sources.c.synthesis.harness import drafts
from casewright.sources.c.synthesis.harness.drafts import (
    Array,
    Draft,
    Number,
    Numbers,
    Part,
    Pointer,
    StubDraft,
    parts_of,
    reached_from,
)
from casewright.sources.c.synthesis.harness.extents import Extent, buffer_at, extent_of, length_of
from casewright.sources.c.synthesis.harness.harness import Harness
from casewright.sources.c.synthesis.harness.lengths import Field
from casewright.sources.c.synthesis.harness.script_reading import zero_of
from casewright.sources.c.synthesis.harness.value_flow import Use
from casewright.sources.c.synthesis.solving.bounds import Bounds

_MOST_NUMBERS, _MOST_PARTS = 256, 16
"""The numbers, and the other elements, at the start of an array that can change."""
_LOWEST_RANK = -64
_BIT, _BYTE = MachineInteger(1, signed=False), MachineInteger(8, signed=False)


class SymbolicScript:
    """Gives terms for the parts of a `draft`. That of a float is its encoding."""

    def __init__(
        self, script: CScript, harness: Harness, smt: InputBuilder, bounds: Bounds
    ) -> None:
        self._harness, self._smt, self.bounds = harness, smt, bounds
        self._script = self._with_replies(script)
        self.draft = self._new_draft()
        self._parts = parts_of(self.draft)
        self.is_made: dict[drafts.Call, Term] = {
            self.draft.calls[position]: self._choice() for position in bounds.optional_calls
        }
        self.numbers: dict[Number, Term] = {}
        self.elements: dict[Numbers, list[Term]] = {}
        """The first of each array. The others keep their values."""
        self.lengths: dict[Numbers | Array, Term] = {}
        """The number of elements of each buffer whose length can change."""
        self.is_null: dict[Pointer, Term] = {}
        self._strings: set[Numbers] = set()
        self._add_inputs()

    def _with_replies(self, script: CScript) -> CScript:
        """The same test, with a stub for each missing function and a reply for each turn."""
        interface, stubs = self._harness.interface, {each.name: each for each in script.stubs}
        for call in script.calls:
            for callee in interface.stubbed(interface.program.procedures[call.function]):
                if not callee.is_library:
                    stubs.setdefault(callee.name, Stub(callee.name, callee.type, "missing"))
        count = self.bounds.turns + 2
        longer = (
            replace(each, replies=each.replies + (each.otherwise,) * (count - len(each.replies)))
            for each in stubs.values()
        )
        return replace(script, stubs=tuple(longer))

    def _new_draft(self) -> Draft:
        """A draft with the elements that the script leaves out. Its parts have a fixed order."""
        draft = self._harness.draft(self._script)
        for _ in ("arrays", "the arrays in those"):
            for array in (each for each in parts_of(draft) if isinstance(each, Array)):
                missing = range(len(array.parts), min(array.length, _MOST_PARTS))
                element = Field("element", array.element, array.usage)
                array.parts += [zero_of(element, self._harness.interface) for _ in missing]
        return draft

    def _fixed_parts(self) -> set[Part]:
        calls = self.draft.calls[: -self.bounds.free_calls] if self.bounds.free_calls else []
        return {*reached_from([n for c in calls for n in (*c.arguments, *c.assignments.values())])}

    def _add_inputs(self) -> None:
        fixed = self._fixed_parts()
        pointers = defaultdict[Numbers | Array, list[Pointer]](list)
        buffers = defaultdict[Number, list[Numbers | Array]](list)
        for pointer in (each for each in self._parts if isinstance(each, Pointer)):
            if pointer.target and not pointer.is_end and pointer not in fixed:
                is_tested = self.bounds.may_be_null and Use.TESTED in pointer.usage.uses
                self.is_null[pointer] = is_tested and self._choice()
            if buffer := buffer_at(pointer):
                pointers[buffer].append(pointer)
                if length := length_of(pointer):
                    buffers[length].append(buffer)
        own = {
            b: p for b, (p, *others) in pointers.items() if not (others or p.offset or b in fixed)
        }
        for length, bounded in buffers.items():
            if length not in fixed and all(each in own for each in bounded):
                self._add_length(length, bounded)
        for part in (each for each in self._parts if each not in fixed):
            if isinstance(part, Number) and part not in buffers:
                self.numbers[part] = self._input(part.machine, part.value)
            elif isinstance(part, Numbers):
                self._add_elements(part, pointers[part], own.get(part))

    def _add_length(self, length: Number, buffers: list[Numbers | Array]) -> None:
        bits = max(self.bounds.length_bits, int(length.value).bit_length())
        if not self.bounds.length_bits or not 0 <= length.value < _MOST_NUMBERS // 2:
            return
        term = self._smt.input(MachineInteger(bits, signed=False), int(length.value))
        limits = [len(each.parts) for each in buffers if isinstance(each, Array)]
        most = min([cast(MachineInteger, length.machine).high, *limits])
        self.numbers[length] = term = self._smt.minimum(term, most)
        self.lengths |= dict.fromkeys(buffers, term)

    def _add_elements(self, array: Numbers, pointers: list[Pointer], owner: Pointer | None) -> None:
        smt, length = self._smt, self.lengths.get(array)
        is_string = owner is not None and extent_of(owner) is Extent.STRING
        is_terminated = any(
            extent_of(each) is Extent.STRING
            or (Use.READ_AS_STRING in each.usage.uses and Use.WRITTEN not in each.usage.uses)
            for each in pointers
        )
        count = array.length - is_terminated if length is None else smt.interval(length).high
        if is_string:
            count = max(count, (1 << self.bounds.length_bits) - 1)
        values = [*array.values, *[0] * _MOST_NUMBERS][: min(count, _MOST_NUMBERS)]
        terms = self.elements[array] = [self._input(array.element.machine, v) for v in values]
        if is_string and count <= _MOST_NUMBERS:
            end: Term = count
            for index, term in reversed([*enumerate(terms)]):
                end = smt.ite(smt.equal(term, 0), index, end)
            self.lengths[array] = smt.plus(end, 1)
            self._strings.add(array)
        elif is_terminated and length is not None:
            terms[:] = [smt.ite(smt.less(at, length), term, 0) for at, term in enumerate(terms)]
            self.lengths[array] = smt.plus(length, 1)

    def _choice(self) -> Term:
        """A truth that is false unless it has to be true."""
        return self._smt.equal(self._smt.input(_BIT, 0, rank=_LOWEST_RANK), 1)

    def _input(self, machine: MachineType, value: float) -> Term:
        smt = self._smt
        if isinstance(machine, MachineInteger):
            return smt.input(machine, int(value))
        # With an input for each byte, the last digits stay zero unless they are needed.
        encoding, bits = machine.encoding(machine.nearest(value)), cast(Term, 0)
        for shift in range(0, machine.bits, _BYTE.bits):
            byte = smt.input(_BYTE, encoding >> shift, rank=min(shift + 16 - machine.bits, 0))
            bits = smt.bitwise("|", bits, smt.shifted(byte, shift, shift, left=True))
        return bits

    def solved(self, solution: Solution, stub_counts: dict[StubDraft, Term]) -> CScript:
        """The script with the solution's numbers, and without the replies that are not used."""
        draft = self._new_draft()
        for old, new in zip(self._parts, parts_of(draft), strict=True):
            match old, new:
                case Number() as number, Number() as changed if number in self.numbers:
                    changed.value = _decoded(number.machine, solution[self.numbers[number]])
                case Numbers() as array, Numbers() as filled if array in self.elements:
                    bits = [solution[each] for each in self.elements[array]]
                    filled.values[: len(bits)] = [_decoded(array.element.machine, b) for b in bits]
                    if array in self._strings:
                        del filled.values[solution[self.lengths[array]] - 1 :]
                case Pointer() as pointer, Pointer() as moved:
                    if solution.holds(self.is_null.get(pointer, False)):
                        moved.target, moved.offset = None, 0
                case StubDraft() as stub, StubDraft() as trimmed if stub in stub_counts:
                    del trimmed.replies[solution[stub_counts[stub]] :]
        calls = zip(self.draft.calls, draft.calls, strict=True)
        draft.calls = [new for old, new in calls if solution.holds(self.is_made.get(old, True))]
        return self._harness.script(draft)


def _decoded(machine: MachineType, bits: int) -> int | float:
    return machine.decoding(bits) if isinstance(machine, MachineFloat) else bits
