"""Tells a fault that valid inputs cause from one that the inputs have brought on themselves."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from casewright.model.c_scripts import CScript
from casewright.model.c_types import IntegerType, has_volatile_part
from casewright.sources.c.synthesis.harness.drafts import (
    Array,
    Block,
    Call,
    Draft,
    Number,
    Numbers,
    Part,
    Pointer,
    Struct,
    StubDraft,
    parts_of,
    reached_from,
)
from casewright.sources.c.synthesis.harness.extents import (
    Extent,
    buffer_at,
    extent_of,
    is_overstated,
)
from casewright.sources.c.synthesis.harness.interface import Interface, layout_at
from casewright.sources.c.synthesis.harness.value_flow import Use
from casewright.sources.c.synthesis.runs import Fault

_OUTSIDE_MEMORY = re.compile(
    r"(?<!global-)buffer-|invalid-address|wild-pointer|pointer-overflow|object-size"
)
_LONG_WAIT = 1000
"""A count above which a run that was stopped may only have been slow."""


class Crash(NamedTuple):
    script: CScript
    fault: Fault
    contract: str | None
    """What the code is likely to expect of its callers, and the script does not give it.

    It is None if the inputs are plainly valid.
    """


def is_our_mistake(draft: Draft, fault: Fault, interface: Interface) -> bool:
    """Whether a fault may come of a wrong guess at the harness, and so says nothing of the code."""
    parts = parts_of(draft)
    pointers = [each for each in parts if isinstance(each, Pointer)]
    if any(map(is_overstated, pointers)):
        return True
    if fault.kind == "timeout":
        return _may_only_be_slow(draft, parts, interface)
    if _uses_freed_memory(draft, interface) or ("free" in fault.kind and _has_aliases(pointers)):
        return True
    is_guessed = any(unstated_buffers(parts)) or any(_writes_blindly(p, interface) for p in parts)
    return is_guessed and is_outside_memory(fault)


def _may_only_be_slow(draft: Draft, parts: list[Part], interface: Interface) -> bool:
    """Whether a run that was stopped had much to do, or waited for what a script never changes."""
    call, *others = draft.calls
    sizes = [each.value for each in parts if isinstance(each, Number)]
    has_much_to_do = others or call.repeats > 1 or not all(abs(n) <= _LONG_WAIT for n in sizes)
    is_volatile = any(has_volatile_part(v.type) for v in interface.calls.variables(call.procedure))
    waits = (
        is_volatile
        or draft.registers
        or any(
            isinstance(each, Struct | StubDraft)
            or (isinstance(each, Pointer) and each.type.target.volatile)
            for each in parts
        )
    )
    return bool(has_much_to_do or waits)


def _uses_freed_memory(draft: Draft, interface: Interface) -> bool:
    """Whether a call is given what an earlier one may have freed."""
    freed = set[object]()
    for call in draft.calls:
        pointers = [each for each in reached_from([*call.arguments]) if isinstance(each, Pointer)]
        given_up = {each.target for each in pointers if each.may_be_freed and each.target}
        if not interface.may_free(call.procedure):
            given_up = set()
        if any(each.target in freed for each in pointers) or (given_up and call.repeats > 1):
            return True
        freed |= given_up
    return False


def is_outside_memory(fault: Fault) -> bool:
    return bool(_OUTSIDE_MEMORY.search(fault.kind))


def unstated_buffers(parts: list[Part]) -> Iterator[Numbers | Array]:
    """Those whose length nothing tells the code."""
    for each in parts:
        if isinstance(each, Pointer) and not each.is_end and (buffer := buffer_at(each)):
            yield from [buffer] if extent_of(each) in (Extent.UNKNOWN, Extent.SINGLE) else []


def _writes_blindly(part: Part, interface: Interface) -> bool:
    if not isinstance(part, StubDraft):
        return False
    writes = (each for reply in (*part.replies, part.otherwise) for each in reply.writes)
    return any(interface.room(part.name, position) is None for position in writes)


def _has_aliases(pointers: list[Pointer]) -> bool:
    targets = [p.target for p in pointers if isinstance(p.target, Block | Call) and not p.is_end]
    return len(set(targets)) < len(targets)


def broken_contract(draft: Draft, fault: Fault, interface: Interface) -> str | None:
    """What the code is likely to take for granted, which the draft does not keep to."""
    return next(_broken_contracts(draft, fault, interface), None)


def _broken_contracts(draft: Draft, fault: Fault, interface: Interface) -> Iterator[str]:
    parts, calls = parts_of(draft), draft.calls
    is_null = "null" in fault.kind
    for pointer in calls[min(fault.call, len(calls) - 1)].arguments if is_null else ():
        if isinstance(pointer, Pointer) and pointer.target is None:
            yield f"`{pointer.name}` is not null"
    for call in calls:
        if _has_aliases([p for p in reached_from([*call.arguments]) if isinstance(p, Pointer)]):
            yield "its pointers point to separate objects"
    for call in calls:
        for name, value in call.assignments.items():
            variable = interface.variables[name]
            is_state = variable.is_assigned or not isinstance(value, Number | Numbers)
            if is_state and not variable.type.volatile:
                yield f"`{name}` has a value that the program could give it"
    for part in parts:
        match part:
            case Pointer(target=Block(content=Struct() as struct)) if _is_made_up(
                part, draft, interface
            ):
                if _has_invariant(struct, interface):
                    yield f"`{part.name}` points to a struct in a state that the code could give it"
            case Number(type=IntegerType(enumerators=named)) if named:
                if all(part.value != number for _, number in named):
                    yield "each enumeration has one of its named values"
            case StubDraft(forwards_to=None) if _answers(part, fault):
                yield f"`{part.name}` gives only the results that it is meant to"
    is_unprepared = len(
        interface.sharing_state(calls[-1].procedure)
    ) > 1 and not _fails_to_allocate(draft)
    if is_null and (len(calls) > 1 or is_unprepared):
        yield "its functions are called in the right order, and their results are tested"
    if is_null and any(isinstance(each, Pointer) and each.target is None for each in parts):
        yield "the pointers in what it is given are not null"


def _fails_to_allocate(draft: Draft) -> bool:
    allocators = (each for each in draft.stubs.values() if each.forwards_to)
    return any(not reply.forwards for stub in allocators for reply in stub.replies)


def _is_made_up(pointer: Pointer, draft: Draft, interface: Interface) -> bool:
    """Whether a struct is in use without having been through one of its initialisers."""
    layout = layout_at(pointer.type)
    for call in draft.calls:
        for position, argument in enumerate(call.arguments):
            if isinstance(argument, Pointer) and argument.target is pointer.target:
                return not layout or (call.procedure, position) not in interface.initialisers(
                    layout
                )
    return True


def _has_invariant(struct: Struct, interface: Interface) -> bool:
    """Whether it is more than a bundle of numbers that the code only reads."""
    layout = struct.type.layout
    usages = (interface.usage(each.parameters[at]) for each, at in interface.takers(layout))
    is_changed = any(Use.WRITTEN in usage.uses for usage in usages)
    is_plain = all(isinstance(each, Number | Struct) for each in reached_from([struct]))
    return is_changed or bool(interface.makers(layout)) or not is_plain


def _answers(stub: StubDraft, fault: Fault) -> bool:
    """Whether a stub gives something that could be to blame."""
    replies = (*stub.replies, stub.otherwise)
    if any(isinstance(reply.result, Pointer) for reply in replies):
        return "null" in fault.kind
    numbers = [reply.result.value for reply in replies if isinstance(reply.result, Number)]
    return any(numbers) and ("bounds" in fault.kind or "buffer" in fault.kind)
