"""Unrolls the reduced form into rules (guarded commands): a guard, and some next values.

Both engines read these. Queues become variables, one for each slot. Nondeterminism is settled by
free Boolean *choice variables*, on which a rule depends only where it really has a choice.
"""

import itertools
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import assert_never

from casewright.core import expressions as exp
from casewright.core.expressions import (
    Apply,
    Compare,
    Conditional,
    Const,
    Defined,
    Expr,
    Not,
    Var,
    negated,
)
from casewright.core.types import Boolean, Enumeration, Number
from casewright.core.values import Numeric, Value
from casewright.model.statecharts.diagrams import INVOKE, START, Transition
from casewright.model.statecharts.semantics import Assign, Output, Send, Stop, stored_value
from casewright.runtime.work import spend
from casewright.sources.statecharts.semantics.clocks import DUE, STOPPED
from casewright.sources.statecharts.semantics.events import event_name, overwritten
from casewright.sources.statecharts.semantics.guarded_moves import ReducedSystem
from casewright.sources.statecharts.semantics.programs import (
    NO_STATE,
    GuardedChoice,
    Move,
    Program,
    ReducedReception,
)
from casewright.sources.statecharts.semantics.scxml_charts import is_internal, queued_events
from casewright.sources.statecharts.semantics.system import System
from casewright.sources.statecharts.verify.step_rules import (
    STOPWATCH,
    StepBound,
    StepRule,
    Substep,
    both,
    either,
    passing_message,
    sent_flag,
)

_EMPTY = Const(NO_STATE)
_TERM = 35
"""The microseconds of work in making one shared term."""


def _if_then_else(test: Expr, then: Expr, otherwise: Expr) -> Expr:
    if isinstance(test, Const):
        return then if test.value else otherwise
    return then if then == otherwise else Conditional(test, then, otherwise)


@dataclass(slots=True)
class _PartialStep:
    """A step so far, in terms of the state before it."""

    alive: Expr
    """The condition that control is here, and that nothing has blocked it."""
    values: dict[str, Expr] = field(default_factory=dict)
    takes: list[tuple[Transition, Expr]] = field(default_factory=list)
    blocks: list[tuple[StepBound, Expr]] = field(default_factory=list)
    substeps: list[Substep] = field(default_factory=list)

    def value(self, name: str) -> Expr:
        return self.values.get(name, Var(name))

    def rule(self, machine: str | None, event: str | None, *, outside: bool) -> StepRule:
        done = self.takes, self.blocks, self.substeps
        return StepRule(machine, event, outside, self.alive, self.values, *done)


