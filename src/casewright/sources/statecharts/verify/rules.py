"""Unrolls the reduced form into rules: a guard, and the next values of some variables.

Both engines read these. Queues become variables, one for each place. A tie is settled by free
*coins*, on which a rule depends only where it really has a tie.
"""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from casewright.core.expressions import (
    FALSE,
    TRUE,
    Apply,
    Compare,
    Conditional,
    Const,
    Defined,
    Expr,
    Not,
    Var,
    conjunction,
    disjunction,
    names_in,
    substituted,
)
from casewright.core.types import Boolean, Enumeration, Type
from casewright.model.statecharts.designs import Assign, Output, Send, stored
from casewright.model.statecharts.diagrams import Transition
from casewright.sources.statecharts.reduction import NOWHERE, Branch, Move, Program, Reduced
from casewright.sources.statecharts.system import System, event_name

_EMPTY = Const(NOWHERE)


class Block(NamedTuple):
    """What can hold a step up: a variable's range, or a machine's queue."""

    code: str
    name: str


class Happening(NamedTuple):
    """Within a step: it says something, or reads the guard of an arrow from a pseudostate."""

    what: Send | Output | Transition
    when: Expr
    values: Mapping[str, Expr]
    """For a guard: those that the step has changed by then."""


@dataclass(frozen=True, slots=True, eq=False)
class Rule:
    machine: str | None
    """None for the start."""
    event: str | None
    outside: bool
    guard: Expr
    updates: dict[str, Expr]
    takes: list[tuple[Transition, Expr]]
    """The arrows, each with when the step takes it."""
    blocks: list[tuple[Block, Expr]]
    happenings: Sequence[Happening] = ()
    discards: bool = False


def flag(message: str) -> str:
    """The variable that is true just after a message."""
    return f"{message} sent"


def slots(machine: str, length: int) -> list[str]:
    return [f"{machine} queue {at}" for at in range(length)]


def both(*parts: Expr) -> Expr:
    return FALSE if FALSE in parts else conjunction(*parts)


def negated(expr: Expr) -> Expr:
    if isinstance(expr, Const):
        return Const(not expr.value)
    return expr.operand if isinstance(expr, Not) else Not(expr)


def either(*parts: Expr) -> Expr:
    return TRUE if TRUE in parts else disjunction(*parts)


def _chosen(test: Expr, then: Expr, otherwise: Expr) -> Expr:
    if isinstance(test, Const):
        return then if test.value else otherwise
    return then if then == otherwise else Conditional(test, then, otherwise)


@dataclass(slots=True)
class _Run:
    """A step so far, in terms of the state before it."""

    alive: Expr
    """That control is here, and nothing has held it up."""
    values: dict[str, Expr] = field(default_factory=dict)
    takes: list[tuple[Transition, Expr]] = field(default_factory=list)
    blocks: list[tuple[Block, Expr]] = field(default_factory=list)
    happenings: list[Happening] = field(default_factory=list)

    def value(self, name: str) -> Expr:
        return self.values.get(name, Var(name))

    def rule(self, machine: str | None, event: str | None, *, outside: bool) -> Rule:
        done = self.takes, self.blocks, self.happenings
        return Rule(machine, event, outside, self.alive, self.values, *done)


