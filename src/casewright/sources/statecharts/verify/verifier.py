"""Proves or refutes the properties of some machines."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import Literal

from casewright.core.diagnostics import Log
from casewright.core.expressions import Expr, names_in
from casewright.core.units.durations import show_duration
from casewright.core.values import Numeric, listed
from casewright.model.statecharts.diagrams import Vertex
from casewright.model.statecharts.semantics import Assign
from casewright.model.statecharts.verdicts import Trace, Verdict
from casewright.runtime.deadline import StageTimer
from casewright.solve import bdd
from casewright.sources.statecharts.readers.ctl_file import CtlDeclarations
from casewright.sources.statecharts.semantics.charts import Chart
from casewright.sources.statecharts.semantics.components import actions_of
from casewright.sources.statecharts.semantics.guarded_moves import reduce_system
from casewright.sources.statecharts.semantics.missed_values import with_missed_values
from casewright.sources.statecharts.semantics.system import System
from casewright.sources.statecharts.verify import guessed_bounds, nusmv, slicing, unbounded_numbers
from casewright.sources.statecharts.verify.bounded_model import SEVERAL_CLOCKS, BoundedModel
from casewright.sources.statecharts.verify.builtin_checks import (
    halted_states,
)
from casewright.sources.statecharts.verify.ctl import (
    NEVER,
    TIMED,
    CtlAtom,
    ef_goal,
    has_eg,
    nodes_in,
)
from casewright.sources.statecharts.verify.independent_parts import (
    Part,
    machines_named,
    part_system,
    sees_other_steps,
    timed_parts,
)
from casewright.sources.statecharts.verify.loose_timing import (
    LooseModel,
    has_many_clocks,
    loose_proofs,
    time_scales,
    timed_only_in,
)
from casewright.sources.statecharts.verify.predicates import PredicateReader
from casewright.sources.statecharts.verify.properties import Property, read_property
from casewright.sources.statecharts.verify.property_search import (
    Answer,
    PropertySearch,
    VerifyOptions,
)
from casewright.sources.statecharts.verify.replay import ReplayError, WitnessReplayer
from casewright.sources.statecharts.verify.rules import RuleSet
from casewright.sources.statecharts.verify.smv import SmvModel
from casewright.sources.statecharts.verify.symbolic_model import SymbolicModel
from casewright.sources.statecharts.verify.timing_notes import timing_notes
from casewright.sources.statecharts.verify.unread_variables import unread_variables
from casewright.sources.statecharts.verify.witnesses import Witness

_LOOSE_SHARE = 0.5
"""The part of one time limit that all proofs with loose timing get together."""
_WORST_CASE_SHARE = 0.5
"""The part of the time limit in which the worst case of a plain `leads to` is sought."""
_RETRIES = 1024


class Verifier:
    """Builds the models of a system and of its variants, and answers its properties on them."""

    def __init__(
        self, system: System, declarations: CtlDeclarations, options: VerifyOptions, log: Log
    ) -> None:
        self.system, self._options, self.reduced = system, options, reduce_system(system)
        self._declarations = declarations
        delayed = (timer.event for timer in system.clocks.pending if timer.seconds is None)
        self._fair = {*declarations.fair, *delayed} if options.fairness else None
        self.predicates, self.properties = PredicateReader(system, self.reduced), list[Property]()
        for source in declarations.properties:
            with log.catching():
                self.properties.append(read_property(source, self.predicates, system.durations))
        self.invariants = [*self._read_invariants(log)]
        asked = (test for prop in self.properties for test in prop.predicates)
        self.named = {*names_in(*asked, *(test for *_, test in self.invariants))}
        if (smaller := unbounded_numbers.without_unread(system, self.named)) is not system:
            self.system = system = smaller
            self.reduced = reduce_system(system)
        # The outcomes of a race are compared, so without properties most variables matter.
        unread = unread_variables(system, self.named, only_totals=not declarations.properties)
        self._ignored = set() if options.nusmv else unread
        self._widened = with_missed_values(system)
        self._assumptions, self.log = guessed_bounds.assumption_notes(system, declarations), log
        self.has_properties = bool(declarations.properties)
        assigned = {assign.variable for assign in actions_of(system, Assign)}
        for name, declared in declarations.variables.items():
            if self.has_properties and not (declared.is_input or name in assigned):
                hint = f"if something outside sets it, write input {name}"
                message = f"nothing assigns '{name}', so it never changes"
                log.warn("unused", message, declared.place, hint)
        self.clock = StageTimer(options.seconds)
        self._models: dict[tuple[str, ...], SymbolicModel | BaseException] = {}
        self._last_part: tuple[Part, Verifier] | None = None
        self.can_halt = True
        """Whether each of the parts can come to where it never takes a transition again."""
        self.output: str | None = None
        """What NuSMV printed, once it has run."""

    def model(self, *messages: str) -> SymbolicModel:
        """The symbolic model that flags the sending of `messages`, with a fresh time limit."""
        messages = messages or (*self.predicates.watched,)
        if messages not in self._models:
            watched = (*self.predicates.watched,)  # Only this model is used again.
            self._models = {key: model for key, model in self._models.items() if key == watched}
            try:
                horizon = max(self._horizon, self._response_horizon) or None
                model = self._new_model(messages, self._ignored, horizon)
                self._models[messages] = model.measuring(self._horizon) if horizon else model
            except bdd.RESOURCE_ERRORS as error:
                self._models[messages] = error
        if isinstance(known := self._models[messages], BaseException):
            raise known
        known.space.deadline = self.clock.restart()
        return known

    def _new_model(
        self, messages: Collection[str], ignored: Collection[str], horizon: Numeric | None
    ) -> SymbolicModel:
        interrupt = partial(bdd.check_deadline, deadline := self.clock.restart())
        rules = RuleSet(
            self.system, self.reduced, messages, interrupt, horizon=horizon, ignored=ignored
        )
        asked = (test for prop in self.properties for test in prop.predicates)
        kind = BoundedModel if len(self.system.clocks.names) >= SEVERAL_CLOCKS else SymbolicModel
        return kind(rules, self._fair, deadline, {}, asked)

    @property
    def _horizon(self) -> Numeric:
        """The longest delay that is measured, which is well past every bound; 0 if none is."""
        timed = (node for prop in self.properties for node in nodes_in(prop.timed or NEVER))
        if not (bounds := [node.seconds for node in timed if node.operator in TIMED]):
            return 0
        return 2 * (max(bounds) + self._all_durations)

    @property
    def _all_durations(self) -> Numeric:
        return sum(timer.seconds or 0 for timer in self.system.clocks.timers)

    @property
    def _response_horizon(self) -> Numeric:
        """For a plain `leads to`. It outlasts many retries, unless a `fair` event can be late."""
        is_asked = any(prop.lateness for prop in self.properties)
        return self._all_durations * (2 if self._fair else _RETRIES) * is_asked

    def _response_time(self, index: int) -> tuple[Answer, Trace]:
        """The worst case of a plain `leads to` that holds, and its run. A note says if none is."""
        try:
            model = self.model().measuring(self._response_horizon)
            model.space.deadline = self.clock.restart(_WORST_CASE_SHARE)
            worst = self._search(model).response_time(self.properties[index])
        except bdd.RESOURCE_ERRORS as error:
            worst = Answer(False, None, [f"no worst case: {bdd.exhaustion_reason(error)}"])
        return worst, self.replay(model, worst.witness) if worst.witness else Trace()

    @cached_property
    def wider(self) -> "Verifier | None":
        """The verifier of the system with its guessed types widened; None if none needs that."""
        return self.of_variant(self._widened[0]) if self._widened else None

    def of_variant(self, system: System) -> "Verifier":
        """The verifier of a changed copy of the system, which shares this one's clock and log."""
        options = VerifyOptions(self._options.seconds, self._options.fairness)
        variant = Verifier(system, self._declarations, options, Log())
        variant.clock, variant.log, variant._widened = self.clock, self.log, None
        return variant

    def _require_same_when_wider(self, prop: Property, answer: Answer) -> None:
        if not (self._widened and (wider := self.wider)):
            return
        model = wider.model()
        other = wider._search(model).answer(wider.properties[self.properties.index(prop)])
        if (other.found, other.delay) != (answer.found, answer.delay):
            reason = f"it depends on whether {' or '.join(self._widened[1])}; declare that"
            raise bdd.ResourcesExhausted(reason)
        wider.require_ranges(model)

    def replay(self, model: SymbolicModel, witness: Witness) -> Trace:
        return WitnessReplayer(self.system, self.reduced, model.rules, self._fair).replay(witness)

    @cached_property
    def smv(self) -> SmvModel:
        is_reduced = self._ignored or self._response_horizon
        whole = self._new_model(self.predicates.watched, (), None) if is_reduced else self.model()
        return SmvModel(whole, self.properties)

    def slice_levels(self, *properties: Property) -> slicing.SliceLevels:
        predicates = (predicate for prop in properties for predicate in prop.predicates)
        return slicing.slice_levels(predicates, self.system, self.reduced, self._rules)

    @cached_property
    def _rules(self) -> RuleSet:
        return RuleSet(self.system, self.reduced, self.predicates.watched, lambda: None)

    def verdicts(self, progress: Callable[[int, int], object] | None) -> Iterator[Verdict]:
        for done, prop in enumerate(self.properties):
            if progress:
                progress(done, len(self.properties))
            unknown = Verdict(text=prop.source.text, verdict="unknown", place=prop.source.place)
            try:
                yield self._verdict_of_part(prop, unknown) or self._verdict(prop, unknown)
            except bdd.RESOURCE_ERRORS as error:
                yield replace(unknown, notes=(bdd.exhaustion_reason(error),))
            except ReplayError as error:
                yield replace(unknown, notes=(f"the engine's trace does not replay: {error}",))

    def _verdict(self, prop: Property, unknown: Verdict) -> Verdict:
        if model := self._loose_proofs.get(prop.source.text):
            answer, model.space.deadline = Answer(False), self.clock.restart()
        else:
            model = self.model()
            answer = self._by_nusmv(prop) if self._options.nusmv else self._answer(prop)
        found, witness, notes, delay = answer
        goal = ef_goal(prop.formula)
        if not (found and isinstance(goal, CtlAtom)):  # A run to a state stays one in wider ranges.
            self.require_ranges(model, *prop.predicates)
            self._require_same_when_wider(prop, answer)
        holds = found == prop.is_existential
        trace = self.replay(model, witness) if witness else Trace()
        premises = prop.premises if holds else {}
        unmet = [text for text in premises if not model.is_reached(model.where(premises[text]))]
        if holds and prop.lateness and self._all_durations and not unmet:
            measured, trace = (self.wider or self)._response_time(self.properties.index(prop))
            witness, notes, delay = measured.witness, [*notes, *measured.notes], measured.delay
        notes = [*(f"only vacuously: `{text}` never happens" for text in unmet), *notes]
        notes += [witness.omission] if witness and witness.omission else []
        looping = () if trace.loop is None else trace.steps[trace.loop :]
        if counted := sorted(
            {f"`{n}`" for s in looping for n in s.variables if n in self._ignored}
        ):
            notes.append(f"the loop need not restore {listed(counted)}, on which nothing depends")
        notes += timing_notes(self.system, prop, trace if found or prop.is_branching else None)
        notes += self._assumptions
        verdict: Literal["holds", "fails"] = "holds" if holds else "fails"
        return replace(
            unknown, verdict=verdict, trace=trace, vacuous=bool(unmet), delay=delay, notes=(*notes,)
        )

    def require_ranges(self, model: SymbolicModel, *predicates: Expr) -> None:
        if reason := guessed_bounds.incompleteness(model, self.system, predicates):
            raise bdd.ResourcesExhausted(reason)

    def _search(self, model: SymbolicModel) -> PropertySearch:
        return PropertySearch(model, self.system, self.reduced, self._options)

    @cached_property
    def _loose_proofs(self) -> dict[str, SymbolicModel]:
        """Among many clocks: the safety properties that loose timing proves, with their models."""
        if self._options.nusmv or not has_many_clocks(self.system):
            return {}
        deadline, watched = self.clock.restart(_LOOSE_SHARE), self.predicates.watched
        parts = self.system, self.reduced, watched, self._ignored, deadline
        models = (LooseModel(scale, *parts) for scale in time_scales(self.system.clocks))
        return loose_proofs(self.properties, models)

    def _answer(self, prop: Property) -> Answer:
        """If the exact timing takes too long, the timers of the machines named may be enough."""
        try:
            return self._search(self.model()).answer(prop)
        except bdd.RESOURCE_ERRORS:
            if prop.is_branching or prop.is_existential or not self.system.clocks.names[1:]:
                raise
            named = [name for name, level in self.slice_levels(prop).levels.items() if level == 2]
            if not (system := timed_only_in(self.system, named)):
                raise
            untimed = self.of_variant(system)
            untimed.require_ranges(model := untimed.model())
            if (answer := untimed._search(model).answer(prop)).found:
                raise
            model = self.model()  # What is left to do gets a time of its own.
            if (prop.timed or has_eg(prop.formula)) and model.is_reached(model.timelocked):
                raise
        seconds = None if answer.delay is None else show_duration(answer.delay)
        return Answer(False, None, [f"the worst case is no worse than {seconds}"] * bool(seconds))

    # Independent parts

    def of_part(self, machines: Part) -> "Verifier":
        """The verifier of some machines. It has those properties that can be read of them alone."""
        if self._last_part is None or self._last_part[0] != machines:
            system = part_system(self.system, machines)
            part = Verifier(system, self._declarations, self._options, Log())
            part.clock, part.log, self._last_part = self.clock, self.log, (machines, part)
        return self._last_part[1]

    @cached_property
    def parts(self) -> dict[Part, set[str]]:
        """The independent parts; or none if one of them may stop time, or is not fully known."""
        parts = {} if self._options.nusmv else timed_parts(self.system)
        try:
            for part in (self.of_part(machines) for machines in parts):
                wide = part.wider or part
                wide.require_ranges(model := wide.model())
                if model.is_reached(model.timelocked):
                    return {}
                self.can_halt &= model.is_reached(halted_states(model))
        except bdd.RESOURCE_ERRORS:
            return {}
        return parts

    def _verdict_of_part(self, prop: Property, unknown: Verdict) -> Verdict | None:
        """The verdict, if it can be had from the parts that the property names."""
        machines = machines_named(self.parts, prop.predicates)
        counts_steps = any(node.operator == "EX" for node in nodes_in(prop.formula))
        if counts_steps or len(machines) in (0, len(self.system.charts)):
            return None
        part = self.of_part(machines)
        if prop not in part.properties or sees_other_steps(part.model(), prop.predicates):
            return None
        verdict = part._verdict(prop, unknown)
        others = [name for name in self.system.charts if name not in machines]
        note = f"the run leaves out the machines that cannot affect it: {listed(others)}"
        return replace(verdict, notes=(*verdict.notes, note)) if verdict.trace.steps else verdict

    def _by_nusmv(self, prop: Property) -> Answer:
        if self.output is None:
            self.output = ""
            seconds = self._options.seconds * (len(self.properties) + 1)
            self.output = nusmv.run_nusmv(self._options.nusmv or "", self.smv, seconds)
        answers = [*nusmv.counterexamples(self.output, self.smv, self.model())]
        if len(answers) != len(self.properties):
            last = self.output.strip().rpartition("\n")[2]
            reason = f"NuSMV did not give every verdict: {last or 'it did not finish'}"
            raise bdd.ResourcesExhausted(reason)
        witness = answers[self.properties.index(prop)]
        if witness and not has_eg(prop.formula):  # NuSMV marks a loop wherever a state recurs.
            witness.loop = None
        return Answer(witness is not None, witness)

    def _read_invariants(self, log: Log) -> Iterator[tuple[Chart, Vertex, Expr]]:
        """The state invariants over what the machines control. Each other one gets a warning."""
        states = ((c, v) for c in self.system.charts.values() for v in c.vertices if v.invariant)
        for chart, state in states:
            reader = PredicateReader(self.system, self.reduced)
            invariant = reader.condition(state.invariant or "")
            if invariant and self.reduced.initial.keys() >= {*names_in(invariant)}:
                yield chart, state, invariant
            else:
                message = f"the invariant of {state.name} is not checked: {state.invariant}"
                hint = "write it with the states, and the variables that actions assign"
                log.warn("skipped", message, state.place, hint)