class RuleSet:
    def __init__(
        self,
        system: System,
        reduced: ReducedSystem,
        messages: Collection[str],
        interrupt: Callable[[], None],
        *,
        horizon: Numeric | None = None,
        ignored: Collection[str] = (),
    ) -> None:
        """Each of `messages` gets a flag. `interrupt` may raise, to stop the work.

        With a `horizon`, there is a stopwatch that can measure more than that many seconds. The
        `ignored` variables keep their initial values.
        """
        self.ignored = ignored
        self._system, self._reduced, self._interrupt = system, reduced, interrupt
        self.flags = {sent_flag(message): exp.FALSE for message in messages}
        self.passing_flags = {
            vertex: flag
            for name, chart in system.charts.items()
            for vertex in (chart.vertices if messages else ())
            if (flag := sent_flag(passing_message(name, vertex))) in self.flags
        }
        self.types = {**reduced.types, **dict.fromkeys(self.flags, Boolean())}
        self.inputs = [name for name in reduced.types if name not in reduced.initial]
        self.definitions: dict[str, Expr] = {}
        """Shared terms by name; each uses only earlier ones. Booleans are false where undefined."""
        self.truths: set[str] = set()
        self.choices: dict[str, None] = {}
        self._choice_count, self._reads = 0, dict[str, frozenset[str]]()
        machines = reduced.machines
        self._queued = {
            name: dict.fromkeys(event for event in machine.outside if event in machine.defers)
            for name, machine in machines.items()
        }
        self._raised = {name: dict[str, None]() for name in machines}
        for message, receiver, is_raised in queued_events(system):
            (self._raised if is_raised else self._queued)[receiver][message] = None
        self.queues = {name: self._slots(name, "queue", self._queued[name]) for name in machines}
        self.internal_queues = {n: self._slots(n, "raised", self._raised[n]) for n in machines}
        initial_values: dict[str, Expr] = {n: Const(value) for n, value in reduced.initial.items()}
        step = _PartialStep(exp.TRUE, initial_values)
        slots = itertools.chain(*self.queues.values(), *self.internal_queues.values())
        step.values |= dict.fromkeys(slots, _EMPTY)
        step.values |= self.flags
        for machine in reduced.machines.values():
            self._execute(machine.start, step)
        self.tick, self.clocks = system.clocks.tick, [*system.clocks.names]
        """The seconds in a tick, and the variables that count ticks down."""
        self.has_timers = bool(self.clocks)
        self.horizon_ticks = 0 if horizon is None else horizon // self.tick + 1
        if self.horizon_ticks:
            self.types[STOPWATCH] = Number(True, STOPPED, DUE + self.horizon_ticks + 1)
            self.clocks.append(STOPWATCH)
            step.values[STOPWATCH] = Const(STOPPED)
        self.start = step.rule(None, None, outside=False)
        self.all = [rule for name in reduced.machines for rule in self._machine_rules(name)]

    @cached_property
    def waits(self) -> list[StepRule]:
        """The rules in which 1, 2, 4, ... ticks pass, the longest first. None passes a timer.

        A message lasts no time, so none starts while a flag is raised. Their guards leave out that
        no step may be urgent, since that depends on choices.
        """
        types = (self.types[name] for name in self.clocks)
        longest = max((int(t.high or 0) for t in types if isinstance(t, Number)), default=0)
        return [self._wait(2**power) for power in reversed(range(longest.bit_length()))]

    def _wait(self, ticks: int) -> StepRule:
        guards, updates = [negated(Var(flag)) for flag in self.flags], dict[str, Expr](self.flags)
        for name in self.clocks:
            rests, later = (
                Compare("<=", Var(name), Const(DUE)),
                Apply("-", (Var(name), Const(ticks))),
            )
            guards.append(either(rests, Compare(">=", Var(name), Const(DUE + ticks))))
            updates[name] = Conditional(rests, Var(name), later)
        return StepRule(None, None, False, both(*guards), updates, [], [], ticks=ticks)

    def is_timeout(self, rule: StepRule) -> bool:
        """Whether a rule takes the event of a timer that has a clock."""
        return rule.outside and (rule.machine, rule.event) in self._system.clocks.events

    def is_urgent(self, rule: StepRule) -> bool:
        """Whether no time can pass while a machine's rule is enabled."""
        return not rule.outside or self.is_timeout(rule)

    def _slots(self, machine: str, word: str, events: Collection[str]) -> list[str]:
        """New variables for the places of a queue that can hold `events`."""
        length = self._reduced.machines[machine].queue if events else 0
        slots = [f"{machine} {word} {slot}" for slot in range(length)]
        self.types |= {slot: Enumeration((NO_STATE, *events)) for slot in slots}
        return slots

    def reads(self, *exprs: Expr) -> frozenset[str]:
        """The variables and choice variables on which the expressions depend."""
        return frozenset().union(*(self._reads.get(name, (name,)) for name in exp.names_in(*exprs)))

    def uses(self, rule: StepRule) -> frozenset[str]:
        """The variables, other than flags, that a rule reads or writes."""
        names = self.reads(rule.guard, *rule.updates.values()).union(rule.updates)
        names = names.union(self.types if rule.ticks else ())
        return frozenset(name for name in names if name in self.types and name not in self.flags)

    def _define(self, expr: Expr, *, truth: bool = True) -> Expr:
        if isinstance(expr, Const | Var):
            return expr
        spend(_TERM)
        name = f"term {len(self.definitions)}"
        self.definitions[name], self._reads[name] = expr, self.reads(expr)
        self.truths.update([name] if truth else ())
        return Var(name)

    def _choice(self, rivals: Expr) -> Expr:
        """The condition for taking an option, where `rivals` says that a later one is enabled."""
        if rivals == exp.FALSE:
            return exp.TRUE
        self._choice_count += 1
        self.choices[name := f"coin {self._choice_count}"] = None
        return either(negated(rivals), Var(name))

    # Choosing moves

    def _machine_rules(self, name: str) -> Iterator[StepRule]:
        machine, queue = self._reduced.machines[name], self.queues[name]
        guards = {move: self._define(move.guard) for move in machine.moves}
        moves: defaultdict[str | None, dict[Move, Expr]] = defaultdict(dict)
        for move in machine.moves:
            beaten = either(*(guards[rival] for rival in machine.preempted_by.get(move, ())))
            moves[move.event][move] = self._define(both(guards[move], negated(beaten)))
        events = (None, *self._queued[name], *machine.outside, *self._raised[name], INVOKE)
        none = {event: negated(self._define(either(*moves[event].values()))) for event in events}
        defers = machine.defers
        waits = {e: self._define(both(defers.get(e, exp.FALSE), none[e])) for e in events if e}

        yield from self._firing_rules(name, None, False, moves[None], exp.TRUE, {})
        quiet = none[None]
        if raised := self.internal_queues[name]:
            rest: dict[str, Expr] = dict(zip(raised, [*map(Var, raised[1:]), _EMPTY], strict=True))
            for event in self._raised[name]:
                ready = self._define(both(quiet, Compare("=", Var(raised[0]), Const(event))))
                yield from self._firing_rules(name, event, False, moves[event], ready, rest)
                yield self._passing_rule(name, event, False, both(ready, none[event]), rest)
            quiet = self._define(both(quiet, Compare("=", Var(raised[0]), _EMPTY)))
        yield from self._firing_rules(name, INVOKE, False, moves[INVOKE], quiet, {})
        quiet = both(quiet, none[INVOKE])
        # For each place: that all the events before it are deferred.
        passed: list[Expr] = [exp.TRUE]
        for slot in queue:
            kept = (both(Compare("=", Var(slot), Const(e)), waits[e]) for e in self._queued[name])
            passed.append(self._define(both(passed[-1], either(*kept))))
        following: list[Expr] = [*map(Var, queue[1:]), _EMPTY]
        behind = zip(queue, following, passed[1:], strict=False)
        shifted = {slot: _if_then_else(stays, Var(slot), later) for slot, later, stays in behind}

        def heads(value: Const) -> Expr:
            places = zip(queue, passed, strict=False)
            return either(*(both(clear, Compare("=", Var(slot), value)) for slot, clear in places))

        for event in self._queued[name]:
            ready = self._define(both(quiet, heads(Const(event)), negated(waits[event])))
            yield from self._firing_rules(name, event, False, moves[event], ready, shifted)
            dropped = self._passing_rule(name, event, False, both(ready, none[event]), shifted)
            yield replace(dropped, discards=not self._system.charts[name].drawing.ordered)
        idle = self._define(both(quiet, either(passed[-1], heads(_EMPTY))))
        for event in machine.outside:
            flag: dict[str, Expr] = (
                {sent_flag(event): exp.TRUE} if sent_flag(event) in self.flags else {}
            )
            yield from self._firing_rules(name, event, True, moves[event], idle, flag)
            if self._system.arrives_only_if_enabled(name, event):
                continue
            ignored = both(idle, none[event], negated(waits[event]))
            yield self._passing_rule(name, event, True, ignored, flag)
            if event in machine.defers:
                step = _PartialStep(both(idle, waits[event]), {**self.flags, **flag})
                self._enqueue(event, name, step)
                yield step.rule(name, event, outside=True)

    def _begin(
        self, machine: str, event: str | None, outside: bool, ready: Expr, first: Mapping[str, Expr]
    ) -> _PartialStep:
        """A step that has taken its event, and has run the reception of it."""
        receptions = self._reduced.machines[machine].receptions
        possible, program = receptions.get((event, outside), ReducedReception())
        step = _PartialStep(both(ready, possible), {**self.flags, **first})
        self._execute(program, step)
        return step

    def _passing_rule(
        self, machine: str, event: str, outside: bool, ready: Expr, first: Mapping[str, Expr]
    ) -> StepRule:
        """The rule in which an event fires no transition."""
        step = self._begin(machine, event, outside, ready, first)
        return step.rule(machine, event, outside=outside)

    def _firing_rules(
        self,
        machine: str,
        event: str | None,
        outside: bool,
        moves: dict[Move, Expr],
        ready: Expr,
        first: dict[str, Expr],
    ) -> Iterator[StepRule]:
        """One rule for each move, unless some of them can fire together."""
        if is_scxml := self._system.charts[machine].drawing.ordered:
            exclusive = event not in self._reduced.machines[machine].simultaneous
        else:
            exclusive = not moves or bool(frozenset.intersection(*(m.exit_regions for m in moves)))
        for group in [{move: enabled} for move, enabled in moves.items()] if exclusive else [moves]:
            self._choice_count = 0
            alive = self._define(both(ready, either(*group.values())))
            step = self._begin(machine, event, outside, alive, first)
            if exclusive:
                self._execute(next(iter(group)).program, step)
            elif is_scxml:
                self._microstep(group, step)
            else:
                self._fire_together(group, step)
            yield step.rule(machine, event, outside=outside)

    def _fire_together(self, moves: dict[Move, Expr], step: _PartialStep) -> None:
        """Runs any maximal set of the moves that do not conflict."""
        taken: dict[Move, Expr] = {}
        rivals = {
            a: [b for b in moves if b is not a and b.exit_regions & a.exit_regions] for a in moves
        }
        for move, enabled in moves.items():
            self._interrupt()
            earlier = either(*(taken[rival] for rival in rivals[move] if rival in taken))
            later = either(*(moves[rival] for rival in rivals[move] if rival not in taken))
            taken[move] = self._define(both(enabled, negated(earlier), self._choice(later)))
        largest = (
            either(negated(enabled), taken[move], *(taken[rival] for rival in rivals[move]))
            for move, enabled in moves.items()
        )
        step.alive = self._define(both(step.alive, *largest))
        for move, test in taken.items():
            self._merge([(test, move.program), (negated(test), ())], step)

    def _microstep(self, selected: dict[Move, Expr], step: _PartialStep) -> None:
        """Removes conflicts as SCXML does, and runs all exits, all content and all entries."""
        kept: dict[Move, Expr] = {}
        for move, is_selected in selected.items():
            self._interrupt()
            rivals = [rival for rival in kept if rival.exit_regions & move.exit_regions]
            outer = [rival for rival in rivals if rival.sources[0] in move.sources[0].lineage[1:]]
            preempted = either(*(kept[rival] for rival in rivals if rival not in outer))
            kept[move] = self._define(both(is_selected, negated(preempted)))
            kept |= {rival: self._define(both(kept[rival], negated(kept[move]))) for rival in outer}
        for phase, moves in enumerate([[*kept][::-1], [*kept], [*kept]]):
            for move in (move for move in moves if move.phases[phase]):
                self._merge([(kept[move], move.phases[phase]), (negated(kept[move]), ())], step)

    # Running them

    def _execute(self, program: Program, step: _PartialStep) -> None:
        self._interrupt()
        for command in program:
            match command:
                case Transition():
                    step.takes.append((command, step.alive))
                    if flag := self.passing_flags.get(command.target):
                        step.values[flag] = exp.TRUE
                case Output(text):
                    step.substeps.append(Substep(command, step.alive, {**step.values}))
                    self._raise_flag(event_name(text), step)
                case Assign(name) if name in self.ignored:
                    step.values[name] = Const(self._reduced.initial[name])
                case Assign():
                    self._assign(command, step)
                case Send(message, receivers):
                    step.substeps.append(Substep(command, step.alive, {**step.values}))
                    self._raise_flag(message, step)
                    for receiver in receivers:
                        is_raised = is_internal(command, self._system.charts[receiver])
                        self._enqueue(message, receiver, step, is_raised=is_raised)
                case Stop(code, why):
                    self._require(exp.FALSE, StepBound(code, why), step)
                case GuardedChoice(options, looks):
                    for transition, when in looks:
                        here = both(step.alive, exp.substituted(when, step.values))
                        step.substeps.append(Substep(transition, here, {**step.values}))
                    self._branch(options, step)
                case _:
                    assert_never(command)

    def _raise_flag(self, message: str, step: _PartialStep) -> None:
        if sent_flag(message) in self.flags:
            step.values[sent_flag(message)] = exp.TRUE

    def _require(self, condition: Expr, bound: StepBound, step: _PartialStep) -> None:
        if condition != exp.TRUE:
            step.blocks.append((bound, both(step.alive, negated(condition))))
            step.alive = self._define(both(step.alive, condition))

    def _stored_constant(self, name: str, value: Value) -> Value | None:
        return stored_value(value, self.types[name])

    def _assign(self, assign: Assign, step: _PartialStep) -> None:
        name, value = assign.variable, exp.substituted(assign.value, step.values)
        constant = self._stored_constant(name, value.value) if isinstance(value, Const) else None
        if constant is not None:
            step.values[name] = Const(constant)
            return
        kept = Apply("store", (self._define(value, truth=False),), self.types[name])
        self._require(self._define(Defined(kept)), StepBound("overflow", name), step)
        step.values[name] = self._define(kept, truth=False)

    def _enqueue(
        self, message: str, receiver: str, step: _PartialStep, *, is_raised: bool = False
    ) -> None:
        queue = (self.internal_queues if is_raised else self.queues)[receiver]
        empty = [self._define(Compare("=", step.value(slot), _EMPTY)) for slot in queue]
        if self._system.carries_values(message):
            waits = either(*(Compare("=", step.value(slot), Const(message)) for slot in queue))
            self._require(negated(waits), StepBound("unmodelled", overwritten(message)), step)
        if message == START:  # It waits for the end of the last invocation.
            step.alive = self._define(both(step.alive, empty[0]))
        self._require(empty[-1], StepBound("queue", receiver), step)
        neighbours = itertools.pairwise([exp.FALSE, *empty])
        for slot, (before, here) in zip(queue, neighbours, strict=True):
            value = _if_then_else(both(negated(before), here), Const(message), step.value(slot))
            step.values[slot] = self._define(value, truth=False)

    def _branch(self, options: Sequence[tuple[Expr, Program]], step: _PartialStep) -> None:
        guards = [self._define(exp.substituted(guard, step.values)) for guard, _ in options]
        tested = {_tested_operand(guard) for guard, _ in options}
        exclusive = len(tested) == 1 and None not in tested and len(dict(options)) == len(options)
        exclusive |= len(options) == 2 and options[1][0] == Not(options[0][0])
        tests: list[Expr] = []
        for index, guard in enumerate(guards):
            wins: Expr = exp.TRUE
            if not exclusive:
                wins = both(negated(either(*tests)), self._choice(either(*guards[index + 1 :])))
            tests.append(self._define(both(guard, wins)))
        self._merge([*zip(tests, (program for _, program in options), strict=True)], step)

    def _merge(self, options: Sequence[tuple[Expr, Program]], step: _PartialStep) -> None:
        """Runs options that exclude each other, and joins their results into `step`."""
        ends = []
        for test, program in options:
            alive = self._define(both(step.alive, test))
            branch = replace(step, alive=alive, values={**step.values})
            if branch.alive != exp.FALSE:
                self._execute(program, branch)
                ends.append((test, branch))
        step.alive = self._define(either(*(branch.alive for _, branch in ends)))
        writes = (write for _, branch in ends for write in branch.values.items())
        changed = (name for name, value in writes if value is not step.values.get(name))
        for name in dict.fromkeys(changed):
            value = ends[-1][1].value(name)
            for test, branch in reversed(ends[:-1]):
                value = self._define(_if_then_else(test, branch.value(name), value), truth=False)
            step.values[name] = value


def _tested_operand(guard: Expr) -> Expr | None:
    """The `x` of a guard `x = constant`, and otherwise None."""
    match guard:
        case Compare("=", left, Const()):
            return left
    return None
