"""Breadth-first search of the product of the machines and an interaction's monitor."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from casewright.model.statecharts.diagrams import Message
from casewright.model.statecharts.semantics import Output, Send
from casewright.solve.bdd import StateSet, TransitionRelation
from casewright.sources.statecharts.interactions.monitor import Monitor, MonitorState, StepView
from casewright.sources.statecharts.interactions.regular_terms import Occurrence
from casewright.sources.statecharts.verify.rules import StepRule
from casewright.sources.statecharts.verify.symbolic_model import SymbolicModel


class _RuleCase(NamedTuple):
    """A rule, restricted to the states in which it emits just what `view` has."""

    rule: StepRule
    view: StepView
    relation: TransitionRelation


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


class ProductSearch:
    def __init__(
        self, model: SymbolicModel, monitor: Monitor, pauses: StateSet | None = None
    ) -> None:
        """With `pauses`, inputs change and events come only there, and the run ends there."""
        self._model, self._space, self._monitor = model, model.space, monitor
        self._pauses = model.space.true if pauses is None else pauses
        self._valid = model.encoding.valid(model.rules.inputs)
        self._starts = [*self._cases_of(model.rules.start)]
        rules = (rule for rule in model.rules.all if rule in model.relations)
        self._cases = [case for rule in rules for case in self._cases_of(rule)]

    def _cases_of(self, rule: StepRule) -> Iterator[_RuleCase]:
        encoding = self._model.encoding
        where = self._valid & (self._pauses if rule.outside else self._space.true)
        cases = [(where & encoding.truth(rule.guard), tuple[Send | Output, ...]())]
        for emission, when, _ in rule.substeps:
            if isinstance(emission, Send | Output) and self._monitor.is_watched(emission):
                self._space.check_deadline()
                emits = encoding.truth(when)
                pairs = (((s & emits, (*said, emission)), (s & ~emits, said)) for s, said in cases)
                cases = [half for pair in pairs for half in pair if half[0].satisfiable()]
        fires, waits = bool(rule.takes), rule.outside and not rule.takes and bool(rule.updates)
        for states, emitted in cases:
            view = StepView(rule.machine, rule.event, rule.outside, fires, waits, emitted)
            yield _RuleCase(rule, view, encoding.relation(rule, states))

    def _with_free_inputs(self, states: StateSet) -> StateSet:
        """The states, with any inputs that the environment can give them."""
        return states | self._model.any_inputs(states & self._pauses) & self._valid

    def through(self, occurrence: Occurrence) -> ProductPath:
        """A shortest run through the interaction that passes an occurrence, or why none does."""
        space, monitor = self._space, self._monitor
        progress = _Progress(occurrence, defaultdict(lambda: space.false))
        progress.layers.append({MonitorState(monitor.term): self._valid})
        while layer := self._next(progress):
            progress.layers.append(layer)
            for state, states in layer.items():
                if monitor.accepts(state) and (end := states & self._pauses).satisfiable():
                    return ProductPath(self._run_to(progress, len(progress.layers) - 1, state, end))
        return self._failure(progress)

    def _next(self, progress: _Progress) -> dict[MonitorState, StateSet]:
        layer, seen = dict[MonitorState, StateSet](), progress.seen
        for state, states in progress.layers[-1].items():
            self._space.check_deadline()
            loose = self._with_free_inputs(states)
            for case in self._cases if progress.layers[1:] else self._starts:
                moves = self._monitor.after(state, case.view, progress.required)
                if not moves and case.view.emissions:
                    self._note_violation(progress, state, states, case)
                if moves and (after := case.relation.forward(loose)).satisfiable():
                    for later, done in moves:
                        progress.done.update(done)
                        if (new := after & ~seen[later]).satisfiable():
                            seen[later] |= new
                            layer[later] = layer.get(later, self._space.false) | new
        return layer

    def _note_violation(
        self, progress: _Progress, state: MonitorState, states: StateSet, case: _RuleCase
    ) -> None:
        if violation := self._monitor.violation(state, case.view):
            holds, ((later, done), emission) = case.relation.holds, violation
            enabled = self._model.any_inputs(holds.exists(case.relation.then)) & states
            if enabled.satisfiable():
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
            if not (sources := case.relation.backward(now)).satisfiable():
                continue
            for earlier, states in progress.layers[depth].items():
                moves = self._monitor.after(earlier, case.view, progress.required)
                if (done := next((done for later, done in moves if later == state), None)) is None:
                    continue
                if (origins := sources & self._with_free_inputs(states)).satisfiable():
                    before = one(origins)
                    if not (reached := before & states).satisfiable():
                        reached = one(any_inputs(before) & states & self._pauses)
                    yield ProductStep(case.rule, case.view, before, now, done), earlier, reached

    def _failure(self, progress: _Progress) -> ProductPath:
        """Blames the first occurrence that is due at some point, and never comes about."""
        monitor, layers = self._monitor, progress.layers
        stages = [(n, *pair) for n in range(1, len(layers)) for pair in layers[n].items()]

        def due(state: MonitorState) -> set[Occurrence]:
            return {*state.pending, *(o for o, _ in monitor.derivatives(state.rest))}

        ever = due(MonitorState(monitor.term)).union(*(due(state) for _, state, _ in stages))
        ever = ever.union(*(due(later) for *_, later, _ in progress.violations))
        never = (o for o in monitor.occurrences if o in ever and o not in progress.done)
        missed = next(never, progress.required)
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
        resting, busy = ([(*entry, where, "") for entry in waiting] for where in (stable, true))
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