class Rules:
    def __init__(
        self, system: System, reduced: Reduced, messages: Collection[str], tick: Callable[[], None]
    ) -> None:
        """Each of `messages` gets a flag. `tick` may raise, to stop the work."""
        self._system, self._reduced, self._tick = system, reduced, tick
        self.flags = {flag(message): FALSE for message in messages}
        self.types: dict[str, Type] = {**reduced.types, **dict.fromkeys(self.flags, Boolean())}
        self.inputs = [name for name in reduced.types if name not in reduced.initial]
        self.definitions: dict[str, Expr] = {}
        """Each uses only earlier ones. A truth value among them is false where it is undefined."""
        self.truths: set[str] = set()
        self.coins: dict[str, None] = {}
        self._tossed, self._reads = 0, dict[str, frozenset[str]]()
        self._queued: dict[str, dict[str, None]] = {
            name: dict.fromkeys(e for e in own.outside if e in own.defers)
            for name, own in reduced.machines.items()
        }
        for message, receiver in sorted(system.sent):
            self._queued[receiver][message] = None
        self.queues = {
            name: slots(name, own.queue) if self._queued[name] else []
            for name, own in reduced.machines.items()
        }
        for name, own in self.queues.items():
            self.types |= dict.fromkeys(own, Enumeration((NOWHERE, *self._queued[name])))
        run = _Run(TRUE, {name: Const(value) for name, value in reduced.initial.items()})
        run.values |= {each: _EMPTY for own in self.queues.values() for each in own} | self.flags
        for machine in reduced.machines.values():
            self._execute(machine.start, run)
        self.start = run.rule(None, None, outside=False)
        self.all = [each for name in reduced.machines for each in self._machine(name)]

    def reads(self, *exprs: Expr) -> frozenset[str]:
        """The variables and coins behind them."""
        return frozenset().union(*(self._reads.get(name, (name,)) for name in names_in(*exprs)))

    def uses(self, rule: Rule) -> frozenset[str]:
        """The variables, other than flags, that it reads or writes."""
        names = self.reads(rule.guard, *rule.updates.values()).union(rule.updates)
        return frozenset(name for name in names if name in self.types and name not in self.flags)

    def _named(self, expr: Expr, *, truth: bool = True) -> Expr:
        if isinstance(expr, Const | Var):
            return expr
        name = f"term {len(self.definitions)}"
        self.definitions[name], self._reads[name] = expr, self.reads(expr)
        self.truths.update([name] if truth else ())
        return Var(name)

    def _coin(self, rivals: Expr) -> Expr:
        """Whether to take an option, when `rivals` says that a later one is open."""
        if rivals == FALSE:
            return TRUE
        self._tossed += 1
        self.coins[name := f"coin {self._tossed}"] = None
        return either(negated(rivals), Var(name))

    # Choosing moves

    def _machine(self, name: str) -> Iterator[Rule]:
        machine, queue = self._reduced.machines[name], self.queues[name]
        guards = {move: self._named(move.guard) for move in machine.moves}
        moves: defaultdict[str | None, dict[Move, Expr]] = defaultdict(dict)
        for move in machine.moves:
            beaten = either(*(guards[each] for each in machine.beaten_by.get(move, ())))
            moves[move.event][move] = self._named(both(guards[move], negated(beaten)))
        events = (None, *self._queued[name], *machine.outside)
        none = {event: negated(self._named(either(*moves[event].values()))) for event in events}
        waits = {
            event: self._named(both(machine.defers.get(event, FALSE), none[event]))
            for event in events
            if event
        }

        yield from self._firing(name, None, False, moves[None], TRUE, {})
        # For each place: that all the events before it are deferred.
        passed: list[Expr] = [TRUE]
        for slot in queue:
            kept = (both(Compare("=", Var(slot), Const(e)), waits[e]) for e in self._queued[name])
            passed.append(self._named(both(passed[-1], either(*kept))))
        following: list[Expr] = [*map(Var, queue[1:]), _EMPTY]
        behind = zip(queue, following, passed[1:], strict=False)
        shifted = {slot: _chosen(stays, Var(slot), later) for slot, later, stays in behind}

        def heads(value: Const) -> Expr:
            places = zip(queue, passed, strict=False)
            return either(*(both(clear, Compare("=", Var(s), value)) for s, clear in places))

        for event in self._queued[name]:
            ready = self._named(both(none[None], heads(Const(event)), negated(waits[event])))
            yield from self._firing(name, event, False, moves[event], ready, shifted)
            dropped = both(ready, none[event])
            yield Rule(name, event, False, dropped, self.flags | shifted, [], [], discards=True)
        idle = self._named(both(none[None], either(passed[-1], heads(_EMPTY))))
        for event in machine.outside:
            raised = {flag(event): TRUE} if flag(event) in self.flags else {}
            yield from self._firing(name, event, True, moves[event], idle, {**raised})
            if self._system.only_fires(event):
                continue
            ignored = both(idle, none[event], negated(waits[event]))
            yield Rule(name, event, True, ignored, {**self.flags, **raised}, [], [])
            if event in machine.defers:
                self._post(
                    event, name, run := _Run(both(idle, waits[event]), {**self.flags, **raised})
                )
                yield run.rule(name, event, outside=True)

    def _firing(
        self,
        machine: str,
        event: str | None,
        outside: bool,
        moves: dict[Move, Expr],
        ready: Expr,
        first: dict[str, Expr],
    ) -> Iterator[Rule]:
        """One rule for each move, unless some of them can fire together."""
        exclusive = not moves or frozenset.intersection(*(move.claims for move in moves))
        for own in [{move: able} for move, able in moves.items()] if exclusive else [moves]:
            self._tossed = 0
            run = _Run(self._named(both(ready, either(*own.values()))), {**self.flags, **first})
            if exclusive:
                self._execute(next(iter(own)).program, run)
            else:
                self._together(own, run)
            yield run.rule(machine, event, outside=outside)

    def _together(self, moves: dict[Move, Expr], run: _Run) -> None:
        """Runs any largest set of the moves whose claims do not meet."""
        taken: dict[Move, Expr] = {}
        rivals = {
            m: [move for move in moves if move is not m and move.claims & m.claims] for m in moves
        }
        for move, able in moves.items():
            self._tick()
            earlier = either(*(taken[each] for each in rivals[move] if each in taken))
            later = either(*(moves[each] for each in rivals[move] if each not in taken))
            taken[move] = self._named(both(able, negated(earlier), self._coin(later)))
        largest = (
            either(negated(able), taken[move], *(taken[each] for each in rivals[move]))
            for move, able in moves.items()
        )
        run.alive = self._named(both(run.alive, *largest))
        for move, test in taken.items():
            self._merge([(test, move.program), (negated(test), ())], run)

    # Running them

    def _execute(self, program: Program, run: _Run) -> None:
        self._tick()
        for command in program:
            match command:
                case Transition():
                    run.takes.append((command, run.alive))
                case Output(text):
                    run.happenings.append(Happening(command, run.alive, {}))
                    self._raise(event_name(text), run)
                case Assign():
                    self._assign(command, run)
                case Send(message, receivers):
                    run.happenings.append(Happening(command, run.alive, {}))
                    self._raise(message, run)
                    for receiver in receivers:
                        self._post(message, receiver, run)
                case Branch(options, looks):
                    for transition, when in looks:
                        here = both(run.alive, substituted(when, run.values))
                        run.happenings.append(Happening(transition, here, {**run.values}))
                    self._branch(options, run)

    def _raise(self, message: str, run: _Run) -> None:
        if flag(message) in self.flags:
            run.values[flag(message)] = TRUE

    def _require(self, fact: Expr, block: Block, run: _Run) -> None:
        if fact != TRUE:
            run.blocks.append((block, both(run.alive, negated(fact))))
            run.alive = self._named(both(run.alive, fact))

    def _assign(self, assign: Assign, run: _Run) -> None:
        name, value = assign.variable, substituted(assign.value, run.values)
        if isinstance(value, Const) and (own := stored(value.value, self.types[name])) is not None:
            run.values[name] = Const(own)
            return
        kept = Apply("store", (self._named(value, truth=False),), self.types[name])
        self._require(self._named(Defined(kept)), Block("overflow", name), run)
        run.values[name] = self._named(kept, truth=False)

    def _post(self, message: str, receiver: str, run: _Run) -> None:
        queue = self.queues[receiver]
        empty = [self._named(Compare("=", run.value(each), _EMPTY)) for each in queue]
        self._require(empty[-1], Block("queue", receiver), run)
        for slot, (before, here) in zip(queue, itertools.pairwise([FALSE, *empty]), strict=True):
            value = _chosen(both(negated(before), here), Const(message), run.value(slot))
            run.values[slot] = self._named(value, truth=False)

    def _branch(self, options: Sequence[tuple[Expr, Program]], run: _Run) -> None:
        guards = [self._named(substituted(guard, run.values)) for guard, _ in options]
        tested = {e.left if _is_test(e) and isinstance(e, Compare) else None for e, _ in options}
        exclusive = (
            len(tested) == 1 and None not in tested and len({e for e, _ in options}) == len(options)
        )
        tests: list[Expr] = []
        for at, guard in enumerate(guards):
            wins = (
                TRUE
                if exclusive
                else both(negated(either(*tests)), self._coin(either(*guards[at + 1 :])))
            )
            tests.append(self._named(both(guard, wins)))
        self._merge([*zip(tests, (program for _, program in options), strict=True)], run)

    def _merge(self, options: Sequence[tuple[Expr, Program]], run: _Run) -> None:
        """Of options that exclude each other."""
        ends = []
        for test, program in options:
            own = replace(run, alive=self._named(both(run.alive, test)), values={**run.values})
            if own.alive != FALSE:
                self._execute(program, own)
                ends.append((test, own))
        run.alive = self._named(either(*(own.alive for _, own in ends)))
        changed = (
            n for _, own in ends for n, v in own.values.items() if v is not run.values.get(n)
        )
        for name in dict.fromkeys(changed):
            value = ends[-1][1].value(name)
            for test, own in reversed(ends[:-1]):
                value = self._named(_chosen(test, own.value(name), value), truth=False)
            run.values[name] = value


def _is_test(guard: Expr) -> bool:
    return isinstance(guard, Compare) and guard.relation == "=" and isinstance(guard.right, Const)
