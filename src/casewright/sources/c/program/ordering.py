"""Replaces unordered code by instructions whose runs include those of every order.

The code is cut into steps, each an instruction or a stretch with jumps. Nearly always no step
disturbs another, and the order of the text stands for all. Otherwise the steps are repeated in
rounds, and a free choice says in which round each runs. Where that would be too long, what the
steps write may change at any time.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, combinations

from casewright.model.c_types import CType, FunctionType, VoidType
from casewright.sources.c.program import instructions as ir
from casewright.sources.c.program.effects import EffectAnalysis, Effects, Footprint
from casewright.sources.c.program.emitter import Emitter
from casewright.sources.c.program.instructions import Expression, Instruction, Label, Load
from casewright.sources.c.program.rewriting import result_of, with_operands
from casewright.sources.c.program.unordered import (
    Code,
    Unordered,
    in_text_order,
    operands_without_loads,
)

_MOST_ACTIVE_STEPS = 4
_MOST_STEPS = 40
_STATEMENT_EXPRESSION = re.compile(r"(?m)\((?:\s|^#.*)*+(?:\{|<%)")
_NO_ARGUMENTS = FunctionType(result=VoidType(), parameters=())


@dataclass(eq=False, slots=True)
class _Step:
    code: list[Instruction]
    effects: Effects
    earlier: frozenset["_Step"]
    """All the steps that C puts before it."""


class Ordering:
    """Orders the code of the function that `out` belongs to, and that has this text.

    `in_tests` is the analysis that has stubs.
    """

    def __init__(
        self, out: Emitter, analysis: EffectAnalysis, in_tests: EffectAnalysis, text: str
    ) -> None:
        self._out, self._analysis, self._in_tests = out, analysis, in_tests
        self._has_statement_expression = bool(_STATEMENT_EXPRESSION.search(text))

    def ordered(self, code: Code) -> list[Instruction]:
        result: list[Instruction] = []
        for item in code:
            result += self._every_order(item) if isinstance(item, Unordered) else [item]
        return result

    def _every_order(self, unordered: Unordered) -> list[Instruction]:
        flat = [[*in_text_order(part)] for part in unordered.parts]
        parts = [*map(self._analysis.of, flat)]
        with self._out.apart() as code:
            if not self._interfere(flat, parts) and not any(map(_has_jump_out_or_back, flat)):
                self._in_turn(unordered.parts, parts)
            elif len(steps := [*self._steps([unordered], frozenset())]) > _MOST_STEPS:
                self._blur(steps, steps)
            else:
                self._schedule(steps, is_portable=not self._matters_to_tests(steps))
        return [*in_text_order(code)]

    def _matters_to_tests(self, steps: Sequence[_Step]) -> bool:
        """Whether a test that passes in one order may fail in another."""
        if any(_has_jump_out_or_back(step.code) for step in steps):
            return True
        effects = {step: self._in_tests.of(step.code) for step in steps}
        return any(
            effects[a].may_change(effects[b]) or effects[b].may_change(effects[a])
            for a, b in combinations(steps, 2)
            if a not in b.earlier
        )

    def _interfere(self, parts: Sequence[list[Instruction]], effects: Sequence[Effects]) -> bool:
        """Whether one part may change what another uses.

        Outside calls, it is undefined for two parts to meet in one object. They are taken not to,
        unless both name it or one may be a statement expression.
        """
        pairs = [
            (a, b)
            for a, writer in enumerate(effects)
            if writer.writes
            for b, other in enumerate(effects)
            if a != b and writer.may_change(other)
        ]
        if not pairs or self._has_statement_expression:
            return bool(pairs)
        calls = [self._analysis.of([*filter(_is_call, part)]) for part in parts]
        return any(
            calls[a].may_change(effects[b])
            or effects[a].may_change(calls[b])
            or effects[a].assigns_name_in(effects[b])
            for a, b in pairs
        )

    def _in_turn(self, parts: Sequence[Code], effects: Sequence[Effects]) -> None:
        """Emit independent parts. One that never ends must not hide the probes of the later ones.

        So it can be left out, in a run that stops after those.
        """
        out, exits = self._out, list[Expression]()
        for at, (part, own) in enumerate(zip(parts, effects, strict=True)):
            if own.may_stop and any(map(own.may_prevent, effects[at + 1 :])):
                exits.append(out.saved(out.choice(is_portable=True)))
                out.emit(ir.Jump(skipped := Label(), exits[-1]), *self.ordered(part), skipped)
            else:
                out.emit(*self.ordered(part))
        for is_left_out in exits:
            out.emit(ir.Jump(onwards := Label(), out.is_zero(is_left_out, ir.NO_SPAN)))
            trap = out.names.built_in("__builtin_trap", _NO_ARGUMENTS, never_returns=True)
            out.call(out.address_of_named(trap), (), VoidType(), ir.NO_SPAN)
            out.emit(onwards)

    def _steps(self, code: Code, earlier: frozenset[_Step]) -> Iterator[_Step]:
        for stretch in _stretches(_with_single_loads(code)):
            if isinstance(first := stretch[0], Unordered) and len(stretch) == 1:
                steps = [step for part in first.parts for step in self._steps(part, earlier)]
            else:
                instructions = self.ordered(stretch)
                steps = [_Step(instructions, self._analysis.of(instructions), earlier)]
            yield from steps
            earlier = earlier.union(steps)

    def _schedule(self, steps: list[_Step], *, is_portable: bool) -> None:
        rivals = {step: Effects() for step in steps}
        racing: set[_Step] = set()
        for a, b in combinations(steps, 2):
            if a not in b.earlier and _conflict(a.effects, b.effects):
                racing |= {a, b}
                rivals[a].add(b.effects)
                rivals[b].add(a.effects)
        active = [step for step in steps if step in racing and step.effects.is_active]
        if len(active) > _MOST_ACTIVE_STEPS or not all(
            self._is_indivisible(step, rivals[step]) for step in racing
        ):
            self._blur(steps, active)
            return
        needed = racing.union(*(step.earlier for step in racing))
        first = [step for step in steps if step not in racing and racing.isdisjoint(step.earlier)]
        between = [step for step in steps if step in needed and step not in first]
        self._out.emit(*(each for step in first for each in step.code))
        _Rounds(self._out, between, active, self._out.choice(is_portable=is_portable)).emit()
        rest = (step for step in steps if step not in first and step not in between)
        self._out.emit(*(each for step in rest for each in step.code))

    def _is_indivisible(self, step: _Step, rivals: Effects) -> bool:
        """Whether nothing new comes of running the rivals in the middle of a step."""
        plain = (each for each in step.code if not isinstance(each, ir.Jump | ir.Label))
        parts = (self._analysis.of([each]) for each in plain)
        memory = replace(rivals, may_stop=False)  # What a step does before that, it does whole too.
        return len(step.code) == 1 or (
            sum(_conflict(part, memory) for part in parts) + _has_jump_out_or_back(step.code) <= 1
        )

    def _blur(self, steps: Sequence[_Step], active: Sequence[_Step]) -> None:
        """Let what the active steps write change at any time, and skip those that may stop."""
        out, written = self._out, Footprint()
        for step in active:
            written.add(step.effects.writes)
        results = _Results(out, steps)
        for step in steps:
            skipped = Label()
            if step.effects.may_stop:
                out.emit(ir.Jump(skipped, out.choice()))
            for instruction in results.copy_of(step.code):
                if self._may_access(instruction, written):
                    self._forget(written)
                out.emit(instruction)
            out.emit(skipped)
        self._forget(written)
        results.publish()

    def _may_access(self, instruction: Instruction, memory: Footprint) -> bool:
        effects = self._analysis.of([instruction])
        is_exit = isinstance(instruction, ir.Jump) and not instruction.condition
        return is_exit or memory.overlaps(effects.reads) or memory.overlaps(effects.writes)

    def _forget(self, memory: Footprint) -> None:
        out = self._out
        with out.unlikely():
            if memory.reach:
                out.emit(ir.Unmodelled("too many orders of evaluation", ir.NO_SPAN))
            else:
                named = (variable for variable in memory.variables if variable.name)
                out.emit(*(ir.Store(out.whole(each), ir.Unknown(each.type)) for each in named))


class _Rounds:
    """In a given order, the round of a step is the number of active steps that come before it.

    The other steps do not disturb each other, so within a round their order is of no account.
    """

    def __init__(
        self, out: Emitter, steps: Sequence[_Step], active: Sequence[_Step], choice: Expression
    ) -> None:
        self._choice = choice
        self._out, self._active, self._results = out, active, _Results(out, steps)
        self._steps = sorted(steps, key=lambda step: step in active)
        self._rounds = {step: self._possible_rounds(step) for step in steps}
        self._has_run = {step: out.new_object(out.types.int) for step in steps}

    def _possible_rounds(self, step: _Step) -> range:
        before = sum(other in step.earlier for other in self._active)
        not_before = sum(other is step or step in other.earlier for other in self._active)
        return range(before, len(self._active) - not_before + 1)

    def emit(self) -> None:
        for flag in self._has_run.values():
            self._out.emit(ir.Store(flag, ir.Constant(flag.type, 0)))
        for number in range(len(self._active) + 1):
            for step in self._steps:
                if number in self._rounds[step]:
                    self._offer(step, is_last_chance=number == self._rounds[step][-1])
        self._results.publish()

    def _offer(self, step: _Step, *, is_last_chance: bool) -> None:
        out, flag, skipped = self._out, self._has_run[step], Label()
        out.emit(ir.Jump(skipped, flag))
        if not is_last_chance:
            for other in (other for other in self._steps if other in step.earlier):
                out.emit(ir.Jump(skipped, out.is_zero(self._has_run[other], ir.NO_SPAN)))
            out.emit(ir.Jump(skipped, self._choice))
        out.emit(*self._results.copy_of(step.code))
        out.emit(ir.Store(flag, ir.Constant(flag.type, 1)), skipped)


class _Results:
    """Holds the temporaries of some steps in variables, since a temporary has only one `Let`."""

    def __init__(self, out: Emitter, steps: Sequence[_Step]) -> None:
        made = (result_of(each) for step in steps for each in step.code)
        self._out = out
        self._places = {
            each: out.new_object(each.type) for each in made if each and _has_values(each.type)
        }
        for place in self._places.values():
            out.emit(ir.Store(place, ir.Unknown(place.type)))

    def copy_of(self, code: Sequence[Instruction]) -> Iterator[Instruction]:
        labels = {each: Label(each.span) for each in code if isinstance(each, Label)}
        for instruction in code:
            match copy := with_operands(instruction, self._substituted):
                case Label():
                    yield labels[copy]
                case ir.Jump(label):
                    yield replace(copy, label=labels.get(label, label))
                case ir.Let(temporary, value) if temporary in self._places:
                    yield ir.Store(self._places[temporary], value)
                case ir.Call(result):
                    yield replace(copy, result=(fresh := ir.Temporary(result.type)))
                    if result in self._places:
                        yield ir.Store(self._places[result], fresh)
                case _:
                    yield copy

    def _substituted(self, value: Expression) -> Expression:
        if isinstance(value, ir.Temporary):
            return self._places.get(value, value)
        return with_operands(value, self._substituted)

    def publish(self) -> None:
        self._out.emit(*(ir.Let(temporary, place) for temporary, place in self._places.items()))


def _is_call(instruction: Instruction) -> bool:
    return isinstance(instruction, ir.Call | ir.Unmodelled)


def _has_values(type: CType) -> bool:
    return not isinstance(type, VoidType)


def _conflict(first: Effects, second: Effects) -> bool:
    return first.disturbs(second) or second.disturbs(first)


def _with_single_loads(code: Code) -> Code:
    """The same code, in which each load is an instruction of its own."""
    result: Code = []
    for item in code:
        match item:
            case Unordered():
                result.append(Unordered([*map(_with_single_loads, item.parts)]))
            case ir.Let(temporary, Load() as load):
                result.append(ir.Let(temporary, operands_without_loads(load, result)))
            case _:
                result.append(operands_without_loads(item, result))
    return result


def _stretches(code: Code) -> Iterator[Code]:
    """The code, cut wherever that parts no jump from its label, and no decision's probes."""
    first: dict[Label | int, int] = {}
    reach = [*range(len(code))]
    for at, item in enumerate(code):
        for instruction in in_text_order([item]):
            match instruction:
                case (Label() as tie) | ir.Jump(tie) | ir.ConditionProbe(tie):
                    reach[first.setdefault(tie, at)] = at
    start = 0
    for at, furthest in enumerate(accumulate(reach, max)):
        if furthest == at:
            yield code[start : at + 1]
            start = at + 1


def _has_jump_out_or_back(code: Sequence[Instruction]) -> bool:
    labels = {each: at for at, each in enumerate(code) if isinstance(each, Label)}
    jumps = ((at, each.label) for at, each in enumerate(code) if isinstance(each, ir.Jump))
    return any(labels.get(label, -1) < at for at, label in jumps)
