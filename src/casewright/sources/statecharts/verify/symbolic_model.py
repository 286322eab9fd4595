"""A system's transition relation on decision diagrams, and the states in which CTL formulas hold.

A state includes the inputs, which are free again after every step.
"""

import copy
import itertools
import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from casewright.core.expressions import TRUE, Compare, Const, Expr, Var
from casewright.core.types import ClosedScalar
from casewright.core.values import Numeric
from casewright.runtime.deadline import Deadline
from casewright.solve.bdd import Closure, ResourcesExhausted, StateSet, TransitionRelation
from casewright.solve.bdd_clocks import any_wait, loosened
from casewright.solve.bdd_leaps import PATIENCE, leaping_closure
from casewright.solve.bdd_nodes import node_count
from casewright.solve.bdd_relations import returns
from casewright.sources.statecharts.semantics.clocks import DUE, STOPPED
from casewright.sources.statecharts.verify.ctl import CtlAtom, CtlFormula, CtlNode, ef_goal
from casewright.sources.statecharts.verify.encoding import Encoding
from casewright.sources.statecharts.verify.rules import RuleSet
from casewright.sources.statecharts.verify.step_rules import STOPWATCH, StepRule

_INTRICATE = 2000
"""The nodes of a set of states, from which on a simpler set around it is sought."""


@dataclass(frozen=True, slots=True, eq=False)
class FairGroup:
    """Rules under weak fairness: again and again, a run takes one of them or has none enabled."""

    machine: str
    event: str | None
    """An outside event; or None for the machine's own steps."""
    rules: Sequence[StepRule]
    enabled: StateSet
    relation: TransitionRelation
    """The union of the rules' relations."""
    names: Collection[str]
    """The variables that matter to them, or that they change."""


