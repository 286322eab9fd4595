"""Breadth-first search of the product of the machines and an interaction's monitor."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field
from functools import cache, partial
from typing import NamedTuple

from casewright.core.expressions import Compare, Const, Var, substituted
from casewright.model.statecharts.diagrams import Message, Transition
from casewright.model.statecharts.semantics import Output, Send
from casewright.solve.bdd import Closure, ResourcesExhausted, StateSet, TransitionRelation
from casewright.solve.bdd_leaps import leaping_closure
from casewright.sources.statecharts.interactions.monitor import (
    AT_THE_START,
    Monitor,
    MonitorMove,
    MonitorState,
    StepView,
)
from casewright.sources.statecharts.interactions.regular_terms import Gap, Guard, Occurrence
from casewright.sources.statecharts.semantics.clocks import DUE
from casewright.sources.statecharts.sequences.reachability import LONG_WAY
from casewright.sources.statecharts.verify.step_rules import STOPWATCH, StepRule, both
from casewright.sources.statecharts.verify.symbolic_model import SymbolicModel


@dataclass(frozen=True, slots=True, eq=False)
class _RuleCase:
    """A rule, restricted to the states in which it emits just what `view` has."""

    rule: StepRule
    view: StepView
    relation: TransitionRelation
    states: StateSet
    emitting: tuple[int, ...]
    """For each emission of the view, the index of its substep."""


class ProductStep(NamedTuple):
    rule: StepRule
    view: StepView
    before: StateSet
    after: StateSet
    """Single states, both with the inputs that the step reads."""
    done: tuple[Occurrence, ...]


@dataclass(slots=True)
class ProductPath:
    run: list[ProductStep]
    """A run through the interaction; or if something is `impossible`, up to where that is due."""
    impossible: Occurrence | None = None
    cause: str = ""


@dataclass(slots=True)
class _Progress:
    required: Occurrence
    seen: dict[MonitorState, StateSet]
    layers: list[dict[MonitorState, StateSet]] = field(default_factory=list)
    done: set[Occurrence] = field(default_factory=set)
    violations: list[tuple[int, MonitorState, StateSet, MonitorState, str]] = field(
        default_factory=list
    )
    """Emissions out of order: layer, monitor state, states, the state reached, and the text."""
    barred: dict[Occurrence | None, tuple[int, MonitorState, StateSet, str]] = field(
        default_factory=dict
    )
    """Where only a guard first kept an occurrence, or the end, from coming; and which guard."""

    @property
    def stages(self) -> set[MonitorState]:
        """The states of the monitor that have been reached."""
        return {state for state, states in self.seen.items() if states.satisfiable()}


class ProductSearch:
    def __init__(
        self, model: SymbolicModel, monitor: Monitor, pauses: StateSet | None = None
    ) -> None:
        """With `pauses`, inputs change and events come only there, and the run ends there."""
        self._model, self._space, self._monitor = model, model.space, monitor
        self.pauses = self._at_any_time(model.space.true if pauses is None else pauses)
        self._valid = model.encoding.valid(model.rules.inputs)
        self._guarded = cache(self._guarded_relation)
        self._starts = [*self._cases_of(model.rules.start)]
        rules = (rule for rule in (*model.rules.all, *model.rules.waits) if rule in model.relations)
        self._cases = [case for rule in rules for case in self._cases_of(rule)]

    def _cases_of(self, rule: StepRule) -> Iterator[_RuleCase]:
        encoding = self._model.encoding
        where = self._valid & (self._model.may_wait if rule.ticks else self._space.true)
        where &= self._space.true if self._model.rules.is_urgent(rule) else self.pauses
        cases = [(where & encoding.truth(rule.guard), tuple[int, ...]())]
        watched: dict[int, Send | Output] = {}
        for index, (emission, when, _) in enumerate(rule.substeps):
            if isinstance(emission, Send | Output) and self._monitor.is_watched(emission):
                self._space.check_deadline()
                emits, watched[index] = encoding.truth(when), emission
                pairs = (((s & emits, (*said, index)), (s & ~emits, said)) for s, said in cases)
                cases = [half for pair in pairs for half in pair if half[0].satisfiable()]
        fires, waits = bool(rule.takes), rule.outside and not rule.takes and bool(rule.updates)
        for states, emitting in cases:
            emitted = [watched[index] for index in emitting]
            view = StepView(rule.machine, rule.event, rule.outside, fires, waits, emitted)
            yield _RuleCase(rule, view, encoding.relation(rule, states), states, emitting)

    def _at_any_time(self, states: StateSet) -> StateSet:
        """The states with any value of the stopwatch, which runs from the last drawn message."""
        has_stopwatch = self._model.rules.horizon_ticks
        return self._model.with_stopwatch(states, self._space.true) if has_stopwatch else states

    def _restarts(self, case: _RuleCase, move: MonitorMove) -> bool:
        """Whether a move sets the stopwatch."""
        rules = self._model.rules
        return bool(rules.horizon_ticks) and (move.advances or case.rule is rules.start)

    def _restarted(self, states: StateSet) -> StateSet:
        return self._model.with_stopwatch(states, self._elapsed(Gap(0, is_exact=True)))

    def _unset(self, states: StateSet, case: _RuleCase, move: MonitorMove) -> StateSet:
        """The states that a move turns into `states`, if it sets the stopwatch."""
        is_set = self._restarts(case, move)
        return self._at_any_time(states & self._restarted(states)) if is_set else states

    def _elapsed(self, gap: Gap) -> StateSet:
        """The states in which the stopwatch has run for that long."""
        if not (rules := self._model.rules).horizon_ticks:  # No delay is longer than 0 s.
            return self._space.true
        count = Const(DUE + rules.horizon_ticks - gap.seconds // rules.tick)
        test = Compare("=" if gap.is_exact else "<=", Var(STOPWATCH), count)
        return self._model.encoding.truth(test)

    def _relation(self, case: _RuleCase, move: MonitorMove) -> TransitionRelation:
        return self._guarded(case, move.guards) if move.guards else case.relation

    def _guarded_relation(
        self, case: _RuleCase, guards: Sequence[tuple[Guard, int]]
    ) -> TransitionRelation:
        holding = (self._holds(case, *guard) for guard in guards)
        return self._model.encoding.relation(case.rule, self._space.all([case.states, *holding]))

    def _holds(self, case: _RuleCase, guard: Guard, position: int) -> StateSet:
        """Where a guard holds as a step starts, at a choice before an emission, or at that."""
        if guard.gap and case.rule.machine:
            return self._elapsed(guard.gap)
        if guard.gap:
            return self._space.false if guard.gap.seconds else self._space.true
        moments = [guard.condition] if case.rule.machine else []
        if position != AT_THE_START:
            *earlier, emission = case.rule.substeps[: case.emitting[position] + 1]
            if guard.is_argument:
                moments, earlier = [], []
            choices = (substep for substep in earlier if isinstance(substep.what, Transition))
            for _, when, values in (*choices, emission):
                moments.append(both(when, substituted(guard.condition, values)))
        return self._space.any(map(self._model.encoding.truth, moments))

    def _ends(self, progress: _Progress, state: MonitorState, states: StateSet) -> StateSet:
        """The states in which the run can end. The inputs may still change for the last guards."""
        ends, states = self._space.false, states & self.pauses
        for guards in self._monitor.endings(state) if states.satisfiable() else ():
            holds = self._model.encoding.truth(both(*(guard.condition for guard in guards)))
            holds &= self._space.all(self._elapsed(guard.gap) for guard in guards if guard.gap)
            ends |= states & self._model.any_inputs(holds & self._valid) if guards else states
            if not ends.satisfiable():
                where = (len(progress.layers) - 1, state, states, guards[0].failure)
                progress.barred.setdefault(None, where)
        return ends

    def _with_free_inputs(self, states: StateSet) -> StateSet:
        """The states, with any inputs that the environment can give them."""
        return states | self._model.any_inputs(states & self.pauses) & self._valid

    def through(self, occurrence: Occurrence) -> ProductPath:
        """A shortest run through the interaction that passes an occurrence, or why none does."""
        space, monitor = self._space, self._monitor
        progress = _Progress(occurrence, defaultdict(lambda: space.false))
        progress.layers.append({MonitorState(monitor.term): self._valid})
        futile: _Progress | None = None
        while layer := self._next(progress):
            progress.layers.append(layer)
            for state, states in layer.items():
                if (end := self._ends(progress, state, states)).satisfiable():
                    return ProductPath(self._run_to(progress, len(progress.layers) - 1, state, end))
            if len(progress.layers) == LONG_WAY and space.counters:
                futile = self._futile_search(progress)
            if futile and (futile.done, futile.stages) == (progress.done, progress.stages):
                break  # Further layers would only count on.
        return self._failure(progress)

    def _futile_search(self, so_far: _Progress) -> _Progress | None:
        """The search continued by leaps, if that shows in good time that it comes to no end."""
        progress = _Progress(so_far.required, copy(so_far.seen), so_far.layers[-2:], {*so_far.done})
        closure, layer = cache(partial(self._staying, so_far.required)), so_far.layers[-1]
        with self._space.time_share(0.5), suppress(ResourcesExhausted):
            while layer:
                layer = {
                    state: closure(state)(states, self._valid) for state, states in layer.items()
                }
                for state, states in layer.items():
                    progress.seen[state] |= states
                    if self._ends(progress, state, states).satisfiable():
                        return None
                progress.layers[-1] = layer
                layer = self._next(progress)
            return progress
        return None

    def _staying(self, required: Occurrence, state: MonitorState) -> Closure:
        """The closure under new inputs, and under the steps that leave the monitor as it is."""
        relations = [self._space.relation(self.pauses, self._model.rules.inputs)]
        for case in self._cases:
            moves = self._monitor.after(state, case.view, required)
            stays = (m for m in moves if m.state == state and not self._restarts(case, m))
            relations += (self._relation(case, move) for move in stays)
        return leaping_closure(self._space, (step for step in relations if step.written))

    def _next(self, progress: _Progress) -> dict[MonitorState, StateSet]:
        layer, seen = dict[MonitorState, StateSet](), progress.seen
        for state, states in progress.layers[-1].items():
            self._space.check_deadline()
            loose = self._with_free_inputs(states)
            for case in self._cases if progress.layers[1:] else self._starts:
                moves = self._monitor.after(state, case.view, progress.required)
                if not moves and case.view.emissions:
                    self._note_violation(progress, state, states, case)
                if not (moves and (unguarded := case.relation.forward(loose)).satisfiable()):
                    continue
                for move in moves:
                    after = self._relation(case, move).forward(loose) if move.guards else unguarded
                    if not after.satisfiable():
                        self._note_barred(progress, state, states, case, move)
                        continue
                    progress.done.update(move.done)
                    after = self._restarted(after) if self._restarts(case, move) else after
                    if (new := after & ~seen[move.state]).satisfiable():
                        seen[move.state] |= new
                        layer[move.state] = layer.get(move.state, self._space.false) | new
        return layer

    def _enabled(self, case: _RuleCase) -> StateSet:
        return self._model.any_inputs(case.relation.holds.exists(case.relation.then))

    def _note_barred(
        self,
        progress: _Progress,
        state: MonitorState,
        states: StateSet,
        case: _RuleCase,
        move: MonitorMove,
    ) -> None:
        loose = self._with_free_inputs(states)
        alone = ((pair[0], self._guarded(case, (pair,)).forward(loose)) for pair in move.guards)
        guard = next(
            (guard for guard, after in alone if not after.satisfiable()), move.guards[0][0]
        )
        where = (len(progress.layers) - 1, state, states & self._enabled(case), guard.failure)
        for occurrence in (*move.done, *move.state.pending):
            progress.barred.setdefault(occurrence, where)

    def _note_violation(
        self, progress: _Progress, state: MonitorState, states: StateSet, case: _RuleCase
    ) -> None:
        if violation := self._monitor.violation(state, case.view):
            (later, done, *_), emission = violation
            if (enabled := self._enabled(case) & states).satisfiable():
                text = emission.text if isinstance(emission, Output) else emission.message
                progress.done.update(done)
                progress.violations.append((len(progress.layers) - 1, state, enabled, later, text))

    def _run_to(
        self, progress: _Progress, depth: int, state: MonitorState, end: StateSet
    ) -> list[ProductStep]:
        run, now = [], self._space.pick_state(end)
        for layer in reversed(range(depth)):
            self._space.check_deadline()
            step, state, now = next(self._origins(progress, layer, state, now))
            run.append(step)
        return run[::-1]

    def _origins(
        self, progress: _Progress, depth: int, state: MonitorState, now: StateSet
    ) -> Iterator[tuple[ProductStep, MonitorState, StateSet]]:
        """The steps that lead from layer `depth` to the monitor's `state` and the machines' `now`.

        Each comes with the state of the monitor, and that of the machines, in which it starts.
        """
        one, any_inputs = self._space.pick_state, self._model.any_inputs
        for case in self._cases if depth else self._starts:
            if not (unguarded := case.relation.backward(self._at_any_time(now))).satisfiable():
                continue
            for earlier, states in progress.layers[depth].items():
                moves = self._monitor.after(earlier, case.view, progress.required)
                for move in (move for move in moves if move.state == state):
                    sources = unguarded
                    if move.guards or self._model.rules.horizon_ticks:
                        sources = self._relation(case, move).backward(self._unset(now, case, move))
                    if (origins := sources & self._with_free_inputs(states)).satisfiable():
                        before = one(origins)
                        if not (reached := before & states).satisfiable():
                            reached = one(any_inputs(before) & states & self.pauses)
                        step = ProductStep(case.rule, case.view, before, now, move.done)
                        yield step, earlier, reached

    def _failure(self, progress: _Progress) -> ProductPath:
        """Blames the first occurrence that is due at some point, and never comes about."""
        monitor, layers = self._monitor, progress.layers
        stages = [(n, *pair) for n in range(1, len(layers)) for pair in layers[n].items()]

        def due(state: MonitorState) -> set[Occurrence]:
            return {*state.pending, *(o for _, o, _ in monitor.derivatives(state.rest))}

        ever = due(MonitorState(monitor.term)).union(*(due(state) for _, state, _ in stages))
        ever = ever.union(*(due(later) for *_, later, _ in progress.violations))
        never = (o for o in monitor.occurrences if o in ever and o not in progress.done)
        first_missed = next(never, None)
        missed = first_missed or progress.required
        if barred := progress.barred.get(first_missed):
            depth, state, states, cause = barred
            cause = cause if first_missed else f"at the end {cause}"
            return ProductPath(self._run_to(progress, depth, state, states), missed, cause)
        rules = (case.rule for case in self._cases if case.rule.discards)
        drops = (r for r in rules if r.event == missed.name and r.machine == missed.receiver)
        dropped = self._space.any(map(self._model.enabled, drops))
        queued = [(*s, dropped, "it is discarded") for s in stages if missed in s[1].pending]
        waiting = [entry for entry in stages if missed in due(entry[1])]
        true, stable = self._space.true, self._model.stable
        early = [
            (depth, state, states, true, f"`{text}` comes first")
            for depth, state, states, later, text in progress.violations
            if missed in due(later)
        ]
        cause = "no run lets that timer fire then" * monitor.is_timer(missed)
        resting, busy = ([(*entry, where, cause) for entry in waiting] for where in (stable, true))
        first, second = (resting, early) if missed.kind == "arrival" else (early, resting)
        for depth, state, states, wanted, cause in (*queued, *first, *second, *busy):
            if (telling := states & wanted).satisfiable():
                return ProductPath(self._run_to(progress, depth, state, telling), missed, cause)
        return ProductPath([], missed)

    def covering(self) -> Iterator[tuple[Occurrence, ProductPath]]:
        """A run for each message in turn, unless an earlier run has that message too."""
        settled = set[Message]()
        copies = defaultdict(list)
        for occurrence in self._monitor.occurrences:
            copies[occurrence.message].append(occurrence)
        for message, (first, *others) in copies.items():
            if message not in settled:
                if (outcome := self.through(first)).impossible:
                    possible = (path for path in map(self.through, others) if not path.impossible)
                    outcome = next(possible, outcome)
                yield first, outcome
                settled |= set() if outcome.impossible else messages_in(outcome.run)


def without_redundant(runs: list[list[ProductStep]]) -> list[list[ProductStep]]:
    """The runs, without those whose messages the others have."""
    for run in [*runs]:
        others = [other for other in runs if other is not run]
        runs = others if messages_in(run) <= set().union(*map(messages_in, others)) else runs
    return runs


def messages_in(run: Sequence[ProductStep]) -> set[Message]:
    return {occurrence.message for step in run for occurrence in step.done}
