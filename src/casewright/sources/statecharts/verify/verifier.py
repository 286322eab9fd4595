"""Proves or refutes the properties of some machines."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from casewright.core.diagnostics import Log, UsageError
from casewright.core.expressions import Expr, Var
from casewright.core.values import listed, show_value
from casewright.model.results import Finding
from casewright.model.statecharts.designs import Assign
from casewright.model.statecharts.diagrams import Interaction
from casewright.model.statecharts.verdicts import MessageFate, Trace, Verdict
from casewright.runtime.deadline import Clock
from casewright.solve.bdd import EXHAUSTION, Exhausted, Set, tick, why
from casewright.sources.statecharts.declarations import Declarations
from casewright.sources.statecharts.guesses import widened
from casewright.sources.statecharts.lint.findings import finding
from casewright.sources.statecharts.reduction import reduce_system
from casewright.sources.statecharts.scenarios.reading import spoken
from casewright.sources.statecharts.system import System, event_name
from casewright.sources.statecharts.verify import nusmv
from casewright.sources.statecharts.verify.assumptions import assumed, doubt
from casewright.sources.statecharts.verify.faults import Faults
from casewright.sources.statecharts.verify.formulas import (
    Atom,
    forever,
    goal_of,
    no,
    predicates_in,
)
from casewright.sources.statecharts.verify.model import Model
from casewright.sources.statecharts.verify.names import Names
from casewright.sources.statecharts.verify.narrowing import Focus, Search, focus_of
from casewright.sources.statecharts.verify.properties import Property, read_property
from casewright.sources.statecharts.verify.replay import Mismatch, Replayer
from casewright.sources.statecharts.verify.rules import Rules, flag
from casewright.sources.statecharts.verify.smv import Smv
from casewright.sources.statecharts.verify.witnesses import Walker, Witness

Answer = tuple[bool, Witness | None, Sequence[str]]
"""Whether some initial state has what a trace would show; a run; and notes on the search."""
Fate = Literal["never sent", "possible", "always sent", "unknown"]


@dataclass(frozen=True, slots=True)
class Method:
    seconds: float = 10.0
    """For building the model, and then for each question."""
    fairness: bool = True
    slice: int | None = None
    abstract: bool = False
    nusmv: str | None = None

    def __post_init__(self) -> None:
        if self.slice not in (None, 1, 2, 3, 4):
            raise UsageError("--slice takes a level from 1 to 4")


class Verifier:
    def __init__(
        self, system: System, declarations: Declarations, method: Method, log: Log
    ) -> None:
        self._system, self._method, self._reduced = system, method, reduce_system(system)
        self._declarations, self._widened = declarations, widened(system)
        self._fair = declarations.fair.keys() if method.fairness else None
        self._names, self.properties = Names(system, self._reduced), list[Property]()
        for each in declarations.properties:
            with log.catching():
                self.properties.append(read_property(each, self._names))
        self._assumed = assumed(system, declarations)
        self._has_properties = bool(declarations.properties)
        actions = (each for own in system.actions.values() for each in own)
        assigned = {
            *(action.variable for action in actions if isinstance(action, Assign)),
            *system.unread,
        }
        for name, own in declarations.variables.items():
            if self._has_properties and not (own.is_input or name in assigned):
                hint = f"if something outside sets it, write input {name}"
                log.warn(
                    "unused", f"nothing assigns '{name}', so it never changes", own.place, hint
                )
        self.clock = Clock(method.seconds)
        self._models: dict[tuple[str, ...], Model | BaseException] = {}
        self.output: str | None = None
        """NuSMV's, once it has run."""

    def _model(self, *messages: str) -> Model:
        """With the clock started for one question. It has a flag for each of `messages`."""
        messages = messages or (*self._names.watched,)
        if messages not in self._models:
            watched = (*self._names.watched,)  # Any other is needed only for a moment.
            self._models = {key: own for key, own in self._models.items() if key == watched}
            deadline = self.clock.restart()
            try:
                rules = Rules(self._system, self._reduced, messages, lambda: tick(deadline))
                self._models[messages] = Model(rules, self._fair, deadline)
            except EXHAUSTION as error:
                self._models[messages] = error
        if isinstance(model := self._models[messages], BaseException):
            raise model
        model.space.deadline = self.clock.restart()
        return model

    @cached_property
    def _wider(self) -> "Verifier | None":
        """The verifier of the `widened` system, if that is another."""
        if not self._widened:
            return None
        method = Method(self._method.seconds, self._method.fairness)
        wider = Verifier(self._widened[0], self._declarations, method, Log())
        wider.clock = self.clock
        return wider

    def _require_same_when_wider(self, own: Property, found: bool) -> None:
        if not (self._widened and (wider := self._wider)):
            return
        model = wider._model()
        if wider._ask(model, wider.properties[self.properties.index(own)])[0] != found:
            values = [f"`{name}` can be {show_value(v)}" for name, v in self._widened[1].items()]
            raise Exhausted(f"it depends on whether {' or '.join(values)}; declare the type")
        wider._require_ranges(model)

    def _replay(self, model: Model, witness: Witness) -> Trace:
        return Replayer(self._system, self._reduced, model.rules, self._fair).replay(witness)

    @cached_property
    def smv(self) -> Smv:
        return Smv(self._model(), self.properties)

    def focus(self, *properties: Property) -> Focus:
        predicates = (each for own in properties for each in predicates_in(own.shown))
        return focus_of(predicates, self._system, self._reduced, self._rules)

    @cached_property
    def _rules(self) -> Rules:
        return Rules(self._system, self._reduced, self._names.watched, lambda: None)

    def verdicts(self, progress: Callable[[int, int], object] | None) -> Iterator[Verdict]:
        for at, each in enumerate(self.properties):
            if progress:
                progress(at, len(self.properties))
            unknown = Verdict(text=each.source.text, verdict="unknown", place=each.source.place)
            try:
                yield self._verdict(each, unknown)
            except EXHAUSTION as error:
                yield replace(unknown, notes=(why(error),))
            except Mismatch as error:
                yield replace(unknown, notes=(f"the engine's trace does not replay: {error}",))

    def _verdict(self, own: Property, unknown: Verdict) -> Verdict:
        if reason := self._system.unmodelled:
            raise Exhausted(reason)
        model = self._model()
        found, witness, notes = self._by_nusmv(own) if self._method.nusmv else self._ask(model, own)
        goal = goal_of(own.shown)
        if not (found and isinstance(goal, Atom)):  # A run to a state stays one in wider ranges.
            self._require_ranges(model, *predicates_in(own.shown))
            self._require_same_when_wider(own, found)
        holds, trace = found == own.wanted, self._replay(model, witness) if witness else Trace()
        idle = [
            text for text, p in own.premises.items() if holds and not model.where(p).satisfiable()
        ]
        notes = [*(f"only vacuously: `{each}` never happens" for each in idle), *notes]
        if lines := [f"`{each}`" for each in self._assumed]:
            notes.append(f"it assumes {listed(lines)}")
        verdict: Literal["holds", "fails"] = "holds" if holds else "fails"
        return replace(unknown, verdict=verdict, trace=trace, vacuous=bool(idle), notes=(*notes,))

    def _require_ranges(self, model: Model, *predicates: Expr) -> None:
        if reason := doubt(model, self._system, predicates):
            raise Exhausted(reason)

    def _ask(self, model: Model, own: Property) -> Answer:
        single = model.space.is_single(model.initial)
        if isinstance(goal := goal_of(own.shown), Atom):
            return self._reach(model, goal)
        if single and isinstance(goal := goal_of(no(own.shown)), Atom):
            found, witness, notes = self._reach(model, goal)
            return not found, witness, notes
        notes = ["no reduction keeps this kind of verdict, so all of the model had to come back"]
        notes = notes if self._method.slice or self._method.abstract else []
        goal = goal_of(own.shown)
        start = model.initial if goal else model.initial & model.where(own.shown)
        if not (model.where(goal) if goal else start).satisfiable():
            return False, None, notes
        return True, Walker(model).show(own.shown, start), notes

    def _reach(self, model: Model, goal: Atom) -> Answer:
        search, method, states = Search(model, goal.predicate), self._method, None
        if method.slice or method.abstract:
            focus = focus_of([goal.predicate], self._system, self._reduced, model.rules)
            variables = [
                e.name for e in self._system.quantities.all.values() if e.role == "variable"
            ]
            if method.abstract and search.excluded(focus, variables):
                return False, None, search.notes
            states = search.sliced(focus, method.slice) if method.slice else None
        states = search.reached() if states is None else states
        if not (target := states & search.goal).satisfiable():
            return False, None, search.notes
        return True, Walker(model, search.rules).reach(target, states, goal), search.notes

    def _by_nusmv(self, own: Property) -> Answer:
        if self.output is None:
            self.output = ""
            seconds = self._method.seconds * (len(self.properties) + 1)
            self.output = nusmv.run(self._method.nusmv or "", self.smv, seconds)
        answers = [*nusmv.answers(self.output, self.smv, self._model())]
        if len(answers) != len(self.properties):
            last = self.output.strip().rpartition("\n")[2]
            raise Exhausted(f"NuSMV did not give every verdict: {last or 'it did not finish'}")
        witness = answers[self.properties.index(own)]
        return witness is not None, witness, ()

    def faults(self) -> Iterator[Finding]:
        """Beside properties, only overflows: a step that one blocks can make a property hold."""
        if self._wider:
            yield from self._wider.faults()
            return
        try:
            model = self._model()

            def trace(states: Set) -> Trace:
                return self._replay(model, Walker(model).reach(states, model.reachable))

            faults = Faults(model, self._system, self._reduced, trace)
            yield from faults.overflows() if self._has_properties else faults.all()
        except (*EXHAUSTION, Mismatch) as error:
            first = next(iter(self._system.charts.values()))
            message = "the runs of the machines were not all checked"
            yield finding("undecided", first.name, message, first.drawing.place, why(error))

    def fates(self, interaction: Interaction) -> Iterator[MessageFate]:
        """Of the messages from or to a machine."""
        for message in interaction.messages:
            ends = (message.sender, message.receiver)
            name = spoken(message, self._names.messages) or event_name(message.text)
            if (
                name
                and any(self._system.machine_named(end, interaction.aliases) for end in ends)
                and (message.sort != "reply" or name in self._names.messages)
            ):
                yield MessageFate(interaction.name, message.text, self._fate(name), message.place)

    def _fate(self, message: str) -> Fate:
        if message not in self._names.messages:
            return "never sent"
        fate = self._fate_as_assumed(message)
        return "unknown" if self._wider and self._wider._fate(message) != fate else fate

    def _fate_as_assumed(self, message: str) -> Fate:
        try:
            model, sent = self._model(message), Atom(Var(flag(message)))
            self._require_ranges(model)
            if self._system.unmodelled:
                return "unknown"
            if not model.where(sent).satisfiable():
                return "never sent"
            avoided = model.initial & model.where(forever(no(sent)))
        except EXHAUSTION:
            return "unknown"
        return "possible" if avoided.satisfiable() else "always sent"
