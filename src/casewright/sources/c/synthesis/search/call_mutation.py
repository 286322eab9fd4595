"""Changes which calls a draft makes, so as to reach the states that only a sequence can."""

from random import Random

from casewright.model.c_types import RecordLayout
from casewright.sources.c.program.instructions import Procedure
from casewright.sources.c.synthesis.harness.builder import MOST_CALLS, Builder
from casewright.sources.c.synthesis.harness.drafts import (
    Block,
    Call,
    Draft,
    Pointer,
    copy_of,
    reached_from,
)
from casewright.sources.c.synthesis.harness.harness import Harness
from casewright.sources.c.synthesis.harness.interface import Interface, layout_at
from casewright.sources.c.synthesis.harness.random_numbers import MOST_REPEATS
from casewright.sources.c.synthesis.search.corpus import Corpus, Entry

_Handle = tuple[RecordLayout, Block | Call]
"""A struct that a call takes or returns."""


class CallMutation:
    """Each change says whether it found anything to change."""

    def __init__(
        self,
        draft: Draft,
        subject: Procedure,
        builder: Builder,
        harness: Harness,
        corpus: Corpus,
        random: Random,
    ) -> None:
        self._draft, self._subject, self._builder = draft, subject, builder
        self._harness, self._interface = harness, harness.interface
        self._corpus, self._random = corpus, random

    def relative(self) -> Entry:
        """Another script, which more often than not reaches the same function."""
        near = self._random.random() < 0.6 and self._corpus.parent(self._subject.name, self._random)
        return near or self._random.choice(self._corpus.entries)

    def add(self) -> bool:
        """Add a call that shares a struct or static data with one that is there."""
        calls, random = self._draft.calls, self._random
        if len(calls) >= MOST_CALLS:
            return False
        at = random.randrange(len(calls))
        handles, sharing = _handles(calls[at]), self._interface.sharing_state(calls[at].procedure)
        if handles and (not sharing or random.random() < 0.8):
            layout, target = random.choice(handles)
            takers = self._interface.takers(layout)
            near = [each for each in takers if self._leads_to_subject(each[0])]
            if not takers:
                return False
            procedure, position = random.choice(near if near and random.random() < 0.3 else takers)
            first = calls.index(target) + 1 if isinstance(target, Call) else min(at, 1)
            last = len(calls) if (procedure, position) in near else max(first, len(calls) - 1)
            self._builder.add_call(procedure, random.randint(first, last), (position, target))
        elif sharing:
            self._builder.add_call(random.choice(sharing), random.randint(0, len(calls)))
        return bool(handles or sharing)

    def _leads_to_subject(self, procedure: Procedure) -> bool:
        return self._subject in self._interface.calls.reached_from(procedure)

    def remove(self) -> bool:
        calls = self._draft.calls
        used = {target for call in calls for target in _targets(call)}
        if len(calls) < 2:
            return False
        calls.remove(self._random.choice([call for call in calls if call not in used]))
        return True

    def drop_unrelated(self) -> None:
        """Remove each call that can make no difference to a later one."""
        self._draft.calls[:] = _needed(self._draft.calls, self._interface, by_state=True)

    def repeat(self) -> bool:
        """Make a call that leaves something behind again, or many times in a row."""
        calls, random = self._draft.calls, self._random
        call = calls[at := random.randrange(len(calls))]
        has_state = self._interface.sharing_state(call.procedure)
        if not (self._interface.has_effect(call.procedure) and (has_state or _handles(call))):
            return False
        if random.random() < 0.4 and len(calls) < MOST_CALLS:
            calls.insert(random.choice((at + 1, len(calls))), again := copy_of(call))
            again.repeats, again.assignments = 1, {}
        else:
            counts = (call.repeats + 1, call.repeats - 1, call.repeats * 2)
            count = (
                self._builder.numbers.count() if random.random() < 0.6 else random.choice(counts)
            )
            call.repeats = max(1, min(count, MOST_REPEATS if has_state else 300))
        return True

    def assign(self) -> bool:
        call = self._random.choice(self._draft.calls)
        if not self._interface.inputs(call.procedure).fields:
            return False
        if call.assignments and self._random.random() < 0.5:
            del call.assignments[self._random.choice(list(call.assignments))]
        else:
            self._builder.assign_inputs(call)
        return True

    def splice(self) -> bool:
        """Put the calls of another script first, or take a struct that it has made."""
        draft, random = self._draft, self._random
        other = self._harness.draft(random.choice((self.relative(), self._any_entry())).script)
        del other.calls[random.choice((len(other.calls), random.randint(1, len(other.calls)))) :]
        if len(draft.calls) + len(other.calls) > MOST_CALLS:
            return False
        pairs = [
            (pointer, target)
            for call in other.calls
            for layout, target in _handles(call)
            for pointer in draft.calls[-1].arguments
            if isinstance(pointer, Pointer) and layout_at(pointer.type) is layout
        ]
        sharing = self._interface.sharing_state(draft.calls[-1].procedure)
        if pairs:
            pointer, target = random.choice(pairs)
            pointer.target = target
            if random.random() < 0.7:
                draft.calls[:] = _needed(draft.calls, self._interface, by_state=False)
        elif not any(call.procedure in sharing for call in other.calls):
            return False
        draft.calls[:0] = other.calls
        draft.stubs, draft.registers = draft.stubs | other.stubs, other.registers | draft.registers
        return True

    def _any_entry(self) -> Entry:
        return self._random.choice(self._corpus.entries)


def _handles(call: Call) -> list[_Handle]:
    handles: list[_Handle] = [
        (layout, each.target)
        for each in call.arguments
        if isinstance(each, Pointer) and (layout := layout_at(each.type))
        if isinstance(each.target, Block | Call)
    ]
    made = layout_at(call.procedure.type.result)
    return [*handles, (made, call)] if made else handles


def _needed(calls: list[Call], interface: Interface, *, by_state: bool) -> list[Call]:
    """The last call, after those that make or change what it takes, or the static data it uses."""
    needed, targets = calls[-1:], _targets(calls[-1]) if len(calls) > 1 else set()
    for call in reversed(calls[:-1]):
        own, sharing = _targets(call), interface.sharing_state(call.procedure) if by_state else ()
        is_linked = not targets.isdisjoint(own) or any(each.procedure in sharing for each in needed)
        if call in targets or (is_linked and interface.has_effect(call.procedure)):
            needed.insert(0, call)
            targets |= own
    return needed


def _targets(call: Call) -> set[Block | Call]:
    pointers = (each for each in reached_from([*call.arguments]) if isinstance(each, Pointer))
    return {each.target for each in pointers if isinstance(each.target, Block | Call)}