class SymbolicModel:
    def __init__(
        self,
        rules: RuleSet,
        fair: Collection[str] | None,
        deadline: Deadline,
        extra: Mapping[str, ClosedScalar] | None = None,
        predicates: Iterable[Expr] = (),
    ) -> None:
        """`fair` are the events that keep coming. With None, not even the machines are fair."""
        self.rules, self.encoding = rules, Encoding(rules, deadline, extra or {}, predicates)
        self.space = space = self.encoding.space
        self.inputs, self._valid = space.bits(rules.inputs), self.encoding.valid(rules.inputs)
        self.relations: dict[StepRule, TransitionRelation] = {}
        members_of = defaultdict[tuple[str, str | None], list[StepRule]](list)
        for rule in rules.all:
            space.check_deadline()
            if (relation := self._relation(rule)).holds != space.false:
                self.relations[rule] = relation
                members_of[rule.machine or "", rule.event if rule.outside else None].append(rule)
        groups = [self._group(*key, members) for key, members in members_of.items()]
        self.internal = [group for group in groups if group.event is None]
        self.external = [group for group in groups if group.event is not None]
        kept = [group for group in groups if fair is not None and group.event in (None, *fair)]
        self.machine_fairness = sorted(
            kept, key=lambda g: max(self.relations[r].top for r in g.rules)
        )
        self.stable = ~space.any(group.enabled for group in self.internal)
        self.stutter = StepRule(None, None, False, TRUE, {**rules.flags}, [], [])
        stutter = self.encoding.relation(self.stutter, self.stable & self._valid)
        self.relations[self.stutter] = stutter
        urgent = (self.enabled(rule) for rule in rules.all if self._is_timeout(rule))
        self.may_wait = self.stable & ~space.any(urgent)
        self.relations |= {
            w: self.encoding.relation(w, self.may_wait & self._valid) for w in rules.waits
        }
        self._counts_timelocks, self.horizon_ticks = False, rules.horizon_ticks
        self.is_exact = True
        """If not, `reachable` has been found, and has further states, which no step leaves."""
        self.starting = self._relation(rules.start)
        self.initial = self.after(self.starting, space.true)
        if self.initial == space.false:
            reason = "the machines cannot start; run explain --events '' to see why"
            stops = (bound.name for bound, _ in rules.start.blocks if bound.code == "unmodelled")
            raise ResourcesExhausted(next(stops, reason))
        self.binding: set[FairGroup] = set()
        """The fairness constraints that have ruled out some states."""
        self._known: dict[CtlFormula, StateSet] = {}
        self._timed: dict[CtlNode, tuple[StateSet, StateSet]] = {}

    def _is_timeout(self, rule: StepRule) -> bool:
        return rule in self.relations and self.rules.is_timeout(rule)

    def tick_by_tick(self) -> "SymbolicModel":
        """The same model, in which only one tick passes at a time."""
        model = self._copy()
        model.relations = {rule: r for rule, r in self.relations.items() if rule.ticks <= 1}
        return model

    def with_timelocks(self) -> "SymbolicModel":
        """The same model, in which a run is also fair if it comes to where time cannot pass."""
        model = self._copy()
        model._counts_timelocks = True
        return model

    def measuring(self, seconds: Numeric) -> "SymbolicModel":
        """The same model, which uses only so much of its stopwatch, and so counts less far."""
        model = copy.copy(self)
        model.horizon_ticks, model._known, model._timed = seconds // self.rules.tick + 1, {}, {}
        return model

    def _copy(self) -> "SymbolicModel":
        reachable, model = self.reachable, copy.copy(self)
        model.reachable, model._known, model._timed = reachable, {}, {}
        for name in ("moves", "_changes", "_origins", "_followers", "time_fairness"):
            vars(model).pop(name, None)
        return model

    @cached_property
    def moves(self) -> dict[StepRule, TransitionRelation]:
        """The relations. If it can, the wait of one tick stands for those of every length."""
        waits = [rule for rule in self.relations if rule.ticks]
        if not waits[1:] or (elapsed := any_wait(self.space)) is None:
            return self.relations
        moves = {rule: relation for rule, relation in self.relations.items() if rule.ticks <= 1}
        holds = self.relations[self.stutter].holds & self.enabled(waits[-1]) & elapsed
        return moves | {waits[-1]: replace(moves[waits[-1]], holds=holds)}

    @cached_property
    def time_fairness(self) -> list[FairGroup]:
        """That time goes on, and so that each clock runs out or is set, again and again.

        The first implies the others, but those spare a fixed point a round for each tick.
        """
        if not self.rules.has_timers:
            return []
        waits = [rule for rule in self.moves if rule.ticks]
        written = waits[0].updates
        any_length = self.space.union_of(map(self.moves.__getitem__, waits), written)
        groups = [FairGroup("", None, waits, self.space.true, any_length, written)]
        for clock in (name for name in self.rules.clocks if name != STOPWATCH):
            setting = [rule for rule in self.relations if clock in rule.updates and not rule.ticks]
            runs = self.encoding.truth(Compare(">", Var(clock), Const(DUE)))
            groups.append(replace(self._group("", None, setting), enabled=runs))
        return groups

    @property
    def fairness(self) -> list[FairGroup]:
        """Time passes only while all are stable, so if it has to, the machines' own steps come."""
        own = self.internal if self.rules.has_timers else ()
        return [*(g for g in self.machine_fairness if g not in own), *self.time_fairness]

    @cached_property
    def timelocked(self) -> StateSet:
        """The reachable states from which the machines, left alone, never let a clock run."""
        if not self.rules.clocks:
            return self.space.false
        own = [rule for rule in self.relations if rule.machine and self.rules.is_urgent(rule)]
        origins = leaping_closure(self.space, self.changes(own), backward=True)
        resting = self.may_wait & self.reachable
        settling = origins(self.any_inputs(resting), self.any_inputs(self.reachable))
        return self.reachable & ~(resting | self.preimage(own, settling))

    def after_some_wait(self, states: StateSet) -> StateSet:
        """The stable states that are among `states` once one clock is due, whatever the others.

        There are none if a timer that takes no transition can change more than the clocks.
        """
        space, rules = self.space, self.rules
        lapses = (rule for rule in rules.all if self._is_timeout(rule) and not rule.takes)
        changed = {name.removesuffix(" timer") for rule in lapses for name in rule.updates}
        result, clocks = space.false, space.bits(rules.clocks)
        for clock in rules.clocks if changed <= {*rules.clocks, *rules.flags} else ():
            is_due = self.encoding.truth(Compare("=", Var(clock), Const(DUE)))
            runs = self.encoding.truth(Compare(">", Var(clock), Const(DUE)))
            result |= runs & (states | ~is_due).forall(clocks)
        return result & self.stable

    def _relation(self, rule: StepRule) -> TransitionRelation:
        read = self.rules.uses(rule).intersection(self.rules.inputs)
        return self.encoding.relation(rule, self.encoding.valid(sorted(read)))

    def _group(self, machine: str, event: str | None, rules: Sequence[StepRule]) -> FairGroup:
        written = dict.fromkeys(name for rule in rules for name in rule.updates)
        whole = self.space.union_of(map(self.relations.__getitem__, rules), written)
        names = {*written, *self.rules.inputs}.union(*map(self.rules.uses, rules))
        return FairGroup(machine, event, rules, whole.holds.exists(whole.then), whole, names)

    def enabled(self, rule: StepRule) -> StateSet:
        return self.relations[rule].holds.exists(self.relations[rule].then)

    def any_inputs(self, states: StateSet) -> StateSet:
        """The same states with any values of the inputs."""
        return states.exists(self.inputs)

    def after(self, relation: TransitionRelation, states: StateSet) -> StateSet:
        return self.any_inputs(relation.forward(states)) & self._valid

    def preimage(self, rules: Iterable[StepRule], states: StateSet) -> StateSet:
        """The states from which one of the rules leads into `states`."""
        relations = filter(None, map(self.moves.get, rules))
        return self.space.preimage(self.any_inputs(states), relations)

    def changes(self, rules: Iterable[StepRule]) -> list[TransitionRelation]:
        """The relations of the rules that write something, with the inputs quantified away."""
        relations = (self.moves[rule] for rule in rules if rule.updates and rule in self.moves)
        return [replace(relation, holds=self.any_inputs(relation.holds)) for relation in relations]

    def reached(self, start: StateSet, relations: Iterable[TransitionRelation]) -> StateSet:
        """The states that the relations can reach from `start`, in any number of steps."""
        return (
            leaping_closure(self.space, relations)(self.any_inputs(start), self.space.true)
            & self._valid
        )

    @cached_property
    def _changes(self) -> list[TransitionRelation]:
        return self.changes(self.relations)

    @cached_property
    def _origins(self) -> Closure:
        return leaping_closure(self.space, self._changes, backward=True)

    @cached_property
    def reachable(self) -> StateSet:
        return self.reached_from(self.initial)

    def reached_from(self, start: StateSet) -> StateSet:
        """The states that any number of steps lead to, with any inputs."""
        return self._followers(self.any_inputs(start), self.space.true) & self._valid

    def is_reached(self, states: StateSet) -> bool:
        """Whether a run comes to some of these states, all of which are among `reachable`."""
        return states.satisfiable()

    def _onward(self, start: StateSet, way: StateSet) -> StateSet:
        """The states that some of `start` lead to within `way`, or more if that tests inputs."""
        start, bound = self.any_inputs(start & way), self.any_inputs(way)
        return way & self._followers(start, bound)

    @cached_property
    def _followers(self) -> Closure:
        return leaping_closure(self.space, self._changes)

    def _window(self, formula: CtlNode) -> StateSet:
        """The part of its first operand that the runs pass, from where a formula matters."""
        invariant, way = formula.operands[0], self.where(formula.operands[0])
        if formula.given == TRUE or not isinstance(invariant, CtlAtom):
            return way
        start = way & self.encoding.truth(formula.given)
        holds = self.encoding.truth(invariant.predicate) & self._valid
        return way if start == way else self._onward(start, holds)

    def _timed_window(self, formula: CtlNode) -> StateSet:
        """The window, or a simpler set around it.

        The stopwatch is compared with the clocks, which would multiply what is intricate in them.
        """
        space, window, invariant = self.space, self._window(formula), formula.operands[0]
        if node_count(window) > _INTRICATE and isinstance(invariant, CtlAtom):
            start = loosened(space, window)
            with space.time_share(0.25), suppress(ResourcesExhausted):
                wider = self._onward(start, self.encoding.truth(invariant.predicate) & self._valid)
                return min(wider, window, key=node_count)
        return window

    def where(self, formula: CtlFormula) -> StateSet:
        """The reachable states where a formula holds. Each has a fair run; only EG minds that."""
        if formula not in self._known:
            self._known[formula] = self._where(formula)
        return self._known[formula]

    def _where(self, formula: CtlFormula) -> StateSet:
        if isinstance(formula, CtlAtom):
            return self.encoding.truth(formula.predicate) & self.reachable
        operands = [*map(self.where, formula.operands)]
        match formula.operator:
            case "not":
                return self.reachable & ~operands[0]
            case "and":
                return self.space.all(operands)
            case "EX":
                return self.reachable & self.preimage(self.relations, operands[0])
            case "EU":
                return self.until(*operands)
            case "EG":
                fair = self._fair_eg(way := self._window(formula), self.fairness)
                if self._counts_timelocks:
                    locked = self._fair_eg(way & self.timelocked, self.machine_fairness)
                    fair |= self.until(way, locked)
                return fair
            case "EU>" | "EU<":
                start, way, _ = self.timed_until(formula)
                return (start & way).exists(self._stopwatch) & self.reachable

    def starts_of(self, formula: CtlFormula) -> StateSet:
        """The initial states that satisfy a formula. For an EF, all of them if any does."""
        if goal := ef_goal(formula):
            return self.initial if self.is_reached(self.where(goal)) else self.space.false
        return self.initial & self.where(formula)

    @cached_property
    def _stopwatch(self) -> StateSet:
        return self.space.bits([STOPWATCH])

    def with_stopwatch(self, states: StateSet, value: StateSet | None = None) -> StateSet:
        """The states with the stopwatch set to `value`, or else stopped."""
        stopped = self.encoding.states_with({STOPWATCH: STOPPED})
        return states.exists(self._stopwatch) & (stopped if value is None else value)

    def timed_until(self, formula: CtlNode) -> tuple[StateSet, StateSet, StateSet]:
        """For a timed EU: the stopwatch as it is set first, the states on the way, and the goal.

        A run is long enough if the stopwatch has run out at its goal, and short enough if not.
        """
        ticks, is_longer = formula.seconds / self.rules.tick, formula.operator == "EU>"
        start = DUE + (math.floor(ticks) + 1 if is_longer else math.ceil(ticks))
        runs = self.encoding.truth(Compare(">=", Var(STOPWATCH), Const(DUE)))
        runs &= ~self.space.any(
            self.space.digits(STOPWATCH)[(self.horizon_ticks + 2).bit_length() :]
        )
        at_end = self.encoding.truth(Compare("=" if is_longer else ">", Var(STOPWATCH), Const(DUE)))
        if (key := replace(formula, seconds=0)) not in self._timed:
            way, end = self._timed_window(formula), formula.operands[1]
            goal = (
                self.encoding.truth(end.predicate) if isinstance(end, CtlAtom) else self.where(end)
            )
            way, goal = self.with_stopwatch(way, runs), self.with_stopwatch(goal, at_end & runs)
            last = way & (goal | self.preimage(self.relations, goal & self._valid))
            self._timed[key] = goal | self.until(way, last), goal
        return self.encoding.states_with({STOPWATCH: start}), *self._timed[key]

    def until(self, way: StateSet, goal: StateSet) -> StateSet:
        """The states that satisfy E[way U goal]."""
        if goal == way:
            return goal
        if not self.rules.inputs or self.any_inputs(way) & self._valid == way:
            start = self.any_inputs(goal)
            back = self._origins(start, start | self.any_inputs(way))
            return goal | way & self.preimage(self.relations, back) if self.rules.inputs else back
        states, last, rounds = goal, None, 0
        while states != last:
            if (rounds := rounds + 1) == PATIENCE and self.space.counters:
                states |= way & self.preimage(self.relations, self._origins_within(way, states))
            states, last = states | way & self.preimage(self.relations, states), states
        return states

    def _origins_within(self, way: StateSet, goal: StateSet) -> StateSet:
        """The states that lead to `goal`, with some inputs, by steps that start in `way`."""
        steps = (relation for relation in self.moves.values() if relation.written)
        kept = (self.space.restricted(r, self.any_inputs(r.holds & way)) for r in steps)
        return leaping_closure(self.space, kept, backward=True)(
            self.any_inputs(goal), self.space.true
        )

    def fulfilling(self, group: FairGroup, states: StateSet) -> StateSet:
        """The part of `states` in which its rules are disabled, or can be taken within `states`."""
        return states & (~group.enabled | group.relation.backward(self.any_inputs(states)))

    def _fair_eg(self, way: StateSet, groups: list[FairGroup]) -> StateSet:
        """The states that satisfy EG under fairness, by the fixed point of Emerson and Lei.

        The sweeps alternate, since we cannot tell which way work flows.
        """
        last, rounds, whole = None, itertools.count(1), way

        def fulfillable(group: FairGroup, states: StateSet) -> StateSet:
            # Either way gives the same fixed point, but periods are leapt only on a plain one.
            on_the_way = whole if self.rules.has_timers else states
            return states & self.until(on_the_way, self.fulfilling(group, states))

        def hastened(states: StateSet) -> StateSet:
            is_slow = (count := next(rounds)) >= PATIENCE and count.bit_count() == 1
            counts = self.space.counters.difference(self.rules.clocks)
            return self._towards_cycles(states, groups) if is_slow and counts else states

        while way not in (last, self.space.false):
            last = way
            for group in groups:
                self.space.check_deadline()
                while (kept := fulfillable(group, way)) != way:
                    way = hastened(kept)
                    self.binding.add(group)
                    if group in self.time_fairness:  # Alone, it would lose one tick at a time.
                        break
            if way == last:
                way = hastened(way & self.preimage(self.relations, way))
            groups = groups[::-1]
        return way

    def _towards_cycles(self, way: StateSet, groups: list[FairGroup]) -> StateSet:
        """A part of `way` that keeps all its fair runs, but not a count that must come to an end.

        An endless run ends up taking only steps that it can undo. Those are found for one counter
        at a time, beside the control variables. Ignoring the rest only makes more steps seem so.
        """
        space = self.space
        steps = {rule: relation.holds & way for rule, relation in self.moves.items()}
        for block in (*space.counting_blocks, *space.counting_blocks[-2::-1]):
            steps = self._reversible(steps, block)
        cyclic = {rule: steps[rule].exists(r.then) for rule, r in self.moves.items()}
        way = self.until(way, on_cycle := space.any(cyclic.values()))
        for group in groups:
            taken = space.any(cyclic[rule] for rule in group.rules)
            way = self.until(way, way & (on_cycle & ~group.enabled | taken))
        return way

    def _reversible(
        self, steps: dict[StepRule, StateSet], block: Collection[str]
    ) -> dict[StepRule, StateSet]:
        """The steps after which others can restore a block and the control variables beside it."""
        space, rules = self.space, self.rules
        counting = (rule for rule in steps if any(name in block for name in rule.updates))
        near = {name for rule in counting for name in rules.uses(rule)} - space.wide
        kept = space.relation(space.true, sorted(near.union(block).difference(rules.inputs)))
        others = space.levels.keys() - kept.written
        hidden = space.bits(others) & space.bits(others, then=True)
        unwritten = {rule: kept.same.exists(r.now & r.then) for rule, r in self.moves.items()}
        moves = space.any(space.product(steps[rule], unwritten[rule], hidden) for rule in steps)
        if (back := returns(space, replace(kept, holds=moves))) is None:
            return steps
        return {
            rule: steps[rule] & space.product(back, unwritten[rule], kept.then.exists(r.then))
            for rule, r in self.moves.items()
        }
