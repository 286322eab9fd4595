"""The term that says that a test can tell two executions of one script apart."""

from collections.abc import Iterator
from itertools import product
from typing import cast

from casewright.model.c_types import ArrayType, CType, IntegerType, Member, RecordType, ScalarType
from casewright.solve.smt.bit_vectors import format_of
from casewright.solve.smt.terms import Term
from casewright.sources.c.symbolic.state import Memory, State
from casewright.sources.c.symbolic.values import (
    Exposure,
    Format,
    MemoryObject,
    Pointer,
    Slice,
    Value,
)
from casewright.sources.c.synthesis.harness.drafts import Array, Numbers
from casewright.sources.c.synthesis.solving.problem import Execution
from casewright.sources.c.synthesis.solving.script_executor import ScriptExecutor
from casewright.sources.c.synthesis.solving.script_memory import type_of
from casewright.sources.c.synthesis.solving.symbolic_script import SymbolicScript

_MOST_ELEMENTS = 64


def observably_differ(
    script: SymbolicScript, first: Execution[ScriptExecutor], second: Execution[ScriptExecutor]
) -> Term:
    """Whether the second ends too, but with other results, outputs or calls of stubs."""
    if not (first.end and second.end):
        return False
    comparison, smt = _Comparison(script, first.executor, second.executor), first.executor.smt
    counts = ((n, second.stub_counts.get(stub, 0)) for stub, n in first.stub_counts.items())
    differences = [
        *comparison.of_results(),
        *comparison.of_objects(first.end, second.end),
        *comparison.of_variables(first.end, second.end),
        *comparison.of_stub_arguments(),
        *(smt.not_(smt.equal(*pair)) for pair in counts),
    ]
    return smt.and_(*second.end.guard, smt.any_(differences))


class _Comparison:
    def __init__(
        self, script: SymbolicScript, first: ScriptExecutor, second: ScriptExecutor
    ) -> None:
        self._script, self._first, self._second, self._smt = script, first, second, first.smt

    def of_results(self) -> Iterator[Term]:
        for call, result in self._first.memory.results.items():
            other, type = self._second.memory.results.get(call, result), call.procedure.type.result
            is_made = self._script.is_made.get(call, True)
            yield self._smt.and_(is_made, self._of_values(result, other, type))

    def of_objects(self, first: State, second: State) -> Iterator[Term]:
        smt = self._smt
        for block, object in self._first.memory.blocks.items():
            twin, content = self._second.memory.blocks.get(block, object), block.content
            if object in first.memory.held or twin in second.memory.held:
                a, b = Slice(first.memory[object]), Slice(second.memory[twin])
                if isinstance(content, Numbers | Array) and content in self._script.lengths:
                    length = self._script.lengths[content]
                    each = self._of_elements(a, b, content.element, smt.interval(length).high)
                    yield from (smt.and_(smt.less(at, length), d) for at, d in enumerate(each))
                else:
                    yield self._of_values(a, b, type_of(content))
        for address, block in self._script.draft.registers.items():
            type = type_of(block.content)
            ours, theirs = (
                each.access.load(state.memory, each.scalars.pointer_at(address), type)
                for each, state in ((self._first, first), (self._second, second))
            )
            yield self._of_values(ours, theirs, type)

    def of_variables(self, first: State, second: State) -> Iterator[Term]:
        for variable in self._first.memory.variables.values():
            object, twin = self._first.object_of(variable), self._second.object_of(variable)
            is_written = object in first.memory.held or twin in second.memory.held
            if is_written and variable.storage == "external":
                a, b = Slice(first.memory[object]), Slice(second.memory[twin])
                yield self._of_values(a, b, variable.type)

    def of_stub_arguments(self) -> Iterator[Term]:
        smt = self._smt
        for a, b in product(self._first.stubs.calls, self._second.stubs.calls):
            if a.stub is b.stub and (is_same := smt.equal(a.number, b.number)) is not False:
                each = map(self._of_values, a.arguments, b.arguments, a.stub.type.parameters)
                yield smt.and_(is_same, *a.guard, *b.guard, smt.any_(each))

    def _of_values(self, a: Value, b: Value, type: CType) -> Term:
        smt = self._smt
        if isinstance(a, Slice) and isinstance(b, Slice):
            return a != b and self._of_slices(a, b, type)
        if isinstance(a, Pointer) and isinstance(b, Pointer):
            pairs = product(a.targets.items(), b.targets.items())
            return smt.any_(
                smt.and_(
                    x.when, y.when, p.name != q.name or smt.not_(smt.equal(x.offset, y.offset))
                )
                for (p, x), (q, y) in pairs
            )
        a, b = cast(Term, a), cast(Term, b)
        if format_of(a):  # Two NaNs are alike.
            is_number = smt.or_(smt.equal(a, a), smt.equal(b, b))
            return a is not b and smt.and_(is_number, smt.not_(smt.equal(a, b)))
        return smt.not_(smt.equal(a, b))

    def _of_slices(self, a: Slice, b: Slice, type: CType) -> Term:
        if isinstance(type, ScalarType):
            x, y = (each.contents.read(each.offset, Format.of(type)) for each in (a, b))
            return self._of_values(x, y, type)
        if isinstance(type, ArrayType):
            return self._smt.any_(self._of_elements(a, b, type.element, type.length or 0))
        members = type.layout.named_members() if isinstance(type, RecordType) else ()
        return self._smt.any_(
            self._of_values(self._member(a, each), self._member(b, each), each.type)
            for each in members
        )

    def _of_elements(self, a: Slice, b: Slice, element: CType, count: int) -> Iterator[Term]:
        for index in range(min(count, _MOST_ELEMENTS)):
            x, y = (Slice(each.contents, each.offset + index * element.size) for each in (a, b))
            yield self._of_values(x, y, element)

    def _member(self, whole: Slice, member: Member) -> Value:
        offset = whole.offset + member.offset
        if not (member.bits and isinstance(member.type, IntegerType)):
            return Slice(whole.contents, offset)
        object = MemoryObject("", Exposure.AUTOMATIC, None, lambda: whole.contents, lambda: 0)
        memory, place = Memory(self._first.scalars), Pointer.to(object, offset)
        return self._first.access.load_bits(memory, place, member.type, member.bits)
